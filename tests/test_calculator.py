"""A printed equation, typed into a calculator on the raw columns, gives what `predict` gives."""

import json
import random
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from scipy.special import expit

from lgo_dsl.errors import SpecError
from lgo_dsl.export.latex_math import quantity_math
from lgo_dsl.expression.calculator import for_calculator
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.text import text
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.units.unit import ONE
from lgo_dsl.workflow.loading.reading import open_text

KEYS = {"exp": np.exp, "ln": np.log, "sin": np.sin, "max": np.maximum, "abs": np.abs, "pi": np.pi}
KEYS |= {"sigmoid": expit, "lgo_hard": lambda x, a, b: expit(a * (x - b))}


def calculator(typed, columns):
    """Python's own arithmetic, which knows no units."""
    Path("typed.py").write_text(f"value = 1.0 * ({typed.replace('^', '**')})")
    return runpy.run_path("typed.py", KEYS | columns)["value"]


def without_units(written):
    return re.sub(r" \[[^]]*\]", "", written)


def from_latex(math):
    unit = r"\\,(?:\{\\Delta\}|\{\}\^\{\\circ\}|\\text\{\w+\}|/|\^\{-?\d\})+"
    math = re.sub(r"\{\\text\{(\w+)\}\}", r"\1", re.sub(unit, "", math.partition(" = ")[2]))
    math = re.sub(r"\\(left|right|!)", "", math).replace(r"\cdot", "*").replace(r"\times", "*")
    return (
        math.replace(r"\frac", "").replace("}{", "}/{").translate(str.maketrans("{}", "()", "\\"))
    )


@pytest.mark.parametrize(
    ("table", "lines", "formula"),
    [
        (
            "steam",
            'input T: [degC] from "Temp"\ntarget p: [mmHg] from "Press"\nparam A; param B; param C',
            "1 [mmHg] * exp(A - B / (T + C))",
        ),
        (
            "nottem",
            'input T: [year] from "time"\ntarget v: [degF] from "value"\nparam A; param B; param C',
            "C + A * sin(2 * pi * T / 1 [year] + B)",
        ),
    ],
)
def test_temperatures_in_the_terminal_and_in_latex(user, shared, table, lines, formula):
    path = shutil.copy(shared / "data" / "lab" / f"{table}.csv", "data.csv")
    model = f"model m {{ formula = {formula}; seeds = 1; test = 0 }}"
    fitted = user.run(f'data "data.csv"\n{lines.replace("; ", chr(10))}\n{model}')
    columns = {"T": np.loadtxt(path, delimiter=",", skiprows=1)[:, 0]}
    right = pytest.approx(user.predict(fitted), abs=0.1 * fitted.equation["fit"]["rmse"])
    assert fitted.equation["shown"] in " ".join(fitted.out.split())
    assert calculator(without_units(fitted.equation["shown"]), columns) == right
    assert ("with T in kelvin" in fitted.out) == (table == "steam")
    assert calculator(from_latex(fitted.equation["latex"]), columns) == right


def test_the_terminal_the_report_and_the_latex_define_what_the_equation_names(user):
    fitted = user.run(
        """
        use lgo
        data random(20)
        input dose: [mg] in 1..5
        input weight: [g] in 100..500
        input T: [degC] in 35..41
        let exposure: [mg/kg] = dose / weight
        const scale = 30 [mg/kg]
        target y: [%] = dose / 1 [mg] * 1 [%]
        model m {
            formula = exposure / scale + -0.25 * lgo_hard(T, 2 [1/delta_degF], 100.4 [degF])
            seeds = 1; test = 0
        }""",
        report=True,
    )
    assert [line.strip() for line in fitted.out.splitlines()[4:10]] == [
        "y [%] = 100 [%] * exposure / scale - 25 [%] * lgo_hard(T, 3.6 [1/delta_degC], 38 [degC])",
        "",
        "lgo_hard(x, a, b) = sigmoid(a * (x - b))",
        "exposure = 1000 [g/kg] * dose / weight",
        "scale = 30 [mg/kg]",
        "Here y is in %, dose is in mg, weight is in g, T is in degC, exposure is in mg/kg.",
    ]
    page = re.sub(r"<[^>]*>|\s", "", (fitted.folder / "report.html").read_text("utf-8"))
    assert "exposure=1000g/kg⋅doseweight" in page
    assert "scale=30mg/kg" in page
    latex = re.sub(r"\\text|\\,|[{}& ]", "", (fitted.folder / "equation.tex").read_text("utf-8"))
    assert r"exposure=\frac1000g/kg\cdotdoseweight" in latex
    assert "scale=30mg/kg" in latex


