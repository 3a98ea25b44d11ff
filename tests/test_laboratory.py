"""Error bars, params for each level, derived values, and several targets."""

import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares

ONE_FIT = "seeds = 1; test = 0"


def decay(rows=30):
    random, t = np.random.default_rng(0), np.linspace(0, 10, rows)
    dy = np.geomspace(0.3, 0.01, rows)
    return {"t": t, "y": 5 * np.exp(-0.4 * t) + 2 * dy * random.normal(size=rows), "dy": dy}


def estimates(params):
    return np.array([[each["value"], each["error"]] for each in params])


@pytest.mark.parametrize(("scale", "unit", "bars"), [(1, "V", 1), (1e-9, "V", 1), (1, "mV", 1e3)])
def test_error_bars_agree_with_curve_fit_in_any_unit(user, scale, unit, bars):
    t, y, dy = decay().values()
    fitted = user.run(f"""
        data "{user.table({"t": t, "y": y * scale, "dy": dy * scale * bars})}"
        input t: [s]
        input dy: [{unit}]
        target y: [V] {{ sigma = dy }}
        param A
        param k
        let half_life = log(2) / k
        let area = A / k
        model m {{ formula = A * exp(-k * t); {ONE_FIT} }}
    """)
    (a, k), covariance = curve_fit(
        lambda t, a, k: a * np.exp(-k * t), t, y, (4, 0.3), dy, absolute_sigma=True, xtol=1e-14
    )
    theirs = np.c_[[a, k], np.sqrt(covariance.diagonal())] * [[scale], [1]]
    assert estimates(fitted.equation["params"]) == pytest.approx(theirs, rel=2e-5, abs=0)
    fit = fitted.equation["fit"]
    assert (fit["chi2"], fit["dof"]) == pytest.approx(
        (sum((a * np.exp(-k * t) - y) ** 2 / dy**2), 28)
    )
    slopes = np.array([[0, -np.log(2) / k**2], [scale / k, -scale * a / k**2]])
    derived = np.c_[[np.log(2) / k, scale * a / k], np.diag(slopes @ covariance @ slopes.T) ** 0.5]
    assert estimates(fitted.equation["derived"]) == pytest.approx(derived, rel=2e-5, abs=0)
    assert [fitted.result["units"][each["unit"]] for each in fitted.equation["derived"]]


def test_inverse_variances_that_are_whole_numbers_are_not_taken_for_counts(user):
    columns = decay(12) | {"w": np.resize([100, 400, 25], 12)}
    spec = f'data "{user.table(columns)}" {{ weight = "w" }}\ninput t\ntarget y\nmodel m {{ }}'
    rows, warnings = user.rows(spec)
    assert rows.family.count == 12
    assert "look like inverse variances" in warnings


def specimens(levels, each=6):
    random, x = np.random.default_rng(1), np.tile(np.geomspace(0.2, 12, each), levels)
    codes, tops = np.repeat(np.arange(levels), each), random.uniform(4, 12, levels)
    y = tops[codes] * x / (2 + x) + random.normal(0, 0.1, len(x))
    return {"x": x, "batch": np.char.mod("b%04d", codes), "y": y}, codes, tops


PER = """
    data "data.csv"
    input x
    input batch: category
    target y { errors = constant }
    param V { per = batch }
    param K
    let slope = V / K
    model m { formula = V * x / (K + x); seeds = 1; test = 0 }
"""


def test_per_agrees_with_a_stacked_least_squares(user):
    columns, codes, tops = specimens(5)
    user.table(columns)
    x, y, equation = columns["x"], columns["y"], user.run(PER).equation
    peer = least_squares(lambda p: p[1:][codes] * x / (p[0] + x) - y, [2, *tops], xtol=1e-14)
    covariance = np.linalg.inv(peer.jac.T @ peer.jac) * 2 * peer.cost / (len(x) - 6)
    theirs = np.c_[peer.x, np.sqrt(covariance.diagonal())]
    assert estimates(equation["params"]) == pytest.approx(theirs, rel=2e-5)
    assert np.array(equation["covariance"]) == pytest.approx(covariance, rel=1e-4)
    assert [each["level"] for each in equation["params"]] == [None, *np.unique(columns["batch"])]
    slopes = np.r_[-peer.x[1] / peer.x[0] ** 2, 1 / peer.x[0], np.zeros(4)]
    first = [peer.x[1] / peer.x[0], np.sqrt(slopes @ covariance @ slopes)]
    assert estimates(equation["derived"])[0] == pytest.approx(first, rel=1e-4)


