"""Params with a value for each level of a category, fitted in time linear in the levels.

For given shared params the levels are separate small problems, which `minimise` takes all at once.
The shared params then descend on what is left when the levels' blocks are eliminated.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import (
    Expression,
    Number,
    PerLevel,
    Role,
    map_leaves,
    map_numbers,
    walk,
)
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.minimise import Members, NormalEquations, minimise
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import Parameter, System, with_values

STEPS = 60


class Blocks(NamedTuple):
    """The normal equations, with the levels' own numbers eliminated."""

    reduced: NormalEquations  # of the shared numbers
    inverses: Floats  # of each level's own information: (levels, own, own)
    follows: Floats  # how its numbers follow the shared ones: (levels, own, shared)
    is_fixed: NDArray[np.bool_]  # whether its rows fix each of its numbers: (levels, own)


class Levelled:
    """A system whose params with `per` have a column each in a `table`, (levels, own)."""

    def __init__(self, system: System, problem: Problem) -> None:
        self.system, self.family = system, problem.family
        self.is_own = np.array([each.per is not None for each in system.parameters])
        self.category = next(each.per for each in system.parameters if each.per)
        labels, self._codes = np.unique(problem.columns[self.category], return_inverse=True)
        self.labels: list[str] = labels.tolist()
        lowered = lower(system.equation, problem.units, problem.target_unit)
        self._curve = Curve.of(lowered, system.names, problem.columns, problem.rows)

    @classmethod
    def of(
        cls, system: System, problem: Problem, declared: Sequence[Parameter] = ()
    ) -> tuple["Levelled", Floats, Floats]:
        """From an equation that holds PerLevel leaves, with its shared numbers and its table."""
        leaves = {n.label: n for n in walk(system.equation) if isinstance(n, PerLevel)}
        numbers = {n: Number(0.0, n.unit, Role.REAL, n.label) for n in leaves.values()}
        known = {each.name: each for each in (*declared, *system.parameters)}
        known |= {k: replace(known.get(k, Parameter(k)), per=n.name) for k, n in leaves.items()}
        equation = map_leaves(
            system.equation, lambda n: numbers[n] if isinstance(n, PerLevel) else n
        )
        fit = cls(whole := System.of(equation, known.values()), problem)
        labels = {fit.category: np.array(fit.labels)}
        table = [compute(leaves[name], labels) for name in compress(whole.names, fit.is_own)]
        return fit, whole.point[~fit.is_own], np.transpose(table)

    def equation(self, shared: Floats, table: Floats) -> Expression:
        names = self.system.names
        columns = dict(zip(compress(names, self.is_own), table.T.tolist(), strict=True))
        values = dict(zip(compress(names, ~self.is_own), shared.tolist(), strict=True))

        def placed(number: Number) -> Expression:
            if not number.role or number.name not in columns:
                return number
            pairs = tuple(zip(self.labels, columns[number.name], strict=True))
            return PerLevel(self.category, number.name, pairs, number.unit)

        return map_numbers(with_values(self.system.equation, values), placed)

    def slopes(self, shared: Floats, table: Floats) -> tuple[Floats, Floats]:
        """The values, and their slopes by the shared numbers and then by each row's own level's."""
        names = [
            *compress(self.system.names, ~self.is_own),
            *compress(self.system.names, self.is_own),
        ]
        given = dict(zip(names, (*shared, *table[self._codes].T), strict=True))
        values, slopes = differentiate(
            self._curve.expression, {**self._curve.columns, **given}, names
        )
        blank = np.zeros(len(self._codes))
        return values + blank, np.array([slopes[name] + blank for name in names])

    def losses(self, shared: Floats, table: Floats) -> Floats:
        return np.nan_to_num(self._equations(shared, table).loss, nan=np.inf)

    @np.errstate(all="ignore")
    def fit(self, shared: Floats, table: Floats) -> tuple[Floats, Floats]:
        best = np.inf, shared, table

        def measure(points: Floats, _: object) -> NormalEquations:
            nonlocal best
            own = self._own_numbers(points[0], best[2])
            reduced = self.blocks(points[0], own).reduced
            best = min(best, (reduced.loss[0], points[0].copy(), own), key=lambda each: each[0])
            return reduced

        minimise(measure, shared[None], STEPS, tolerance=1e-14, **self._limits(~self.is_own))
        return best[1], best[2]

    def blocks(self, shared: Floats, table: Floats) -> Blocks:
        (losses, pulls, grams), p = self._equations(shared, table), len(shared)
        own = np.nan_to_num(grams[:, p:, p:])
        scale = np.einsum("lii->li", own).clip(1e-300) ** -0.5
        scale = np.where(scale < 1e140, scale, 0)
        scales = scale[:, None] * scale[:, :, None]
        inverses = np.linalg.pinv(own * scales, 1e-12, hermitian=True) * scales
        follows = -inverses @ grams[:, p:, :p]
        curvature = (grams[:, :p, :p] + grams[:, :p, p:] @ follows).sum(axis=0)
        gradient = pulls[:, :p].sum(axis=0) + np.einsum("lo,los->s", pulls[:, p:], follows)
        reduced = NormalEquations(losses.sum(keepdims=True), gradient[None], curvature[None])
        is_fixed = np.einsum("lij,lji->li", inverses, own) > 1 - 1e-4
        return Blocks(reduced, inverses, follows, is_fixed)

    def _own_numbers(self, shared: Floats, table: Floats) -> Floats:
        p = len(shared)

        def measure(points: Floats, members: Members) -> NormalEquations:
            moved = table.copy()
            moved[members] = points
            losses, pulls, grams = self._equations(shared, moved)
            return NormalEquations(losses[members], pulls[members, p:], grams[members, p:, p:])

        limits = self._limits(self.is_own)
        return minimise(measure, table, STEPS, tolerance=1e-14, **limits).points

    def _equations(self, shared: Floats, table: Floats) -> NormalEquations:
        """Each level's, in all the numbers."""
        eta, slopes = self.slopes(shared, table)
        total: Callable[[Floats], Any] = partial(np.bincount, self._codes)
        pull, weights = self.family.gradient(eta), self.family.curvature(eta)
        grams = [[total(one * other * weights) for other in slopes] for one in slopes]
        pulls = np.transpose([total(each * pull) for each in slopes])
        return NormalEquations(total(self.family.deviances(eta)), pulls, np.transpose(grams))

    def _limits(self, chosen: NDArray[np.bool_]) -> dict[str, Any]:
        low, high = self.system.limits
        return {"low": low[chosen], "high": high[chosen], "positive": self.system.positive[chosen]}
