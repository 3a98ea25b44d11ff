"""Reading the gates off an equation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.gates import Gate, Kind, Side, argument_key
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.probing import connective, is_switch, step_limit, step_of
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import kink_of, thresholds_of, with_argument
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Role,
    Variable,
    expand,
    names_in,
    replace_nodes,
)
from lgo_dsl.units.registry import tidy
from lgo_dsl.units.unit import ONE, Unit

ENOUGH_ROWS = 30_000  # to tell which way a gate acts


class Site(NamedTuple):
    """A gate where it stands in an equation."""

    gate: Gate
    cut: Expression
    moved: Callable[[float], Expression]  # the equation with the threshold elsewhere, in its unit
    # Of a kink at some cut: the equation with its lower branch on every row, and with its upper.
    branches: Callable[[float], tuple[Expression, Expression]]


class _Use(NamedTuple):
    call: Call
    argument: Expression
    cut: Expression
    at: Callable[[Expression], Call]  # the same call with another cut
    conditions: tuple[Expression, ...]
    is_kink: bool = False


class GateFinder:
    """Reads gates off equations, on the rows that they were fitted to."""

    def __init__(
        self,
        columns: Columns,
        units: Mapping[str, Unit],
        target_unit: Unit,
        rows: int,
        preferred: Mapping[str, Unit],
        kinks: bool = True,
    ) -> None:
        self._kinks = kinks
        self._columns, self._units, self._target_unit = columns, units, target_unit
        self._rows, self._preferred = rows, preferred  # a unit for each anchored argument_key

    def gates(self, equation: Expression) -> tuple[Gate, ...]:
        return tuple(site.gate for site in self.sites(equation))

    def sites(self, equation: Expression) -> list[Site]:
        distinct: dict[tuple[str, float, bool], list[_Use]] = {}
        for use in self._uses(equation, ()):
            cut, key = use.cut, argument_key(use.argument)
            if not names_in(cut) and np.isfinite(value := self._values(cut, self._unit(use))[0]):
                distinct.setdefault((key, float(value), use.is_kink), []).append(use)
        return [
            Site(
                self._gate(equation, uses, value),
                uses[0].cut,
                partial(_moved, equation, uses, self._unit(uses[0])),
                partial(self._branches, equation, uses),
            )
            for (_, value, _), uses in distinct.items()
        ]

    def _uses(self, node: Expression, conditions: tuple[Expression, ...]) -> Iterator[_Use]:
        if not isinstance(node, Call):
            return
        for argument, index in thresholds_of(node):
            moved = partial(with_argument, node, index)
            yield _Use(node, argument, node.arguments[index], moved, conditions)
        if self._kinks and (kink := kink_of(node)):
            yield _Use(node, *kink, conditions, is_kink=True)
        for position, child in enumerate(node.arguments):
            sibling = node.arguments[1 - position] if _multiplies(node) else Number(1)
            yield from self._uses(child, conditions + tuple(self._conditions(sibling)))

    def _conditions(self, factor: Expression) -> list[Expression]:
        """What must hold for a factor not to be zero."""
        if isinstance(factor, Variable):
            return [factor] if np.isin(self._columns[factor.name], (0, 1)).all() else []
        if isinstance(factor, Call) and _multiplies(factor):
            return [each for part in factor.arguments for each in self._conditions(part)]
        if isinstance(factor, Call) and step_limit(factor.operator):
            return [step_of(factor)]
        return [factor] if op.is_condition(factor) else []

    def _gate(self, equation: Expression, uses: Sequence[_Use], threshold: float) -> Gate:
        first, unit = uses[0], self._unit(uses[0])
        values, when = self._values(first.argument, unit), _either([u.conditions for u in uses])
        operator = first.call.operator
        side: Side | None = None
        tie: Side | None = None
        kind: Kind | None = None
        width = observed = None
        if first.is_kink:
            kind, side = "kink", self._rising_side(equation, first, values > threshold)
        elif operator in op.ORDERINGS:
            kind, is_second = "step", first.cut is first.call.arguments[1]
            relation = operator if is_second else op.MIRRORED[operator]
            tie = "above" if relation in (op.AT_LEAST, op.LESS) else "below"
            width, low, high = 0.0, -1e300, 1e300
            acting = values if when is None else values[self._values(when, ONE) == 1]
            is_above = acting >= threshold if tie == "above" else acting > threshold
            if is_above.any() and (acting[~is_above] <= threshold).any():
                observed = float(np.nanmax(acting[~is_above])), float(acting[is_above].min())
        elif is_switch(operator):
            kind, width = "ramp", self._width(first, threshold, unit)
            shift = max((width or 0) / 10, float(np.nanstd(values)) / 100)
            low, high = threshold - shift, threshold + shift
        if kind in ("step", "ramp"):
            moved = (_moved(equation, uses, unit, cut) for cut in (low, high))
            lowered, raised = (self._some_values(each, self._target_unit) for each in moved)
            side = "above" if np.nansum(lowered - raised) >= 0 else "below"
        shown = None if when is None else text(when)
        return Gate(
            text(first.argument),
            side,
            shown,
            threshold,
            width,
            unit,
            observed,
            tie,
            first.argument,
            when,
            kind,
        )

    def _rising_side(self, equation: Expression, use: _Use, is_above: np.ndarray) -> Side:
        """Toward which the steeper of a kink's two slopes climbs, however the kink is written."""
        unit = self._unit(use)
        spread = float(np.nanstd(self._values(use.argument, unit)))
        nudge = op.SUBTRACT(Number(1e-6 * spread, unit), Number(0.0, unit))
        nudged = replace_nodes(equation, {use.argument: op.ADD(use.argument, nudge)})
        rises = np.subtract(*(self._values(each, self._target_unit) for each in (nudged, equation)))
        sides = (rises[(is_above == side) & (np.abs(rises) > 0)] for side in (False, True))
        return "above" if sum(np.median(each) for each in sides if len(each)) >= 0 else "below"

    def _branches(
        self, equation: Expression, uses: Sequence[_Use], cut: float
    ) -> tuple[Expression, Expression]:
        unit = self._unit(uses[0])
        beyond = self._some_values(uses[0].argument, unit) - cut
        lower: dict[Expression, Expression] = {}
        upper: dict[Expression, Expression] = {}
        for use in uses:
            call = use.at(Number(cut, unit))
            one, other = (*call.arguments, op.NEGATE(call.arguments[0]))[:2]  # abs has -x besides.
            lead = op.SUBTRACT(one, other)
            gains = np.nansum(beyond * self._some_values(lead, unit_of(lead, self._units))) > 0
            is_upper = gains == (call.operator != op.MIN)
            lower[use.call], upper[use.call] = (other, one) if is_upper else (one, other)
        return replace_nodes(equation, lower), replace_nodes(equation, upper)

    def _width(self, use: _Use, threshold: float, unit: Unit) -> float | None:
        """Hold the argument at the threshold, and see how the value answers to moving the Thr."""
        features = [i for i, role in enumerate(use.call.operator.roles) if role is Role.FEAT]
        at = Number(threshold or 1.0, unit)
        nodes = (use.argument, *(use.call.arguments[i] for i in features))
        held = {n: at for n in nodes if unit_of(n, self._units).dimension == unit.dimension}

        def value(cut: float) -> float:
            body = replace_nodes(expand(use.at(Number(cut, unit))), held)
            return float(np.median(self._some_values(body, unit_of(use.call, self._units))))

        step = 1e-7 * abs(at.value)
        slope = abs(value(at.value + step) - value(at.value - step)) / (2 * step)
        ends = [value(at.value * factor) for factor in (-1e12, 1e-12, 1e12)]
        ends = [end for end in ends if np.isfinite(end)]
        return float(f"{np.ptp(ends) / slope:.6g}") if ends and slope > 0 else None

    def _unit(self, use: _Use) -> Unit:
        own = unit_of(use.argument, self._units)
        if isinstance(use.argument, Variable):
            return own
        return self._preferred.get(argument_key(use.argument)) or tidy(own)

    def _some_values(self, expression: Expression, unit: Unit) -> Floats:
        spaced = slice(None, None, 1 + self._rows // ENOUGH_ROWS)
        columns = {name: values[spaced] for name, values in self._columns.items()}
        return evaluate(expression, columns, self._units, unit, len(range(self._rows)[spaced]))

    def _values(self, expression: Expression, unit: Unit) -> Floats:
        return evaluate(expression, self._columns, self._units, unit, self._rows)


def _moved(equation: Expression, uses: Sequence[_Use], unit: Unit, cut: float) -> Expression:
    moved: dict[Expression, Expression] = {use.call: use.at(Number(cut, unit)) for use in uses}
    return replace_nodes(equation, moved)


def _multiplies(call: Call) -> bool:
    return connective(call.operator) == "and" and call.operator != op.MIN


def _either(alternatives: Sequence[tuple[Expression, ...]]) -> Expression | None:
    if not all(alternatives):
        return None
    return reduce(op.OR, (reduce(op.AND, each) for each in dict.fromkeys(alternatives)))
