"""What is shown of an equation: its digits, its terms' frequencies and the front's test scores."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.model_selection import train_test_split

import lgo_dsl
from lgo_dsl.audit.finding import GateFinder
from lgo_dsl.audit.profile import Extent, Profile
from lgo_dsl.audit.stability import frequencies, incidences
from lgo_dsl.expression.rounding import roundest
from lgo_dsl.expression.text import text
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.units.unit import ONE
from lgo_dsl.workflow.loading.reading import open_spec
from lgo_dsl.workflow.running.searching import search

RANDOM = np.random.default_rng(5)
X, Z, NOISE = *RANDOM.uniform(0, 10, (2, 300)), RANDOM.normal(size=300)
TABLE = {"x": X, "z": Z, "g": RANDOM.choice(["a", "b", "c"], 300), "y": NOISE}
HEAD = 'use lgo\ndata "data.csv"\ninput *\n'


def fit(user, formula, kind=""):
    params = "".join(f"param {name}\n" for name in "abc" if re.search(rf"\b{name}\b", formula))
    model = f"model m {{ formula = {formula}; test = 0; seeds = 1 }}"
    return user.run(f"{HEAD}target y{kind}\n{params}{model}")


def equations(user, *formulas):
    user.table(TABLE)
    models = "".join(f"model m{i} {{ formula = {each} }}\n" for i, each in enumerate(formulas))
    path = user.folder / user.write("spec.lgo", f"{HEAD}target y\n{models}")
    return [model.formula.expression for model in open_spec(path, Plugins([]))[0].models]


@pytest.mark.parametrize(("noise", "most"), [(5, 3), (0.01, 6), (None, 3)])
def test_rounding_moves_no_prediction_by_a_quarter_of_its_error(user, noise, most):
    x, mean = X + 20, np.pi * X - np.e * Z
    y = 1 * (RANDOM.random(300) < expit(mean / 9)) if noise is None else mean + noise * NOISE
    user.table({"x": x, "z": Z, "y": y})
    equation = fit(user, "a + b * x + c * z", ": binary" * (noise is None)).equation
    exact, shown = (
        np.array(re.findall(r"-?[\d.]+(?:e-?\d+)?", equation[key].replace("- ", "-")), float)
        for key in ("text", "shown")
    )
    design = np.c_[x**0, x, Z]
    eta = design @ exact
    weights = expit(eta) * expit(-eta) if noise is None else 1 / np.var(y - eta)
    errors = np.sqrt(np.diag(design @ np.linalg.inv(design.T * weights @ design) @ design.T))
    assert (np.abs(design @ shown - eta) < errors / 4).all()
    assert [float(f"{each:.{most}g}") for each in shown] == list(shown)


def test_the_numbers_that_a_formula_states_are_not_rounded(user):
    user.table({"x": X.round(), "y": 10 * X + 30 * NOISE})
    shown = fit(user, "a + 9.80665 * x + 0.125 * (x > 6.25)").equation["shown"]
    assert shown.endswith("+ 9.80665 * x + 0.125 * (x > 6.25)")


@pytest.mark.parametrize(
    ("step", "shown"), [("x > c", "> 6"), ("x >= c", ">= 7"), ("x < c", "< 7"), ("c >= x", "<= 6")]
)
def test_a_step_is_shown_at_the_roundest_cut_that_parts_the_rows_alike(user, step, shown):
    y = (X.round() > 6) * (1 if ">" in shown else -1) + NOISE / 9
    user.table({"x": X.round(), "y": y})
    fitted = fit(user, f"a + b * ({step})")
    (gate,) = fitted.equation["gates"]
    assert f"({step.replace('c', shown[-1])})" in fitted.equation["shown"]
    assert (gate["threshold"], gate["rounded"]) == (6.5, int(shown[-1]))
    assert re.search(rf"x +{shown} ", fitted.out.partition("Thresholds")[2])


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(125.78, 126.12, 126), (-3, 80, 0), (71, 79, 75), (-0.0131, -0.0113, -0.012), (60, 900, 500)],
)
def test_the_roundest_number_of_a_range(low, high, expected):
    assert roundest((low + high) / 2, lambda each: low < each < high) == expected


@pytest.mark.parametrize(
    ("delivered", "runs", "expected"),
    [
        (
            "1 + 2 * x + 3 * (z > 4)",
            ["5 * (x - 1) - (z < 4.5)", "x / 3 + (z > 7)", "log(x) + lgo_hard(z, 9, 4)", "log(x)"],
            {"x": 0.5, "z > 4": 0.5, "log(x)": 0.5, "z > 7": 0.25},
        ),
        (
            '(0.4 * (g == "a") + 1.1 * (g == "b" or g == "c")) + 2 * max(x - 6, 0)',
            ['(g == "a") - 2 * (g == "b") + min(x, 6.2)', '(g != "c") * (x > 6)'],
            {"g": 0.5, "max(x - 6, 0)": 0.5, '(g != "c") * (x > 6)': 0.5},
        ),
        (
            '3 * x^1.7 * exp(0.1 * z + (g == "a"))',
            ["x^1.6 * exp(-z / 5)", "exp(1 + 0.2 * z + 0.1 * x)"],
            {"x^1.7": 0.5, "exp(0.1 * z)": 1, "g": 0, "exp(0.1 * x)": 0.5},
        ),
        ("2 * x * z + x / z", ["z * x * 3", "z / x"], {"x * z": 0.5, "x / z": 0, "z / x": 0.5}),
    ],
)
def test_terms_match_by_form_and_cuts_by_nearness(user, delivered, runs, expected):
    first, *others = equations(user, delivered, *runs)
    found = frequencies(first, others, lambda _, cut: cut.value / 10, text)
    assert {each.text: each.frequency for each in found} == expected


def test_a_gates_incidence_is_true_of_its_condition(user):
    seeds = "(x > 5.2) * (z > 3.1)", "x > 5", "(x > 5) * (z > 8)", "(x > 5) * (z < 3)", "min(x, 5)"
    finder = GateFinder({"x": X, "z": Z}, {"x": ONE, "z": ONE}, ONE, 300, {})
    both, plain, *runs = map(finder.gates, equations(user, "(x > 5 and z > 3)", "x > 5", *seeds))
    profile = Profile({"x": Extent(10), "z": Extent(10)})
    assert incidences(both, runs, profile) == [0.2, 0.2]
    assert incidences(plain, runs, profile) == [0.2]


def test_the_front_has_the_test_scores_of_the_seeds_own_fronts(user):
    y = 2 * X + Z + NOISE
    user.table({"x": X, "z": Z, "y": y})
    fitted = user.run(HEAD + "target y\nmodel m { search = gates; seeds = 1..2 }")
    scores = []
    for seed in (1, 2):
        train, test = train_test_split(np.arange(300), test_size=0.2, random_state=seed)
        errors = y[test] - np.polyval(np.polyfit(X[train], y[train], 1), X[test])
        scores.append(1 - np.mean(errors**2) / y[test].var())
    sizes = [each["size"] for each in fitted.model["front"]]
    assert fitted.model["front_tests"][sizes.index(5)] == pytest.approx(np.mean(scores), abs=2e-3)
    assert f"{fitted.model['front_tests'][sizes.index(5)]:.3f}" in fitted.out
    assert fitted.model["terms"] == [
        {"text": name, "frequency": 1, "delivered": True, "target": None} for name in "xz"
    ]


def test_shrinkage_and_errors_are_disclosed_wherever_the_equation_is_shown(user, monkeypatch):
    def shrinking(*arguments):
        found, noise = search(*arguments)
        return replace(found, shrunken=True), noise

    monkeypatch.setattr("lgo_dsl.workflow.running.tasks.search", shrinking)
    user.table({"x": X, "years": 1 + Z, "n": RANDOM.poisson((1 + Z) * np.exp(NOISE + X / 9))})
    target = "target n: count { exposure = years }\nparam a\nparam b\n"
    model = "model m { formula = a + b * x; test = 0; seeds = 1 }"
    fitted = user.run(HEAD + target + model, report=True)
    page = (fitted.folder / "report.html").read_text("utf-8")
    equation, _, methods = page.partition('class="methods"')
    for words in (fitted.out, equation, methods):
        assert "shrunken" in words and "negative binomial" in words
    for name in ("latex", "python", "c", "sql"):
        assert "shrunken" in user.output("export", fitted.folder, "--format", name)
    assert "shrunken" in repr(lgo_dsl.load(fitted.folder)["m"])
