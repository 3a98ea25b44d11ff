"""Holding an equation to its requirements, over the inputs' whole ranges.

Each is tried at probes: points, or for a slope short segments. Interval arithmetic then clears
boxes of the ranges, and those that it cannot clear are halved and probed in turn.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.ranges import Span, bounds
from lgo_dsl.expression.requirement import SLOPE, VALUE, Requirement
from lgo_dsl.expression.rounding import significant
from lgo_dsl.expression.text import label_text, name_text, quantity_text
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Operator,
    Variable,
    freeze,
    names_in,
    substitute,
    walk,
)
from lgo_dsl.units.unit import ONE, Unit

POINTS, LINES, STEPS = 400, 12, 32
HALVINGS, MOST_BOXES = 24, 256
TOLERANCE = 1e-8  # of the target's spread


@dataclass(frozen=True)
class Domain:
    rows: Columns  # of the inputs that are read
    ranges: Mapping[str, tuple[float, float]]  # of those that are numbers
    lets: Mapping[str, Expression]  # each as plain arithmetic on those inputs
    units: Mapping[str, Unit]
    unit: Unit  # of the target
    spread: float  # of the equation's values
    inverse_link: Operator | None = None

    def lowered(self, expression: Expression, unit: Unit) -> Expression:
        return substitute(lower(expression, self.units, unit), self.lets)


@dataclass(frozen=True)
class Probes:
    """The segments' starts, and then their ends. A point is a segment of no length."""

    columns: Columns

    @classmethod
    def of(cls, starts: Columns, ends: Columns) -> "Probes":
        return cls({name: np.r_[values, ends[name]] for name, values in starts.items()})

    @property
    def count(self) -> int:
        return len(next(iter(self.columns.values()))) // 2

    def half(self, index: int) -> Columns:
        return {name: values.reshape(2, -1)[index] for name, values in self.columns.items()}

    def take(self, rows: NDArray[Any]) -> "Probes":
        return Probes({name: x.reshape(2, -1)[:, rows].ravel() for name, x in self.columns.items()})

    def joined(self, other: "Probes") -> "Probes":
        halves = ((self.half(index), other.half(index)) for index in (0, 1))
        return Probes.of(*({n: np.r_[one[n], two[n]] for n in one} for one, two in halves))


