"""The smooth functions of one input that an operator set offers: curves, and gates with a width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import scipy

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, apply, compute
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.dimensions import UnitClash, learned_units, unit_of
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.probing import step_limit
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Call, Expression, Number, Operator, Role, Variable, substitute
from lgo_dsl.families.family import Family
from lgo_dsl.fit.problem import Problem
from lgo_dsl.units.unit import ONE, Unit, conversion

PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)  # the quantiles at which a location starts
STEEPNESSES = (1.0, 2.5, 7.0, 20.0)  # in inverse standard deviations
RATES = (-2.0, -0.8, -0.3, 0.3, 0.8, 2.0)
EXPONENTS = (-0.5, 0.3, 1.5, 2.5)
CENTRES = np.linspace(0.1, 0.9, 9)  # the quantiles at which a peak starts
WIDTHS = (0.1, 0.3, 0.9)  # in standard deviations
MANY_VALUES = 8  # With fewer, a shape of two knobs passes through nearly all of them.
MOST_CYCLES, PERIODOGRAM_ROWS = 400, 1_500
INPUT, _PI = Variable("x"), Number(math.pi, name="pi")


@dataclass(frozen=True)
class Knob:
    """A learned number of a shape. `scale` is a typical change in it, whatever the units."""

    role: Role
    unit: Unit
    scale: float
    starts: tuple[float, ...]


class Shape:
    """An expression in INPUT and in its knobs, which are the variables "0", "1" and so on."""

    def __init__(self, template: Expression, unit: Unit, knobs: Sequence[Knob] = ()) -> None:
        self.template, self.knobs = template, tuple(knobs)
        units = {INPUT.name: unit} | {str(index): knob.unit for index, knob in enumerate(knobs)}
        self.unit = unit_of(template, units).absolute
        self._lowered = lower(template, units, self.unit)
        example = self.expression(INPUT, [1.0] * len(knobs))
        self.size = size(example)
        self.is_peak = _is_peak(template)
        # Such a shape acts at one place, which a search may choose among many.
        self.is_placed = self.is_peak or any(knob.role is Role.THR for knob in knobs)
        operator = getattr(template, "operator", None)
        exponent = (
            template.arguments[1] if isinstance(template, Call) and operator == op.POWER else None
        )
        self.is_steep = exponent not in (None, Number(2.0))  # a cube, a reciprocal or a free power
        limit = step_limit(operator) if operator else None
        self.side = limit.side if limit and not limit.keeps_magnitude else None  # of a gate

    def values(self, column: Floats, knobs: Sequence[float]) -> Floats:
        given = {str(index): value for index, value in enumerate(knobs)}
        return compute(self._lowered, {INPUT.name: column, **given})

    def slopes(self, column: Floats, knobs: Sequence[float]) -> Floats:
        """By each knob: (knobs, rows)."""
        given = {str(index): value for index, value in enumerate(knobs)}
        slopes = differentiate(self._lowered, {INPUT.name: column, **given}, given)[1]
        return np.array([each + 0 * column for each in slopes.values()])

    def expression(self, argument: Expression, knobs: Sequence[float]) -> Expression:
        numbers = {
            str(index): Number(value, knob.unit, knob.role)
            for index, (knob, value) in enumerate(zip(self.knobs, knobs, strict=True))
        }
        match substitute(self.template, {INPUT.name: argument, **numbers}):
            case Call(op.POWER, (Call(op.SUBTRACT, (x, Number() as c)), n)) if (
                c.value < 0 and not c.unit.offset
            ):
                return op.POWER(op.ADD(x, replace(c, value=-c.value)), n)
            case Call(op.POWER, (x, Number(-1.0, role=None))):
                return op.DIVIDE(Number(1.0), x)
            case written:
                return written

    def starts(self) -> Iterator[tuple[float, ...]]:
        return product(*(knob.starts for knob in self.knobs))

    @property
    def threshold(self) -> int:
        """Which knob is a gate's location."""
        return [knob.role for knob in self.knobs].index(Role.THR)


def _is_peak(template: Expression) -> bool:
    match template:
        case Call(op.EXP, (Call(op.NEGATE),)):
            return True
    return False


