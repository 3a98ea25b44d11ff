"""`search = evolve; protocol = paper`."""

import json
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lgo_dsl.plugins import lgo

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import apply, compute
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import count_gates, thresholds_of
from lgo_dsl.expression.tree import Call, Number, Operator, Role, Variable, operators_in, walk
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.papers.deng.folding import Folder
from lgo_dsl.papers.deng.guards import guarded
from lgo_dsl.papers.deng.scoring import Scorer
from lgo_dsl.papers.deng.search import descend, search_published
from lgo_dsl.papers.deng.space import Space
from lgo_dsl.papers.deng.trees import INPUT, Branch, Breeder, Tip, Tree
from lgo_dsl.units.registry import lookup
from lgo_dsl.units.unit import ONE

ABLATION = Path(__file__).parent.parent / "specs/ablation.lgo"
HARD, BELOW, SOFT, AND2 = (
    each.operator for each in (lgo.lgo_hard, lgo.lgo_hard_below, lgo.lgo_soft, lgo.lgo_and2)
)
BASE = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.SQRT, op.LOG, op.POWER)
EVERY = [guarded(each) for each in (*BASE, HARD, SOFT, AND2)]
MASS, HEAT, WARD = map(Variable, "012")


def cohort(target=None, **changes):
    draw = np.random.default_rng(0)
    mass, heat = draw.uniform(50, 110, 200), draw.uniform(35, 41, 200)
    columns = {"mass": mass, "heat": heat, "ward": draw.choice(["a", "b"], 200)}
    units = {"mass": lookup("kg", {}), "heat": lookup("degC", {})}
    target = 2.0 * (heat > 38) + mass / 100 if target is None else target
    problem = Problem(
        columns,
        units,
        Gaussian(target, np.ones(len(target))),
        ONE,
        (*BASE, HARD, BELOW),
        150,
        1,
        evaluations=4000,
    )
    return replace(problem, **changes)


def folded(tree, problem=None):
    return Folder(Space.of(problem or cohort())).equation(tree)


def cuts(equation):
    calls = (node for node in walk(equation) if isinstance(node, Call))
    return {text(on): call.arguments[i] for call in calls for on, i in thresholds_of(call)}


def bred(count, seed=0):
    breeder = Breeder(EVERY, 3, random.Random(seed))
    trees = [breeder.new() for _ in range(count)]
    for _ in range(4):
        pairs = map(breeder.cross, trees[::2], trees[1::2])
        trees = [breeder.mutate(tree) for pair in pairs for tree in pair]
    return trees


def test_the_guards_are_the_published_ones():
    points = [-7, -2.5, -1e-13, 0, 1e-13, 0.5, 3, 7]
    x, y = (each.ravel() for each in np.meshgrid(points, points))
    with np.errstate(all="ignore"):
        wanted = {
            op.DIVIDE: x / np.where(abs(y) > 1e-12, y, np.where(y < 0, -1e-12, 1e-12)),
            op.SQRT: np.sqrt(x.clip(0)),
            op.LOG: np.log(abs(x).clip(1e-12)),
            op.POWER: np.nan_to_num(np.sign(x) * abs(x) ** y.clip(-5, 5)),
        }
    for operator, values in wanted.items():
        found = apply(guarded(operator), [x, y][: len(operator.roles)], "numpy")
        np.testing.assert_allclose(found, values, rtol=1e-12)


def test_bred_trees_keep_their_types_and_reach_but_never_pass_a_height_of_ten():
    trees = bred(400)
    assert max(tree.height for tree in trees) == 10
    for tree in trees:
        wanted = [Role.FEAT]
        for node in tree:
            assert node.ret == wanted.pop()
            assert node.ret is not Role.POS or node.value > 0
            wanted += reversed(node.args) if node.arity else []
        assert not wanted


