"""The unit rules, and the inference of unknown units from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lgo_dsl.expression.compute import apply
from lgo_dsl.expression.thresholds import compared_with
from lgo_dsl.expression.tree import (
    Expression,
    Leaf,
    Number,
    Operator,
    PerLevel,
    Role,
    UnitRule,
    Variable,
    fold,
)
from lgo_dsl.units.traps import misleading
from lgo_dsl.units.unit import KELVIN, ONE, NamedUnit, Unit

MAX_UNIT_EXPONENT = 24
UNKNOWN = "?"  # No unit's name can begin so.


@dataclass(frozen=True)
class Measure:
    """What is known of a value before there is data: its unit, and itself if it is fixed."""

    unit: Unit
    value: float | None = None


@dataclass
class UnitClash(Exception):
    """A value in `found` stands where `wanted` is needed, as argument `index` of `operator`."""

    found: Unit
    wanted: Unit
    reason: str = ""
    operator: Operator | None = None
    index: int = 0


def signature(rule: UnitRule, arguments: Sequence[Measure]) -> tuple[list[Unit], Unit]:
    """The unit in which each argument enters an operator, and the unit of the result."""
    units = [argument.unit for argument in arguments]
    if rule == "dimensionless":
        return [ONE] * len(units), ONE
    if rule == "power":
        exponent = _exact(arguments[1].value) if units[1] == ONE else None
        if exponent is None or not units[0].dimension:
            return [ONE, ONE], ONE
        return [units[0].absolute, ONE], units[0] ** exponent
    if isinstance(rule, tuple):
        result = ONE
        for unit, power in zip(units, rule, strict=True):
            result *= unit**power
        return [unit.absolute for unit in units], result
    if rule in ("sum", "difference") and any(unit.offset for unit in units):
        return _with_temperature(rule, *units)
    # A column keeps its unit and a literal is converted, so that ties stay ties.
    common = min(arguments, key=lambda a: (_is_zero(a), is_unknown(a.unit), a.value is not None))
    wanted = [ONE if _is_zero(a) and not common.unit.offset else common.unit for a in arguments]
    return wanted, ONE if rule == "comparison" else common.unit


def _with_temperature(rule: str, left: Unit, right: Unit) -> tuple[list[Unit], Unit]:
    """Each case equals the same sum in kelvin, and keeps to the user's scale where it can."""
    if rule == "difference" and all(unit.offset or is_unknown(unit) for unit in (left, right)):
        scale = left if left.offset else right
        return [scale, scale], scale.difference
    if left.offset and not right.offset and (rule == "sum" or right.is_difference):
        return [left, left.difference], left
    if rule == "sum" and not left.offset:
        return [right.difference, right], right
    return [KELVIN, KELVIN], KELVIN


def _is_zero(measure: Measure) -> bool:
    """Zero is zero in any unit."""
    return measure.value == 0 and measure.unit == ONE


def _exact(value: float | None) -> Fraction | None:
    if value is None or not abs(value) <= MAX_UNIT_EXPONENT:
        return None
    fraction = Fraction(value).limit_denominator(100)
    return fraction if abs(fraction - value) < 1e-11 else None


def is_unknown(unit: Unit) -> bool:
    return any(named.name.startswith(UNKNOWN) for named, _ in unit.factors)


def measure_of(leaf: Leaf, units: Mapping[str, Unit]) -> Measure:
    if isinstance(leaf, Number):
        return Measure(leaf.unit, None if leaf.role else leaf.value)
    if isinstance(leaf, PerLevel):
        return Measure(leaf.unit)
    return Measure(units[leaf.name] if isinstance(leaf, Variable) else ONE)


def fixed_value(operator: Operator, arguments: Sequence[Measure]) -> float | None:
    """The value of a call on plain fixed numbers, such as the exponent 1/3."""
    if any(argument.value is None or argument.unit != ONE for argument in arguments):
        return None
    with np.errstate(all="ignore"):
        return float(apply(operator, [argument.value for argument in arguments], "numpy"))


