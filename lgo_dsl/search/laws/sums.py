"""A part of a law as a sum: sparse regression on monomials of its dimension, times factors."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from lgo_dsl.search.laws import prices
from lgo_dsl.search.laws.fitting import Values
from lgo_dsl.search.laws.forms import Base, Term, alone, product, scaled
from lgo_dsl.search.laws.library import Library
from lgo_dsl.search.laws.screening import PartialResidual, UnitVectors, best_of, regress
from lgo_dsl.search.laws.subproblems import Proposal, Subproblem

Terms = tuple[Term, ...]


class _Sum(NamedTuple):
    error: float
    price: float
    terms: Terms


class Sums:
    def __init__(self, library: Library) -> None:
        self._library, self._rows = library, library.rows
        values = np.vstack([np.ones(self._rows.count), library.multipliers.values])
        self._multipliers = UnitVectors.of(values, np.append(0, library.multipliers.prices))

    def propose(
        self, subproblem: Subproblem, start: Terms = (), steps: int = 1
    ) -> Iterator[Proposal]:
        """At each step, add a term to each of the best sums so far, or exchange or drop one."""
        monomials = self._library.monomials(subproblem.dimension)
        lefts = UnitVectors.of(subproblem.slope * monomials.values, monomials.prices)
        around = prices.price(subproblem.law_with(self._library.one))
        frontier, tried = [start], set[frozenset[Term]]()
        for _ in range(steps):
            grown: list[_Sum] = []
            for terms in frontier:
                fewer = [terms[:index] + terms[index + 1 :] for index in range(len(terms))]
                for kept in [terms, *fewer] if self._library.adds or not terms else fewer:
                    if frozenset(kept) not in tried:
                        tried.add(frozenset(kept))
                        grown += self._grown(subproblem, kept, terms, lefts)
            for error, price, terms in grown:
                yield Proposal(error, price + around, partial(self._built, subproblem, terms))
            if not grown or min(each.error for each in grown) < 1e-10:
                return
            # Monomials alone fit worse at first, and would lose their place to approximations.
            plain = [each for each in grown if not any(term.powers for term in each.terms)]
            frontier = [*_leading(grown), *_leading(plain)[-1:]]

    def _grown(
        self, subproblem: Subproblem, kept: Terms, siblings: Terms, lefts: UnitVectors
    ) -> Iterator[_Sum]:
        """`kept` and one more term: a monomial, or one of `siblings`, times a multiplier."""
        rows, library, values = self._rows, self._library, Values()
        own = subproblem.slope * np.array([rows.value(t, values) for t in siblings]).reshape(
            -1, rows.count
        )
        inner = [rows.jacobian(each, values, subproblem.slope) for each in kept if each.powers]
        known = np.vstack([subproblem.outside, own[[each in kept for each in siblings]], *inner])
        partialled = PartialResidual(subproblem.goal, known, rows.work)
        spent = sum(_price(each) + prices.ADDITION for each in kept)
        if 0 < len(kept) < len(siblings):
            yield _Sum(partialled.error, spent, kept)
        related = UnitVectors.of(own, 0.7 * np.array([_price(each) for each in siblings]))
        few = UnitVectors(*map(np.concatenate, zip(related, lefts.first(3), strict=True)))
        # Many monomials with few multipliers, and few with many, stand in for all the pairs.
        some = lefts.first(int(library.size**0.5 / 2))
        blocks = (lefts, 1, 0), (some, library.size // 16, 0), (few, library.size, len(siblings))
        monomials = library.monomials(subproblem.dimension)
        for left, count, of_siblings in blocks if len(monomials) else ():
            right = self._multipliers.first(count)
            shares, cost = partialled.products(left, right), left.prices[:, None] + right.prices
            for flat in best_of(shares, cost, 3):
                i, j = divmod(flat, len(right.prices))
                term = siblings[i] if i < of_siblings else monomials.term(i - of_siblings)
                term = product(term, library.multipliers.term(j - 1) if j else library.one)
                price = spent + prices.ADDITION + float(cost[i, j])
                yield _Sum(partialled.error * float(shares[i, j]), price, (*kept, term))

    def _built(self, subproblem: Subproblem, terms: Terms) -> Iterator[Term]:
        columns = subproblem.slope * np.array([self._rows.value(each, {}) for each in terms])
        # The numbers elsewhere in a fitted law stay put; before any fit, they have no value yet.
        columns = columns if subproblem.residual.any() else np.vstack([columns, subproblem.outside])
        scales = regress(subproblem.goal, columns).tolist()
        yield subproblem.law_with(alone(Base(tuple(map(scaled, terms, scales)))))


def _leading(sums: list[_Sum]) -> list[Terms]:
    errors, cost = np.array([each[:2] for each in sums]).reshape(-1, 2).T
    return [sums[index].terms for index in best_of(errors, cost, 1)]


def _price(term: Term) -> float:
    return prices.price(Term(1.0, term.monomial, term.powers))