def shapes_of(column: Floats, unit: Unit, problem: Problem) -> list[Shape]:
    """The input itself comes first."""
    shapes = [Shape(INPUT, unit)]
    if len(np.unique(column)) < 4:
        return shapes
    maker, operators = _Maker(column, unit), (*problem.operators, *problem.shape_operators)
    forms = [*maker.powers(operators), *(form for each in operators for form in maker.of(each))]
    for template, knobs in (*forms, *maker.composites(operators, problem)):
        try:
            shapes.append(Shape(template, unit, knobs))
        except UnitClash:
            continue
    return shapes


def as_plain_number(argument: Expression, unit: Unit) -> Expression:
    """For a power or a logarithm. Any scale does, as a coefficient or an intercept makes it up."""
    return op.DIVIDE(argument, Number(1.0, unit.absolute)) if unit.factors else argument


_Form = tuple[Expression, list[Knob]]


class _Maker:
    def __init__(self, column: Floats, unit: Unit) -> None:
        self._column, self._unit, self._spread = column, unit, float(column.std())
        factor, shift = conversion(unit, unit.absolute)
        self._absolute = column * factor + shift
        places = tuple(np.quantile(column, PLACES).tolist())
        self._place = Knob(Role.REAL, unit, self._spread, places)
        self._pure = as_plain_number(INPUT, unit)

    def powers(self, operators: Sequence[Operator]) -> Iterator[_Form]:
        knob, positive = Variable("0"), self._absolute.min() > 0
        if op.POWER in operators or op.MULTIPLY in operators:
            yield op.POWER(INPUT, Number(2.0)), []
            for exponent in (2.0, 3.0):
                yield op.POWER(op.SUBTRACT(INPUT, knob), Number(exponent)), [self._place]
        if op.POWER in operators and positive:
            yield op.POWER(self._pure, knob), [Knob(Role.REAL, ONE, 1.0, EXPONENTS)]
        if op.DIVIDE in operators and positive:
            yield op.POWER(INPUT, Number(-1.0)), []

    def composites(self, operators: Sequence[Operator], problem: Problem) -> Iterator[_Form]:
        """Shapes that take several operators: one that levels off, turns once, or repeats."""
        first, second, absolute = Variable("0"), Variable("1"), self._absolute
        if absolute.min() >= 0 and not self._unit.offset and op.ADD in operators:
            halves = np.quantile(absolute[absolute > 0], (0.1, 0.5, 0.9)).tolist()
            half = Knob(Role.POS, self._unit, self._spread, tuple(halves))
            if op.DIVIDE in operators:
                yield op.DIVIDE(INPUT, op.ADD(first, INPUT)), [half]
            if op.LOG in operators and absolute.min() == 0:
                yield op.LOG(op.ADD(Number(1.0), op.DIVIDE(INPUT, first))), [half]
        if len(np.unique(absolute)) < MANY_VALUES or op.DIVIDE not in operators:
            return
        spreads = tuple(self._spread * each for each in WIDTHS)
        width = Knob(Role.POS, self._unit.difference, self._spread, spreads)
        distance = op.DIVIDE(op.SUBTRACT(INPUT, first), second)
        if op.EXP in operators and op.POWER in operators:
            centre = replace(self._place, starts=tuple(np.quantile(self._column, CENTRES).tolist()))
            yield op.EXP(op.NEGATE(op.POWER(distance, Number(2.0)))), [centre, width]
        if op.SIGMOID in operators and not any(map(step_limit, operators)):
            yield op.SIGMOID(distance), [self._place, width]
        if op.SIN in operators and (cycle := _cycle(self._column, problem.family)):
            start, period = replace(self._place, starts=cycle[:1]), replace(width, starts=cycle[1:])
            turns = op.MULTIPLY(op.MULTIPLY(Number(2.0), _PI), op.SUBTRACT(INPUT, first))
            yield op.SIN(op.DIVIDE(turns, second)), [start, period]

    def of(self, operator: Operator) -> Iterator[_Form]:
        features = operator.roles.count(Role.FEAT)
        if operator.kernel and operator.kernel.rule == "same" and features == 2:
            knot = replace(self._place, role=Role.THR)
            if operator == op.MAX:  # From 0, so that the intercept need not cancel its level.
                yield op.MAX(op.SUBTRACT(INPUT, Variable("0")), Number(0.0)), [knot]
            else:
                yield operator(INPUT, Variable("0")), [knot]
        elif operator in (op.SIN, op.SIGMOID):  # Each has its place among the composites.
            return
        elif features == 1 and len(operator.roles) > 1:
            yield from self._with_knobs(operator)
        elif features == 1 and _takes(operator, Unit.base("any", "any")):
            yield operator(INPUT), []
        elif features == 1 and _scale_only_shifts(operator):
            yield operator(self._pure), []
        elif features == 1:
            scale = 1 / float(self._absolute.std())
            rate = Knob(Role.REAL, self._unit**-1, scale, tuple(each * scale for each in RATES))
            yield operator(op.MULTIPLY(Variable("0"), INPUT)), [rate]

    def _with_knobs(self, operator: Operator) -> Iterator[_Form]:
        if not _takes(operator, self._unit):
            return
        probe = Unit.base("any", "any")
        units = learned_units(operator, [self._unit])[0]
        general = learned_units(operator, [probe])[0] if _takes(operator, probe) else units
        limit = step_limit(operator)
        knobs: list[Knob] = []
        arguments: list[Expression] = []
        for role, unit, shape in zip(operator.roles, units, general, strict=True):
            arguments.append(INPUT if role is Role.FEAT else Variable(str(len(knobs))))
            power = float(dict(shape.dimension).get("any", 0))
            scale = self._spread**power
            if role is Role.THR and unit == self._unit:
                knobs.append(replace(self._place, role=role))
            elif role is Role.POS:
                is_width = limit.steep < 1 if limit else power > 0
                starts = tuple(scale / each if is_width else scale * each for each in STEEPNESSES)
                knobs.append(Knob(role, unit, scale, starts))
            elif role is not Role.FEAT:
                knobs.append(Knob(role, unit, scale, (-scale, scale)))
        if len(knobs) <= 4:
            yield operator(*arguments), knobs


