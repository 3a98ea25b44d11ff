"""The abbreviations of a laboratory, a workshop and a weather station: read rightly, or refused."""

import math

import pytest

from lgo_dsl.errors import SpecError
from lgo_dsl.language.headers import header_unit
from lgo_dsl.language.units import parse_unit

FOOT, POUND, GRAVITY = 0.3048, 0.45359237, 9.80665

# Each SI unit, and how many of it each abbreviation is.
LABORATORY = {
    "kg/m^3": {"mg/dL": 0.01, "mg/dl": 0.01, "mg%": 0.01, "mg %": 0.01, "g%": 10, "gm/dL": 10}
    | {"ng/mL": 1e-6, "pg/mL": 1e-9, "mcg/L": 1e-6, "µg/dL": 1e-5, "g/100mL": 10},
    "mol/m^3": {"mmol/L": 1, "umol/L": 1e-3, "pmol/L": 1e-9, "mM": 1, "μM": 1e-3, "nM": 1e-6},
    "m^3": {"fL": 1e-18, "fl": 1e-18, "cc": 1e-6, "mls": 1e-6, "mcL": 1e-9, "cu mm": 1e-9},
    "1/m^3": {"10^9/L": 1e12, "K/cumm": 1e12, "cells/uL": 1e9, "CFU/mL": 1e6},
    "kg": {"pg": 1e-15, "Kg": 1, "kgs": 1, "lbs": POUND, "kDa": 1.66053907e-24},
    "s": {"msec": 1e-3, "secs": 1, "mins": 60, "hrs": 3600, "wks": 604800, "mths": 2629800},
    "s^2": {"ms^2": 1e-6, "ms2": 1e-6},
    "1/s": {"cpm": 1 / 60, "MBq": 1e6, "mCi": 3.7e7},
    "J/kg": {"cGy": 0.01, "mSv": 1e-3},
    "Pa": {"mmHg": 133.3224, "cmH2O": 98.0665, "kPa": 1e3},
    "U": {"kU": 1e3, "miu": 1e-3, "µIU": 1e-6},
    "mol/s": {"ukat": 1e-6},
    "1": {"pct": 0.01, "vol%": 0.01, "ppm": 1e-6},
}
WORKSHOP = {
    "m": {"thou": 2.54e-5, "um": 1e-6, "microns": 1e-6, "in": 0.0254, "ft": FOOT},
    "m^3": {"fl oz": 2.957353e-5, "gal": 3.785412e-3},
    "m^3/s": {"cfm": FOOT**3 / 60, "cfs": FOOT**3, "lpm": 1e-3 / 60},
    "m/s": {"fpm": FOOT / 60, "mm/rev*rpm": 1e-3 / 60},
    "N": {"daN": 10, "kN": 1e3, "kgf": GRAVITY, "lbf": POUND * GRAVITY},
    "J": {"Ncm": 0.01, "Nmm": 1e-3, "mNm": 1e-3, "kWh": 3.6e6, "ft lbf": FOOT * POUND * GRAVITY},
    "Pa": {"PSI": 6894.757, "ksi": 6894757, "GPa": 1e9, "N/mm2": 1e6, "mTorr": 0.1333224},
    "W": {"hp": 745.69987, "kVA": 1e3, "MW": 1e6},
    "rad/s": {"krpm": 2000 * math.pi / 60},
    "Pa*s": {"cP": 1e-3},
    "m^2/s": {"cSt": 1e-6},
    "A": {"amps": 1, "mA": 1e-3},
    "A*s": {"mAh": 3.6},
    "ohm": {"kΩ": 1e3, "Mohm": 1e6, "ohms": 1},
    "farad": {"pF": 1e-12, "uF": 1e-6},
    "T": {"mT": 1e-3, "mG": 1e-7, "kG": 0.1},
    "1": {"pcs": 1, "µε": 1e-6, "mrad": 1e-3},
}
WEATHER = {
    "m/s": {"kmph": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "m s-1": 1}
    | {"kt": 1852 / 3600, "kts": 1852 / 3600, "knots": 1852 / 3600, "mm/hr": 1e-3 / 3600},
    "Pa": {"hPa": 100, "mbar": 100, "millibars": 100, "inHg": 3386.389, "in Hg": 3386.389},
    "J/m^2": {"MJ/m2": 1e6},
    "m": {"dam": 10, "nmi": 1852},
    "K": {"deg K": 1, "degrees Celsius": 1, "° C": 1, "degree F": 5 / 9},
    "1": {"oktas": 1, "%RH": 0.01, "g/kg": 1e-3},
}


@pytest.mark.parametrize("field", [LABORATORY, WORKSHOP, WEATHER])
def test_an_abbreviation_is_read_as_its_users_mean_it(field):
    for si, sizes in field.items():
        for written, size in sizes.items():
            unit = parse_unit(written, {})
            assert unit.dimension == parse_unit(si, {}).dimension, written
            assert unit.scale == pytest.approx(size, rel=1e-6, abs=0), written
            assert parse_unit(str(unit), {}) == unit