def test_a_population_on_the_evaluator_equals_each_tree_in_numpy():
    space, trees = Space.of(cohort()), bred(150) * 2 + bred(100, seed=1)
    found = np.concatenate(list(Scorer(space, EVERY, np.random.default_rng(3)).values(trees)))
    order = np.random.default_rng(3).permutation(200)
    columns = {str(index): values[order] for index, values in enumerate(space.inputs)}
    wanted = [compute(tree.expression(EVERY), columns) * np.ones(200) for tree in trees]
    # A few random trees magnify the last bit, as 1 / (x - x * 1) does.
    assert np.isclose(found, wanted, 1e-6, 1e-9, equal_nan=True).all(axis=1).mean() > 0.98


def test_the_proxy_adds_the_weighted_error_of_a_sample_of_three_rows_in_ten():
    problem = cohort()
    scorer = Scorer(Space.of(problem), EVERY, np.random.default_rng(0))
    errors = problem.target**2
    proxies = (scorer.fitness([Tree([Tip(0.0, Role.FEAT)])] * 2000, 0.25) - errors.mean()) / 0.25
    assert proxies.mean() == pytest.approx(errors.mean(), rel=0.01)
    assert proxies.std() == pytest.approx(errors.std() * np.sqrt(0.7 / 60), rel=0.5)


def test_an_equation_computes_what_its_standardised_tree_does():
    problem = cohort(operators=(*BASE, HARD, BELOW, SOFT))
    folder, agreed = Folder(Space.of(problem)), []
    raw = problem.columns["mass"], problem.columns["heat"], problem.columns["ward"] == "b"
    scores = {str(index): (each - each.mean()) / each.std() for index, each in enumerate(raw)}
    for tree in (each.expression(EVERY) for each in bred(120) if len(each) < 80):
        if equation := folder.equation(tree):
            assert unit_of(equation, problem.units) == ONE
            assert not any("guarded" in each.name for each in operators_in(equation))
            agreed.append(np.allclose(problem.predict(equation), compute(tree, scores), 1e-4, 1e-6))
    assert len(agreed) > 80
    assert np.mean(agreed) > 0.97


def test_a_guard_is_written_only_where_it_acts():
    positive = HARD(op.MULTIPLY(MASS, HEAT), Number(0.1), Number(0.0))
    root, log, divide = map(guarded, (op.SQRT, op.LOG, op.DIVIDE))
    assert op.MAX in operators_in(folded(root(MASS)))
    assert op.ABS in operators_in(folded(log(MASS)))
    assert "1e-12" in text(folded(divide(HEAT, root(MASS))))
    for tree in (root(positive), log(positive), divide(HEAT, MASS)):
        assert not {op.MAX, op.ABS} & {*operators_in(folded(tree))}


def test_a_guard_stays_if_only_new_rows_would_meet_it():
    equation = folded(guarded(op.SQRT)(op.ADD(MASS, Number(2.0))))  # Every z-score is above -2.
    lighter = replace(cohort(), columns={"mass": np.full(200, 30.0)})
    assert (lighter.predict(equation) == 0).all()


@pytest.mark.parametrize("gate", [HARD, SOFT])
@pytest.mark.parametrize("slope", [2.0, -2.0])
def test_a_threshold_comes_back_in_natural_units(gate, slope):
    argument = op.ADD(op.MULTIPLY(Number(slope), HEAT), Number(0.5))
    cut = cuts(folded(gate(argument, Number(3.0), Number(1.5))))["heat"]
    heat = cohort().columns["heat"]
    assert str(cut.unit) == "degC"
    assert cut.value == pytest.approx(heat.mean() + heat.std() / slope)


def test_a_shared_threshold_becomes_one_for_each_input():
    found = cuts(folded(AND2(MASS, HEAT, Number(3.0), Number(0.5))))
    assert {name: str(cut.unit) for name, cut in found.items()} == {"mass": "kg", "heat": "degC"}
    for name, cut in found.items():
        values = cohort().columns[name]
        assert cut.value == pytest.approx(values.mean() + values.std() / 2)


def test_a_gate_on_a_level_is_no_threshold():
    assert count_gates(folded(HARD(WARD, Number(3.0), Number(0.0)))) == 0


def test_a_tree_too_long_for_a_formula_is_not_written():
    tree = op.MULTIPLY(MASS, HEAT)
    for _ in range(10):
        tree = SOFT(op.ADD(tree, MASS), Number(1.0), Number(0.0))
    assert folded(tree) is None


