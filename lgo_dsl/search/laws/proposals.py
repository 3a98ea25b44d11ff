"""The moves of the search: which regressions are run on the target, and on the parts of a law."""

from collections.abc import Iterator

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.elementary import EXP
from lgo_dsl.search.laws import subproblems
from lgo_dsl.search.laws.forms import Base, Term, is_sum, product, scaled
from lgo_dsl.search.laws.library import Library
from lgo_dsl.search.laws.products import Products
from lgo_dsl.search.laws.subproblems import Proposal, Subproblem
from lgo_dsl.search.laws.sums import Sums


class Proposer:
    def __init__(self, library: Library) -> None:
        self._library, self._rows = library, library.rows
        self._products, self._sums = Products(library), Sums(library)

    def openings(self) -> Iterator[list[Proposal]]:
        """Batches of proposals from the target alone."""
        whole = subproblems.whole(self._rows)
        start = self._simplest(whole.dimension)
        yield list(self._products.propose(whole, start, widely=True))
        yield list(self._sums.propose(whole, steps=4))
        for subproblem in subproblems.under_powers(self._rows):
            yield list(self._sums.propose(subproblem, steps=3))
        for exp in (each for each in self._library.functions if each.operator == EXP):
            yield list(self._sums.propose(self._products.under_exp(whole, start, exp), steps=2))
        yield [
            proposal
            for subproblem in subproblems.under_functions(self._rows, self._library.functions)
            for proposal in (
                *self._products.propose(subproblem, self._library.one),
                *self._sums.propose(subproblem),
            )
        ]

    def changes(self, law: Term) -> Iterator[Proposal]:
        """Proposals that differ from a law in one part."""
        for subproblem, part, parent in subproblems.parts_of(self._rows, law):
            if isinstance(part, Base):
                yield from self._sums.propose(subproblem, part.terms)
                continue
            for start in (part, *self._less_a_power(subproblem, part)):
                yield from self._products.propose(subproblem, start)
            in_a_sum = isinstance(parent, Base) and is_sum(parent)
            of_a_sum = [(is_sum(each.base), each.exponent) for each in part.powers] == [(True, 1)]
            if not in_a_sum and not of_a_sum:  # Otherwise the sum is a part, and changed above.
                yield from self._sums.propose(subproblem, (part,))

    def _less_a_power(self, subproblem: Subproblem, term: Term) -> Iterator[Term]:
        """A monomial makes up the dimension that the power had."""
        for index in range(len(term.powers)):
            rest = term._replace(powers=term.powers[:index] + term.powers[index + 1 :])
            lacking = subproblem.dimension - self._rows.quantities.dimension(rest)
            yield product(rest, self._simplest(lacking))

    def _simplest(self, dimension: Floats) -> Term:
        table = self._library.monomials(dimension)
        return table.term(0) if len(table) else scaled(self._library.one, np.nan)
