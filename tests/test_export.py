"""Each export to code computes what `predict` computes."""

import csv
import io
import runpy
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from conftest import Fitted, User
from programs import needs, run_c, run_duckdb, run_excel, run_sql
from scipy.special import expit

from lgo_dsl.export.formats import export
from lgo_dsl.expression.tree import Role
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result.store import load

NAN = np.nan
HEADERS = [
    *("E", "I", "S", "N", "beta", "lambda", "exec", "e", "exp", "model", "np", "pi", "x_1", "NAN"),
    *("heart rate", "heart_rate", "A1BG-AS1", "HbA1c (5%)", "ΔT", "R&D", "2nd", "身長", "Größe"),
    *(
        '"""+1/0+"""',
        "\\input{x} $^_~#",
        "'; --",
        "<script>",
        "*/ x /*",
        "=1+1",
        "a??/",
        "h?art rate",
    ),
]
LABELS = ['a"}\\ %', "'; DROP TABLE data; --", "*/ <script>", "=1+1", "\\input{x}", "Größe??/", "b"]


@dataclass
class Case:
    """A fitted model, new rows by header with None for a blank, and the right predictions."""

    fitted: Fitted
    columns: dict
    expected: np.ndarray
    model: str = "m"
    coded: dict = field(default_factory=dict)  # the binary columns as C takes them
    symbols: dict | None = None  # the columns as SymPy takes them, where it can

    def export(self, name, dialect=None):
        return export(opened(self.fitted.folder), self.model, None, name, dialect)

    def agrees(self, values):
        return values == pytest.approx(self.expected, rel=1e-11, abs=1e-200, nan_ok=True)


@cache
def opened(folder):
    return load(folder, Plugins())


