"""Whether an equation has a pole, or no value, where a new row might well fall.

Each denominator, and each argument with a limited domain, is followed to its zero: between two
rows, or from the rows into the box of the inputs' ranges if they come near that zero. The whole
equation is then tried there, so a singularity that cancels, as in sin(x) / x, is no pole.
"""

from collections.abc import Iterator

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Call, Expression, Number, freeze, names_in, walk
from lgo_dsl.fit.problem import Problem

PROBES = 512
HALVINGS = 22
WILD = 10  # ranges of the target, from its middle
TAIL = 5  # Rows come near a zero if it is closer to the nearest than this many rows are spread.
CONVINCING = 1e-3  # So close a fit shows that the target itself has the edge that the rows near.


def has_pole(expression: Expression, problem: Problem) -> bool:
    if not np.isfinite(loss := problem.loss(expression)):
        return True
    lowered = lower(freeze(expression), problem.units, problem.target_unit)
    if problem.family.link:
        return is_singular(lowered, problem.columns, problem.predict(expression), False)
    convincing = loss <= CONVINCING * problem.target.var()
    return is_singular(lowered, problem.columns, problem.target, convincing)


def is_singular(lowered: Expression, columns: Columns, usual: Floats, convincing: bool) -> bool:
    """The same test without units. A pole is a value far outside the range of `usual`."""
    guards = [guard for guard in dict.fromkeys(_guards(lowered)) if names_in(guard)]
    if not guards:
        return False
    probe = _Probe(lowered, columns, usual)
    if any(map(probe.fails_between_rows, guards)):
        return True
    return not convincing and (
        probe.fails_at_midpoints() or any(map(probe.fails_beside_rows, guards))
    )


def _guards(lowered: Expression) -> Iterator[Expression]:
    """Expressions that change sign wherever an operator is singular or leaves its domain."""
    for node in walk(lowered):
        match node:
            case Call(op.POWER, (_, Number(power))) if power >= 0 and float(power).is_integer():
                pass
            case Call(op.DIVIDE, (_, argument)) | Call(op.POWER | op.LOG | op.SQRT, (argument, *_)):
                yield from _factors(argument)
            case Call(op.TAN, (argument,)):
                yield op.COS(argument)
            case Call(op.ASIN | op.ACOS, (argument,)):
                yield op.SUBTRACT(Number(1.0), op.ABS(argument))


def _factors(expression: Expression) -> list[Expression]:
    """A square touches zero without changing sign, but its base does change."""
    match expression:
        case Call(op.MULTIPLY | op.NEGATE | op.ABS | op.SQRT, arguments):
            return [factor for each in arguments for factor in _factors(each)]
        case Call(op.POWER | op.DIVIDE, (first, _)):
            return _factors(first)
    return [expression]


class _Probe:
    def __init__(self, lowered: Expression, columns: Columns, usual: Floats) -> None:
        self._lowered, self._random = lowered, np.random.default_rng(0)
        self._rows = {name: columns[name] for name in names_in(lowered)}
        self._numeric = [name for name, each in self._rows.items() if each.dtype.kind in "fiu"]
        self._count = len(usual)
        self._middle, self._reach = usual.mean(), WILD * np.ptp(usual)

    def fails_at_midpoints(self) -> bool:
        ends = (self._take(self._random.integers(self._count, size=PROBES)) for _ in range(2))
        return self._fails(self._mix(next(ends), next(ends), np.full(PROBES, 0.5)))

    def fails_between_rows(self, guard: Expression) -> bool:
        values = compute(guard, self._rows)
        below, above = np.flatnonzero(values < 0), np.flatnonzero(values > 0)
        if not (len(below) and len(above)):
            return False
        start, end = (self._take(self._random.choice(side, 16)) for side in (below, above))
        return self._fails_at_zero(guard, start, end)

    def fails_beside_rows(self, guard: Expression) -> bool:
        distances = np.abs(compute(guard, self._rows))
        nearest = np.argsort(distances, kind="stable")[:TAIL]
        if not 2 * distances[nearest[0]] <= distances[nearest[-1]]:
            return False
        start = self._take(np.resize(nearest, PROBES))
        corners = {
            name: self._random.choice([values.min(), values.max()], PROBES)
            for name, values in self._rows.items()
            if name in self._numeric
        }
        return self._fails_at_zero(guard, start, {**start, **corners})

    def _fails_at_zero(self, guard: Expression, start: Columns, end: Columns) -> bool:
        """Bisect each segment on which the guard changes sign, and try both sides of the zero."""
        sign = np.sign(compute(guard, start))
        low, high = np.zeros(len(sign)), np.ones(len(sign))
        crosses = sign * compute(guard, self._mix(start, end, high)) < 0
        if not crosses.any():
            return False
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            same = sign * compute(guard, self._mix(start, end, middle)) > 0
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        # A step further out on each side, lest one be the zero itself, where 0 / 0 has no value.
        sides = np.maximum(2 * low - high, 0), np.minimum(2 * high - low, 1)
        return any(self._fails(self._mix(start, end, side * crosses)) for side in sides)

    def _fails(self, points: Columns) -> bool:
        return not (np.abs(compute(self._lowered, points) - self._middle) <= self._reach).all()

    def _take(self, rows: np.ndarray) -> Columns:
        return {name: values[rows] for name, values in self._rows.items()}

    def _mix(self, start: Columns, end: Columns, share: Floats) -> Columns:
        """Points part of the way along each segment. A category keeps the label of the start."""
        return {
            name: values + share * (end[name] - values) if name in self._numeric else values
            for name, values in start.items()
        }
