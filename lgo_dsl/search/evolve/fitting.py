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
from lgo_dsl.fit.evaluator import TILE, Evaluator
from lgo_dsl.fit.tape import Tapes, padded
from lgo_dsl.search.evolve.genes import (
    MAX_CONSTANTS,
    Alphabet,
    Pos,
    Tree,
    constants_of,
    with_constants,
)

Values = NDArray[np.floating]
SURVIVORS = (1.0, 0.6, 0.25, 0.1, 0.05)  # the share of a brood that takes each further step
DISTINCT = 1e-9  # A term must have this share of its square left once the others are taken out.


@dataclass(frozen=True, eq=False)
class Model:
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
        self._evaluators = []
        for tile in self.tiles:
            inputs: dict[Leaf, Floats] = {Variable(str(i)): c[tile] for i, c in enumerate(columns)}
            self._evaluators.append(
                Evaluator(alphabet.acting, inputs, self.target[tile], dtype=dtype)
            )

    def screen(self, trees: Sequence[Tree], others: Values, tile: int) -> tuple[list[Tree], Floats]:
        """Each tree fitted as a term beside `others`, on one tile, and its leave-one-out loss."""
        rows, tapes = self.tiles[tile], self._alphabet.tapes(trees, self._inputs)
        context = _Context(others[:, rows], self.target[rows], self.ones[0, rows])
        positive, damping = _positive(trees), np.full(len(trees), 1e-4)
        evaluator, constants = self._evaluators[tile], tapes.constants
        with np.errstate(all="ignore"):
            losses, gram, pull = context.measure(evaluator.slopes(tapes))
            for share in SURVIVORS:
                live = np.argsort(losses, kind="stable")[: int(share * len(trees)) + 1]
                live = live[np.isfinite(losses[live]) & (tapes.learned[live] > 0)]
                if not len(live):
                    break
                step = _damped(gram[live], pull[live], damping[live], 1)
                trial = _moved(constants[live], step[:, 1:] / step[:, :1], positive[live])
                found = context.measure(
                    evaluator.slopes(tapes.take(live)._replace(constants=trial))
                )
                better = found[0] < losses[live]
                for kept, new in zip((losses, gram, pull, constants), (*found, trial), strict=True):
                    kept[live[better]] = new[better]
                damping[live] = np.where(better, damping[live] / 10, damping[live] * 30 + 1e-3)
        fitted = list(map(with_constants, trees, constants.tolist()))
        return fitted, losses / self._variance

    def values(self, trees: Sequence[Tree]) -> Values:
        return self._slopes(self._alphabet.tapes(trees, self._inputs))[:, 0]

    def solve(self, terms: Sequence[Tree], values: Values) -> Model:
        """The best coefficients of these rows of values. One past the terms is the intercept's."""
        wide = values.astype(float)
        with np.errstate(all="ignore"):
            gram, ridge = wide @ wide.T, np.array([1e-14])
            coefficients = _damped(gram[None], (wide @ self.target)[None], ridge, 0)[0]
            residual = self.target - coefficients @ wide
            # Once more, to win back the digits that forming the normal equations lost.
            coefficients += _damped(gram[None], (wide @ residual)[None], ridge, 0)[0]
            loss = float(np.mean((self.target - coefficients @ wide) ** 2))
            # Terms that cancel one another magnify rounding error, and would seem to fit it.
            loss += float(
                coefficients**2
                @ np.diag(gram)
                / len(self.target)
                * (4 * np.finfo(self._dtype).eps) ** 2
            )
        return Model(
            tuple(terms),
            coefficients,
            values,
            loss / self._variance if np.isfinite(loss) else np.inf,
        )

    def fit(self, terms: Sequence[Tree], intercept: bool, steps: int, tolerance: float) -> Model:
        """Levenberg-Marquardt on all the numbers of a sum, until a step gains under `tolerance`."""
        tapes, positive = self._alphabet.tapes(terms, self._inputs), _positive(terms)
        ones = self.ones[:intercept]
        used = np.arange(MAX_CONSTANTS) < tapes.learned[:, None]
        owners, slots = np.nonzero(used)

        def at(constants: Floats) -> tuple[Model, Values]:
            slopes = self._slopes(tapes._replace(constants=constants))
            trees = list(map(with_constants, terms, constants.tolist()))
            return self.solve(trees, np.vstack([slopes[:, 0], ones])), slopes[owners, 1 + slots]

        constants, damping = tapes.constants, 1e-6
        (model, slopes), system = at(constants), None
        for _ in range(steps if used.any() and np.isfinite(model.unexplained) else 0):
            system, change = system or self._linearised(model, slopes, owners), np.zeros(used.shape)
            with np.errstate(all="ignore"):
                step = _damped(*system, np.array([damping]), len(model.values))
                change[used] = step[0, len(model.values) :]
                trial = _moved(constants, change, positive)
            new, new_slopes = at(trial)
            gain = 1 - new.unexplained / (model.unexplained or 1e-300)
            damping = damping / 10 if gain > 0 else damping * 30
            if gain > 0:
                model, slopes, constants, system = new, new_slopes, trial, None
            if abs(gain) < tolerance or damping > 1e4:
                break
        return model

    def without_weakest(self, model: Model, sizes: Sequence[int]) -> Model:
        """The model less the term that explains least for its size."""
        wide = model.values.astype(float)
        norms = np.linalg.norm(wide, axis=1) + 1e-300
        inverse = np.linalg.inv(wide @ wide.T / np.outer(norms, norms) + 1e-13 * np.eye(len(wide)))
        rises = ((model.coefficients * norms) ** 2 / np.diag(inverse))[: len(sizes)]
        weakest = int(np.argmin(rises / sizes))
        terms = model.terms[:weakest] + model.terms[weakest + 1 :]
        return self.solve(terms, np.delete(model.values, weakest, axis=0))

    def _linearised(
        self, model: Model, slopes: Values, owners: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            jacobian = np.vstack([model.values, slopes * model.coefficients[owners, None]])
            residual = self.target - model.coefficients @ model.values
            return (jacobian @ jacobian.T)[None], (jacobian @ residual)[None]

    def _slopes(self, tapes: Tapes) -> Values:
        return self.ones * np.concatenate([each.slopes(tapes) for each in self._evaluators], axis=2)


class _Context:
    """The other terms of a sum, as what is left of the rows once they are projected out."""

    def __init__(self, others: Values, target: Floats, root_weights: Values) -> None:
        self._root_weights, dtype = root_weights, root_weights.dtype
        basis = np.linalg.qr(others.T.astype(float))[0]
        self._residual = (target - basis @ (basis.T @ target)).astype(dtype)
        self._freedom = (1 - (basis**2).sum(axis=1)).astype(dtype)  # 1 less each row's leverage
        self._basis = basis.astype(dtype)

    def measure(self, slopes: Values) -> tuple[Floats, Floats, Floats]:
        """For each tree, its loss and the normal equations of its coefficient and numbers."""
        trees, width, rows = slopes.shape
        slopes *= self._root_weights
        whole = np.einsum("tr,tr->t", slopes[:, 0], slopes[:, 0])
        flat = slopes.reshape(-1, rows)
        flat -= (flat @ self._basis) @ self._basis.T
        gram, pull = (
            np.zeros((trees, 1 + MAX_CONSTANTS, 1 + MAX_CONSTANTS)),
            np.zeros((trees, 1 + MAX_CONSTANTS)),
        )
        gram[:, :width, :width] = slopes @ slopes.swapaxes(1, 2)
        pull[:, :width] = (flat @ self._residual).reshape(trees, width)
        unit = slopes[:, 0] / np.sqrt(gram[:, :1, 0]).astype(slopes.dtype)
        errors = self._residual - unit * (unit @ self._residual)[:, None]
        errors /= np.maximum(self._freedom - unit * unit, 0.02)
        losses = np.einsum("tr,tr->t", errors, errors).astype(float) / rows
        usable = np.isfinite(losses) & (gram[:, 0, 0] > DISTINCT * whole)
        return np.where(usable, losses, np.inf), gram, pull


def _damped(gram: Floats, pull: Floats, damping: Floats, linear: int) -> Floats:
    """Solve a stack of normal equations. The first `linear` unknowns are not damped."""
    norms = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))
    scale = np.where((norms > 0) & np.isfinite(norms), 1 / norms, 0)
    matrix = gram * scale[:, :, None] * scale[:, None, :]
    matrix[~np.isfinite(matrix)] = 0
    diagonal = np.arange(gram.shape[1])
    matrix[:, diagonal, diagonal] = 1 + 1e-14 + damping[:, None] * (diagonal >= linear)
    try:
        return scale * np.linalg.solve(matrix, (pull * scale)[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return np.zeros_like(pull)


def _moved(constants: Floats, change: Floats, positive: NDArray[np.bool_]) -> Floats:
    """A Pos moves by a factor, so that it stays positive."""
    change = np.where(np.isfinite(change), change, 0)
    return np.where(
        positive, constants * np.exp(np.clip(change / constants, -1.5, 1.5)), constants + change
    )


def _positive(trees: Sequence[Tree]) -> NDArray[np.bool_]:
    mask = np.zeros((len(trees), MAX_CONSTANTS), bool)
    for row, tree in enumerate(trees):
        if Pos in map(type, tree):
            kinds = [type(gene) is Pos for gene in constants_of(tree)]
            mask[row, : len(kinds)] = kinds
    return mask