def write_table(columns, name):
    with open(name, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
        csv.writer(file, lineterminator="\n").writerows(
            [columns, *zip(*columns.values(), strict=True)]
        )
    return name


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def awkward_text(user):
    random = np.random.default_rng(0)
    columns = {header: random.uniform(1, 2, 14).tolist() for header in [*HEADERS, "two\nlines"]}
    expected = np.arange(1, len(columns) + 1) @ np.array(list(columns.values()))
    terms = [f"{n} * `{' '.join(header.split())}`" for n, header in enumerate(columns, 1)]
    symbols = {" ".join(header.split()): values for header, values in columns.items()}
    columns["kind"] = LABELS * 2
    for index, label in enumerate(LABELS):
        terms.append(f"{index + 1} * (kind == {quoted(label)})")
        symbols[f"kind == {quoted(label)}"] = holds = np.array(columns["kind"]) == label
        expected += (index + 1) * holds
    write_table(columns | {"y": expected}, "data.csv")
    model = f"model `a%b` {{ formula = {' + '.join(terms)}; seeds = 1 }}"
    fitted = user.run(f'data "data.csv"\ninput *\ntarget y\n{model}')
    yield Case(fitted, columns, expected, "a%b", symbols=symbols)


def every_operator(user):
    """Inside and outside each domain, `predict` itself being checked in test_contract.py."""
    plugins = Plugins()
    calls = ["u > v", "u >= v", "u < v", "u <= v", "u == v", "u != v", "u^0.2", "u^-1", "-u^2"]
    calls += ["not u > 0 or v > 0 and u < 1", "(u > 0) / ((v > 0) + (u > 0))"]
    for operator in (each for p in ("core", "lgo", "eml") for each in plugins.load(p).operators):
        features, numbers = iter("uv"), iter(("0.4", "0.6"))
        given = ", ".join(next(features if r is Role.FEAT else numbers) for r in operator.roles)
        named = operator.name.isidentifier()
        calls.append(f"{operator.name}({given})" if named else f"u {operator.name} v")
    user.table({"u": [0.2, 0.5, 0.7], "v": [0.3, 0.1, 0.9], "y": [1, 2, 3]})
    models = [
        f"model m{i} {{ formula = {call}; seeds = 1; test = 0 }}" for i, call in enumerate(calls)
    ]
    fitted = user.run("\n".join(['use lgo, eml\ndata "data.csv"\ninput *\ntarget y', *models]))
    rows = [(0.3, 0.7), (0.5, 0.5), (-8, 0.2), (-2, 3), (0, 0), (0, -1), (2.5, 0), (800, 1)]
    rows += [(-800, 2), (None, 0.5), (0.5, None), (1, None), (None, 0)]
    u, v = map(list, zip(*rows, strict=True))
    table = write_table({"u": u, "v": v}, "new.csv")
    for index, model in enumerate(fitted.result["models"]):
        read = {node["input"] for node in model["equation"]["tree"] if "input" in node}
        columns = {name: values for name, values in {"u": u, "v": v}.items() if name in read}
        expected = user.predict(fitted, table, "--model", f"m{index}")
        assert np.isfinite(expected[:2]).all()
        assert np.isnan(expected[-2:][["v" in read, "u" in read]]).all()
        yield Case(fitted, columns, expected, f"m{index}")


def steep_gates_and_ties(user):
    fitted = user.run("""
        use lgo
        data random(50)
        input g: [mg/dL] in 60..200
        input T: [degC] in 35..41
        input ill: binary
        let rise = T - 37 [degC]
        let square = rise^2
        target y: [%] = 1 [%] * ill
        model m {
            formula = (2e-5 [1/K^2] * square - (g > 1 [g/L] or not ill) + (T >= 100.4 [degF])
                + lgo_hard(g, 20 [dL/mg], 65 [mg/dL]) / sqrt(abs(-T / 3 [K]))^3)
            seeds = 1
        }""")
    columns = {"g": [2.0, 65.05, 190, 100], "T": [36.0, 38, 40, 37.9], "ill": [1, 0, 1, 1]}
    g, celsius, ill = map(np.array, columns.values())
    gate = expit(20 * (g - 65)) / ((celsius + 273.15) / 3) ** 1.5
    steps = 1.0 * (celsius >= 38) - ((g > 100) | (ill == 0))
    yield Case(fitted, columns, 100 * (2e-5 * (celsius - 37) ** 2 + steps + gate), symbols=columns)


def domains(user):
    x = [-1, 0, 0.0005, 100]
    answers = {
        "1 / x": [-1, NAN, 2000, 0.01],
        "log(x)": [NAN, NAN, np.log(0.0005), np.log(100)],
        "(log(x) < 0) + min(sqrt(x), 8)": [NAN, 1, 1 + 0.0005**0.5, 8],
        "1 / (1 + (2 / x)^2)": [0.2, 0, 1 / (1 + 4000**2), 1 / 1.0004],
        "x / (1 + exp(20 * (x - 50)))": [-1, 0, 0.0005, 0],
        "1 / (1 + abs(x / 1.5)^200.5)": [1, 1, 1, 0],
        "min(1 / x, x + 2) + (1 / x > x)": [-1, 3, 3.0005, 0.01],
        "log(sigmoid(-9 * x))": [*np.log(expit([9, 0, -0.0045])), NAN],
        "1^x + 1^log(x) + sqrt(x)^0": [NAN, 3, 3, 3],
        "exp(-7 * x) * sigmoid(-7 * x) / 1e30": [np.exp(-7 * v) * expit(-7 * v) / 1e30 for v in x],
        "sigmoid(1 / (-2 * x))": [expit(0.5), 0, 0, expit(-0.005)],
        "(x + 1) / x > 1.5": [0, 1, 1, 0],
        "atan(inverse)": [-np.pi / 4, NAN, np.arctan(2000), np.arctan(0.01)],
        "1 / (x + 3 * cosh(10 * x))": [*(1 / (v + 3 * np.cosh(10 * v)) for v in x[:3]), 0],
    }
    spec = "data grid(5)\ninput x in 1..2\nlet inverse = 1 / x\ntarget y = x\n"
    models = [f"model m{i} {{ formula = {text}; seeds = 1 }}" for i, text in enumerate(answers)]
    fitted = user.run(spec + "\n".join(models))
    for index, expected in enumerate(answers.values()):
        yield Case(fitted, {"x": x}, np.array(expected), f"m{index}")


def gaps_and_labels(user):
    table = {"Age": [30, 40, 80], "Site": ["ICU", "ward", "ward"], "stage": [1, 2, 2]}
    table |= {"smokes": ["no", "yes", "yes"], "Sex": ["F", "F", "M"]}
    write_table(table | {"died": [0, 1, 1]}, "data.csv")
    columns = {
        "Age": [50, None, -999, 50, 50, 50, 50, 50, 50, 50, 50],
        "Site": ["ICU", "ICU", "ICU", None, " icu ", "home", "unknown", *["ward"] * 4],
        "stage": [1, 2, 2, 1, 1, 1, 1, 3, 1, 1, 1],
        "smokes": [*["No"] * 8, None, "TRUE", "no"],
        "Sex": [*["M"] * 8, "NA", "f", "M"],
    }
    coded = {"smokes": [*[0] * 8, None, 1, 0], "Sex": [*[0] * 8, None, 1, 0]}
    filled = np.array([0.6, 0.3, 0.3, 0.7, 0.6, NAN, 0.7, NAN, 1.9, 1.9, 0.7])
    for policy, lost in {"median": [], "drop": [1, 2, 3, 6, 8]}.items():
        fitted = user.run(f"""
            data "data.csv" {{ missing = {policy}; missing_values = "-999", "unknown" }}
            input age from "Age"
            input site: category from "Site"
            input stage: category
            input smokes: binary
            input female: binary from "Sex" {{ positive = "F" }}
            target died: binary
            model m {{
                formula = (0.008 * age + 0.1 * (site == "ward") + 0.2 * (stage == 1)
                    - 0.02 * (stage == 2) + 0.4 * smokes + 0.8 * female)
                seeds = 1; test = 0
            }}""")
        expected = expit(filled)
        expected[lost] = NAN
        yield Case(fitted, columns, expected, coded=coded)


def labels_that_differ_in_case(user):
    write_table({"gene": ["AA", "Aa"], "y": [0, 1]}, "data.csv")
    model = 'model m { formula = gene == "Aa"; seeds = 1; test = 0 }'
    fitted = user.run(f'data "data.csv" {{ label_case = keep }}\ninput *\ntarget y\n{model}')
    yield Case(fitted, {"gene": ["AA", "Aa", "aa"]}, np.array([0, 1, NAN]))


def comparisons_of_steps(user):
    relations = ">", ">=", "<", "<=", "==", "!="
    terms = (f"{2**n} * ((x > 1) + (x > 2) {sign} 1)" for n, sign in enumerate(relations))
    model = f"model m {{ formula = {' + '.join(terms)}; seeds = 1 }}"
    fitted = user.run(f"data grid(5)\ninput x in 0..3\ntarget y = x\n{model}")
    columns = {"x": [0, 1.5, 3]}
    yield Case(fitted, columns, np.array([4 + 8 + 32, 2 + 8 + 16, 1 + 2 + 32]), symbols=columns)


def a_constant(user):
    fitted = user.run("data grid(5)\ninput x in 1..2\ntarget y = x\nmodel m { formula = -1.5e-30 }")
    yield Case(fitted, {"x": [1, 2]}, np.full(2, -1.5e-30), symbols={"x": [1, 2]})


def many_inputs_with_fills(user):
    names = [f"input{n}" for n in range(30)]
    user.table({name: [1, 3] for name in names} | {"y": [1, 2]})
    model = f"model m {{ formula = {' + '.join(names)}; seeds = 1; test = 0 }}"
    fitted = user.run(f'data "data.csv" {{ missing = median }}\ninput *\ntarget y\n{model}')
    yield Case(fitted, {name: [1, None, "high"] for name in names}, np.array([30, 60, NAN]))


KINDS = awkward_text, every_operator, steep_gates_and_ties, domains, gaps_and_labels
KINDS += labels_that_differ_in_case, comparisons_of_steps, a_constant
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    @cache
    def fitted(kind):
        with pytest.MonkeyPatch.context() as patch:
            return list(kind(User(tmp_path_factory.mktemp("fitted"), patch)))

    return fitted


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not every_operator])
def test_predict_gives_the_right_answer(user, cases, kind):
    for case in cases(kind):
        table = write_table(case.columns | {"row": range(len(case.expected))}, "new.csv")
        assert case.agrees(user.predict(case.fitted, table, "--model", case.model)), case.model


