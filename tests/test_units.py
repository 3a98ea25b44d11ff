import math

import pytest

from lgo_dsl.errors import SpecError
from lgo_dsl.language.units import parse_unit
from lgo_dsl.units.unit import convert


def unit(text):
    return parse_unit(text, {})


@pytest.mark.parametrize(
    ("value", "source", "expected", "target"),
    [
        (1, "Nm", 1, "N*m"),
        (2, "kNm", 2000, "J"),
        (250, "K/uL", 250, "10^9/L"),
        (250, "K/mm3", 250, "G/L"),
        (4.5, "M/µL", 4.5, "10^12/L"),
        (60, "bpm", 1, "Hz"),
        (60, "beats/min", 60, "/min"),
        (1, "mEq/L", 1e-4, "Eq/dL"),
        (40, "IU/L", 40, "units/L"),
        (2, "mIU/L", 2, "uU/mL"),
        (760, "mm Hg", 101.325, "kPa"),
        (10, "cm H2O", 980.665, "Pa"),
        (25, "kg/m2", 2.5, "g/cm²"),
        (1.73, "mL/min/1.73m^2", 1, "mL/(min*m^2)"),
        (1000, "ppb", 1, "ppm"),
        (3, "points", 3, "score"),
        (50, "%", 0.5, "-"),
        (38, "℃", 100.4, "degF"),
        (-40, "°F", -40, "degC"),
        (32, "degF", 273.15, "K"),
        (9, "delta_degF", 5, "K"),
        (1, "J/(kg*degF)", 1.8, "J/kg K"),
        (1, "m s-2", 1, "m·s⁻²"),
        (4, "m^(1/2)", 40, "cm**0.5"),
        (60, "N*m*rpm", 2 * math.pi, "W"),
        (1.5, "g/L", 150, "mg/dl"),
        (1, "G", 1e-4, "T"),
    ],
)
def test_a_unit_is_read_as_its_users_mean_it(value, source, expected, target):
    assert unit(source).dimension == unit(target).dimension
    assert convert(value, unit(source), unit(target)) == pytest.approx(expected, rel=1e-6)
    assert unit(str(unit(source)) or "-") == unit(source)


@pytest.mark.parametrize(
    ("first", "second"), [("pH", "H"), ("dB", "%"), ("dBm", "mW"), ("mEq", "mmol"), ("points", "m")]
)
def test_these_do_not_convert(first, second):
    assert unit(first).dimension != unit(second).dimension


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("C", "degC"),
        ("W/(m*F)", "farad"),
        ("mPas", "mPa*s"),
        ("m^9^9^9", "unexpected"),
        ("((m^9)^9)^9", "within ±24"),
        ("m^(1/0)", "no exponent"),
        ("m^99999999999999", "no exponent"),
        ("fm^24", "too large"),
        ("0*m", "positive"),
        ("mmHgg", "did you mean 'mmHg'"),
    ],
)
def test_a_doubtful_unit_is_refused_by_name(text, cause):
    with pytest.raises(SpecError) as refusal:
        unit(text)
    assert cause in str(refusal.value)


def test_a_converted_cut_still_ties():
    assert convert(1.02, unit("m"), unit("cm")) == 102
    assert convert(38, unit("degC"), unit("degF")) == 100.4
    assert convert(32, unit("degF"), unit("degC")) == 0
