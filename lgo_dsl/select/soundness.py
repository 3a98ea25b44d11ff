"""What no referee would accept: a pole or a wrong sign in the inputs' ranges, or cancelling terms.

Each denominator, and each argument with a limited domain, is followed to its zero: between two
rows, or from the rows to the corners of the box of the inputs' ranges. The whole
equation is then tried there, so a singularity that cancels, as in sin(x) / x, is no pole.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Call, Expression, Number, freeze, names_in, walk
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE

PROBES = 512
HALVINGS = 22
CROSSINGS = 3.0  # rows that should have been negative, if none is
NEAR_ZERO = 0.1  # of an input's largest value
ROUGH, RUNAWAY = 0.08, 1.5  # a share of the null deviance, and ranges of the target
WILD = 10  # ranges of the target, from its middle
NEAREST = 5  # rows, from which a zero is sought
LARGE = 10  # times the spread of their sum, from which terms cancel
CONVINCING = 1e-3  # So close a fit shows that the target itself has the edge that the rows near.


def has_pole(expression: Expression, problem: Problem) -> bool:
    if not np.isfinite(loss := problem.loss(expression)):
        return True
    lowered = lower(freeze(expression), problem.units, problem.target_unit)
    if problem.family.link:
        return is_singular(lowered, problem.columns, problem.predict(expression), False)
    return is_singular(lowered, problem.columns, problem.target, _convinces(loss, problem))


def _convinces(loss: float, problem: Problem) -> bool:
    return loss * problem.family.count <= CONVINCING * problem.family.null_deviance


def turns_negative(expression: Expression, problem: Problem) -> bool:
    """Where the target is plainly positive: its errors are relative, or the rows crowd against 0.

    They do if noise about the equation would often have crossed 0, and never did.
    """
    family, names = problem.family, names_in(expression)
    if family.link or problem.target.min() <= 0 or problem.target_unit.offset or not names:
        return False
    eta = problem.predict(expression)
    if family.is_least_squares:
        variance = family.dispersion(family.deviance(eta)) * family.weights / family.prior_weights
        if scipy.special.ndtr(-eta / np.sqrt(variance + 1e-300)).sum() < CROSSINGS:
            return False
    random = np.random.default_rng(0)
    corners = {
        name: random.choice([v.min(), v.max()] if name in problem.units else v, PROBES)
        for name in names
        for v in [problem.columns[name]]
    }
    at_corners = evaluate(expression, corners, problem.units, problem.target_unit, PROBES)
    return bool(eta.min() < 0 or (at_corners < 0).any())


def runs_away(expression: Expression, problem: Problem) -> bool:
    """Whether a rough fit goes wild just past the rows, where a new row will now and then fall."""
    family, eta = problem.family, problem.predict(expression)
    if family.link or family.deviance(eta) < ROUGH * family.null_deviance:
        return False
    rows = {name: problem.columns[name] for name in names_in(expression)}
    reach = RUNAWAY * np.ptp(problem.target)
    for name in (each for each in rows if each in problem.units):
        order = np.argsort(values := rows[name], kind="stable")
        low, inner_low, inner_high, high = values[
            order[np.r_[0, NEAREST, -1 - NEAREST, -1].clip(-len(order), len(order) - 1)]
        ]
        ends = [
            low**2 / inner_low if low > 0 else 2 * low - inner_low if low else 0,
            2 * high - inner_high,
        ]
        probes = {n: v[order[[0, -1]]] for n, v in rows.items()} | {name: np.array(ends)}
        beyond = evaluate(expression, probes, problem.units, problem.target_unit, 2)
        if (np.abs(beyond - eta[order[[0, -1]]]) > reach).any():
            return True
    return False


def plunges_at_zero(expression: Expression, problem: Problem) -> bool:
    """Whether a positive target falls without bound at an input's zero, just outside the rows."""
    if problem.family.link or problem.target.min() <= 0:
        return False
    rows = {name: problem.columns[name] for name in names_in(expression)}
    for name, values in rows.items():
        if name in problem.units and 0 < values.min() < NEAR_ZERO * values.max():
            probe = {n: v[[values.argmin()]] for n, v in rows.items()} | {name: 1e-30 * values[:1]}
            value = evaluate(expression, probe, problem.units, problem.target_unit, 1)[0]
            if value < -problem.target.max():
                return True
    return False


def term_values(expression: Expression, problem: Problem) -> tuple[list[Expression], Floats]:
    """The terms that read an input, and their signed values on some of the rows."""
    terms = [(sign, term) for sign, term in signed_terms(expression) if names_in(term)]
    rows = slice(None, None, 1 + problem.rows // PROBES)
    columns = {name: problem.columns[name][rows] for name in names_in(expression)}
    count, unit = len(problem.target[rows]), problem.target_unit.difference
    values = [sign * evaluate(term, columns, problem.units, unit, count) for sign, term in terms]
    return [term for _, term in terms], np.reshape(values, (len(terms), count))


def cancellation(expression: Expression, problem: Problem) -> float:
    """The logarithm of the factor by which terms outgrow their sum, beyond what is usual.

    A line's level is left out, as an input's zero may lie far from its rows.
    """
    if len(signed_terms(expression)) < 2 or not names_in(expression):
        factors = (each for each in op.operands(expression, op.MULTIPLY) if isinstance(each, Call))
        sums = [each.arguments[0] for each in factors if each.operator == op.EXP]
        return sum(cancellation(each, replace(problem, target_unit=ONE)) for each in sums)
    terms, values = term_values(expression, problem)
    is_curved = np.array([size(term) > 5 for term in terms])
    sizes = values.std(axis=1) + np.abs(values).mean(axis=1) / LARGE * is_curved
    ratio = max(sizes) / (LARGE * np.sum(values, axis=0).std() + 1e-300)
    return float(np.log(ratio)) if ratio > 1 else 0.0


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
        nearest = np.argsort(distances, kind="stable")[:NEAREST]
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
