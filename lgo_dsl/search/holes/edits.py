"""Ways to shorten a draft. Each stands only if the refitted formula is the better for it."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Role,
    Variable,
    learned_in,
    map_numbers,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.holes.drafts import Draft
from lgo_dsl.units.unit import ONE, Unit

NEAR = 0.03  # how far a number may be from a whole or a half, and be tried as that


def rewrites(
    tree: Expression, change: Callable[[Expression], Iterable[Expression]]
) -> Iterator[Expression]:
    """The tree with one subtree changed, in every place and every way."""
    yield from change(tree)
    if isinstance(tree, Call):
        for index, argument in enumerate(tree.arguments):
            before, after = tree.arguments[:index], tree.arguments[index + 1 :]
            yield from (tree.operator(*before, x, *after) for x in rewrites(argument, change))


def has_unit(expression: Expression, unit: Unit, problem: Problem) -> bool:
    with suppress(UnitClash):
        inference = Inference()
        inference.equate(inference.infer(expression, problem.units).unit, unit)
        return True
    return False


def shorter(filling: Expression) -> Iterator[Expression]:
    """With one call replaced by an argument, or one number by a plain one nearby."""

    def change(node: Expression) -> Iterator[Expression]:
        if isinstance(node, Call):
            roles = node.operator.roles
            yield from (
                x for x, role in zip(node.arguments, roles, strict=True) if role is Role.FEAT
            )
            if node.operator == op.SUBTRACT:
                yield op.NEGATE(node.arguments[1])
        elif isinstance(node, Number) and node.role is Role.REAL and node.unit == ONE:
            plain = round(2 * node.value) / 2 if math.isfinite(node.value) else 0
            if abs(node.value - plain) < NEAR * min(abs(plain), 3):
                yield Number(plain)

    return rewrites(filling, change)


def with_factor_moved_out(draft: Draft, hole: str, problem: Problem) -> Iterator[Draft]:
    """In k * ?(x) or ?(x) > b, the param can take the filling's factor, and its unit too."""
    terms = [(sign, *_coefficient(term)) for sign, term in signed_terms(draft.fillings[hole])]
    (sign, factor, first), *others = sorted(terms, key=lambda term: term[2] is None)
    if factor is None or first is None or not factor.value:
        return
    scale, parts = sign * factor.value, [first]
    for index, (sign, number, rest) in enumerate(others):
        number = number or Number(1.0, ONE, Role.REAL, f"{factor.name}.{index}")
        ratio = number.unit / factor.unit
        value = sign * number.value / scale * (1 if ratio.dimension else ratio.scale)
        number = replace(number, value=value, unit=ratio if ratio.dimension else ONE)
        parts.append(number if rest is None else op.MULTIPLY(number, rest))
    bare = reduce(op.ADD, parts)
    takers = _powers_of_hole(draft, hole, factor.unit, problem)
    for divisor, filling in [(scale, bare), (-scale, op.NEGATE(bare))][: 1 + (scale < 0)]:
        taken = [
            replace(n, value=n.value / np.power(divisor, float(p)), unit=n.unit / factor.unit**p)
            for n, p in takers.items()
        ]
        moved = draft.filled(hole, filling).with_numbers(taken)
        point, (low, high) = moved.system.point, moved.system.limits
        if ((low <= point) & (point <= high)).all():
            yield moved


def _powers_of_hole(
    draft: Draft, hole: str, unit: Unit, problem: Problem
) -> dict[Number, Fraction]:
    """The numbers that make up for a hole's rescaling, each with the power of it that it follows.

    They are found as units are: the hole alone has a dimension, and the result has none.
    """

    bounds = {each.name: each.bounds for each in draft.system.parameters}

    def may_change(number: Number) -> bool:
        unbounded = {*bounds[number.name or ""]} <= {0, math.inf, -math.inf}
        return unit == ONE or (unbounded and (number.unit == ONE or number.is_anonymous))

    opened, inference = draft.filled(hole, Variable(hole)).whole, Inference()
    unknown = {n: inference.unknown() for n in dict.fromkeys(learned_in(opened)) if may_change(n)}
    marked = map_numbers(opened, lambda n: replace(n, unit=unknown.get(n, ONE)))
    units = {**dict.fromkeys(problem.units, ONE), hole: Unit.base(hole, hole)}
    try:
        inference.equate(inference.infer(marked, units).unit, ONE)
    except UnitClash:
        return {}
    settled = {number: dict(inference.settle(each).dimension) for number, each in unknown.items()}
    return {number: powers[hole] for number, powers in settled.items() if hole in powers}


def _coefficient(term: Expression) -> tuple[Number | None, Expression | None]:
    """A term's learned factor, and what is left of it."""
    match term:
        case Number() if learned_in(term):
            return term, None
        case Call(op.MULTIPLY | op.DIVIDE as joiner, (left, right)):
            number, rest = _coefficient(left)
            if number:
                alone = right if joiner == op.MULTIPLY else op.DIVIDE(Number(1.0), right)
                return number, alone if rest is None else joiner(rest, right)
    return None, term