def test_any_other_is_refused_by_name():
    laboratory = "ML MG Mg Cl Pb EF bp kb pt pp ct u mu Fr D eu rads grade hpf Ca ph 10E9 109 10*9"
    workshop = "cp cps fps gpm dpi th ton tons mils mt pc PS Ra cs Gal scfm psig Nm2 Nm3 Nm-1"
    weather = "mb pa cms kms ms-1 ms^-2 DU amsl"
    for written in f"{laboratory} {workshop} {weather}".split():
        with pytest.raises(SpecError) as refusal:
            parse_unit(written, {})
        assert written in refusal.value.diagnostics[0].message


def test_a_prefix_in_words_goes_on_any_unit():
    assert parse_unit("megagram", {}).scale == 1000
    assert parse_unit("kiloinch", {}).scale == 25.4


def test_these_headers_hold_no_unit():
    headers = """Ejection fraction (EF); Magnesium (Mg); Chloride (Cl); Lead (Pb); Potassium (K)
        Potassium [K]; Nitrogen (N); Thyroxine (T4); Lead (V1); Heart rate (hr); Area (A)
        Length (L); Height (h); Mass (m); Molecular weight (MW); Minute ventilation (MV)
        Visual acuity (VA); Sex (m/f); Wind speed (10 m); Wind (at 2 m); Nitrate (mg/L as N)
        Dose (mg a day); Rain (24hr); Haemoglobin (Hb); Calcium (Ca)"""
    for header in headers.replace("\n", ";").split(";"):
        assert header_unit(header.strip(), {}) is None, header


def test_these_may_hold_something_else():
    headers = """Side (L); Patients (N); Vitamin (A); Acceleration (g); Age (m); Day temp (min)
        Creatine kinase (MB); Melting point (Tm); Dew point (Td); Barium level (Bi); Pain (hand)
        Rainfall (month); Severity index (PSI); Water (H2O)"""
    for header in headers.replace("\n", ";").split(";"):
        found = header_unit(header.strip(), {})
        assert found is None or not found.is_likely, header


def test_these_hold_a_unit():
    for name, units in {
        "Glucose": ["mg/dL", "mmol/L", "g/L", "10^9/L", "U/L", "%", "mEq/L", "mL/min/1.73m2"],
        "Reading": ["°C", "Hz", "Pa", "kPa", "Nm", "m/s", "m2", "MJ/m2", "RPM", "in Hg", "years"],
        "Voltage": ["V", "mV"],
        "Length": ["m", "in", "ft"],
        "Time to failure": ["s", "h", "min"],
        "Net power": ["W", "MW"],
    }.items():
        for written in units:
            found = header_unit(f"{name} ({written})", {})
            assert found and found.is_likely, written
            assert (found.name, found.unit) == (name, parse_unit(written, {}))
    assert header_unit("Weight (in kg)", {}).unit == parse_unit("kg", {})


RATES = """use lgo
data random(20)
input w: [rad/s] in 1..50
input f: [Hz] in 1..9
input n: [krpm] in 1..2
input feed: [mm/rev] in 1..2
input r: [km] in 1..9
target y: [rad/s] = 2 * pi * f
model m { }
"""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("anchor abs(w) > 300 [bpm]", "2π"),
        ("anchor feed > 1.5 [mm]", "2π"),
        ("let s = w + f", "2π"),
        ("let s: [Hz] = w", "2π"),
        ("anchor r > 1 [AU]", "[au]"),
    ],
)
def test_turns_are_never_taken_for_radians(user, line, cause):
    assert cause in user.refusal(RATES + line)


@pytest.mark.parametrize(
    ("anchor", "read"),
    [
        ("w > 5 [Hz]", "w > 31.4159 rad/s"),
        ("f > 0.3 [krpm]", "f > 5 Hz"),
        ("n > 0.005 [kHz]", "n > 0.3 krpm"),
    ],
)
def test_a_stated_rate_counts_a_cycle_as_a_turn(user, anchor, read):
    assert read in user.output("check", user.write("spec.lgo", f"{RATES}anchor {anchor}"))


def test_a_rate_with_its_factor_is_accepted(user):
    anchors = "anchor w > 2 * pi * 5 [Hz]\nanchor w > 0.3 [krpm]\nanchor w / (2 * pi) > 5 [Hz]"
    checked = user.output("check", user.write("spec.lgo", RATES + anchors))
    assert checked.count("w > 31.4159 rad/s") == 2


def test_a_header_in_radians_is_not_taken_for_hertz(user):
    user.table({"w [rad/s]": [1, 2, 3], "y": [1, 2, 4]})
    spec = 'data "data.csv"\ninput w: [Hz]\ntarget y\nmodel m { }'
    assert "says [rad/s], but 'w' is in [Hz]" in user.refusal(spec)
