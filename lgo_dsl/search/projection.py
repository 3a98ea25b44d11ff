"""On small, noisy tables: the short sum nearest to a reference, where it beats the rows' best."""

from dataclasses import replace

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Role, has_levels, learned_in, names_in, operators_in
from lgo_dsl.fit.constrained import meets_requirements
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import slopes_of
from lgo_dsl.fit.system import parameterised
from lgo_dsl.search.sums import projections
from lgo_dsl.select.complexity import complexity
from lgo_dsl.select.conforming import conformed
from lgo_dsl.select.criterion import choose, expected_loss, null_loss
from lgo_dsl.select.front import front_of
from lgo_dsl.select.noise import refitted
from lgo_dsl.select.reference import Leader, Reference, has_use_for_reference, reference_for

SEARCH_FREEDOM = 2.0  # the degrees of freedom of each nat that names a form in doubt
PICKED = 0.5  # the least doubt, where a few inputs were picked from many
SURE = 0.5  # a doubt below which numbers are not shrunken
CLEAR = 20.0  # the chi-squared from which a number is beyond doubt
# To be delivered for the best equation, or with shrunken numbers, another must gain this much in
# chi-squared, and this share of the null deviance besides.
LEAST_GAIN, LEAST_SHARE = 0.5, 0.001
# Smoothers only blur an equation that leaves so little of the null deviance; or a rule, by a link.
PRECISE, RULE_LIKE = 0.005, 0.15
# One as close and as short as a law stays unless they beat it by this chi-squared for each row.
LAW_LIKE, LAW_NODES, LAW_CREDIT = 0.05, 40, 0.4
CLEAR_LEAD = 4.0  # the chi-squared by which any other must beat them


def projected(best: Expression, others: list[Expression], problem: Problem) -> Found:
    """`best` is the best by its description length."""
    if (reference := reference_about(best, problem)) is None:
        return Found(best, tuple(front_of(others, problem)))
    # A reference has no noise, so any ripple in it would pass for a season.
    shapes = [
        each for each in problem.shape_operators if each != op.SIN or each in operators_in(best)
    ]
    aimed = replace(reference.problem, shape_operators=tuple(shapes))
    shrunken = projections(problem, replace(reference, problem=aimed))
    shrunken = conformed(shrunken, reference.problem)
    nearest = choose([best, *filter(reference.is_rival, [*others, *shrunken])], problem, reference)
    if _is_better_rule(best, form := refitted(nearest, problem), problem):
        return Found(best, tuple(front_of(others, problem)))
    plain = choose([best, form], problem, reference)
    margin = LEAST_GAIN + LEAST_SHARE * aimed.family.null_deviance / reference.dispersion
    margins = {nearest: margin + LEAST_GAIN, plain: margin, best: 0.0}
    # Whoever keeps an input wants its effect unshrunk, and sure numbers gain nothing by it.
    if problem.kept or (plain == form and _leverages_and_doubt(form, problem)[1] < SURE):
        margins = {plain: margin, best: 0.0}
    chosen = min(margins, key=lambda each: expected_loss(each, problem, reference) + margins[each])
    # The front holds fits to the rows, so that only the delivered equation is ever shrunken.
    front = front_of([*others, *shrunken], problem)
    front = [refitted(each, problem) if each in shrunken else each for each in front]
    front = [each for each in front if meets_requirements(each, problem)]
    return Found(chosen, tuple(front), shrunken=chosen in shrunken and chosen != plain)


def _has_cut(equation: Expression) -> bool:
    return any(each.role is Role.THR for each in learned_in(equation))


def _is_better_rule(best: Expression, other: Expression, problem: Problem) -> bool:
    """Outcomes under a link say so little that a reference blurs a real step into a curve.

    So a cut stays where it fits the rows better than the other form, with no more numbers.
    """
    has_no_more = len(list(learned_in(best))) <= len(list(learned_in(other)))
    is_rule = bool(problem.family.link) and _has_cut(best)
    return is_rule and has_no_more and problem.loss(best) < problem.loss(other)


def reference_about(best: Expression, problem: Problem) -> Reference | None:
    if not has_use_for_reference(problem) or problem.out_of_time or has_levels(best):
        return None
    left = problem.loss(best) / null_loss(problem)
    if problem.family.link:  # A few rows are easily parted by a plane, but not by a rule.
        if left < RULE_LIKE and _has_cut(best):
            return None
    elif left < PRECISE:
        return None
    leverages, doubt = _leverages_and_doubt(best, problem)
    # Choosing a form fits noise too, but only as far as its numbers are in doubt.
    doubt = max(doubt, PICKED * (1 - len(names_in(best)) / len(problem.columns)))
    freedom = SEARCH_FREEDOM * complexity(best, problem).nats * doubt
    is_like_a_law = not problem.family.link and left < LAW_LIKE and size(best) <= LAW_NODES
    lead = -LAW_CREDIT * problem.family.count if is_like_a_law else CLEAR_LEAD
    return reference_for(problem, Leader(best, leverages + freedom / problem.rows, lead))


def _leverages_and_doubt(equation: Expression, problem: Problem) -> tuple[Floats, float]:
    """Each row's leverage, and how far the numbers are in doubt on average, from 0 to 1."""
    family, eta = problem.family, problem.predict(equation)
    rows = np.nan_to_num(slopes_of(equation, problem) * np.sqrt(family.working(eta).weights))
    lengths = np.linalg.norm(rows, axis=1) + 1e-300
    inverse = np.linalg.pinv(rows / lengths[:, None])
    variances = family.dispersion(family.deviance(eta)) * (inverse**2).sum(axis=0)
    squares = (parameterised(equation, problem.units).point * lengths) ** 2
    doubts = [min(CLEAR * v / s, 1) for v, s in zip(variances, squares, strict=True) if s > 1e-200]
    return np.einsum("ij,ji->i", inverse, rows / lengths[:, None]), float(np.mean(doubts or [0]))
