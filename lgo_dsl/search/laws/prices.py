"""What a law costs to describe, in nats."""

from functools import lru_cache

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.snapping import FITTED_NATS, exponent_nats, nats_of
from lgo_dsl.search.laws.forms import Monomial, Term, is_log

NAME = 2.0
ADDITION = 1.5
FUNCTION = 4.0
NESTING = 3.0  # more for a function of a function, which can imitate many a curve


@lru_cache(maxsize=4096)
def name_price(exponent: float) -> float:
    return NAME + exponent_nats(exponent) if exponent else 0.0


def monomial_price(monomial: Monomial) -> float:
    return sum(map(name_price, monomial))


def monomial_prices(exponents: Floats) -> Floats:
    """The price of each row."""
    distinct, where = np.unique(exponents, return_inverse=True)
    prices = np.array([name_price(each) for each in distinct.tolist()])
    return prices[where.reshape(exponents.shape)].sum(axis=1)


def price(term: Term) -> float:
    total = FITTED_NATS if term.free else nats_of(term.coefficient)
    total -= FUNCTION / 2 * is_log(term)  # A logarithm is the limit of small powers.
    for base, exponent, free in term.powers:
        total += FITTED_NATS if free else exponent_nats(exponent)
        if not free and not base.function:  # A high power of a sum can imitate any exponential.
            total += min(2 * max(abs(exponent) - 2, 0), 4)
        if base.function and any(p.base.function for each in base.terms for p in each.powers):
            total += NESTING
        total += FUNCTION if base.function else ADDITION * (len(base.terms) - 1)
        total += sum(map(price, base.terms))
    return total + monomial_price(term.monomial)
