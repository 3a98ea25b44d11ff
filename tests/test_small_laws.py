"""The law search on a few dozen noisy rows."""

from dataclasses import replace

import numpy as np
import pytest
from problems import problem_of

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Number, Variable, learned_in, names_in
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.search.laws.search import search_laws
from lgo_dsl.select.turns import has_unseen_turn
from lgo_dsl.units.registry import lookup
from lgo_dsl.units.unit import ONE

DRAWS = np.random.default_rng(0).random((30, 40))
ERRORS = np.random.default_rng(1).normal(size=40)


def best_law(columns, truth, sigma, **keys):
    target = truth + sigma * ERRORS
    problem = problem_of(columns, target, **keys)
    precisions = np.ones(40) / sigma**2
    return search_laws(replace(problem, family=Gaussian(target, np.ones(40), precisions)))[0]


def numbers(law):
    return [each.value for each in learned_in(law)]


def test_a_rough_factor_is_not_called_pi_squared():
    s = 10 ** (3 * DRAWS[0] - 1)
    truth = 10 * s / (2 + s + s**2 / 30)
    law = best_law({"s": s}, truth, 0.04 * truth)
    assert "pi" not in text(law)
    assert sorted(numbers(law)) == pytest.approx([1 / 30, 2, 10], rel=0.1)


def test_a_category_gives_a_factor_for_each_level():
    mass, group = 10 ** (4 * DRAWS[0]), np.array(list("aabc" * 10))
    truth = 3.3 * mass**0.62 * np.array([1, 1, 2.5, 0.4] * 10)
    law = best_law({"mass": mass, "group": group}, truth, 0.03 * truth, units={"mass": ONE})
    assert numbers(law) == pytest.approx([3.3, 0.62, 1.5, -0.6], rel=0.05)


def test_a_category_gives_an_offset_beside_the_logarithm_of_a_quantity():
    period, group = 10 ** (3 * DRAWS[0]), np.array(list("aaab" * 10))
    truth = 16.6 - 2.7 * np.log(period) + 4.2 * (group == "b")
    columns, units = {"period": period, "group": group}, {"period": lookup("day", {})}
    law = best_law(columns, truth, 0.2, units=units)
    beyond = {"period": np.array([1e-3, 1e6]), "group": np.array(["a", "b"])}
    expected = 16.6 - 2.7 * np.log(beyond["period"]) + [0, 4.2]
    assert evaluate(law, beyond, units, ONE, 2) == pytest.approx(expected, abs=0.3)
    assert "sqrt" not in text(law)


def test_a_peak_is_written_about_its_centre():
    x = 435 + 30 * DRAWS[0]
    law = best_law({"x": x}, 3.7 * np.exp(-((x - 451) ** 2) / 41), 0.02)
    assert numbers(law) == pytest.approx([3.7, -1 / 41, 451], rel=0.02)


def test_a_law_is_found_among_almost_as_many_inputs_as_rows():
    columns = {f"x{index}": 10**draws for index, draws in enumerate(DRAWS)}
    truth = 3.3 * columns["x3"] * columns["x17"] / columns["x28"] ** 2
    law = best_law(columns, truth, 0.04 * truth)
    assert sorted(names_in(law)) == ["x17", "x28", "x3"]
    assert numbers(law) == pytest.approx([3.3], rel=0.02)


@pytest.mark.parametrize(
    ("centre", "is_unseen"), [(5, False), (9.9, True), (12, True), (20, False)]
)
def test_a_turn_at_the_edge_of_the_rows_or_soon_after_is_unseen(centre, is_unseen):
    rows = np.linspace(0, 10, 20)
    parabola = op.POWER(op.SUBTRACT(Variable("x"), Number(centre)), Number(2.0))
    assert has_unseen_turn(parabola, problem_of({"x": rows}, rows)) == is_unseen
