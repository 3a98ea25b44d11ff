"""The gate search's sums, on the target's own scale and, as products of factors, under exp."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import signed_terms, sum_of
from lgo_dsl.expression.tree import Call, Expression, Number, Role, Variable, substitute
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.gates.prices import SOLVED
from lgo_dsl.search.gates.search import gates_apply, lone_curves, project, search_gates
from lgo_dsl.search.gates.shapes import as_plain_number
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.working import working_problem
from lgo_dsl.select.criterion import null_loss
from lgo_dsl.select.logarithms import skewed_inputs, spans_a_wide_range, with_logarithms
from lgo_dsl.select.noise import refitted
from lgo_dsl.select.reference import Reference
from lgo_dsl.units.unit import ONE

LARGEST_EXPONENT = 20  # of the leading factor; a larger stays under exp, where it can be read
FEW_ROWS = 200
REFITTED = 3  # of each scale's sums, the longest first


def search_sums(problem: Problem, earlier: Sequence[Expression] = ()) -> list[Expression]:
    family = problem.family
    is_direct = family.link or family.is_least_squares
    sums = search_gates(problem) if is_direct else []
    is_solved = sums and problem.loss(sums[0]) < SOLVED * null_loss(problem)
    products = _products(problem) if _has_factors(problem) and not is_solved else []
    working = problem if is_direct else working_problem(problem, [*earlier, *products])
    sums = sums or search_gates(working)
    curves = lone_curves(working) if len(problem.units) <= 2 and problem.rows <= FEW_ROWS else []
    if not is_direct:
        sums, curves = _refitted(sums, problem), _refitted(curves, problem)
    bare = (each for total in (sums[0], *curves) for each in _without_intercept(total, problem))
    return [*sums, *products, *curves, *bare]


def projections(problem: Problem, reference: Reference) -> list[Expression]:
    """The sums and products that come nearest to the reference for their size."""
    if not gates_apply(problem):
        return []
    aimed = reference.problem
    is_direct = aimed.family.link or aimed.family.is_least_squares
    found = list[Expression]()
    if is_direct:
        found += [*project(reference), *search_linear(aimed), *_lines_in_logs(aimed)]
    if _has_factors(problem):
        on_logs = project(replace(reference, problem=_in_logs(aimed)))
        found += _refitted([_as_product(each, problem) for each in on_logs], aimed)
        found += [_as_product(each, problem) for each in _lines_in_logs(_in_logs(aimed))]
    return found


def _lines_in_logs(problem: Problem) -> list[Expression]:
    """Linear models in which each skewed input enters by its logarithm."""
    is_writable = op.LOG in problem.operators + problem.shape_operators
    if not is_writable or problem.dimensionless or not (names := skewed_inputs(problem)):
        return []
    logs = {name: op.LOG(as_plain_number(Variable(name), problem.units[name])) for name in names}
    return [substitute(each, logs) for each in search_linear(with_logarithms(problem, names))]


def _products(problem: Problem) -> list[Expression]:
    logarithms = search_gates(_in_logs(problem), tame=True)
    return _refitted([_as_product(each, problem) for each in logarithms], problem)


def _has_factors(problem: Problem) -> bool:
    writable = op.EXP in problem.operators and op.MULTIPLY in problem.operators
    has_zero = not problem.target_unit.offset
    return writable and has_zero and spans_a_wide_range(problem.family)


def _in_logs(problem: Problem) -> Problem:
    """A small error of the logarithm is one of the target, over the target."""
    family, target = problem.family, problem.target
    precisions = family.working(target).weights / family.weights * target**2
    return replace(
        problem, family=Gaussian(np.log(target), family.weights, precisions), target_unit=ONE
    )


def _refitted(found: list[Expression], problem: Problem) -> list[Expression]:
    return [refitted(each, problem) for each in found[:REFITTED]] + found[REFITTED:]


def _as_product(logarithm: Expression, problem: Problem) -> Expression:
    """exp(a + b * log(x) + rest) as c * x^b * exp(rest)."""
    factors: list[Expression] = [Number(1.0, problem.target_unit)]
    rest = []
    for sign, term in signed_terms(logarithm):
        match term:
            case Number(value) if abs(value) < LARGEST_EXPONENT or term is logarithm:
                factors[0] = Number(math.exp(sign * value), problem.target_unit, Role.REAL)
            case Call(op.MULTIPLY, (Number(value), Call(op.LOG, (base,)))) if (
                op.POWER in problem.operators
            ):
                factors.append(op.POWER(base, Number(sign * value, ONE, Role.REAL)))
            case _:
                rest.append((sign, term))
    factors += [op.EXP(sum_of(rest))] if rest else []
    return reduce(op.MULTIPLY, factors[factors[0] == Number(1.0) and len(factors) > 1 :])


def _without_intercept(total: Expression, problem: Problem) -> list[Expression]:
    """A lone curve, such as a peak or a saturation, may well start from 0."""
    match signed_terms(total):
        case [(_, Number() as level), (sign, Call() as curve)] if not level.unit.offset:
            is_curved = any(
                isinstance(each, Call) and not op.is_condition(each)
                for each in op.operands(curve, op.MULTIPLY)
            )
            return [refitted(sum_of([(sign, curve)]), problem)] if is_curved else []
    return []
