import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit


def fit(user, inputs, target, formula, extra="", data="random(300)"):
    return user.run(
        f"use lgo\ndata {data}\n{inputs}\ntarget y{target}\n{extra}\n"
        f"model m {{ formula = {formula}; seeds = 1; test = 0 }}"
    )


def units_of(fitted):
    return {each["name"]: each["unit"] for each in fitted.equation["params"]}


def test_keplers_constant_has_its_unit(user, shared):
    spec, table = (shared / "examples" / "kepler.lgo").read_text(), shared / "data" / "kepler.csv"
    fitted = user.run(spec.replace("P: [day]", "P: [day] { errors = constant }"), "--data", table)
    a, period = np.loadtxt(table, delimiter=",", skiprows=1).T
    assert fitted.params["k"] == pytest.approx(period @ a**1.5 / (a**3).sum())
    assert fitted.params["k"] == pytest.approx(365.25, rel=0.005)
    assert units_of(fitted) == {"k": "day/au^1.5"}
    as_given = user.run(shared / "examples" / "kepler.lgo")
    assert as_given.params["k"] == pytest.approx(365.25, rel=0.005)
    assert not as_given.model["outliers"]  # Five planets cannot show the sixth to be wrong.


def test_a_primitives_threshold_is_fitted_and_audited(user, shared):
    fitted = user.run(shared / "examples" / "dose.lgo")
    (gate,), (row,) = fitted.equation["gates"], fitted.model["audit"]
    assert fitted.params == pytest.approx({"top": 90, "cut1": 12, "b1": 2}, rel=0.02)
    assert units_of(fitted) == {"top": "%", "cut1": "mg", "b1": ""}
    assert (gate["threshold"], gate["unit"]) == (pytest.approx(12, rel=0.01), "mg")
    assert gate["width"] == pytest.approx(4 * 12 / 2, rel=0.02)  # A Hill curve's slope is n / 4k.
    assert (row["anchor"], row["band"], row["incidence"]) == (12, "green", 1)


def test_the_fit_is_scipys(user):
    t = np.linspace(0, 600, 80)
    y = 7 * np.exp(-t / 120) + 2 + 0.1 * np.random.default_rng(0).standard_normal(80)
    user.table({"t": t, "y": y})
    params = "param a\nparam k: [1/min]\nparam c"
    fitted = fit(user, "input t: [s]", ": [V]", "a * exp(-k * t) + c", params, '"data.csv"')
    expected = curve_fit(lambda t, a, k, c: a * np.exp(-k * t / 60) + c, t, y, [7, 0.5, 2])[0]
    assert list(fitted.params.values()) == pytest.approx(expected, rel=1e-5)
    assert units_of(fitted) == {"a": "V", "k": "1/min", "c": "V"}


@pytest.mark.parametrize(
    ("inputs", "target", "formula", "expected"),
    [
        (
            "input x: [kg] in 1e24..1e25",
            ": [N] = 0.03 [N/kg] * x + 2e22 [N]",
            "a * x + b",
            (0.03, 2e22),
        ),
        ("input x in 1e24..1e25", " = 4e-68 * x^1.5", "a * x^b", (4e-68, 1.5)),
        ("input x: [s] in 0..4", " = 2 * cos(7 [1/s] * x)", "a * cos(abs(b) * x)", (2, 7)),
        ("input x: [mM] in 0.1..50", " = 3 * x / (4 [mM] + x)", "a * x / (b + x)", (3, 4)),
        ("input x: [degC] in 0..90", " = 1e9 * exp(-6000 [K] / x)", "a * exp(-b / x)", (1e9, 6000)),
        ("input x: [m] in 0..9", ": [degF] = 50 [degF] + 2 [K/m] * x", "a * x + b", (2, 50)),
        ("input x in 1..20", " = 2 * min(x, 8)", "a * min(x, b)", (2, 8)),
    ],
)
def test_constants_are_found_without_a_start(user, inputs, target, formula, expected):
    fitted = fit(user, inputs, target, formula, "param a\nparam b")
    found = fitted.params["a"], abs(fitted.params["b"])
    assert found == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_bound_holds(user):
    fitted = fit(
        user, "input x: [s] in 1..2", " = 3 [1/s] * x", "k * x", "param k { max = 60 [1/min] }"
    )
    assert fitted.params == {"k": 1}


@pytest.mark.parametrize("formula", ["k * (x > b)", "k * lgo_hard(x, b = b)"])
def test_a_step_is_placed_between_its_rows_and_written_as_a_comparison(user, formula):
    inputs, target = "input x: [cm] in 0..20", " = 3 * (x >= 12 [cm])"
    fitted = fit(user, inputs, target, formula, "param k\nparam b", "grid(21)")
    assert fitted.equation["text"] == "3 * (x > 11.5 [cm])"
    assert fitted.equation["gates"][0]["observed"] == [11, 12]


def test_a_gate_may_stand_on_an_expression_and_takes_its_anchors_unit(user):
    inputs = "input torque: [Nm] in 10..70\ninput speed: [rpm] in 1200..2800"
    target = " = lgo_hard(torque * speed, 2 [1/kW], 9 [kW])"
    fitted = fit(user, inputs, target, "lgo_hard(torque * speed)", "anchor speed * torque > 9 [kW]")
    (gate,) = fitted.equation["gates"]
    assert (gate["threshold"], gate["width"]) == pytest.approx((9, 2))
    assert (gate["unit"], fitted.model["audit"][0]["band"]) == ("kW", "green")
    assert fit(user, inputs, target, "lgo_hard(torque * speed)").equation["gates"][0]["unit"] == "W"


def test_a_width_in_fahrenheit_is_a_difference(user):
    target = " = lgo_hard_below(T, 2 [1/K], 38 [degC])"
    fitted = fit(
        user, "input T: [degF] in 95..106", target, "lgo_hard_below(T)", "anchor T >= 38 [degC]"
    )
    (gate,), (row,) = fitted.equation["gates"], fitted.model["audit"]
    assert (gate["threshold"], gate["width"]) == pytest.approx((100.4, 3.6))
    assert (row["anchor"], row["unit"], gate["side"], row["opposed"]) == (
        100.4,
        "degF",
        "below",
        True,
    )
    assert "on the other side" in fitted.out


def test_what_is_printed_keeps_the_digits_that_it_needs(user):
    x = np.linspace(1000, 1001, 50)
    user.table({"x": x, "y": 1234.5678 * x - 1234567 + 2e-5 * expit(x)})
    fitted = fit(user, "input x", "", "a * x + b", "param a\nparam b", '"data.csv"')
    retyped = fit(user, "input x", "", fitted.equation["shown"], data='"data.csv"')
    assert fitted.equation["shown"] in fitted.out
    assert user.predict(retyped) == pytest.approx(user.predict(fitted), abs=1e-4)
    assert (
        fit(user, "input x in 1..2", " = 2e-5 * x", "k * x", "param k").equation["shown"]
        == "2e-5 * x"
    )


def test_a_formula_that_fails_on_some_rows_is_refused(user):
    spec = "data grid(5)\ninput x in -1..1\ntarget y = x\nmodel m { formula = log(x); test = 0 }"
    assert "spec.lgo:4:7: error: the formula has no finite real value on 3" in user.refusal(
        spec, "run"
    )
    assert not list(user.folder.glob("runs/*"))
