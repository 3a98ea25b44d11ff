"""One law for all specimens: a curve in which some numbers have a value for each level."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import Expression, Role, learned_in, names_in
from lgo_dsl.fit.levels import Levelled
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System, parameterised
from lgo_dsl.search.sums import search_sums
from lgo_dsl.search.working import Search
from lgo_dsl.select.conforming import conformed
from lgo_dsl.select.criterion import choose, description_length, is_sound

FEW_NUMBERS, FEW_CATEGORIES = 3, 2  # of the inputs
LEAST_ROWS = 4  # for each level
CLEAR_SIGNAL = 0.35  # the share of the null deviance that a curve with a scale for each may leave
FORMS, MOST_NUMBERS = 4, 6


def search_per_level(search: Search, problem: Problem) -> list[Expression]:
    """`search` finds the curve, on rows that are divided by their level's own scale."""
    return [each for name in specimen_categories(problem) for each in _per(name, search, problem)]


def specimen_categories(problem: Problem) -> list[str]:
    """Those whose levels may be specimens that follow one curve."""
    categories = [name for name in problem.columns if name not in problem.units]
    is_curve = 0 < len(problem.units) <= FEW_NUMBERS and len(categories) <= FEW_CATEGORIES
    if problem.family.link or problem.dimensionless or problem.target_unit.offset or not is_curve:
        return []
    return categories


def _per(category: str, search: Search, problem: Problem) -> list[Expression]:
    levels, codes = np.unique(problem.columns[category], return_inverse=True)
    if problem.rows < LEAST_ROWS * len(levels) or problem.out_of_time:
        return []
    # What is fixed within each level, as a specimen's weight is, is part of its own number.
    firsts = np.unique(codes, return_index=True)[1][codes]
    varying = {
        n: x for n, x in problem.columns.items() if n in problem.units and (x != x[firsts]).any()
    }
    if not varying:
        return []
    pooled = replace(
        problem, columns=varying, units={n: problem.units[n] for n in varying}, kept=()
    )
    family, curve = problem.family, problem.predict(choose(search_sums(pooled), pooled))
    weights = family.working(curve).weights
    scales = (
        np.bincount(codes, weights * curve * family.target) / np.bincount(codes, weights * curve**2)
    )[codes]
    if (
        not (scales > 0).all()
        or family.deviance(scales * curve) > CLEAR_SIGNAL * family.null_deviance
    ):
        return []
    pooled = replace(pooled, family=replace(family, target=family.target / scales))
    forms = conformed(search(pooled, ()), pooled)
    forms = sorted(
        set(filter(learned_in, forms)), key=lambda e: (description_length(e, pooled), text(e))
    )
    usable = (
        e
        for e in forms
        if names_in(e) and len(learned_in(e)) <= MOST_NUMBERS and is_sound(e, pooled)
    )
    return [each for form in islice(usable, FORMS) for each in _freed(form, category, problem)]


def _freed(form: Expression, category: str, problem: Problem) -> Iterator[Expression]:
    """With one number for each level, and then with more while that pays."""
    whole, least = parameterised(form, problem.units), math.inf
    free = [each.name for each in whole.parameters if each.role is not Role.THR]
    chosen: list[str] = []
    while fits := {
        name: _fitted(whole, [*chosen, name], category, problem)
        for name in free
        if name not in chosen
    }:
        lengths = {name: description_length(each, problem) for name, each in fits.items()}
        if not lengths[name := min(lengths, key=lengths.__getitem__)] < least:
            return
        chosen.append(name)
        least = lengths[name]
        yield fits[name]


def _fitted(system: System, names: list[str], category: str, problem: Problem) -> Expression:
    parameters = (replace(p, per=category) if p.name in names else p for p in system.parameters)
    fit = Levelled(replace(system, parameters=tuple(parameters)), problem)
    table = np.tile(system.point[fit.is_own], (len(fit.labels), 1))
    return fit.equation(*fit.fit(system.point[~fit.is_own], table))
