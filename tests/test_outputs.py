"""`predict` and every export, for labels, survival, cards, levels and several targets."""

import csv
import io
import json
import runpy
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy
import yaml
from lifelines import CoxPHFitter
from programs import needs, run_c, run_duckdb, run_excel, run_sql
from statsmodels.miscmodels.ordinal_model import OrderedModel

import lgo_dsl
from lgo_dsl.result.store import to_json

ROWS = 150
GRADES = ["low", "it's *mid*", "=1+1"]
# A gap, a label never seen, another spelling, and values at which exp would overflow.
NEW = {
    "x": [0.3, -1.2, 1.5, None, 0.1, 0.0, 900.0, -900.0, 0.8],
    "z": [1.0, 0.4, 1.7, 1.0, None, 0.2, 1.0, 1.0, 1.1],
    "g": ["a*", "b", " A* ", "b", "b", "new", "ab", "b", None],
}
SPECS = {
    "survival": (
        "input days: [day]\nparam a\nparam b\n"
        "target died: survival { time = days; horizon = 1 [week] }",
        "formula = a * x + b * z",
    ),
    "card": ("target died: binary", "search = points; max_terms = 3"),
    "ordinal": (
        f"target grade: ordinal {{ levels = {json.dumps(GRADES)[1:-1]} }}\nparam a\nparam b",
        "formula = a * x + b * z",
    ),
    "category": ("target kind: category\nparam a\nparam b\nparam c", "formula = a + b * x + c * z"),
    "several": ("target u\ntarget v\nparam a\nparam b\nparam c", "formula = a * x + b, a * z + c"),
    "per": ("target u\nparam a { per = g }\nparam b", "formula = a + b * x"),
}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, z = random.normal(size=ROWS), random.uniform(0, 2, ROWS)
    event, left = random.exponential(8 * np.exp(z - x - 1)), random.exponential(20, ROWS)
    noises = random.gumbel(size=(3, ROWS))
    columns = {"x": x, "z": z, "g": random.choice(["a*", "b", "ab"], ROWS)}
    columns |= {"days": np.minimum(event, left), "died": 1 * (event < left)}
    columns["grade"] = np.take(GRADES, np.digitize(2 * x + z + random.logistic(size=ROWS), [0, 2]))
    columns["kind"] = np.take(
        ["10", "2.5", "-1"], np.add(noises, [0 * x, 2 * x, z - x]).argmax(axis=0)
    )
    return pd.DataFrame(columns | {"u": 2 * x + noises[0], "v": 2 * z + noises[1]})


def fit(frame, statements, keys):
    inputs = 'data "d.csv"\ninput x\ninput z\ninput g: category'
    return lgo_dsl.run(f"{inputs}\n{statements}\nmodel m {{ {keys}; seeds = 1; test = 0 }}", frame)


@dataclass
class Case:
    model: object
    expected: pd.DataFrame  # of `predict`, without its flags

    def agrees(self, rows, columns=None):
        expected = self.expected[columns or list(self.expected)]
        for (name, wanted), got in zip(expected.items(), zip(*rows, strict=True), strict=True):
            if wanted.dtype == float:
                close = pytest.approx(wanted.to_numpy(), rel=1e-10, abs=1e-14, nan_ok=True)
                assert np.array(got, float) == close, name
            else:
                labels = [None if pd.isna(each) or each == "nan" else each for each in got]
                assert labels == [None if pd.isna(each) else each for each in wanted], name

    def arguments(self):
        return [cells for name, cells in NEW.items() if f"x_{name} /*" in self.model.export("c")]


@pytest.fixture(scope="module")
def results(frame):
    return {name: fit(frame, *parts) for name, parts in SPECS.items()}


@pytest.fixture(scope="module")
def cases(results):
    models = {name: result["m"] for name, result in results.items()}
    return {n: Case(m, m.predict_all(NEW).drop(columns="flag")) for n, m in models.items()}