class Constraint:
    """One requirement on one domain. A margin is 0 or more where it is met, and has no unit."""

    def __init__(self, requirement: Requirement, domain: Domain) -> None:
        self.requirement, self.domain, by = requirement, domain, requirement.by
        comparison, self._is_plain = requirement.comparison, requirement.is_of_direction
        own = {VALUE.name: domain.unit}
        own[SLOPE.name] = domain.unit.difference / domain.units[by].difference if by else ONE
        left, right = lower(comparison, {**domain.units, **own}, ONE).arguments  # type: ignore[union-attr]
        sides = (right, left) if op.ORDERINGS.get(comparison.operator) == "below" else (left, right)
        self._margin = substitute(op.SUBTRACT(*sides), domain.lets)
        self.is_equality = comparison.operator == op.EQUAL
        self._is_strict = comparison.operator in (op.GREATER, op.LESS)
        self._when = domain.lowered(requirement.when or Number(1.0), ONE)
        self._ranges = _narrowed(domain.ranges, self._when)
        self._scale = domain.spread / (float(np.ptp(self._ranges[by])) or 1.0 if by else 1.0)
        self.probes = self._first_probes()

    def margins(self, probes: Probes, eta: Floats) -> tuple[Floats, Floats]:
        """With their slopes by `eta` at each segment's two ends: (2, probes)."""
        inverse = None if self._is_plain else self.domain.inverse_link
        name, values, gains = VALUE.name, eta, np.ones(len(eta))
        if inverse:
            values, slopes = differentiate(inverse(VALUE), {name: eta}, [name])
            gains = slopes[name] + 0 * eta
        (first, last), weights = values.reshape(2, -1), np.array([[1.0], [0.0]])
        if by := self.requirement.by:
            lengths = np.diff(probes.columns[by].reshape(2, -1), axis=0)[0]
            name, first, weights = (
                SLOPE.name,
                (last - first) / lengths,
                np.array([[-1], [1]]) / lengths,
            )
        margins, slopes = differentiate(self._margin, {**probes.half(0), name: first}, [name])
        return margins / self._scale, slopes[name] * weights * gains.reshape(2, -1) / self._scale

    def is_broken(self, margins: Floats) -> NDArray[np.bool_]:
        if self.is_equality:
            return ~(np.abs(margins) <= TOLERANCE)
        return ~(margins > 0 if self._is_strict else margins >= -TOLERANCE)

    @np.errstate(all="ignore")
    def breaches(self, equation: Expression) -> Probes | None:
        """Where it is not met, the worst first."""
        lowered = self.domain.lowered(freeze(equation), self.domain.unit)
        if (found := self._failing(lowered, self.probes)) or not self.probes.count:
            return found
        boxes = self._first_boxes(lowered)
        read = {*names_in(lowered), *names_in(self._margin), *names_in(self._when)}
        cut = [name for name, (low, high) in self._ranges.items() if name in read and low < high]
        for round_ in range(HALVINGS if cut else 0):
            if not len(doubtful := self._doubtful(lowered, boxes)):
                break
            boxes = {name: values[..., doubtful] for name, values in boxes.items()}
            by = self.requirement.by
            boxes = _halved(
                boxes,
                by if by in cut and round_ % 2 else cut[round_ // (1 + (by in cut)) % len(cut)],
            )
            if found := self._failing(lowered, self._probes_in(boxes)):
                return found
        return None

    def place(self, probes: Probes, equation: Expression) -> str:
        """The first probe, in words."""
        lowered = self.domain.lowered(freeze(equation), self.domain.unit)
        read = [*names_in(lowered), *names_in(self._when), *filter(None, [self.requirement.by])]
        values = ((name, probes.columns[name][0]) for name in dict.fromkeys(read))
        return ", ".join(
            f"{name_text(name)} = "
            + (
                label_text(x)
                if isinstance(x, str)
                else quantity_text(significant(x, 4), self.domain.units[name])
            )
            for name, x in values
        )

    def _failing(self, lowered: Expression, probes: Probes) -> Probes | None:
        eta = compute(lowered, probes.columns) + np.zeros(2 * probes.count)
        for node in walk(lowered):  # 1 / (1 + k / x) has a limit at 0, and a calculator no value.
            if isinstance(node, Call) and node.operator == op.DIVIDE:
                eta = np.where(compute(node.arguments[1], probes.columns) == 0, np.nan, eta)
        margins = self.margins(probes, eta)[0]
        broken = np.flatnonzero(self.is_broken(margins))
        sizes = np.nan_to_num(np.abs(margins[broken]), nan=np.inf)
        return probes.take(broken[np.argsort(-sizes, kind="stable")]) if len(broken) else None

    def _doubtful(self, lowered: Expression, boxes: Columns) -> NDArray[np.intp]:
        """The boxes that interval arithmetic cannot clear, the most doubtful first."""
        spans = {n: Span(*x) if n in self._ranges else x for n, x in boxes.items()}
        if self.domain.inverse_link and not self._is_plain:
            lowered = self.domain.inverse_link(lowered)
        value, slope = bounds(lowered, spans, self.requirement.by)
        low, high = bounds(self._margin, {**spans, VALUE.name: value, SLOPE.name: slope}).value
        worst = np.minimum(low, -high) if self.is_equality else low
        worst = worst / self._scale + np.zeros(next(iter(boxes.values())).shape[-1])
        is_open = ~(worst >= -TOLERANCE) & (bounds(self._when, spans).value.high > 0)
        return np.flatnonzero(is_open)[np.argsort(worst[is_open], kind="stable")[:MOST_BOXES]]

    def _first_boxes(self, lowered: Expression) -> Columns:
        """The whole ranges, for each combination of labels that the probes have."""
        starts = self.probes.half(0)
        labelled = [name for name in starts if name not in self._ranges]
        read = [starts[name] for name in labelled if name in names_in(lowered)]
        rows = np.unique(np.transpose(read), axis=0, return_index=True)[1] if read else [0]
        spans = {n: np.outer(ends, np.ones(len(rows))) for n, ends in self._ranges.items()}
        return spans | {name: starts[name][rows] for name in labelled}

    def _probes_in(self, boxes: Columns) -> Probes:
        middles = {n: x.mean(axis=0) if n in self._ranges else x for n, x in boxes.items()}
        by = self.requirement.by
        ends = (middles | ({by: boxes[by][side]} if by else {}) for side in (0, 1))
        return self._applying(Probes.of(*ends))

    def _first_probes(self) -> Probes:
        """A third like the rows, a third at corners of the ranges, and a third anywhere."""
        random, by, rows = np.random.default_rng(0), self.requirement.by, self.domain.rows
        count = LINES if by else POINTS
        drawn = random.integers(len(next(iter(rows.values()))), size=count)
        points = {}
        for name, values in rows.items():
            points[name] = np.where(
                np.arange(count) % 3, random.choice(values, count), values[drawn]
            )
            if name in self._ranges:
                ends = self._ranges[name]
                points[name][1::3] = random.choice(ends, count)[1::3]
                points[name][2::3] = random.uniform(*ends, count)[2::3]
                points[name] = points[name].clip(*ends)
        if not by:
            return self._applying(Probes.of(points, points))
        shares, ends = np.linspace(0, 1, STEPS // 2), self._ranges[by]
        grid = np.r_[np.quantile(rows[by], shares), np.interp(shares, (0, 1), ends)]
        grid = (
            np.unique(grid.clip(*ends))
            if np.ptp(ends)
            else ends[0] + np.array([0, 1e-7 * np.ptp(rows[by])])
        )
        lines = {name: np.repeat(values, len(grid) - 1) for name, values in points.items()}
        return self._applying(
            Probes.of(*(lines | {by: np.tile(x, count)} for x in (grid[:-1], grid[1:])))
        )

    def _applying(self, probes: Probes) -> Probes:
        holds = (compute(self._when, probes.columns) + np.zeros(2 * probes.count) == 1).reshape(
            2, -1
        )
        by = self.requirement.by
        return probes.take(holds[0] & (holds[1] | bool(by and not np.ptp(self._ranges[by]))))


def _narrowed(
    ranges: Mapping[str, tuple[float, float]], when: Expression
) -> dict[str, tuple[float, float]]:
    """To where a condition holds, which may lie beyond the rows, as S == 0 does."""
    narrowed = dict(ranges)
    for part in op.operands(when, op.AND):
        match part:
            case Call(relation, (Number() as cut, Variable() as read)):
                part = op.MIRRORED.get(relation, relation)(read, cut)
        match part:
            case Call(op.EQUAL, (Variable(name), Number(value))):
                narrowed[name] = value, value
            case Call(relation, (Variable(name), Number(value))) if relation in op.ORDERINGS:
                low, high = narrowed[name]
                is_above = op.ORDERINGS[relation] == "above"
                value = float(np.nextafter(value, np.inf if is_above else -np.inf))
                narrowed[name] = (
                    (max(low, value), max(high, value))
                    if is_above
                    else (min(low, value), min(high, value))
                )
    return narrowed


def _halved(boxes: Columns, name: str) -> Columns:
    low, high = boxes[name]
    doubled = {key: np.concatenate([values, values], axis=-1) for key, values in boxes.items()}
    return doubled | {name: np.array([np.r_[low, (low + high) / 2], np.r_[(low + high) / 2, high]])}
