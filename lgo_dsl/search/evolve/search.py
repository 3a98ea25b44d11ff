"""Evolution on two levels: whole equations as single trees, and the terms of the best sums.

A population of single trees evolves as in any genetic programming, with linear scaling. Between
its generations, a sum is taken from the front and one of its terms is bred anew, each offspring
being fitted beside the others. Offspring are then small and cheap, however large the equation.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import inf, log
from random import Random

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.tree import Call, Expression, names_in
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.evolve.breeding import Variation
from lgo_dsl.search.evolve.fitting import FittedSum, Fitter
from lgo_dsl.search.evolve.front import SOLVED, TERM_NODES, Front
from lgo_dsl.search.evolve.genes import Alphabet, Shape, Tree, constants_of, shape_of
from lgo_dsl.search.evolve.grammar import Grammar, Unmendable
from lgo_dsl.search.evolve.polish import polished
from lgo_dsl.search.evolve.screening import Values
from lgo_dsl.search.evolve.survival import Individual, survivors
from lgo_dsl.search.scaling import Scaling

EVALUATIONS = 80_000  # trees fitted, unless the problem says otherwise
LEAST_SEEDED, SEEDED_PER_ROW = 25_000, 35  # the same from seeds: more rows support more structure
TRIAL = 6_000  # evaluations without progress, after which evolution that is not paying stops
PROGRESS, PAYING = 3.0, 15.0  # nats of description length
FIRST_LIMIT = 24  # nodes
SEARCHED_ROWS = 2_048
BROOD, POPULATION, DONORS = 96, 128, 200
DEAREST = 0.1  # the share of the loss that a node may have to gain, where offspring are ranked
REFITS, CONTEXTS = 2, 64  # fits of one shape, and sets of other terms whose scores are kept
STALE = 25  # generations without a better tree, after which the population starts afresh


def search_evolve(problem: Problem, earlier: Sequence[Expression] = ()) -> list[Expression]:
    """The front for a least-squares problem, the most promising first. It starts from `earlier`."""
    with np.errstate(all="ignore"):
        evolution = Evolution(problem, earlier)
        evolution.run()
        return polished(evolution.front, evolution.grammar, problem)


class Evolution:
    def __init__(self, problem: Problem, seeds: Sequence[Expression] = ()) -> None:
        self._problem, self._random = problem, Random(problem.seed)
        scaling = Scaling(problem, [piece for seed in seeds for piece in _pieces(seed, problem)])
        self.alphabet = Alphabet(problem.operators, scaling)
        self.grammar = Grammar(self.alphabet, problem.dimensionless, self._random)
        self._variation = Variation(self.grammar, self._random)
        rows = np.random.default_rng(problem.seed).permutation(problem.rows)[:SEARCHED_ROWS]
        self._fitter = Fitter(self.alphabet, rows, np.float32)
        self.front = Front(self.alphabet, problem, self._fitter)
        self._intercept = not (problem.dimensionless and scaling.target_dimension)
        self._ones = self._fitter.ones[: self._intercept]
        self._adds = op.ADD in problem.operators or op.SUBTRACT in problem.operators
        self._population: list[Individual] = []
        self._record, self._stale = inf, 0
        self._donors: deque[Tree] = deque(maxlen=DONORS)
        usual = max(LEAST_SEEDED, SEEDED_PER_ROW * len(rows)) if seeds else EVALUATIONS
        self._seeded, self._budget = bool(seeds), problem.evaluations or usual
        self._scores = lru_cache(CONTEXTS)(lambda *_: dict[Shape, tuple[Individual, int]]())
        self.spent = 0
        if self._intercept:
            self.front.offer(self._fitter.solve((), self._ones))
        for seed in seeds:
            self._plant(seed)

    def run(self) -> None:
        """Until the budget is spent, or progress has stopped."""
        start = record = self.front.shortest
        since = 0
        while self.spent < self._budget and not self._problem.out_of_time:
            self.front.limit, models = self._limit(), self.front.models
            lone = not models or len(models[0].terms) <= 2
            if not models or self._random.random() < (0.5 if lone else 0.06):
                self._generation()
            else:
                self._rebreed(self.front.parent(self._random))
            if self.front.shortest < record - PROGRESS:
                record, since = self.front.shortest, self.spent
            if self.spent - since > self._patience(start - record):
                break

    def _limit(self) -> int:
        """Sizes open up slowly, or a long approximation would crowd out a short law."""
        largest = self._problem.max_size
        if self._seeded or not self.front.models:
            return largest
        return min(largest, int(FIRST_LIMIT + 180 * (self.spent / self._budget) ** 3))

    def _patience(self, gained: float) -> float:
        if self.front.bar(self._problem.max_size) <= SOLVED:
            return TRIAL / 2  # Only a shorter form is left to find.
        if self._problem.evaluations:
            return inf
        # What a longer sum can explain is no noise, so a short form of it may yet be found.
        closest, models = self.front.bar(self._problem.max_size), self.front.models
        is_paying = gained >= PAYING or (models and 2 * closest < models[0].unexplained)
        return TRIAL if self._seeded and not is_paying else self._budget / 2

    def _plant(self, seed: Expression) -> None:
        terms = []
        for _, term in signed_terms(self.alphabet.scaling.to_scaled(seed)):
            with suppress(KeyError, Unmendable):
                terms.append(self.grammar.term(self.alphabet.tree(term)))
        if terms:
            self._donors += terms
            self._settle(terms)

    def _generation(self) -> None:
        """One generation of the single trees."""
        if self._stale > STALE:
            self._population, self._record, self._stale = [], inf, 0
            self._scores((), 0).clear()
        trees = [each.tree for each in self._population]
        brood = self._brood(trees, [*trees, *self._donors], 2 * BROOD, 0.1, self._ones, 0, ())
        self._population = survivors([*self._population, *brood], POPULATION)
        best = min((each.loss for each in brood), default=inf)
        self._stale = 0 if best < 0.95 * self._record else self._stale + 1
        self._record = best if not self._stale else self._record
        newborn = [each for each in self._population if each in brood]
        hopeful = [e for e in newborn if e.loss < 1.2 * self.front.bar(e.size + TERM_NODES + 1)]
        for each in sorted(hopeful, key=lambda each: each.loss)[:2]:
            self._settle([each.tree])

    def _rebreed(self, parent: FittedSum) -> None:
        """Breed one term of a sum anew, or one more for it, for two generations."""
        random, count = self._random, len(parent.terms)
        adding = not count or (self._adds and random.random() < 0.35)
        place = count if adding else random.randrange(count)
        kept = parent.terms[:place] + parent.terms[place + 1 :]
        others = parent.values if adding else np.delete(parent.values, place, axis=0)
        donors, tile = [*parent.terms * 8, *self._donors], random.randrange(len(self._fitter.tiles))
        parents = random.sample(donors, len(donors)) if adding else [parent.terms[place]]
        # Any price of a node, from what noise can gain up to what a true factor does.
        least = 1 / others.shape[1]
        price = least * (max(DEAREST, least) / least) ** random.random()
        brood: list[Individual] = []
        for fresh in (0.5 if adding else 0.15, 0.0):
            brood += self._brood(parents, donors, BROOD, fresh, others, tile, kept)
            brood.sort(key=lambda each: log(each.loss + SOLVED) + price * each.size)
            parents = [each.tree for each in brood[:12]]
        if not parents:
            return
        # The best on one tile are ranked again on all the rows.
        values = self._fitter.values(parents)
        models = [
            self._fitter.solve((tree, *kept), np.vstack([row, others]))
            for tree, row in zip(parents, values, strict=True)
        ]
        models.sort(key=lambda m: log(m.unexplained + SOLVED) + price * self.front.size(m))
        for model in models[:5]:
            if model.unexplained < inf and self.front.is_sound(model):
                self._donors.append(model.terms[0])
                self._settle(model.terms)
                break

    def _brood(
        self,
        parents: list[Tree],
        donors: list[Tree],
        count: int,
        fresh: float,
        others: Values,
        tile: int,
        beside: tuple[Tree, ...],
    ) -> list[Individual]:
        """Fitted offspring of distinct shapes. Earlier parents are likelier, as in a tournament.

        A shape that has been fitted often enough beside the same terms takes its best score so far.
        """
        random, trees = self._random, dict[Shape, Tree]()
        scores, known = self._scores(beside, tile), dict[Shape, Individual]()
        own = set(map(shape_of, parents[:12]))  # Their numbers may still be worth a new start.
        for _ in range(3 * count // 2):
            rank = int(len(parents) * min(random.random(), random.random()))
            parent = parents[rank] if parents and random.random() >= fresh else None
            tree = self._variation.term(parent, donors)
            if tree and self.alphabet.size(tree) < self._problem.max_size - 1:
                shape = shape_of(tree)
                best, fits = scores.get(shape, (None, 0))
                if best and shape not in own and fits >= (REFITS if constants_of(tree) else 1):
                    known[shape] = best
                else:
                    trees.setdefault(shape, tree)
            if len(trees) == count:
                break
        self.spent += count
        if trees:
            fitted, losses = self._fitter.screen(list(trees.values()), others, tile)
            for shape, tree, loss in zip(trees, fitted, losses.tolist(), strict=True):
                known[shape] = new = Individual(tree, loss, self.alphabet.size(tree))
                best, fits = scores.get(shape, (new, 0))
                scores[shape] = min(best, new, key=lambda each: each.loss), fits + 1
        return [each for each in known.values() if each.loss < inf]

    def _settle(self, terms: Sequence[Tree]) -> None:
        """Fit a sum as a whole, and offer it to the front, and then its shorter forms."""
        parts = [part for term in terms for part in self._split(term)]
        model = self._fitter.fit(parts, self._intercept, 6, 2e-3)
        misses = 0
        while model.unexplained < inf:
            misses = 0 if self.front.offer(model) else misses + 1
            fits = self.front.size(model) <= self.front.limit
            if len(model.terms) < 2 or (fits and misses > 1):
                break
            sizes = [self.alphabet.size(term) + TERM_NODES for term in model.terms]
            model = self._fitter.without_weakest(model, sizes)

    def _split(self, term: Tree) -> list[Tree]:
        """A term that is a sum becomes several, each with a coefficient of its own."""
        head = term[0]
        if head in self.alphabet.leaves or self.alphabet.operators[int(head)] not in (
            op.ADD,
            op.SUBTRACT,
        ):
            return [term]
        if type(term[1]) is int and term[1] in self.alphabet.leaves and len(term) == 3:
            return [term]
        try:
            halves = [self.grammar.term(half) for half in self.alphabet.arguments(term)]
        except Unmendable:
            return [term]
        return [part for half in halves for part in self._split(half)]


def _pieces(seed: Expression, problem: Problem) -> Iterator[Expression]:
    """The parts of a seed that cannot be bred, such as steps. Each is kept whole, as a leaf."""
    if isinstance(seed, Call) and names_in(seed):
        if seed.operator in (
            *problem.operators,
            op.ADD,
            op.SUBTRACT,
            op.MULTIPLY,
            op.NEGATE,
        ) and not op.is_condition(seed):
            for argument in seed.arguments:
                yield from _pieces(argument, problem)
        else:
            yield seed
    elif names_in(seed):
        yield seed
