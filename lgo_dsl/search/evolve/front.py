"""The best sums found, by size: the parents of later sums, and in the end the answer."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Number, Role, expand
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.evolve.fitting import FittedSum, Fitter
from lgo_dsl.search.evolve.genes import Alphabet, Tree
from lgo_dsl.select.complexity import Complexity, complexity
from lgo_dsl.select.criterion import total_length
from lgo_dsl.select.soundness import CONVINCING, is_singular

SOLVED = 1e-11  # of the target's variance: as exact as single precision can show
CLOSE, WANDERING = 40.0, 0.35  # nats from the best, and the share of parents drawn from so close
TERM_NODES = 3  # a coefficient, its product and the sum


def written(model: FittedSum, alphabet: Alphabet, leaves: Sequence[Expression] = ()) -> Expression:
    """A model as one scaled expression."""
    numbers = [Number(value, role=Role.REAL) for value in model.coefficients.tolist()]
    terms = [alphabet.expression(term, leaves) for term in model.terms]
    return op.total(*map(op.MULTIPLY, numbers, terms), *numbers[len(terms) :])


class Front:
    """Holds each model that fits better than every smaller one, and has no pole."""

    def __init__(self, alphabet: Alphabet, problem: Problem, fitter: Fitter) -> None:
        self._alphabet, self._problem, self._fitter = alphabet, problem, fitter
        self.limit = problem.max_size
        self._models: dict[int, FittedSum] = {}
        self._lengths: dict[int, float] = {}
        self._complexity = lru_cache(4096)(self._complexity_of)
        self._close: deque[FittedSum] = deque(maxlen=4)
        self._singular: dict[tuple[str, bool], bool] = {}

    @property
    def models(self) -> list[FittedSum]:
        """From the shortest description to the longest."""
        return [self._models[size] for size in sorted(self._lengths, key=self._lengths.__getitem__)]

    @property
    def shortest(self) -> float:
        return min(self._lengths.values(), default=float("inf"))

    def size(self, model: FittedSum) -> int:
        terms = sum(self._alphabet.size(term) + TERM_NODES for term in model.terms)
        return terms + (1 if model.has_intercept else -1)

    def bar(self, size: int) -> float:
        """The loss that a model of this size must beat."""
        losses = (model.unexplained for each, model in self._models.items() if each <= size)
        return min(losses, default=float("inf"))

    def offer(self, model: FittedSum) -> bool:
        size, loss = self.size(model), max(model.unexplained, SOLVED)
        if size > self.limit:
            return False
        if not loss < (bar := self.bar(size)) * (1 - 1e-6):
            # Steps a little downhill lead out of a local optimum.
            if 1.002 * bar < loss < 1.5 * bar and self.length(model, loss) < self.shortest + CLOSE:
                self._close.append(model)
            return False
        if self.bar(size - 1) <= SOLVED or not self.is_sound(model):
            return False
        for each in [
            s for s, m in self._models.items() if s >= size and max(m.unexplained, SOLVED) >= loss
        ]:
            del self._models[each], self._lengths[each]
        self._models[size], self._lengths[size] = model, self.length(model, loss)
        return True

    def length(self, model: FittedSum, loss: float) -> float:
        costs = [self._complexity(term) for term in model.terms if len(term) > 1]
        plain = [term for term in model.terms if len(term) == 1]
        costs.append(self._complexity(*plain))
        numbers = sum(each.numbers for each in costs) + model.has_intercept
        nats, intricate = sum(c.nats for c in costs), sum(c.intricate for c in costs)
        total = Complexity(nats, numbers, self.size(model), intricate)
        return total_length(loss, total, self._fitter.observations)

    def is_sound(self, model: FittedSum, fitter: Fitter | None = None) -> bool:
        fitter = fitter or self._fitter
        if model.unexplained <= 100 * SOLVED:
            return True
        convincing = model.unexplained <= CONVINCING
        for term, values in zip(model.terms, model.values, strict=False):
            if (key := (repr(term), convincing)) not in self._singular:
                lowered = expand(self._alphabet.scaled(term))
                self._singular[key] = is_singular(
                    lowered, fitter.columns, values / fitter.ones[0], convincing
                )
            if self._singular[key]:
                return False
        return True

    def parent(self, random: Random) -> FittedSum:
        """Any model, but mostly one of the best, or a recent one that came close to those."""
        if self._close and random.random() < WANDERING:
            return random.choice(self._close)
        models = self.models
        return models[int(len(models) * random.random() ** 2.5)]

    def _complexity_of(self, *terms: Tree) -> Complexity:
        leaves, fitted = self._alphabet.scaling.leaves, Number(0.123456, role=Role.REAL)
        products = [op.MULTIPLY(fitted, self._alphabet.expression(t, leaves)) for t in terms]
        return complexity(op.total(Number(0.0), *products), self._problem)