@pytest.fixture(params=SPECS)
def case(request, cases, user):
    return cases[request.param]


def saved(result):
    Path("result.json").write_text(to_json(result._record), encoding="utf-8")
    return "result.json"


def python_export(model):
    Path("exported.py").write_text(model.export("python"), encoding="utf-8")
    return runpy.run_path("exported.py")


def test_the_risk_by_the_horizon_is_coxs_and_needs_no_time(frame, cases):
    cox = CoxPHFitter().fit(frame[["x", "z", "days", "died"]], "days", "died")
    last_event = frame.days[frame.days <= 7].max()  # lifelines interpolates between times.
    risks = 1 - cox.predict_survival_function(frame, [last_event]).iloc[0]
    assert cases["survival"].model.predict(frame[["x", "z"]]) == pytest.approx(risks, abs=1e-5)


def test_labels_and_their_probabilities_are_those_of_statsmodels(frame, cases):
    inputs, kinds = frame[["x", "z"]], sorted(set(frame.kind))
    ordered = OrderedModel(frame.grade.map(GRADES.index), inputs, distr="logit")
    unordered = sm.MNLogit(frame.kind.map(kinds.index), sm.add_constant(inputs))
    for name, labels, peer in (("ordinal", GRADES, ordered), ("category", kinds, unordered)):
        chances = np.asarray(peer.fit(method="bfgs", gtol=1e-8, disp=False).predict())
        found = cases[name].model.predict_all(frame)
        assert found[[f"p_{each}" for each in labels]].to_numpy() == pytest.approx(
            chances, abs=1e-4
        )
        assert found.prediction.tolist() == np.take(labels, chances.argmax(axis=1)).tolist()


def test_the_command_prints_labels_as_text_and_says_why_a_row_has_none(user, results):
    user.write("new.csv", "x,z\n2,1\n-2,1\n,1\n")
    lines = list(
        csv.reader(io.StringIO(user.output("predict", saved(results["ordinal"]), "new.csv")))
    )
    assert lines[0] == ["prediction", "flag", *(f"p_{each}" for each in GRADES)]
    assert [line[:2] for line in lines[1:3]] == [["'=1+1", ""], ["low", ""]]
    assert lines[3] == ["", "missing x", "", "", ""]
    refused = user.command("predict", "result.json", "new.csv", "--interval")
    assert (refused.status, "a label has no interval" in refused.err) == (2, True)


def test_a_gap_costs_only_the_target_that_reads_it(cases):
    found = cases["several"].model.predict_all(NEW)
    assert list(found) == ["prediction", "flag", "prediction_u", "prediction_v"]
    assert found.prediction.equals(found.prediction_u)
    assert found.flag[3:5].tolist() == ["missing x", "missing z"]
    assert found.iloc[3:5, 2:].isna().to_numpy().tolist() == [[True, False], [False, True]]


def test_a_level_that_per_never_saw_has_no_number(frame, cases):
    found = cases["per"].model.predict_all(NEW)
    assert (found.flag[5], found.flag[8]) == ("unseen label in g", "missing g")
    assert found.prediction.isna().tolist() == [at in (3, 5, 8) for at in range(9)]
    stacked = sm.OLS.from_formula("u ~ g + x", frame).fit()
    assert cases["per"].model.predict(frame) == pytest.approx(stacked.fittedvalues, abs=1e-6)


def test_python(case):
    module = python_export(case.model)
    case.agrees(zip(module["predict"](NEW), strict=True), ["prediction"])
    if len(case.expected.columns) > 1:
        found = module["predict_all"](NEW)
        assert list(found) == list(case.expected)
        case.agrees(zip(*found.values(), strict=True))


@needs("gcc")
def test_c(case):
    count = len(case.expected.columns)
    rows = run_c(case.model.export("c"), case.arguments(), count * (count > 1))
    case.agrees(rows if count > 1 else rows[:, None])


