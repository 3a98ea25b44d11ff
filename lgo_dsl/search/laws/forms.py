"""The normal form in which laws are searched: products of powers of sums and of operators.

Unlike an expression, it has one place for each number and one spelling for each monomial, so a
part can be exchanged, and two laws compared, without algebra.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.elementary import EXP, LOG
from lgo_dsl.expression.tree import Operator

Monomial = tuple[float, ...]  # an exponent for each input and const


@dataclass(frozen=True, eq=False)
class NumericOperator:
    """One of the spec's operators, on plain numbers."""

    operator: Operator
    compute: Callable[..., Floats]
    slope: Callable[[list[Floats], Floats, int], Floats]  # at arguments and value, by one argument


class Term(NamedTuple):
    """coefficient * monomial * powers. `free` says that the coefficient is fitted."""

    coefficient: float
    monomial: Monomial
    powers: tuple[Power, ...] = ()
    free: bool = False


class Base(NamedTuple):
    """A function of its terms, or without a function their sum."""

    terms: tuple[Term, ...]
    function: NumericOperator | None = None


class Power(NamedTuple):
    """`free` says that the exponent is fitted; the base is then dimensionless."""

    base: Base
    exponent: float = 1.0
    free: bool = False


class Slot(NamedTuple):
    """Where a fitted number stands: it is a term's coefficient, or the exponent of its `power`."""

    term: Term
    power: Power | None


def exact(exponent: float) -> float:
    """A fixed exponent less its rounding error, so that three thirds are one."""
    return round(exponent * 120) / 120


def shifted(monomial: Monomial, other: Iterable[float], times: float = 1.0) -> Monomial:
    return tuple(exact(a + times * b) if b else a for a, b in zip(monomial, other, strict=True))


def scaled(term: Term, factor: float) -> Term:
    return term._replace(coefficient=term.coefficient * factor)


def negated(base: Base) -> Base:
    return Base(tuple(scaled(each, -1.0) for each in base.terms))


def product(left: Term, right: Term) -> Term:
    monomial = shifted(left.monomial, right.monomial)
    return Term(left.coefficient * right.coefficient, monomial, left.powers + right.powers)


def alone(base: Base, exponent: float = 1.0, free: bool = False) -> Term:
    return Term(1.0, (0.0,) * len(base.terms[0].monomial), (Power(base, exponent, free),))


def is_sum(base: Base) -> bool:
    return base.function is None and len(base.terms) > 1


def is_exp(base: Base) -> bool:
    return base.function is not None and base.function.operator == EXP


def is_log(term: Term) -> bool:
    """Whether it is a multiple of the logarithm of something."""
    function = term.powers[0].base.function if len(term.powers) == 1 else None
    return function is not None and function.operator == LOG and term.powers[0][1:] == (1, False)


def terms_in(term: Term) -> Iterator[Term]:
    yield term
    for power in term.powers:
        for each in power.base.terms:
            yield from terms_in(each)


def slots(term: Term) -> Iterator[Slot]:
    """The fitted numbers, in the order that every function here keeps."""
    if term.free:
        yield Slot(term, None)
    for power in term.powers:
        if power.free:
            yield Slot(term, power)
        for each in power.base.terms:
            yield from slots(each)


def numbers(term: Term) -> Floats:
    return np.array([power.exponent if power else t.coefficient for t, power in slots(term)])


def with_numbers(term: Term, given: Iterator[tuple[float, bool]]) -> Term:
    """The term with a new value for each fitted number, and whether that one stays free."""
    coefficient, free = next(given) if term.free else (term.coefficient, False)
    powers = []
    for base, exponent, fitted in term.powers:
        if fitted:
            exponent, fitted = next(given)
        terms = tuple([with_numbers(each, given) for each in base.terms])
        powers.append(Power(Base(terms, base.function), exponent, fitted))
    return Term(coefficient, term.monomial, tuple(powers), free)


def replaced(term: Term, old: Term | Base, new: Term | Base) -> Term:
    """The term with one part, known by its identity, exchanged for another of its kind."""
    if term is old and isinstance(new, Term):
        return new

    def within(base: Base) -> Base:
        if base is old and isinstance(new, Base):
            return new
        return Base(tuple(replaced(each, old, new) for each in base.terms), base.function)

    return term._replace(powers=tuple(p._replace(base=within(p.base)) for p in term.powers))
