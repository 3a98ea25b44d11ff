"""The paper's two losses: the fitness of a generation, and the five folds of the finish."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.tree import Leaf, Operator, Variable
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.tape import padded
from lgo_dsl.papers.deng.population import flatten, share, to_tapes
from lgo_dsl.papers.deng.space import Space
from lgo_dsl.papers.deng.trees import Tree

PROXY_SHARE, PROXY_LEAST_ROWS, PROXY_FOLDS = 0.3, 20, 2
FOLDS = 5
MOST_SHARED, SHARED_VALUES = 256, 2**23
VALUES_AT_ONCE = 2**18


class Scorer:
    """In float64, as the guards need. The rows are shuffled, so any run of them is a sample."""

    def __init__(
        self, space: Space, operators: Sequence[Operator], random: np.random.Generator
    ) -> None:
        rows, self._operators = space.problem.rows, operators
        order, self._random = random.permutation(rows), random
        self._columns, self._target = [each[order] for each in space.inputs], space.target[order]
        sample = min(rows, max(PROXY_LEAST_ROWS, int(PROXY_SHARE * rows)))
        folds = np.array_split(np.ones(sample), PROXY_FOLDS)
        weights = np.r_[*(f / len(f) / PROXY_FOLDS for f in folds), np.zeros(rows - sample)]
        self._samples = sliding_window_view(np.tile(weights, 2), rows)

    def fitness(self, trees: Sequence[Tree], weight: float) -> Floats:
        """Training MSE + weight × the mean MSE of two folds of a sample, drawn for each tree."""
        parts = []
        for values in self.values(trees):
            samples = self._samples[self._random.integers(len(self._target), size=len(values))]
            with np.errstate(all="ignore"):
                errors = np.square(np.subtract(values, self._target, out=values), out=values)
                parts.append(errors.mean(axis=1) + weight * np.vecdot(errors, samples))
        losses = np.concatenate(parts)
        return np.where(np.isfinite(losses), losses, np.inf)

    def validation_loss(self, tree: Tree) -> float:
        """The median MSE of five folds."""
        named = {str(index): values for index, values in enumerate(self._columns)}
        with np.errstate(all="ignore"):
            errors = (compute(tree.expression(self._operators), named) - self._target) ** 2
            means = [fold.mean() for fold in np.array_split(errors, min(FOLDS, len(errors)))]
        return float(np.median(means)) if np.isfinite(means).all() else np.inf

    def values(self, trees: Sequence[Tree]) -> Iterator[Floats]:
        """(trees, shuffled rows), for some trees at a time."""
        rows, operators = len(self._target), self._operators
        most = max(1, min(MOST_SHARED, SHARED_VALUES // rows))
        nodes, columns = share(flatten(trees, operators), operators, self._columns, most)
        columns += [self._target] * (len(self._columns) + most - len(columns))  # one shape for all
        inputs: dict[Leaf, Floats] = {
            Variable(str(index)): np.broadcast_to(each, rows) for index, each in enumerate(columns)
        }
        evaluator = Evaluator(operators, inputs, self._target, dtype=np.float64)
        tapes, step = to_tapes(nodes, len(inputs)), padded(VALUES_AT_ONCE // rows, 2) // 2
        for start in range(0, len(trees), step):
            yield np.asarray(evaluator.values(tapes.take(slice(start, start + step))), float)
