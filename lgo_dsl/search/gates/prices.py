"""What steers a descent: the misfit of a sum, and what each of its parts must gain to stay.

Both are in units of chi-squared. They only guide the search: the criterion delivers.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.search.gates.terms import LABEL, LINEAR, STEP, Factor, Term, Vocabulary, bases_of
from lgo_dsl.select.criterion import CUT_PRICE, crowding_price, form_factor, node_price
from lgo_dsl.select.reference import Reference

SOLVED = 1e-13  # a share of the variance below which a fit cannot be bettered
# Against a reference: a product, a curve, each of its numbers, and a second shape for one input.
JOIN, CURVE, KNOB, REPEAT = 6.0, 0.5, 1.2, 3.0
RELAXATION = 4.0  # by which prices fall from one stage of a descent to the next


class Prices:
    """For a fit to the rows. A number costs log(rows), as in BIC; a factor pays for the choice
    among the inputs, and a threshold for the choice among all cuts.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._family = vocabulary, vocabulary.problem.family
        self.strictness = 1.0  # how many times its price a part must gain
        self.number = max(math.log(self._family.count), 3)
        self._choice = 1 + 2 * math.log(max(len(vocabulary.names), 1))
        self.pairing = self._choice + 4  # for a second input and an operator, under a gate
        self.term, self.base = lru_cache(4096)(self._term), lru_cache(4096)(self._base)

    @property
    def stages(self) -> int:
        return max(0, round(math.log(self._family.informative_count / 100, RELAXATION)))

    def misfit(self, loss: Floats | float) -> Floats:
        """Of a deviance or, without a link, of the share of the variance that is left."""
        if self._family.link:
            return np.divide(loss, self.strictness)
        return self._family.count / self.strictness * np.log(np.maximum(loss, 0) + SOLVED)

    def dispersion(self, loss: float) -> float:
        return self._family.dispersion(loss)

    def total(self, terms: Sequence[Term]) -> float:
        bases = bases_of(terms)
        derived = {base.input for base in bases if self._vocabulary.is_derived(base)}
        own = sum(map(self.term, terms)) + sum(map(self.base, bases))
        return own + self.pairing * len(derived) - self.discount(len(terms))

    def discount(self, terms: int) -> float:
        """Many terms could be named in any order, so later ones are cheaper, as under an FDR.

        A target with a link needs that, because each of its rows says so little.
        """
        return 2 * math.lgamma(max(terms - 1, 1)) if self._family.link else 0.0

    def crowding(self, numbers: int) -> float:
        """With few rows to spare, the residual understates the noise (as in corrected AIC)."""
        return 2 * numbers * (numbers + 1) / max(self._family.count - numbers - 2, 0.1)

    def _term(self, term: Term) -> float:
        curves = sum(not self._vocabulary.is_condition(factor) for factor in term)
        # A label is a shade cheaper than a step that parts the rows alike.
        labels = sum(len(factor.values) - 1.5 for factor in term if factor.kind == LABEL)
        joins = 2 * (len(term) - 1) + self.number * min(curves, len(term) - 1)
        return self.number + self._choice * len(term) + joins + labels

    def _base(self, factor: Factor) -> float:
        """Paid once, however many terms hold the factor."""
        threshold = max(self.number, 7) + 2
        if factor.kind <= LINEAR:
            return threshold if factor.kind == STEP else 0
        shape = self._vocabulary.shape(factor)
        return 2 + self.number * len(shape.knobs) + shape.is_placed * (threshold - self.number)


class ReaderPrices(Prices):
    """For a fit to a reference, which has no noise to guard against: a part costs its nodes."""

    stages = 1

    def __init__(self, vocabulary: Vocabulary, reference: Reference) -> None:
        super().__init__(vocabulary)
        self._node = node_price(self._family.count)
        self._form = form_factor(self._family.count)
        self.number, self.pairing = 2 * self._node, CUT_PRICE
        self._dispersion = 1.0
        if not self._family.link:  # The descent sees the target at a variance of 1.
            self._dispersion = reference.dispersion / reference.problem.family.null_deviance

    def misfit(self, loss: Floats | float) -> Floats:
        return np.divide(loss, self._dispersion * self.strictness)

    def dispersion(self, loss: float) -> float:
        return self._dispersion

    def total(self, terms: Sequence[Term]) -> float:
        """An input's second shape mostly mends the first, and neither can then be read."""
        shaped = [f.input for f in bases_of(terms) if f.kind >= LINEAR]
        return super().total(terms) + self._form * REPEAT * (len(shaped) - len(set(shaped)))

    def discount(self, terms: int) -> float:
        return 0.0

    def crowding(self, numbers: int) -> float:
        return crowding_price(numbers + 1, self._family.count)

    def _term(self, term: Term) -> float:
        return (
            self._node * self._vocabulary.size(term)
            + self._form * JOIN * (len(term) - 1)
            + self._form * sum(CURVE + KNOB * len(f.values) for f in term if f.kind > LINEAR)
        )

    def _base(self, factor: Factor) -> float:
        if factor.kind <= LINEAR:
            return self._form * CUT_PRICE * (factor.kind == STEP)
        shape = self._vocabulary.shape(factor)
        # A peak claims no threshold.
        return self._form * CUT_PRICE * shape.is_placed / (1 + shape.is_peak)