class Inference:
    """Solves for unknown units by unification, in the user's own unit names."""

    def __init__(self) -> None:
        self._solved: dict[NamedUnit, Unit] = {}
        self._count = 0

    def unknown(self) -> Unit:
        self._count += 1
        return Unit.base(name := f"{UNKNOWN}{self._count:06}", name)

    def resolve(self, unit: Unit) -> Unit:
        """The unit with what has been solved so far put in."""
        if not is_unknown(unit):
            return unit
        parts = [
            (self.resolve(self._solved[named]) if named in self._solved else _alone(named), power)
            for named, power in unit.factors
        ]
        if len(parts) == 1 and parts[0][1] == 1:
            return parts[0][0]
        result = ONE
        for part, power in parts:
            result *= part**power
        return result

    def settle(self, unit: Unit) -> Unit:
        """The final unit: what nothing constrains is a plain number."""
        factors = self.resolve(unit).factors
        return Unit(tuple(each for each in factors if not each[0].name.startswith(UNKNOWN)))

    def equate(self, found: Unit, wanted: Unit) -> None:
        found, wanted = self.resolve(found), self.resolve(wanted)
        if found == wanted:
            return
        ratio = found / wanted
        # The latest unknown is solved for, so that a learned unit is put in terms of a Feat's.
        for named, power in sorted(ratio.factors, key=lambda each: each[0].name, reverse=True):
            if named.name.startswith(UNKNOWN):
                rest = (ratio / _alone(named) ** power) ** (-1 / power)
                scale = (
                    wanted if found == _alone(named) else found if wanted == _alone(named) else rest
                )
                self._solved[named] = scale  # Not through a product, which would make degC kelvin.
                return
        if ratio.dimension:
            raise UnitClash(found, wanted)
        if reason := misleading(found, wanted):
            raise UnitClash(found, wanted, reason)

    def apply(self, operator: Operator, arguments: Sequence[Measure]) -> Measure:
        if operator.body is not None:
            bound = operator.bind(arguments)
            for name, compared in compared_with(operator):
                if is_unknown(self.resolve(bound[name].unit)):
                    self.equate(bound[name].unit, self._within(compared, bound).unit)
            return self._within(operator.body, bound)
        assert operator.kernel is not None
        arguments = [Measure(self.resolve(each.unit), each.value) for each in arguments]
        wanted, result = signature(operator.kernel.rule, arguments)
        for index, (argument, unit) in enumerate(zip(arguments, wanted, strict=True)):
            try:
                self.equate(argument.unit, unit)
            except UnitClash as clash:
                clash.operator, clash.index = operator, index
                raise
        return Measure(result, fixed_value(operator, arguments))

    def infer(self, expression: Expression, units: Mapping[str, Unit]) -> Measure:
        return fold(expression, lambda leaf: measure_of(leaf, units), self.apply)

    def _within(self, body: Expression, bound: Mapping[str, Measure]) -> Measure:
        def leaf(node: Leaf) -> Measure:
            return bound[node.name] if isinstance(node, Variable) else measure_of(node, {})

        return fold(body, leaf, self.apply)


def _alone(named: NamedUnit) -> Unit:
    return Unit(((named, Fraction(1)),))


def unit_of(expression: Expression, units: Mapping[str, Unit]) -> Unit:
    """The unit checker: an expression's unit, or a UnitClash."""
    return Inference().infer(expression, units).unit


def learned_units(operator: Operator, features: Sequence[Unit]) -> tuple[list[Unit], Unit]:
    """The unit of every argument and of the result, given those of the Feat arguments."""
    inference, given = Inference(), iter(features)
    units = [next(given) if role is Role.FEAT else inference.unknown() for role in operator.roles]
    result = inference.apply(operator, [Measure(unit) for unit in units]).unit
    return [inference.settle(unit) for unit in units], inference.settle(result)