@every_kind
def test_python(user, cases, kind):
    for case in cases(kind):
        module = runpy.run_path(user.write("exported.py", case.export("python")))
        assert case.agrees(module["predict"](case.columns)), case.model


@pytest.mark.parametrize(
    "kind", [awkward_text, steep_gates_and_ties, comparisons_of_steps, a_constant]
)
def test_sympy(user, cases, kind):
    for case in cases(kind):
        assert case.agrees(user.exported_sympy(case.fitted, case.symbols, "--model", case.model))


@needs("gcc")
@pytest.mark.parametrize("kind", KINDS[:-1])
def test_c(user, cases, kind):
    for case in cases(kind):
        arguments = (case.columns | case.coded).values()
        assert case.agrees(run_c(case.export("c"), arguments)), case.model


@every_kind
@pytest.mark.parametrize("stored_as", ["", "TEXT"])
def test_sql(user, cases, kind, stored_as):
    for case in cases(kind):
        columns = {"e_" if name == "e" else name: cells for name, cells in case.columns.items()}
        assert case.agrees(run_sql(case.export("sql"), columns, stored_as)), case.model


@every_kind
def test_duckdb(user, cases, kind):
    for case in cases(kind):
        columns = {"e_1" if name == "e" else name: cells for name, cells in case.columns.items()}
        assert case.agrees(run_duckdb(case.export("sql", "duckdb"), columns)), case.model