# A grammar. Each kind's first list ends a formula, and its second goes on.
FORMS = {
    "digits": (["0.5", "2", "-3", "40"], []),
    "sign": (["+", "-"], []),
    "scaled": (["C", "F"], []),
    "degrees": (["<digits> [degC]", "<digits> [degF]"], []),
    "temperature": (
        ["<scaled>", "A", "<degrees>", "<digits> [K]"],
        [
            "(<temperature> <sign> <difference>)",
            "(<difference> + <scaled>)",
            "(<scaled> - <digits> [K])",
            "max(<temperature>, <temperature>)",
            "(<number> * <temperature>)",
        ],
    ),
    "difference": (
        ["<digits> [delta_degC]", "<digits> [delta_degF]", "(C - F)", "(<scaled> - <degrees>)"],
        ["<number> * <difference>", "max(<difference>, 0)", "(<degrees> - <scaled>)"],
    ),
    "number": (
        ["-2", "share", "dose / mass", "sin(angle)", "pi", "mass / heavy", "<digits> [%]"],
        [
            "(<temperature> / 300 [K])",
            "(<difference> / 7 [delta_degF])",
            "(<number> <sign> <number> <sign> <number>)",
            "<number> * <number>",
            "-(<number>)",
            "sigmoid(<number>)",
            "(<number>)^2",
            "(1 * (dose / mass > <digits> [g/kg]))",
            "lgo_hard(<temperature>, 0.1 [1/K], <degrees>)",
        ],
    ),
}
RESULTS = {
    "temperature": ["degC", "degF", "K"],
    "difference": ["delta_degF", "K"],
    "number": ["-", "%", "mg/kg"],
}


def any_formula(draw, kind, depth):
    ends, longer = FORMS[kind]
    form = draw.choice(longer if longer and depth > 0 else ends)
    return re.sub(r"<(\w+)>", lambda of: any_formula(draw, of[1], depth - draw.randint(1, 2)), form)


UNITS = {"C": "degC", "F": "degF", "A": "K", "share": "%", "angle": "deg"}
UNITS |= {"dose": "mg", "mass": "g"}
COLUMNS = dict(zip(UNITS, np.random.default_rng(0).uniform(1, 90, (len(UNITS), 9)), strict=True))


def checked(formula, unit):
    inputs = "".join(f"input {name}: [{each}] in 1..90\n" for name, each in UNITS.items())
    lines = f"use lgo\ndata random(9)\n{inputs}const heavy = 2 [kg]\ntarget y: [{unit}] = {formula}"
    spec, _ = open_text(f"{lines}\nmodel m {{ }}", Path("spec.lgo"), Plugins(), None, ())
    return spec, evaluate(spec.target.definition, COLUMNS, spec.units, spec.target.unit, 9)


@pytest.mark.parametrize("kind", RESULTS)
def test_any_formula_reads_alike_with_its_units_and_without(user, kind):
    draw, tried = random.Random(0), 0
    while tried < 40:
        formula, unit = any_formula(draw, kind, draw.randint(1, 4)), draw.choice(RESULTS[kind])
        try:
            spec, values = checked(formula, unit)
        except SpecError:  # The checker takes kelvin plus a difference for a difference.
            continue
        tried, right = tried + 1, pytest.approx(values, rel=1e-9, abs=1e-6)
        printed = text(for_calculator(spec.target.definition, spec.units, spec.target.unit))
        assert not re.search("[+-] -", printed)
        typed = calculator(without_units(printed), COLUMNS | {"heavy": 2})
        assert typed + np.zeros(9) == right, (formula, printed)
        for retyped in printed, text(spec.target.definition):
            assert checked(retyped, unit)[1] == right, (formula, retyped)


@pytest.mark.parametrize(
    ("formula", "printed"),
    [
        ("1 + -0.41 * share / 1 [%]", "1 - 0.41 * share / 1 [%]"),
        ("1 - -2 - -(pi + 1)", "1 + 2 + (pi + 1)"),
        ("(C - -5 [degC]) / 1 [K]", "(C - 0 [degC] + 5 [delta_degC]) / 1 [K]"),
    ],
)
def test_no_sign_follows_another(formula, printed):
    assert text(checked(formula, "-")[0].target.definition) == printed


@pytest.mark.parametrize(
    ("value", "math"),
    [(-1.2345e9, r"-1.2345 \times 10^{9}"), (2e-5, r"2 \times 10^{-5}"), (1234567, "1234567")],
)
def test_latex_has_powers_of_ten(value, math):
    assert quantity_math(value, ONE) == math


def test_a_result_whose_text_and_tree_disagree_is_refused(user):
    document = json.loads((ROOT / "tests/runs/format-1/result.json").read_text("utf-8"))
    equation = document["models"][0]["equation"]
    five = next(node for node in equation["tree"] if node == {"number": 5.0, "unit": "%"})
    five["number"], written = -5.0, equation["text"]
    for term, status in {"+ 5 [%]": 2, "- 6 [%]": 2, "- 5 [%]": 0, "+ -5 [%]": 0}.items():
        equation["text"] = written.replace("+ 5 [%]", term)
        user.write("result.json", json.dumps(document))
        outcome = user.command("export", ".", "--format", "c", "--model", "given")
        assert (outcome.status, "`tree` of model 'given'" in outcome.err) == (status, bool(status))