def _cycle(column: Floats, family: Family) -> tuple[float, ...]:
    """Where the strongest cycle of the detrended target rises through zero, and its period.

    Empty unless it repeats twice, and stands out of the periodogram as noise seldom would.
    """
    rows = np.random.default_rng(0).permutation(len(column))[:PERIODOGRAM_ROWS]
    middle = float(np.median(column))
    low, high = np.quantile(column, (0.05, 0.95)) + np.array([-0.2, 0.2]) * scipy.stats.iqr(column)
    rows = rows[(low <= column[rows]) & (column[rows] <= high)]  # A far row would set the span.
    x, y = column[rows] - middle, scipy.stats.rankdata(family.target[rows])
    most = min(len(np.unique(x)) / 3, MOST_CYCLES)
    if most < 4 or not np.ptp(y):
        return ()
    y = y - np.polyval(np.polyfit(x / np.ptp(x), y, 2), x / np.ptp(x))
    # The rows are moved to a grid much finer than any cycle, on which one FFT does.
    cells = 2 ** math.ceil(math.log2(16 * most))
    gridded = np.bincount(np.rint((x - x.min()) / np.ptp(x) * cells).astype(int), y)
    powers = np.abs(np.fft.rfft(gridded, 4 * cells)[8 : math.ceil(4 * most)])
    period = float(np.ptp(x) / (2 + powers.argmax() / 4))
    amplitude = 1j * np.exp(-2j * np.pi * x / period) @ y
    if abs(amplitude) ** 2 < (3 + math.log(most)) * (y @ y):
        return ()
    return middle - period * float(np.angle(amplitude)) / (2 * math.pi), period


def _takes(operator: Operator, unit: Unit) -> bool:
    try:
        learned_units(operator, [unit])
    except UnitClash:
        return False
    return True


def _scale_only_shifts(operator: Operator) -> bool:
    """Whether f(k x) is f(x) plus a constant, as for a logarithm, so that k cannot be fitted."""
    x = np.array([0.1, 0.2, 0.35])
    with np.errstate(all="ignore"):
        return bool(
            np.ptp(apply(operator, [2 * x], "numpy") - apply(operator, [x], "numpy")) < 1e-9
        )