def test_sqlite_and_duckdb(case):
    case.agrees(run_sql(case.model.export("sql"), NEW, read=list))
    case.agrees(run_duckdb(case.model.export("sql", "duckdb"), NEW, read=list))


def test_postgres(case, run_postgres):
    case.agrees(run_postgres(case.model.export("sql", "postgres"), NEW, read=list))


@needs("soffice")
def test_excel(cases, user):
    wanted = [(case, column) for case in cases.values() for column in case.expected]
    sheets = [(case.model.export("excel", column=column), NEW) for case, column in wanted]
    for (case, column), cells in zip(wanted, run_excel(*sheets, read=str), strict=True):
        case.agrees(cells[:, None], [column])


def test_sympy_and_jax_give_a_label_its_code(case, frame):
    rows, model = frame[:8], case.model
    codes = dict(zip(GRADES, range(3), strict=True))
    symbols = {"x": rows.x, "z": rows.z} | {f'g == "{g}"': 1.0 * (rows.g == g) for g in {*frame.g}}
    for column in case.expected:
        expected = [float(codes.get(each, each)) for each in model.predict_all(rows)[column]]
        for form in (model.sympy(column), sympy.sympify(model.export("sympy", column=column))):
            values = [
                float(
                    form.xreplace({s: sympy.Float(symbols[s.name][at]) for s in form.free_symbols})
                )
                for at in rows.index
            ]
            assert values == pytest.approx(expected, abs=1e-9)
        with jax.enable_x64():
            assert np.array(model.jax(column)(rows)) == pytest.approx(expected, abs=1e-9)


def test_rules_hold_what_the_equations_text_does_not(cases):
    rules = {name: yaml.safe_load(case.model.export("rules")) for name, case in cases.items()}
    fitted = {each["level"]: each["value"] for each in cases["per"].model.params if each["level"]}
    assert rules["per"]["per"] == {"a": {"of": "g", "values": pytest.approx(fitted)}}
    assert [each["target"] for each in rules["several"]["equations"]] == ["u", "v"]
    assert rules["ordinal"]["target"]["levels"] == GRADES
    assert rules["survival"]["target"]["horizon"] == "1 [week]"


def test_a_model_has_all_of_its_equations(cases):
    several, category = cases["several"].model, cases["category"].model
    assert [each["target"] for each in several.equations] == ["u", "v"]
    assert [line.split(" = ")[0] for line in repr(several).splitlines()] == ["u", "v"]
    assert [each["target"] for each in category.equations] == list(category.levels[1:])
    with pytest.raises(lgo_dsl.InputError, match="no column 'p_3'"):
        category.export("excel", column="p_3")


@needs("gcc")
def test_thousands_of_levels_are_looked_up(user, run_postgres):
    random, count = np.random.default_rng(0), 2500
    own, x = random.uniform(1, 2, count), random.uniform(1, 2, 2 * count)
    labels = np.tile([f"s{at}" for at in range(count)], 2)
    table = {"x": x, "z": x, "g": labels, "u": np.tile(own, 2) * x}
    model = fit(table, "target u\nparam a { per = g }", "formula = a * x")["m"]
    new = {"x": [2.0] * 4, "g": ["s0", "S2499", "s1234", "s2500"]}
    expected = pytest.approx([*(2 * own[[0, 2499, 1234]]), np.nan], nan_ok=True)
    assert model.predict(new) == expected
    assert python_export(model)["predict"](new) == expected
    assert run_c(model.export("c"), new.values()) == expected
    assert run_sql(model.export("sql"), new) == expected
    assert run_duckdb(model.export("sql", "duckdb"), new) == expected
    assert run_postgres(model.export("sql", "postgres"), new) == expected
    assert np.array(model.jax()(new)) == expected
    form = sympy.sympify(model.export("sympy"))
    assert len(form.free_symbols) == count + 1
    with pytest.raises(lgo_dsl.InputError, match="choose another format"):
        model.export("excel")
    with pytest.raises(lgo_dsl.InputError, match="2,500 params have none"):
        model.predict(new, interval=True)
