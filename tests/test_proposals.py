"""What the linear model, the law search and evolution promise of their proposals."""

from dataclasses import replace

import numpy as np
import pytest
from problems import noisy, problem_of, uniform

from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Number, learned_in, walk
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.search.evolve.search import search_evolve
from lgo_dsl.search.laws.search import search_laws
from lgo_dsl.search.linear import search_linear
from lgo_dsl.units.registry import lookup


@pytest.mark.parametrize("search", [search_laws, search_evolve])
def test_every_row_counts_by_its_weight(search):
    random, columns = np.random.default_rng(0), uniform("x", 120)
    sigma = 0.003 * 10 ** random.uniform(0, 2, 120)
    target = 17.3 + 23.9 * columns["x"] + sigma * random.normal(size=120)
    problem = problem_of(columns, target, evaluations=1000, units={"x": lookup("m", {})})
    problem = replace(problem, family=Gaussian(target, np.ones(120), sigma**-2))
    line = np.polyval(np.polyfit(columns["x"], target, 1, w=1 / sigma), columns["x"])
    # Without any one row, the line would move by more than this.
    assert problem.predict(search(problem)[0]) == pytest.approx(line, abs=1e-8)


@pytest.mark.parametrize("search", [search_laws, search_evolve])
def test_a_fitted_number_has_a_role_and_a_fixed_one_has_none(search):
    columns = uniform("x", 100)
    problem = problem_of(columns, noisy(17.31 * columns["x"] ** 2, 0.001), evaluations=2000)
    law = min((each for each in search(problem) if problem.loss(each) < 1), key=size)
    numbers = [node for node in walk(law) if isinstance(node, Number)]
    assert [each.value for each in numbers if each.role] == pytest.approx([17.31], rel=1e-3)
    assert {each.value for each in numbers if not each.role} <= {2}


def test_a_coefficient_that_happens_to_be_round_is_still_a_fitted_one():
    columns = uniform("x")
    line = search_linear(problem_of(columns, 2 * columns["x"] + 3))[0]
    assert [each.value for each in learned_in(line)] == pytest.approx([2, 3])
