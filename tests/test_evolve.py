"""Evolution, and `auto` over every search."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from problems import OPERATORS, noisy, problem_of, uniform, x

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.tree import Call, Number, names_in, walk
from lgo_dsl.search import auto
from lgo_dsl.search.evolve.breeding import Variation
from lgo_dsl.search.evolve.fitting import Fitter
from lgo_dsl.search.evolve.genes import Alphabet
from lgo_dsl.search.evolve.grammar import Grammar
from lgo_dsl.search.evolve.pruning import pruned
from lgo_dsl.search.finding import find
from lgo_dsl.search.scaling import Scaling
from lgo_dsl.select.criterion import choose
from lgo_dsl.select.noise import refitted
from lgo_dsl.units.registry import lookup

HEAD = "data random(300) { seed = 2 }\ninput x in 1..4\ninput z in 1..4\n"


def evolved(user, target, keys, head=HEAD):
    model = f"model m {{ search = evolve; seeds = 1; test = 0; {keys} }}"
    return user.run(f"{head}target y = {target}\n{model}")


def test_constants_inside_functions_are_fitted(user):
    fitted = evolved(user, "3.7 * exp(-0.83 * x) / z + 0.4", "evaluations = 6000")
    user.table({"x": [9.0], "z": [0.2]})
    assert user.predict(fitted) == pytest.approx([3.7 * np.exp(-0.83 * 9) / 0.2 + 0.4], rel=1e-6)


def test_a_gate_is_bred_and_audited(user):
    keys = "operators = +, *, lgo_hard; evaluations = 6000"
    fitted = evolved(user, "z + 2 * lgo_hard(x, 5, 2.2)", keys, "use lgo\n" + HEAD)
    (gate,) = fitted.equation["gates"]
    assert (gate["threshold"], gate["width"]) == pytest.approx((2.2, 4 / 5), rel=1e-3)


@pytest.mark.parametrize(
    ("padded", "kept"),
    [
        (op.EXP(op.MULTIPLY(x, op.ADD(Number(0.5), op.MULTIPLY(Number(1e-9), x)))), (op.EXP,)),
        (op.SIN(op.MULTIPLY(Number(1e-5), op.EXP(op.MULTIPLY(Number(0.5), x)))), (op.EXP,)),
        (op.SIN(op.EXP(op.MULTIPLY(Number(0.5), x))), (op.SIN, op.EXP)),
    ],
)
def test_only_calls_that_explain_nothing_are_pruned(padded, kept):
    columns = uniform("x")
    problem = problem_of(columns, compute(padded, columns))
    alphabet = Alphabet([*OPERATORS, op.SIN], scaling := Scaling(problem))
    fitter = Fitter(alphabet, np.arange(problem.rows), np.float64)
    grammar = Grammar(alphabet, False, Random(0))
    term = grammar.term(alphabet.tree(scaling.to_scaled(padded)))
    shorter = pruned(fitter.fit([term], True, 0, 0), fitter, grammar)
    calls = [each for each in walk(alphabet.expression(*shorter.terms)) if isinstance(each, Call)]
    assert Counter(each.operator for each in calls) == Counter([*kept, op.MULTIPLY])
    assert shorter.unexplained < 1e-11


def test_eml_is_an_ordinary_operator(user):
    keys = "operators = eml; evaluations = 4000"
    fitted = evolved(user, "eml(x, eml(z, x))", keys, "use eml\n" + HEAD)
    assert fitted.equation["text"] == "eml(x, eml(z, x))"


def test_with_dimensionless_constants_no_inconsistent_tree_is_bred():
    metre, second = lookup("m", {}), lookup("s", {})
    units = {"x": metre, "y": second, "z": metre / second}
    columns = uniform("xyz")
    problem = problem_of(columns, columns["x"], units=units, target_unit=metre, dimensionless=True)
    alphabet, random = Alphabet(OPERATORS, scaling := Scaling(problem)), Random(0)
    breeder, trees = Variation(Grammar(alphabet, True, random), random), []
    with np.errstate(all="ignore"):
        for _ in range(1500):
            parent = random.choice(trees) if len(trees) > 50 else None
            trees += filter(None, [breeder.term(parent, trees)])
    assert len(set(trees)) > 500
    for tree in trees:  # Its numbers are bare, so the checker can infer no unit for them.
        assert (
            unit_of(alphabet.expression(tree, scaling.leaves), units).dimension == metre.dimension
        )


def test_the_front_trades_size_for_accuracy_and_any_size_can_be_used(user):
    head = HEAD.replace("seed = 2", "noise = 0.02")
    fitted = evolved(user, "x * z + 2 * log(x) + 1 / z^2", "evaluations = 5000", head)
    front = fitted.model["front"]
    assert len(front) > 2
    assert (np.diff([each["size"] for each in front]) > 0).all()
    assert front[0]["fit"]["rmse"] > 3 * front[-1]["fit"]["rmse"]
    columns = {"x": [2.0], "z": [3.0]}
    user.table(columns)
    small = user.predict(fitted, "data.csv", "--size", front[1]["size"])
    assert small != pytest.approx(user.predict(fitted))
    assert small == pytest.approx(user.exported_python(fitted, columns, "--size", front[1]["size"]))


def test_auto_stops_at_an_exact_fit(user, monkeypatch):
    monkeypatch.setattr("lgo_dsl.search.evolve.search.search_evolve", None)  # A call would fail.
    fitted = user.run(HEAD + "target y = x^2 / z\nmodel m { seeds = 1 }")
    assert fitted.equation["text"] == "x^2 / z"


def chosen_by_auto(monkeypatch, problem, from_gates, evolved):
    monkeypatch.setattr(auto, "search_sums", lambda *_: [from_gates])
    monkeypatch.setattr(auto, "_laws", lambda *_: [x])
    monkeypatch.setattr("lgo_dsl.search.evolve.search.search_evolve", lambda *_: [evolved])
    return choose(auto.propose(auto.METHODS["auto"], problem), problem)


def test_auto_drops_many_rules_for_a_far_shorter_equation_that_fits_as_well(monkeypatch):
    columns = uniform("x")
    problem = problem_of(columns, noisy(columns["x"] ** 2 + 5 * (columns["x"] > 2), 0.02))
    short = op.ADD(op.MULTIPLY(x, x), op.MULTIPLY(Number(5), op.GREATER(x, Number(2))))
    padded = short
    for cut in np.linspace(1.1, 3.9, 12):
        padded = op.ADD(padded, op.MULTIPLY(Number(1e-4), op.GREATER(x, Number(cut))))
    assert chosen_by_auto(monkeypatch, problem, padded, short) == short


def test_auto_drops_an_unreadable_sum_even_if_it_fits_a_little_better(monkeypatch):
    columns = uniform("x")
    problem = problem_of(columns, noisy(columns["x"] ** 2, 0.02))
    short, long = op.MULTIPLY(Number(1.006), op.MULTIPLY(x, x)), op.MULTIPLY(x, x)
    for _ in range(12):
        long = op.ADD(long, op.MULTIPLY(Number(1e-9), op.SQRT(op.EXP(op.DIVIDE(op.LOG(x), x)))))
    assert 1.2 < problem.loss(short) / problem.loss(long) < 2  # so AIC prefers the long one
    assert chosen_by_auto(monkeypatch, problem, long, short) == short


def test_auto_keeps_a_weak_true_effect():
    columns = uniform("xy")
    problem = problem_of(columns, 3 + 2 * noisy(columns["x"], 1) + 0.3 * columns["y"])
    best, _ = find(auto.METHODS["auto"], problem, "auto")
    assert names_in(best.best) == ["x", "y"]


@pytest.mark.filterwarnings("error")
def test_refitting_a_candidate_that_overflows_warns_of_nothing():
    columns = uniform("x")
    problem = problem_of(columns, columns["x"])
    steep = op.MULTIPLY(Number(1.3e-170), op.EXP(op.MULTIPLY(Number(97.3), x)))
    assert problem.loss(refitted(steep, problem)) <= problem.loss(steep)


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"x": np.arange(20.0), "y": np.full(20, 3.3)}, "3.3"),
        ({"x": np.ones(20), "y": np.arange(20.0)}, "9.5"),
        ({"x": np.arange(20.0), "y": 2e-5 * np.arange(20.0)}, "2e-5 * x"),
    ],
)
def test_auto_gives_a_trivial_table_its_plain_answer(user, columns, text):
    user.table(columns)
    fitted = user.run('data "data.csv"\ninput x\ntarget y\nmodel m { seeds = 1 }')
    assert fitted.equation["text"] == text
    assert ("'x' never varies" in fitted.err) == (text == "9.5")


def test_a_value_too_large_to_square_is_refused_with_its_line(user):
    user.table({"x": [1.0, 2.0, 3.0], "y": [1.0, 1e180, 2.0]})
    message = user.refusal('data "data.csv"\ninput x\ntarget y\nmodel m { }', "run")
    assert "data.csv:3: 'y' is 1e+180, beyond" in message
