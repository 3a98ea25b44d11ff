"""Fitting inside the loop: many trees as the next term of a sum, and one sum as a whole.

Coefficients are solved for exactly, which is linear scaling carried over to several terms, and the
numbers within terms take damped Gauss-Newton steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Leaf, Variable
from lgo_dsl.families import regression
from lgo_dsl.fit.devices import using
from lgo_dsl.fit.evaluator import TILE, Evaluator
from lgo_dsl.fit.minimise import Members, NormalEquations, minimise
from lgo_dsl.fit.tape import Tapes, padded
from lgo_dsl.search.evolve.genes import (
    MAX_CONSTANTS,
    Alphabet,
    PosGene,
    Tree,
    constants_of,
    with_constants,
)
from lgo_dsl.search.evolve.screening import Context, Screen, Values, screen_for


@dataclass(frozen=True, eq=False)
class FittedSum:
    """A sum of terms, each times a coefficient, and perhaps an intercept, which comes last."""

    terms: tuple[Tree, ...]
    coefficients: Floats
    values: Values  # (coefficients, rows), each times the root of its row's weight
    unexplained: float  # the share of the target's variance

    @property
    def has_intercept(self) -> bool:
        return len(self.coefficients) > len(self.terms)


class Fitter:
    """Fits on the given rows, kept in tiles of one shape so that one program serves them all."""

    def __init__(self, alphabet: Alphabet, rows: NDArray[np.intp], dtype: DTypeLike) -> None:
        scaling = alphabet.scaling
        self._alphabet = alphabet
        self._dtype: np.dtype[Any] = np.dtype(dtype)
        self._inputs = padded(len(scaling.columns), 16)
        self.columns = {name: values[rows] for name, values in scaling.columns.items()}
        columns = np.resize(list(self.columns.values()), (self._inputs, len(rows)))
        family, target = scaling.family.take(rows), scaling.target[rows]
        root = np.sqrt(family.prior_weights)
        root /= np.sqrt(np.mean((root * target) ** 2) / np.mean(target**2)) if target.any() else 1
        self.observations, self.ones = family.count, root[None].astype(dtype)
        # Rounded first, so that the last digits, which depend on the units, have no say.
        self.target = (root * target).astype(dtype).astype(float)
        spread = np.mean((root * (target - family.average(target))) ** 2)
        self._variance = float(spread + 1e-10 * np.mean(self.target**2)) or 1.0
        ends = np.linspace(0, len(rows), -(-len(rows) // TILE) + 1).astype(int).tolist()
        self.tiles = [slice(*pair) for pair in pairwise(ends)]
        self._evaluators, self._screens = list[Evaluator](), list[Screen]()
        for tile in self.tiles:
            inputs: dict[Leaf, Floats] = {Variable(str(i)): c[tile] for i, c in enumerate(columns)}
            with using("cpu"):  # One sum is too little work to be worth a copy from a device.
                evaluator = Evaluator(alphabet.acting, inputs, self.target[tile], dtype=dtype)
            self._evaluators.append(evaluator)
            self._screens.append(screen_for(evaluator, columns[:, tile].astype(dtype)))

    def screen(self, trees: Sequence[Tree], others: Values, tile: int) -> tuple[list[Tree], Floats]:
        """Each tree fitted as a term beside `others`, on one tile, and its leave-one-out loss."""
        rows, tapes = self.tiles[tile], self._alphabet.tapes(trees, self._inputs)
        context = Context.of(others[:, rows], self.target[rows], self.ones[0, rows])
        constants, losses = self._screens[tile](tapes, _positive(trees), context)
        fitted = list(map(with_constants, trees, constants.tolist()))
        return fitted, losses / (self._variance * len(self.target[rows]))

    def values(self, trees: Sequence[Tree]) -> Values:
        return self._slopes(self._alphabet.tapes(trees, self._inputs))[:, 0]

    def solve(self, terms: Sequence[Tree], values: Values) -> FittedSum:
        """The best coefficients of these rows of values. One past the terms is the intercept's."""
        wide = values.astype(float)
        with np.errstate(all="ignore"):
            gram = wide @ wide.T
            coefficients = regression.solve(gram, wide @ self.target)
            # Once more, to win back the digits that forming the normal equations lost.
            coefficients += regression.solve(gram, wide @ (self.target - coefficients @ wide))
            loss = float(np.mean((self.target - coefficients @ wide) ** 2))
            # Terms that cancel one another magnify rounding error, and would seem to fit it.
            loss += float(
                coefficients**2
                @ np.diag(gram)
                / len(self.target)
                * (4 * np.finfo(self._dtype).eps) ** 2
            )
        return FittedSum(
            tuple(terms),
            coefficients,
            values,
            loss / self._variance if np.isfinite(loss) else np.inf,
        )

    def fit(
        self, terms: Sequence[Tree], intercept: bool, steps: int, tolerance: float
    ) -> FittedSum:
        """All the numbers of a sum, until a step would gain under the share `tolerance`."""
        tapes, ones = self._alphabet.tapes(terms, self._inputs), self.ones[:intercept]
        used = np.arange(MAX_CONSTANTS) < tapes.learned[:, None]
        owners, slots = np.nonzero(used)
        tried: list[FittedSum] = []

        def measure(points: Floats, _: Members) -> NormalEquations:
            constants = tapes.constants.copy()
            constants[used] = points[0]
            slopes = self._slopes(tapes._replace(constants=constants))
            trees = list(map(with_constants, terms, constants.tolist()))
            model = self.solve(trees, np.vstack([slopes[:, 0], ones]))
            tried[:] = [min([*tried, model], key=lambda each: each.unexplained)]
            values = model.values.astype(float)
            inner = slopes[owners, 1 + slots] * model.coefficients[owners, None]
            basis = np.linalg.qr(values.T)[0]
            inner -= inner @ basis @ basis.T
            loss = model.unexplained * self._variance * len(self.target)
            gradient = inner @ (self.target - model.coefficients @ values)
            return NormalEquations(np.array([loss]), gradient[None], (inner @ inner.T)[None])

        start, positive = tapes.constants[used][None], _positive(terms)[used]
        minimise(measure, start, steps if used.any() else 0, positive=positive, tolerance=tolerance)
        return tried[0]

    def without_weakest(self, model: FittedSum, sizes: Sequence[int]) -> FittedSum:
        """The model less the term that explains least for its size."""
        wide = model.values.astype(float)
        norms = np.linalg.norm(wide, axis=1) + 1e-300
        inverse = np.linalg.inv(wide @ wide.T / np.outer(norms, norms) + 1e-13 * np.eye(len(wide)))
        rises = ((model.coefficients * norms) ** 2 / np.diag(inverse))[: len(sizes)]
        weakest = int(np.argmin(rises / sizes))
        terms = model.terms[:weakest] + model.terms[weakest + 1 :]
        return self.solve(terms, np.delete(model.values, weakest, axis=0))

    def _slopes(self, tapes: Tapes) -> Values:
        return self.ones * np.concatenate([each.slopes(tapes) for each in self._evaluators], axis=2)


def _positive(trees: Sequence[Tree]) -> NDArray[np.bool_]:
    mask = np.zeros((len(trees), MAX_CONSTANTS), bool)
    for row, tree in enumerate(trees):
        if PosGene in map(type, tree):
            kinds = [type(gene) is PosGene for gene in constants_of(tree)]
            mask[row, : len(kinds)] = kinds
    return mask