@every_kind
def test_postgres(user, cases, kind, run_postgres):
    for case in cases(kind):
        assert case.agrees(run_postgres(case.export("sql", "postgres"), case.columns)), case.model


@needs("soffice")
def test_excel_whatever_the_order_of_the_columns(user, cases):
    every = [case for kind in (*KINDS, many_inputs_with_fills) for case in cases(kind)]
    sheets = [(case.export("excel"), dict(reversed(case.columns.items()))) for case in every]
    wrong = [
        (case.model, values, case.expected)
        for case, values in zip(every, run_excel(*sheets), strict=True)
        if not case.agrees(values)
    ]
    assert not wrong, wrong


def test_a_flag_in_the_predictions_is_one_cell_of_text(user):
    header = '=1+1, "two\nlines"'
    write_table({header: [1, 2, None], "y": [1, 2, 3]}, "data.csv")
    model = 'model m { formula = `=1+1, "two lines"`; seeds = 1; test = 0 }'
    fitted = user.run(f'data "data.csv"\ninput *\ntarget y\n{model}')
    *_, last = rows = list(
        csv.reader(io.StringIO(user.output("predict", fitted.folder, "data.csv")))
    )
    assert len(rows) == 4
    assert " ".join(last[1].split()) == 'missing =1+1, "two lines"'


def test_sql_takes_an_equation_of_any_depth(user):
    formula, expected = "x", np.array([1.0, 2])
    for _ in range(60):
        formula, expected = f"sigmoid({formula})", expit(expected)
    model = f"model m {{ formula = {formula}; seeds = 1 }}"
    fitted = user.run(f"data grid(5)\ninput x in 1..2\ntarget y = x\n{model}")
    query = user.output("export", fitted.folder, "--format", "sql")
    assert run_sql(query, {"x": [1, 2]}) == pytest.approx(expected)


def test_a_formula_too_long_for_excel_is_refused(user):
    formula = " + ".join(f"sin({n} * x) * x" for n in range(2, 150))
    fitted = user.run(
        f"data grid(5)\ninput x in 1..2\ntarget y = x\n"
        f"model m {{ formula = {formula}; seeds = 1; test = 0 }}"
    )
    refused = user.command("export", fitted.folder, "--format", "excel")
    assert (refused.status, "Excel takes 8,192" in refused.err) == (2, True)
