"""The equations for one state that deserve a trial on the trajectories."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from lgo_dsl.dynamics.smoothing import Smooth
from lgo_dsl.dynamics.subsets import Subsets, Sum
from lgo_dsl.dynamics.terms import RateLibrary, RateTerm
from lgo_dsl.dynamics.weak import WeakForm, nodes_of
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import ANONYMOUS, Expression, freeze, map_numbers
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.constrained import meets_requirements
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System, parameterised
from lgo_dsl.select.complexity import complexity

BEST = 6  # sums, beside the best of each shorter length
INNER_FITS = 300
CHECKED = 150  # sums, against the requirements
UNEXPLAINED = 2.0  # variances that the best sum leaves, from which other forms are worth seeking


class RateProposal(NamedTuple):
    system: System  # of one equation, whose numbers' names no other state's have
    nats: float
    forms: Mapping[RateTerm, float]  # the nats that another equation with the same term may save


def number_nats(smooth: Smooth) -> float:
    return max(math.log(len(smooth.states)) / 2, 1.5)


def sums_of_terms(smooth: Smooth, state: int, problem: Problem) -> tuple[list[RateProposal], bool]:
    """The best first, and whether that one explains the rows. `problem` has the operators."""
    variables, nodes = smooth.rows.variables, nodes_of(smooth)
    count = len(nodes[variables.time])
    columns, family = {n: nodes[n] for n in problem.columns}, Gaussian(*np.ones((2, count)))
    library = RateLibrary(replace(problem, columns=columns, family=family), number_nats(smooth))

    def proposal(found: Sum) -> RateProposal:
        draft, stem = found.draft, str(state)
        system = library.written([*draft], [*draft.values()], found.coefficients, stem)
        return RateProposal(system, found.nats, {term: library.form_nats(term) for term in draft})

    def searched(slopes: Floats | None, inner_fits: int) -> list[Sum]:
        subsets = Subsets(library, WeakForm(smooth, state, slopes), lambda: problem.out_of_time)
        subsets.search_plain()
        if inner_fits:
            subsets.search_all(inner_fits)
        return subsets.ranked

    def fitting(sums: Iterable[Sum]) -> list[RateProposal]:
        found = map(proposal, sums)
        return [each for each in found if size(each.system.equation) <= problem.max_size]

    # The errors of the weak form depend on the rate's slopes, which a first search supplies.
    pilot = searched(None, 0)
    slopes = _slopes(proposal(pilot[0]).system.equation, smooth, state)
    ranked = searched(slopes, min(problem.evaluations or INNER_FITS, 10 * INNER_FITS))
    lengths = range(len(ranked[0].draft) - 1, -1, -1)
    shorter = (islice((each for each in ranked if len(each.draft) == n), 1) for n in lengths)
    found = fitting([*ranked[:BEST], *(each for one in shorter for each in one)])
    if problem.constraints or len(found) < BEST:
        others = fitting([*ranked[:CHECKED], *(each for each in ranked if len(each.draft) < 2)])
        allowed = (each for each in others if meets_requirements(each.system.equation, problem))
        found = [*islice(allowed, BEST), *found]
    unique = {frozenset(each.forms): each for each in found}
    return [*unique.values()], bool(np.mean(ranked[0].residual ** 2) < UNEXPLAINED)


def proposal_of(equation: Expression, smooth: Smooth, state: int, problem: Problem) -> RateProposal:
    """Of what another search has found."""
    named = parameterised(equation, problem.units).equation
    own = map_numbers(
        named, lambda n: replace(n, name=f"{state}{ANONYMOUS}{n.name}") if n.role else n
    )
    cost, system = complexity(equation, problem), System.of(own)
    return RateProposal(system, cost.nats + len(system.names) * (1 + number_nats(smooth)), {})


def _slopes(equation: Expression, smooth: Smooth, state: int) -> Floats:
    variables, count = smooth.rows.variables, len(smooth.states)
    lowered = variables.lowered(freeze(equation), variables.rate_unit(variables.states[state]))
    slopes = differentiate(lowered, smooth.columns, variables.states)[1]
    return np.transpose([each + np.zeros(count) for each in slopes.values()])
