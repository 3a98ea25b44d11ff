"""The cheapest spelling of a law, with no number in it that another makes redundant."""

from collections.abc import Callable

import numpy as np

from lgo_dsl.expression.elementary import LOG
from lgo_dsl.expression.tree import Role
from lgo_dsl.search.laws.forms import (
    Base,
    Monomial,
    Power,
    Term,
    exact,
    is_exp,
    is_log,
    is_sum,
    scaled,
    shifted,
)
from lgo_dsl.search.laws.prices import monomial_price, name_price


def tidy(term: Term, turn: int = 0) -> Term:
    """The same law, with every coefficient free that is not redundant.

    One term of each sum has the coefficient 1: the simplest, or the one `turn` places after it.
    """
    result = Term(term.coefficient, term.monomial, (), True)
    for base, exponent, free in term.powers:
        if exponent == 0:
            continue
        if base.function:
            result = _times_function(result, Power(base, exponent, free), turn)
        else:
            result = _times_sum(result, Power(Base(_flat(base.terms, turn)), exponent, free), turn)
    return result._replace(powers=tuple(sorted(result.powers, key=lambda p: shape_of(p.base))))


def shape(term: Term) -> str:
    """Equal for two tidy laws that differ in their fitted numbers alone."""
    powers = (f"{shape_of(base)}^{free or exponent}" for base, exponent, free in term.powers)
    return f"{term.monomial}{'*'.join(powers)}"


def shape_of(base: Base) -> str:
    name = base.function.operator.name if base.function else ""
    return f"{name}({','.join(map(shape, base.terms))})"


def _flat(terms: tuple[Term, ...], turn: int) -> tuple[Term, ...]:
    """The terms of a sum, with plain sums inside it opened and like terms collected."""
    flat: list[Term] = []
    for term in (tidy(each, turn) for each in terms if each.coefficient):
        inner = term.powers[0] if len(term.powers) == 1 else None
        if inner and is_sum(inner.base) and inner[1:] == (1, False) and not any(term.monomial):
            flat += [scaled(each, term.coefficient) for each in inner.base.terms]
        else:
            flat.append(term)
    totals: dict[tuple[Monomial, tuple[Power, ...]], float] = {}
    for term in flat:
        key = term.monomial, term.powers
        totals[key] = totals.get(key, 0.0) + term.coefficient
    return rebased(tuple(Term(total, *key, True) for key, total in totals.items()), lambda _: 1.0)


def rebased(terms: tuple[Term, ...], factor: Callable[[Term], float]) -> tuple[Term, ...]:
    """In a + b * log(c * x), a makes c redundant: the same sum with c fixed at `factor(x)`."""
    result = list(terms)
    for index, term in enumerate(terms):
        partners = (i for i, t in enumerate(terms) if t.monomial == term.monomial and not t.powers)
        if is_log(term) and (place := next(partners, None)) is not None:
            base, partner = term.powers[0].base, result[place]
            old, new = base.terms[0].coefficient, factor(base.terms[0])
            if old > 0:
                inner = base.terms[0]._replace(coefficient=new, free=False)
                result[index] = term._replace(powers=(Power(Base((inner,), base.function)),))
                shift = term.coefficient * float(np.log(old / new))
                result[place] = partner._replace(coefficient=partner.coefficient + shift)
    return tuple(result)


def _raised(value: float, exponent: float) -> float:
    return float(np.float64(value) ** exponent)  # NaN or infinite, where Python would raise


def _times(term: Term, power: Power) -> Term:
    for index, other in enumerate(term.powers):
        if other.base == power.base:
            free, total = other.free or power.free, other.exponent + power.exponent
            joined = (Power(power.base, total if free else exact(total), free),) if total else ()
            return term._replace(powers=term.powers[:index] + joined + term.powers[index + 1 :])
    return term._replace(powers=(*term.powers, power))


