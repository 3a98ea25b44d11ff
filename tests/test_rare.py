"""Rules that a sample of a large table cannot show."""

import numpy as np
import pytest
from lgo_dsl.plugins.lgo import lgo_hard

import lgo_dsl
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Number, Role, Variable, learned_in
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.rare import with_rare_rules
from lgo_dsl.units.unit import ONE

ROWS = 200_000
RANDOM = np.random.default_rng(0)
X, U, V = RANDOM.random((3, ROWS))
NOISE = RANDOM.normal(size=ROWS)
LINE = op.MULTIPLY(Number(2.0, role=Role.REAL), Variable("x"))


def completed(family, groups=None, equation=LINE):
    columns, operators = {"x": X, "u": U, "v": V}, (op.MULTIPLY, lgo_hard.operator)
    problem = Problem(columns, dict.fromkeys(columns, ONE), family, ONE, operators, 150, 1)
    return with_rare_rules(equation, problem, groups)


def test_a_rule_of_two_conditions_on_one_row_in_two_thousand_is_found():
    y = 2 * X + 4 * ((U > 0.975) & (V < 0.02)) + NOISE / 2
    spec = "use lgo\ninput *\ntarget y\nmodel m { search = gates; seeds = 1; test = 0 }"
    result = lgo_dsl.run(spec, {"x": X, "u": U, "v": V, "y": y})
    cuts = {gate["argument"]: gate["threshold"] for gate in result["m"].gates}
    assert cuts == pytest.approx({"u": 0.975, "v": 0.02}, abs=0.001)
    assert result.warnings == []


def test_a_rare_rule_that_a_sample_gave_a_wrong_form_is_found_anew():
    cuts = (Number(each, role=Role.THR) for each in (0.975, 0.02))
    rule = op.AND(op.GREATER(Variable("u"), next(cuts)), op.LESS(Variable("v"), next(cuts)))
    sloped = op.MULTIPLY(op.MULTIPLY(Number(6.0, role=Role.REAL), Variable("x")), rule)
    y = 2 * X + 4 * ((U > 0.975) & (V < 0.02)) + NOISE / 2
    found = completed(Gaussian(y, np.ones(ROWS)), equation=op.ADD(LINE, sloped))
    assert sorted(each.value for each in learned_in(found)) == pytest.approx(
        [0.02, 0.975, 2, 4], rel=0.05
    )


def test_a_rare_rule_in_the_log_odds():
    events = RANDOM.logistic(size=ROWS) < 2 * X - 4 * (U < 0.001)
    found = completed(Bernoulli(1.0 * events, np.ones(ROWS)))
    assert [each.value for each in learned_in(found)] == pytest.approx([2, -4, 0.001], rel=0.15)


@pytest.mark.parametrize(
    ("noise", "groups"),
    [
        (NOISE * np.where(U > 0.999, 30, 1), None),
        (RANDOM.standard_t(1.5, ROWS), None),
        (NOISE + 5 * (U > 0.999), (U * 5000).astype(int)),
    ],
    ids=["uneven", "heavy tails", "five odd subjects"],
)
def test_noise_makes_no_rule(noise, groups):
    assert completed(Gaussian(2 * X + noise, np.ones(ROWS)), groups) is LINE
