"""A score card: whole points for a few conditions, and one line from their total to the risk.

A beam search picks the conditions, each is then exchanged for any better one, and the effects are
scaled and rounded (after Liu et al. 2022, FasterRisk). On small tables all of that is done against
a reference, whose choice of cuts is steadier than the rows' own.
"""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.rounding import roundest
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Role, Variable
from lgo_dsl.families.family import Family
from lgo_dsl.families.regression import Regression, regress
from lgo_dsl.fit.constrained import meets_requirements
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.projection import reference_about
from lgo_dsl.search.sums import search_sums
from lgo_dsl.select.criterion import choose
from lgo_dsl.units.unit import ONE

CUTS, MOST_LABELS = 24, 30  # tried of each input
LEAST_SHARE = 0.02  # of the rows, on each side of a condition
BEAM, BRANCHES = 6, 6
MOST_POINTS = 9  # for one condition
ROUNDING = 0.5  # the chi-squared that is given up for smaller points
WORTH_A_CONDITION = 1.0  # in chi-squared, against a reference; against the rows it is a BIC's
WIDEST_SPREAD = 2.0  # of the log-odds by which conditions are chosen
SEARCHED_ROWS = 20_000

Chosen = tuple[int, ...]


def search_points(problem: Problem, max_terms: int) -> Found:
    problem = problem.sample(SEARCHED_ROWS)
    pilot = choose(search_linear(problem), problem)
    problem = replace(problem, family=problem.family.refitted(problem.predict(pilot)))
    reference = reference_about(choose(search_sums(problem), problem), problem)
    if reference:
        eta, price = reference.eta[: problem.rows], WORTH_A_CONDITION
        # Where nearly all risks are 0 or 1, the few others would choose every condition.
        tempered = eta / max(eta.std() / WIDEST_SPREAD, 1)
        cards = _Cards(problem, *map(problem.family.expecting, (tempered, eta)))
    else:
        cards = _Cards(problem, problem.family, problem.family)
        price = math.log(problem.family.count)
    path = cards.best_of_each_size(max_terms)
    if not path:
        return Found(Number(problem.family.baseline, role=Role.REAL))
    best = min(
        path[max(len(problem.kept) - 1, 0) :] or path,
        key=lambda c: cards.fit(c).deviance + price * len(c),
    )
    return Found(cards.written(best), tuple(map(cards.written, path)), shrunken=bool(reference))


