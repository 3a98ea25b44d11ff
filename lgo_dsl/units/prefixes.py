"""Which prefixes people put on which units. Pint takes any on any, and reads Pb as petabarn."""

_SMALL, _LARGE = "f p n µ m", "k M G T"

# The units of everyday work, by Pint's name, with the symbols of their prefixes.
PREFIXES_IN_USE: dict[str, list[str]] = {
    name: prefixes.split()
    for prefixes, names in {
        f"{_SMALL} c d da h k": "meter",
        f"{_SMALL} k G T P": "gram",
        f"{_SMALL} c d h k G": "liter",
        f"a {_SMALL} k": "second",
        f"a {_SMALL} c k": "mole",
        _SMALL: "molar farad henry katal",
        f"{_SMALL} da k M G": "newton",
        f"µ m d h {_LARGE}": "pascal",
        "µ m d c k": "bar",
        f"{_SMALL} {_LARGE} P": "watt joule watt_hour hertz electron_volt ohm becquerel",
        f"{_SMALL} k M": "volt ampere volt_ampere ampere_hour coulomb",
        "n µ m": "kelvin tesla weber radian steradian sievert rem torr strain meter_Hg candela",
        "p n µ m": "curie",
        "n µ m d": "siemens",
        "µ m c k": "gray",
        "m c": "meter_H2O",
        "k M G": "year calorie british_thermal_unit",
        "M G": "metric_ton",
        "k M": "dalton pound_force_per_square_inch",
        "k": "revolutions_per_minute pound_force force_gram lux lumen",
        f"{_LARGE} P Ki Mi Gi Ti": "byte bit baud",
        "": "minute hour day week month percent ppm degree turn revolutions_per_second "
        "degree_Celsius degree_Fahrenheit inch foot yard mile nautical_mile thou micron angstrom "
        "astronomical_unit hectare acre gallon fluid_ounce cubic_centimeter pound ounce stone "
        "force_kilogram kip kip_per_square_inch standard_atmosphere inch_Hg horsepower knot "
        "mile_per_hour kilometer_per_hour meter_per_second pixel css_pixel "
        "standard_liter_per_minute",
    }.items()
    for name in names.split()
}

# Rarer units, which are everyday only under these prefixes.
PREFIXED_ONLY = {
    "poise": ["c", "m"],
    "stokes": ["c"],
    "darcy": ["m"],
    "galileo": ["m", "µ"],
    "barn": ["f", "p", "n", "µ"],
    "parsec": ["k", "M", "G"],
    "oersted": ["k"],
    "degree": ["m"],
}