def test_per_takes_thousands_of_levels(user):
    columns, _, tops = specimens(2000)
    user.table(columns)
    low, high = np.transpose([each["interval"] for each in user.run(PER).equation["params"][1:]])
    assert np.mean((low < tops) & (tops < high)) == pytest.approx(0.95, abs=0.015)


def test_a_search_finds_one_curve_with_a_number_for_each_level(user):
    columns, _, tops = specimens(8, 9)
    spec = f'data "{user.table(columns)}"\ninput x\ninput batch: category\ntarget y\n'
    equation = user.run(f"{spec}model m {{ {ONE_FIT} }}").equation
    own = [each["value"] for each in equation["params"] if each["level"]]
    assert own == pytest.approx(tops, rel=0.04) and equation["size"] <= 9


def test_formulas_for_several_targets_share_params(user):
    random, t = np.random.default_rng(2), np.linspace(0, 8, 25)

    def curves(p):
        return np.array([p[0] * np.exp(-p[1] * t), p[2] * (1 - np.exp(-p[1] * t))])

    seen, bars = curves([3, 0.5, 70]), np.array([[0.1], [2]])
    seen += bars * random.normal(size=seen.shape)
    fitted = user.run(f"""
        data "{user.table({"t": t, "left": seen[0], "made": seen[1]})}"
        input t: [s]
        target left: [g] {{ sigma = 0.1 }}
        target made: [mL] {{ sigma = 2 }}
        param A
        param k
        param B
        model m {{ formula = A * exp(-k * t), B * (1 - exp(-k * t)); {ONE_FIT} }}
    """)
    peer = least_squares(lambda p: ((curves(p) - seen) / bars).ravel(), [3, 0.5, 70], xtol=1e-14)
    theirs = np.c_[peer.x, np.sqrt(np.linalg.inv(peer.jac.T @ peer.jac).diagonal())]
    left, made = (estimates(each["params"]) for each in fitted.model["equations"])
    assert left == pytest.approx(theirs[[0, 1]], rel=2e-5)
    assert made == pytest.approx(theirs[[2, 1]], rel=2e-5)


def test_each_of_several_targets_is_searched_without_the_others(user):
    fitted = user.run(f"""
        data random(60)
        input r: [m] in 1..3
        target area: [m^2] = 3 * r^2
        target rim: [m] = 6 * r
        model m {{ {ONE_FIT} }}
    """)
    found = [(each["target"], each["shown"]) for each in fitted.model["equations"]]
    assert found == [("area", "3 * r^2"), ("rim", "6 * r")]


def test_the_enzyme_example_finds_the_curve_that_it_states(user, shared):
    given, found = user.run(shared / "examples/next/enzyme.lgo", "--set", "seeds=1").result[
        "models"
    ]
    for model in (given, found):
        values = [each["value"] for each in model["equation"]["params"]]
        assert values == pytest.approx([0.0580, 208.6, 166.6], rel=1e-3)


def test_a_search_finds_a_logistic_with_a_height_for_each_orange_tree(user, shared):
    table = shared / "data/lab/Orange.csv"
    spec = f'data "{table}"\ninput age\ninput Tree: category\ntarget circumference\n'
    equation = user.run(f"{spec}model m {{ {ONE_FIT} }}").equation
    assert [each["level"] for each in equation["params"] if each["level"]] == [*"12345"]
    assert equation["fit"]["r2"] > 0.98 and equation["size"] <= 12


@pytest.mark.parametrize(
    ("lines", "formula"),
    [("param a { per = g }", "a * x + c"), ("param a\ntarget z", "a * x + c, a * x")],
)
def test_an_interval_keeps_to_its_bounds(user, lines, formula):
    x, noise = np.arange(12.0), np.resize([1, -1, -1, 1], 12)
    user.table({"x": x, "g": ["p", "q"] * 6, "y": 2 * x + 0.2 + noise, "z": 2 * x + noise})
    head = 'data "data.csv"\ninput x\ninput g: category\ntarget y\nparam c { min = 0 }\n'
    fitted = user.run(f"{head}{lines}\nmodel m {{ formula = {formula}; seeds = 1; test = 0 }}")
    (c,) = (each for each in fitted.equation["params"] if each["name"] == "c")
    assert c["value"] - 2 * c["error"] < c["interval"][0] == 0 < c["value"]
