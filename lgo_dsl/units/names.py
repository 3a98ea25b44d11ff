"""The names that clinicians and engineers use, where Pint lacks them or reads them otherwise."""

# A name for a number times a product of Pint's units.
ALIASES: dict[str, tuple[float, dict[str, int]]] = {
    **dict.fromkeys(("bpm", "BPM"), (1, {"minute": -1})),
    **dict.fromkeys(("mmhg", "MMHG"), (1, {"mmHg": 1})),
    **dict.fromkeys(("y", "yrs"), (1, {"year": 1})),
    **dict.fromkeys(("rev", "revs"), (1, {"turn": 1})),
    **dict.fromkeys(("G", "gauss"), (1e-4, {"tesla": 1})),
    **dict.fromkeys(("Cal", "Kcal"), (1, {"kcal": 1})),
    "Nm": (1, {"newton": 1, "meter": 1}),
    "Ncm": (1, {"newton": 1, "cm": 1}),
    "Nmm": (1, {"newton": 1, "mm": 1}),
    **dict.fromkeys(("kmph", "kmh"), (1, {"km": 1, "hour": -1})),
    **dict.fromkeys(("cfm", "CFM"), (1, {"foot": 3, "minute": -1})),
    **dict.fromkeys(("lpm", "LPM"), (1, {"liter": 1, "minute": -1})),
    **dict.fromkeys(("cpm", "dpm"), (1, {"minute": -1})),
    **dict.fromkeys(("pct", "vol%", "wt%", "%RH"), (1, {"%": 1})),
    "cfs": (1, {"foot": 3, "second": -1}),
    "fpm": (1, {"foot": 1, "minute": -1}),
    "mg%": (1, {"mg": 1, "dL": -1}),
    "g%": (1, {"g": 1, "dL": -1}),
    "cumm": (1, {"mm": 3}),
    "gm": (1, {"g": 1}),
    "Torr": (1, {"torr": 1}),
    "mls": (1, {"mL": 1}),
    "PSI": (1, {"psi": 1}),
    "RPM": (1, {"rpm": 1}),
    **dict.fromkeys(("Kg", "kgs"), (1, {"kg": 1})),
    **dict.fromkeys(("mo", "mos", "mth", "mths"), (1, {"month": 1})),
    **dict.fromkeys(("wk", "wks"), (1, {"week": 1})),
    "°": (1, {"degree": 1}),
    "‰": (1e-3, {}),
    "ppb": (1e-9, {}),
}

# Things counted are plain numbers.
COUNTS = frozenset(
    [
        *("point", "points", "pts", "score", "count", "counts", "beat", "beats"),
        *("breath", "breaths", "cell", "cells", "copies", "cycle", "cycles"),
        *("CFU", "cfu", "pcs", "okta", "oktas"),
    ]
)

LOGARITHMIC = ("pH", "dB", "dBm", "dBW", "dBu", "dBA", "dBZ", "Np")

# Scales that convert to nothing else: each has a dimension of its own.
OWN_DIMENSIONS = {
    **dict.fromkeys(("U", "IU", "iu", "unit", "units"), "biological activity"),
    **dict.fromkeys(("Eq", "eq"), "equivalents"),
    **dict.fromkeys(("Osm", "osm", "Osmol", "osmol"), "osmoles"),
    **{name: name for name in LOGARITHMIC},
    "decibel": "dB",
    "AU": "AU",  # It is absorbance, an arbitrary unit, or the distance to the Sun.
}

PREFIXES = {"M": 1e6, "k": 1e3, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "mc": 1e-6, "n": 1e-9}
TAKES_PREFIX = frozenset(
    ["Nm", "G", "Torr", "AU", "U", "IU", "iu", "Eq", "eq", "Osm", "osm", "Osmol", "osmol"]
)

# Other symbols so short take no plural: cms may be centimetres, or cubic metres a second.
SHORT_PLURALS = frozenset(["lbs", "hrs", "kts", "yds", "ozs"])

SPELLINGS = {"℃": "°C", "℉": "°F", "ºC": "°C", "ºF": "°F"}

# Written as two words, each of these is one unit.
TWO_WORDS = frozenset(
    [
        *("mmHg", "inHg", "cmHg", "cmH2O", "mmH2O", "inH2O", "mH2O", "floz", "cumm", "mg%", "g%"),
        *("degC", "degF", "degK", "°C", "°F", "°K"),
    ]
)

# Before the name of a temperature's scale, these are no angle.
DEGREES = frozenset(["°", "deg", "degree", "degrees"])
TEMPERATURE_SCALES = {
    spelling: scale
    for scale, words in {"degC": "celsius C", "degF": "fahrenheit F", "K": "kelvin K"}.items()
    for word in words.split()
    for spelling in (word, word.capitalize())
}

# Over a volume, these letters are powers of ten, as in a blood count of 250 K/uL.
CELL_COUNTS = {"K": 3, "k": 3, "M": 6, "G": 9, "T": 12}

AMBIGUOUS = {
    "C": "write degC for a temperature, or coulomb for a charge",
    "F": "write degF for a temperature, or farad for a capacitance",
    "R": "write degR for a temperature, or ohm for a resistance",
    "c": "write degC for a temperature, or speed_of_light",
    "k": "write K for kelvin, or 10^3 for thousands",
    "mb": "write mbar for a pressure, or millibarn for an area",
    "mil": "write thou for a thousandth of an inch, or mL for a volume",
    "ppt": "write ‰ for parts per thousand, or 10^-12 for parts per trillion",
    "gr": "write g for grams, or grain",
    "u": "write U for units of activity, or Da for a molecule's mass",
    "D": "write d for days, 1/m for dioptres, or debye",
    "Cl": "write cL for a volume",
    "Fr": "a catheter's gauge is a plain number; write franklin for a charge",
    **dict.fromkeys(("ML", "Ml"), "write mL, or megaliter"),
    **dict.fromkeys(("MG", "Mg"), "write mg, or t for a megagram"),
    "Gal": "write gal for a volume, or cm/s^2 for an acceleration",
    "bp": "write 10^-4 for basis points; base pairs are a plain number",
    "pp": "write % for percentage points",
    "pt": "write points for a score, or pint",
    "pc": "write % for per cent, pcs for pieces, or parsec",
    "ct": "write count, or carat",
    "cp": "write cP for a viscosity, or cup",
    "cps": "write cP for a viscosity, or 1/s for counts a second",
    "fps": "write ft/s for a speed, or 1/s for frames a second",
    "gpm": "write gal/min for a flow, or m for a geopotential height",
    "dpi": "write 1/in for dots to the inch, or dry_pint",
    "th": "write thou for a length, therm for an energy, or 10^3 for thousands",
    "ton": "write t for 1000 kg, short_ton or long_ton",
    "rads": "write rad for an angle, or cGy for a dose",
    "sv": "write Sv for a dose, or sverdrup for a flow",
    "eu": "declare endotoxin units with `unit EU`, or write entropy_unit",
    "grade": "a score takes no unit; write % for a slope, or gon for an angle",
}