def test_coordinate_descent_finds_and_sharpens_a_step():
    heat = cohort().columns["heat"]
    problem = cohort(target=1.0 * (heat > 39))
    scorer = Scorer(Space.of(problem), [HARD], np.random.default_rng(0))
    calls = Branch("gate", HARD.roles, Role.FEAT, 1), Branch("read", [INPUT], Role.FEAT, -1)
    tree = Tree([*calls, Tip(1, INPUT), Tip(1.0, Role.POS), Tip(-0.5, Role.THR)])
    *_, a, b = descend(tree, scorer.validation_loss, random.Random(0), problem)
    assert heat.mean() + b.value * heat.std() == pytest.approx(39, abs=0.15)
    assert a.value > 20


def test_descent_gives_up_after_fifteen_steps_without_gain():
    tree = Tree([Branch("gate", HARD.roles, Role.FEAT, 1), *(Tip(1.0, r) for r in HARD.roles)])
    tried = []
    descend(tree, lambda trial: tried.append(trial) or 1.0, random.Random(0), cohort())
    assert len(tried) == 1 + 15


def test_the_search_learns_and_leaves_random_states_alone():
    problem = cohort(evaluations=12_000)
    before = random.getstate(), np.random.get_state()[1].tolist()
    found = search_published(problem)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert problem.loss(found.best) < 0.25 * problem.target.var()
    assert len(found.pool) == 12
    assert not any(BELOW in operators_in(tree) for tree in found.pool)


def test_other_units_give_the_same_model():
    first = cohort(target_unit=lookup("kW", {}))
    mass, heat = first.columns["mass"], first.columns["heat"]
    second = cohort(
        columns={**first.columns, "mass": 1000 * mass, "heat": 1.8 * heat + 32},
        units={"mass": lookup("g", {}), "heat": lookup("degF", {})},
        target=1000 * first.target,
        target_unit=lookup("W", {}),
    )
    kilowatts, watts = (each.predict(search_published(each).best) for each in (first, second))
    assert kilowatts.std() > 0.5 * first.target.std()
    np.testing.assert_allclose(watts, 1000 * kilowatts, rtol=1e-6)


def test_an_operator_that_holds_a_unit_is_left_out_with_a_note():
    body = op.ADD(Variable("x"), Number(1.0, lookup("kg", {})))
    heavier = Operator("heavier", (("x", Role.FEAT),), body)
    found = search_published(cohort(operators=(*BASE, heavier), evaluations=200))
    assert found.notes[0].startswith("heavier is left out")


def test_the_ablation_compares_gate_usage_and_its_equations_are_formulas(user):
    fitted = user.run(ABLATION, "--set", "evaluations=4000", "--set", "seeds=1")
    compared = fitted.out.partition("Models compared")[2].partition("\n\n")[0]
    rows = {line.split()[0]: line.split()[-2:] for line in compared.splitlines() if line.strip()}
    assert rows["base"] == ["0%", "0"]
    assert rows["hard"][0] != "0%"
    declarations = ABLATION.read_text("utf-8").partition("\nmodel ")[0]
    for model in fitted.result["models"]:
        formula = f"\nmodel again {{ formula = {model['equation']['text']}; seeds = 1 }}"
        again = user.run(declarations + formula).equation
        assert again["fit"]["rmse"] == pytest.approx(model["equation"]["fit"]["rmse"])


def test_another_process_finds_the_same_equation(user):
    spec = user.write(
        "spec.lgo",
        ABLATION.read_text("utf-8").partition("\nmodel ")[0] + "\nmodel hard { operators = hard; "
        "search = evolve; protocol = paper; seeds = 1; test = 0; evaluations = 4000 }",
    )
    command = [sys.executable, "-m", "lgo_dsl", "run", spec, "--out", "other"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    other = json.loads(Path("other/result.json").read_text("utf-8"))["models"][0]
    assert other["equation"]["text"] == user.run(Path(spec)).equation["text"]