def _times_function(term: Term, power: Power, turn: int) -> Term:
    function, arguments = power.base.function, tuple(tidy(t, turn) for t in power.base.terms)
    assert function is not None
    if is_exp(power.base):
        arguments, power = (scaled(arguments[0], power.exponent),), Power(power.base)
    if function.operator == LOG and not power.free and (root := _as_root(arguments[0])):
        term, arguments = scaled(term, _raised(root[0], power.exponent)), (root[1],)
    roles = function.operator.roles
    if Role.THR in roles:  # The threshold sets the scale of what it is compared with.
        arguments = tuple(
            each._replace(free=role is not Role.FEAT or each.coefficient != 1)
            for each, role in zip(arguments, roles, strict=True)
        )
    if not any(each.coefficient and (any(each.monomial) or each.powers) for each in arguments):
        value = function.compute(*(np.float64(each.coefficient) for each in arguments))
        return scaled(term, _raised(float(value), power.exponent))
    return _times(term, power._replace(base=Base(arguments, function)))


def _as_root(term: Term) -> tuple[float, Term] | None:
    """c * x^e as the e-th power of a multiple of x."""
    exponents = [each for each in term.monomial if each]
    if term.powers or len(exponents) != 1 or exponents == [1]:
        return None
    monomial = tuple(float(each != 0) for each in term.monomial)
    return exponents[0], Term(_raised(term.coefficient, 1 / exponents[0]), monomial, (), True)


def _times_sum(term: Term, power: Power, turn: int) -> Term:
    terms, exponent = power.base.terms, power.exponent
    if not terms:
        return scaled(term, 0.0)
    if len(terms) == 1 and not (power.free and (any(terms[0].monomial) or terms[0].powers)):
        term = scaled(term, _raised(terms[0].coefficient, exponent))
        term = term._replace(monomial=shifted(term.monomial, terms[0].monomial, exponent))
        for base, inner, free in terms[0].powers:
            term = _times(term, Power(base, (float if free else exact)(inner * exponent), free))
        return term
    if not power.free:
        common = _common_factor(terms, term.monomial, exponent)
        terms = tuple(each._replace(monomial=shifted(each.monomial, common, -1)) for each in terms)
        term = term._replace(monomial=shifted(term.monomial, common, exponent))
    elif len(terms) == 1 and not terms[0].powers:
        moved = _absorbed(term.monomial, terms[0].monomial)
        term = term._replace(monomial=shifted(term.monomial, terms[0].monomial, -moved))
        exponent += moved
    rest = sorted(terms, key=lambda t: (len(t.powers), monomial_price(t.monomial), shape(t)))
    first = rest.pop(turn % len(rest))
    scale = abs(first.coefficient) if power.free or exponent % 1 else first.coefficient
    scale = scale or 1.0
    first = first._replace(coefficient=first.coefficient / scale, free=False)
    base = Base((first, *(scaled(each, 1 / scale) for each in rest)))
    return _times(scaled(term, _raised(scale, exponent)), Power(base, exponent, power.free))


def _common_factor(terms: tuple[Term, ...], outside: Monomial, exponent: float) -> list[float]:
    """The monomial whose move out of a sum leaves the cheapest law."""

    def cheapest(outer: float, *inner: float) -> float:
        if not outer and not any(inner):
            return 0.0
        return min(
            (*sorted(inner), -outer / exponent, 0.0),
            key=lambda move: round(
                name_price(exact(outer + move * exponent))
                + sum(name_price(exact(each - move)) for each in inner),
                6,
            ),
        )

    return list(map(cheapest, outside, *(each.monomial for each in terms)))


def _absorbed(monomial: Monomial, group: Monomial) -> float:
    """The power of a group whose move out of a monomial leaves the cheapest one."""
    moves = [0.0, *(mine / its for mine, its in zip(monomial, group, strict=True) if its)]
    return min(moves, key=lambda move: monomial_price(shifted(monomial, group, -move)))
