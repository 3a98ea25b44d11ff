from functools import partial

import numpy as np
import pytest
from problems import noisy, problem_of, uniform, x, y

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Number, Role, Variable, names_in
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.search.linear import search_linear
from lgo_dsl.select.criterion import choose, description_length, is_exact
from lgo_dsl.select.front import front_of
from lgo_dsl.select.soundness import has_pole

N, F, CUT = Number, partial(Number, role=Role.REAL), partial(Number, role=Role.THR)


def following(expression, columns, noise=0.1):
    exact = problem_of(columns, columns["x"]).predict(expression)
    return problem_of(columns, noisy(exact, noise))


def test_an_exact_law_beats_a_shorter_approximation_and_a_longer_equal():
    law = op.DIVIDE(op.MULTIPLY(x, y), op.ADD(x, y))
    problem = following(law, uniform("xy"), noise=0)
    padded = op.ADD(law, op.MULTIPLY(N(1e-17), x))
    assert choose([*search_linear(problem), padded, law], problem) == law
    assert is_exact(law, problem)
    assert not is_exact(op.MULTIPLY(N(1.000001), law), problem)


def test_a_threshold_costs_more_than_a_fitted_number_and_that_more_than_a_plain_one():
    problem = following(x, uniform("xy"), noise=0.5)
    step, fitted, plain = (
        description_length(op.ADD(x, op.MULTIPLY(op.SUBTRACT(y, y), each)), problem)
        for each in (op.LESS(y, CUT(0.123)), op.ADD(y, F(0.123)), op.ADD(y, N(2.0)))
    )
    assert step > fitted > plain


def test_the_best_of_many_useless_terms_is_refused_on_240_noisy_rows():
    columns = uniform([f"c{i}" for i in range(12)] + ["x"], 240)
    problem = problem_of(columns, noisy(columns["x"], 1.0))
    line = choose(search_linear(problem), problem)
    assert names_in(line) == ["x"]
    residual, candidates = problem.target - problem.predict(line), [line]
    for first in columns:
        for second in columns:
            term = op.SIN(op.MULTIPLY(Variable(first), Variable(second)))
            values = problem.predict(term)
            weight = F(float(values @ residual / (values @ values)))
            candidates.append(op.ADD(line, op.MULTIPLY(weight, term)))
    assert min(map(problem.loss, candidates)) < 0.99 * problem.loss(line)
    assert choose(candidates, problem) == line


def test_a_long_rule_of_steps_keeps_every_step():
    columns = uniform([f"c{i}" for i in range(20)], 2000)
    sums = [op.GREATER(Variable("c0"), CUT(2.3))]
    for name in list(columns)[1:]:
        sums.append(op.ADD(sums[-1], op.GREATER(Variable(name), CUT(2.3))))
    exact = problem_of(columns, columns["c0"]).predict(sums[-1])
    problem = problem_of(columns, noisy(exact, 1.0))
    shifted = [op.ADD(s, N(float(np.mean(problem.target - problem.predict(s))))) for s in sums]
    assert choose(shifted, problem) == shifted[-1]


def test_numbers_enough_to_pass_through_every_row_do_not_win():
    columns = uniform("x", 4)
    problem = problem_of(columns, noisy(2 * columns["x"], 0.02))
    cubic = N(0.0)
    for value in np.polyfit(columns["x"], problem.target, 3):
        cubic = op.ADD(op.MULTIPLY(cubic, x), F(float(value)))
    line = op.MULTIPLY(N(2.0), x)
    assert problem.loss(cubic) < 1e-18
    assert choose([cubic, line], problem) == line


SHIFTED = op.SUBTRACT(x, N(2.345))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (op.DIVIDE(y, SHIFTED), True),
        (op.POWER(SHIFTED, N(-2.0)), True),
        (op.DIVIDE(y, op.MULTIPLY(SHIFTED, SHIFTED)), True),
        (op.TAN(x), True),
        (op.DIVIDE(N(1.0), op.SUBTRACT(x, y)), True),
        (op.DIVIDE(op.SIN(SHIFTED), SHIFTED), False),
        (op.SIGMOID(op.DIVIDE(y, SHIFTED)), False),
        (op.DIVIDE(y, op.SUBTRACT(x, N(0.99))), False),
        (op.LOG(x), False),
    ],
)
def test_poles(expression, expected):
    assert has_pole(expression, following(expression, uniform("xy"))) is expected


def test_a_singular_corner_of_the_ranges_counts_unless_the_rows_follow_the_law_closely():
    columns = uniform("xy")
    gap, ratio = op.SUBTRACT(x, y), op.POWER(op.DIVIDE(y, x), N(2.0))
    apart = {"x": columns["y"] + columns["x"] / 4, "y": columns["y"]}
    for law in op.DIVIDE(N(1.0), gap), op.POWER(op.SUBTRACT(N(1.0), ratio), N(-0.5)):
        assert has_pole(law, following(law, apart))
        assert not has_pole(law, following(law, apart, noise=0.01))


def test_a_gate_is_no_pole():
    gate = next(each for each in Plugins().load("lgo").operators if each.name == "lgo_hard")
    steep = gate(x, N(1e6), N(2.0))
    assert not has_pole(steep, following(steep, uniform("xy")))


def test_a_pole_is_neither_chosen_nor_on_the_front_unless_the_fit_is_exact():
    pole, columns = op.DIVIDE(y, SHIFTED), uniform("xy")
    assert size(choose([pole], following(pole, columns))) == 1
    assert front_of([pole, x], following(pole, columns)) == [x]
    assert choose([pole, x], following(pole, columns, noise=0)) == pole