class _Cards:
    """The conditions and their points are chosen by one family, and turned to risks by another."""

    def __init__(self, problem: Problem, family: Family, calibrating: Family) -> None:
        self._problem, self._family, self._calibrating = problem, family, calibrating
        listed = [(name, each) for name in problem.columns for each in _conditions(name, problem)]
        self._inputs, self._conditions = [n for n, _ in listed], [c for _, c in listed]
        self._columns = np.reshape(
            [problem.predict(c) for c in self._conditions], (-1, problem.rows)
        )
        self.fit = cache(self._fit)

    def best_of_each_size(self, most: int) -> list[Chosen]:
        beam: list[Chosen] = [()]
        path = []
        while len(beam[0]) < most and not self._problem.out_of_time:
            grown = {tuple(sorted((*each, new))) for each in beam for new in self._additions(each)}
            if not (ranked := sorted(filter(self._is_allowed, grown), key=self._merit)):
                break
            path.append(self._exchanged(ranked[0]))
            beam = list(dict.fromkeys([path[-1], *ranked]))[:BEAM]
        return path

    def written(self, chosen: Chosen) -> Expression:
        effects = self.fit(chosen).coefficients[1:]
        points, conditions = self._points(chosen, effects), [self._conditions[at] for at in chosen]
        terms = [
            op.MULTIPLY(
                Number(abs(point)), condition if point > 0 else _opposite(condition, self._problem)
            )
            for point, condition in zip(points.tolist(), conditions, strict=True)
            if point
        ]
        columns = np.array([np.ones(self._problem.rows), self._problem.predict(op.total(*terms))])
        level, slope = (
            Number(x, role=Role.REAL)
            for x in regress(self._calibrating, columns).coefficients.tolist()
        )
        return op.ADD(level, op.MULTIPLY(slope, op.total(*terms)))

    def _fit(self, chosen: Chosen) -> Regression:
        columns = np.vstack([np.ones(self._problem.rows), self._columns[list(chosen)]])
        return regress(self._family, columns, tolerance=1e-3)

    def _merit(self, chosen: Chosen) -> tuple[float, Chosen]:
        return round(self.fit(chosen).deviance, 4), chosen

    def _additions(self, chosen: Chosen) -> list[int]:
        """By the score test. A kept input comes first, and each input offers its best alone."""
        weights, residual = self._family.working(self.fit(chosen).fitted)
        root = np.sqrt(weights)
        basis = np.linalg.qr((np.vstack([root, self._columns[list(chosen)] * root])).T)[0]
        sizes = self._columns @ weights
        own = sizes - ((self._columns @ (basis * root[:, None])) ** 2).sum(axis=1)
        gains = (self._columns @ (weights * residual)) ** 2 / np.where(
            own > 1e-6 * sizes, own, np.inf
        )
        wanted = set(self._problem.kept) - {self._inputs[at] for at in chosen}
        best: dict[str, int] = {}
        for at in np.argsort(-gains.round(9), kind="stable")[: np.count_nonzero(gains)].tolist():
            if not wanted or self._inputs[at] in wanted:
                best.setdefault(self._inputs[at], at)
        return list(best.values())[:BRANCHES]

    def _exchanged(self, chosen: Chosen) -> Chosen:
        while True:
            rests = (chosen[:at] + chosen[at + 1 :] for at in range(len(chosen)))
            others = {
                tuple(sorted((*rest, new))) for rest in rests for new in self._additions(rest)
            }
            best = min([chosen, *filter(self._is_allowed, others)], key=self._merit)
            if best == chosen:
                return chosen
            chosen = best

    def _is_allowed(self, chosen: Chosen) -> bool:
        if not self._problem.constraints:
            return True
        level, *effects = map(Number, self.fit(chosen).coefficients.tolist())
        terms = map(op.MULTIPLY, effects, (self._conditions[at] for at in chosen))
        return meets_requirements(op.total(level, *terms), self._problem)

    def _points(self, chosen: Chosen, effects: Floats) -> Floats:
        """The smallest whole numbers, in proportion to the effects, that fit about as well."""
        shares, ones = effects / np.abs(effects).max(), np.ones(self._problem.rows)
        is_kept = np.isin([self._inputs[at] for at in chosen], self._problem.kept)
        scaled = (np.round(shares * top) for top in np.arange(1, MOST_POINTS + 0.4, 0.125))
        options = {tuple(np.where(is_kept & (x == 0), np.sign(shares), x)): None for x in scaled}
        totals = np.array([*options]) @ self._columns[list(chosen)]
        losses = np.array(
            [regress(self._family, np.array([ones, t]), tolerance=1e-3).deviance for t in totals]
        )
        return np.array([*options][int(np.argmax(losses <= losses.min() + ROUNDING))])


def _conditions(name: str, problem: Problem) -> list[Expression]:
    values, least = problem.columns[name], max(LEAST_SHARE * problem.rows, 3)
    levels, counts = np.unique(values, return_counts=True)
    if name not in problem.units:
        common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
        return [Level(name, str(levels[at])) for at in common if counts[at] >= least]
    if np.isin(levels, (0, 1)).all() and problem.units[name] == ONE:
        return [Variable(name)]
    below = counts.cumsum()[:-1]
    gaps = np.flatnonzero((below >= least) & (problem.rows - below >= least))
    wanted = np.linspace(0, problem.rows, CUTS + 1)
    gaps = (
        gaps[np.unique(np.searchsorted(below[gaps], wanted).clip(max=len(gaps) - 1))]
        if len(gaps)
        else gaps
    )
    ends = [
        np.searchsorted(below, below[gaps] + side * problem.rows / CUTS / 2).clip(
            max=len(below) - 1
        )
        for side in (-1, 1)
    ]
    # Of the cuts that part the rows nearly alike, a card has the roundest.
    cuts = (
        roundest(
            float(levels[at]),
            partial(
                _lies_within,
                levels[max(low, gaps[0])],
                levels[min(max(high - 1, at), gaps[-1]) + 1],
            ),
        )
        for at, low, high in zip(gaps, *ends, strict=True)
    )
    unit = problem.units[name]
    return [op.GREATER(Variable(name), Number(cut, unit, Role.THR)) for cut in dict.fromkeys(cuts)]


def _lies_within(low: float, high: float, cut: float) -> bool:
    return bool(low <= cut < high)


def _opposite(condition: Expression, problem: Problem) -> Expression:
    match condition:
        case Call(op.GREATER, arguments):
            return op.AT_MOST(*arguments)
        case Level(name, label) if len(labels := np.unique(problem.columns[name])) == 2:
            return Level(name, str(labels[labels != label][0]))
        case Variable():
            return op.EQUAL(condition, Number(0.0))
    return op.NOT(condition)
