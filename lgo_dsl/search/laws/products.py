"""A part of a law as a product: in logarithms, a linear regression on groups and factors."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.snapping import MAX_EXPONENT
from lgo_dsl.search.laws import prices
from lgo_dsl.search.laws.fitting import Values, finite
from lgo_dsl.search.laws.forms import (
    Base,
    NumericOperator,
    Power,
    Term,
    alone,
    is_exp,
    is_sum,
    negated,
    product,
)
from lgo_dsl.search.laws.library import Library
from lgo_dsl.search.laws.screening import PartialResidual, UnitVectors, best_of, regress
from lgo_dsl.search.laws.subproblems import Proposal, Subproblem


class Products:
    def __init__(self, library: Library) -> None:
        self._library, self._rows = library, library.rows
        logs = _logs(library.factors.values)
        self._logs = UnitVectors.of(logs - logs.mean(axis=1, keepdims=True), library.factors.prices)
        self._group_logs = np.vstack([np.ones(self._rows.count), _logs(library.basis.values)])

    def propose(
        self, subproblem: Subproblem, start: Term, widely: bool = False
    ) -> Iterator[Proposal]:
        """start * powers of the groups * a power of a factor or none; if `widely`, of two too."""
        rows, values = self._rows, Values()
        weight, begun = finite(subproblem.slope * subproblem.value), rows.value(start, values)
        if not np.isfinite(begun).all():
            return
        goal = subproblem.residual + weight * _logs(subproblem.value / begun)
        inner = rows.jacobian(start, values, weight / begun)
        known = np.vstack([weight * self._group_logs, subproblem.outside, inner])
        partialled, spent = (
            PartialResidual(goal, known, rows.work),
            prices.price(subproblem.law_with(start)),
        )
        for chosen, share in self._picks(partialled, weight, widely):
            cost = spent + float(self._logs.prices[chosen].sum())
            build = partial(self._built, subproblem, start, goal, known, chosen)
            yield Proposal(partialled.error * float(share), cost, build)

    def under_exp(self, subproblem: Subproblem, start: Term, exp: NumericOperator) -> Subproblem:
        """The subproblem of finding x in start * powers of the groups * exp(x)."""
        weight = finite(subproblem.slope * subproblem.value)
        value, known = (
            _logs(subproblem.value / self._rows.value(start, {})),
            weight * self._group_logs,
        )

        def law_with(term: Term) -> Term:
            goal = finite(weight * (value - self._rows.value(term, {})))
            return next(
                self._built(subproblem, product(start, alone(Base((term,), exp))), goal, known, [])
            )

        return Subproblem(
            value, weight, subproblem.residual, known, 0 * subproblem.dimension, law_with
        )

    def _picks(
        self, partialled: PartialResidual, weight: Floats, widely: bool
    ) -> Iterator[tuple[list[int], float]]:
        """The best few choices of factors, each with the share of the error that it leaves."""
        yield [], 1.0
        cost = self._logs.prices
        if not len(cost):
            return
        shares = partialled.products(UnitVectors.of(weight[None], np.zeros(1)), self._logs)[0]
        for index in best_of(shares, cost, 30 if widely else 3):
            yield [index], shares[index]
        if widely:
            count = min(len(cost), self._library.size // 60)
            firsts = np.union1d(np.arange(count), np.argsort(shares, kind="stable")[: count // 2])
            both = partialled.pairs(weight, self._logs, firsts)
            for flat in best_of(both, cost[firsts, None] + cost, 10):
                first, second = divmod(flat, len(cost))
                yield [int(firsts[first]), second], both[first, second]

    def _built(
        self, subproblem: Subproblem, start: Term, goal: Floats, known: Floats, chosen: list[int]
    ) -> Iterator[Term]:
        """With the exponents rounded, and with real ones if those differ."""
        factors, groups = self._library.factors.take(chosen), self._library.basis
        columns = np.vstack([subproblem.slope * subproblem.value * _logs(factors.values), known])
        bases = [factors.term(index).powers[0].base for index in range(len(factors))]
        bases += [Base((groups.term(index),)) for index in range(len(groups))]
        exponents = np.delete(regress(goal, columns), len(factors))[: len(bases)].tolist()
        values = [*factors.values, *groups.values]
        both = list(map(self._rounded_and_real, bases, values, exponents))
        differ = any(abs(rounded.exponent - real.exponent) > 1e-3 for rounded, real in both)
        for way in (0, 1) if differ and self._rows.quantities.real_exponents else (0,):
            powers = (each[way] for each in both if each[way].exponent)
            term = Term(1.0, start.monomial, (*start.powers, *powers))
            scale = regress(subproblem.goal, subproblem.slope * self._rows.value(term, {})[None])[0]
            yield subproblem.law_with(term._replace(coefficient=float(scale)))

    def _rounded_and_real(self, base: Base, values: Floats, exponent: float) -> tuple[Power, Power]:
        if is_exp(base):  # The exponent moves into its argument.
            return Power(base, exponent), Power(base, exponent)
        if is_sum(base) and (values <= 0).all():
            base, values = negated(base), -values
        whole = Power(base, float(round(exponent)))
        if (values < 0).any():
            return whole, whole
        real = Power(base, exponent, True)
        if abs(exponent) > MAX_EXPONENT and self._rows.quantities.real_exponents:
            return real, real
        return Power(base, round(2 * exponent) / 2) if self._rows.quantities.roots else whole, real


def _logs(values: Floats) -> Floats:
    return finite(np.log(np.abs(values)))
