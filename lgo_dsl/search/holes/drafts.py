"""A formula with something in each hole, and the fitting of many such through the whole formula."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats, compute
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Call,
    Expression,
    Leaf,
    Level,
    Number,
    Operator,
    Role,
    Variable,
    learned_in,
    map_numbers,
    substitute,
    walk,
)
from lgo_dsl.fit.cuts import place_steps
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.fitting import fit_constants
from lgo_dsl.fit.formula import Bounds, bounds_of
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.starts import linear_names
from lgo_dsl.fit.tape import Tapes, learned_slots
from lgo_dsl.select.complexity import complexity

# Always in the table, and tapes always this long, so that few programs are compiled.
_USUAL = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.NEGATE, op.POWER, op.SIGMOID)
LEAST_INSTRUCTIONS, LEAST_CONSTANTS = 64, 16


@dataclass(frozen=True)
class Draft:
    """Every learned number, in the frame or in a filling, has a name of its own."""

    frame: Expression  # the user's formula, with a Variable for each hole
    fillings: Mapping[str, Expression]

    @property
    def whole(self) -> Expression:
        return substitute(self.frame, self.fillings)

    def filled(self, hole: str, filling: Expression) -> "Draft":
        return Draft(self.frame, {**self.fillings, hole: filling})

    def with_numbers(self, numbers: Iterable[Number]) -> "Draft":
        by_name = {number.name: number for number in numbers}

        def put(expression: Expression) -> Expression:
            return map_numbers(expression, lambda n: by_name.get(n.name, n) if n.role else n)

        return Draft(put(self.frame), {name: put(each) for name, each in self.fillings.items()})

    def with_values(self, values: Mapping[str, float]) -> "Draft":
        known = (number for number in learned_in(self.whole) if number.name in values)
        return self.with_numbers(replace(n, value=values[n.name or ""]) for n in known)


def thawed(filling: Expression, hole: str, problem: Problem) -> Expression:
    """What a search found, with its fitted numbers free to move again."""
    serial = count()

    def visit(node: Expression, role: Role) -> Expression:
        if isinstance(node, Number):
            is_fitted = complexity(node, problem).numbers
            if not (is_fitted or (role is not Role.REAL and not node.name)):
                return replace(node, role=None)
            return Number(node.value, node.unit, role, f"{hole}{ANONYMOUS}{next(serial)}")
        if not isinstance(node, Call):
            return node
        other = Role.THR if node.operator in op.ORDERINGS else Role.REAL
        roles = (other if each is Role.FEAT else each for each in node.operator.roles)
        arguments = list(map(visit, node.arguments, roles))
        match node.operator, node.arguments:
            case op.POWER, (_, Number(power) as exponent) if (power * 60) % 1 == 0:
                arguments[1] = replace(exponent, role=None)  # It may be on a unit.
        return node.operator(*arguments)

    return visit(filling, Role.REAL)


def evaluator_for(
    expressions: Sequence[Expression], columns: Columns, target: Floats, also: Iterable[Operator]
) -> tuple[Evaluator, Tapes]:
    nodes = [node for each in expressions for node in walk(each)]
    table = {each.name: each for each in (*_USUAL, *also)}
    table |= {node.operator.name: node.operator for node in nodes if isinstance(node, Call)}
    leaves: list[Leaf] = [Variable(name) for name, v in columns.items() if v.dtype.kind == "f"]
    leaves += dict.fromkeys(node for node in nodes if isinstance(node, Level))
    inputs = {leaf: compute(leaf, columns) for leaf in leaves}
    evaluator = Evaluator([table[name] for name in sorted(table)], inputs, target, dtype=np.float64)
    tapes = evaluator.encode(expressions)
    longer = (0, 0), (0, max(0, LEAST_INSTRUCTIONS - tapes.codes.shape[1]))
    wider = (0, 0), (0, max(0, LEAST_CONSTANTS - tapes.constants.shape[1]))
    return evaluator, tapes._replace(
        codes=np.pad(tapes.codes, longer),
        operands=np.pad(tapes.operands, (*longer, (0, 0))),
        constants=np.pad(tapes.constants, wider),
    )


def fit_lowered(
    expressions: Sequence[Expression],
    columns: Columns,
    target: Floats,
    operators: Iterable[Operator],
    bounds: Bounds,
    steps: int,
    linear_first: bool = False,
) -> tuple[list[dict[str, float]], Floats]:
    """Each unitless expression's fitted numbers by name, and its mean squared error."""
    evaluator, tapes = evaluator_for(expressions, columns, target, operators)
    slots = [learned_slots(each) for each in expressions]
    limits = np.tile([-np.inf, np.inf], (*tapes.constants.shape, 1))
    for row, numbers in enumerate(slots):
        for slot, number in enumerate(numbers):
            limits[row, slot] = bounds_of(number, bounds)
    low, high = limits[..., 0], limits[..., 1]
    if linear_first:  # With the others held, they are solved for however far off they start.
        held = np.ones(low.shape, bool)
        for row, (numbers, linear) in enumerate(
            zip(slots, map(linear_names, expressions), strict=True)
        ):
            held[row, : len(numbers)] = [number.name not in linear for number in numbers]
        floor, ceiling = (np.where(held, tapes.constants, each) for each in (low, high))
        tapes = tapes._replace(constants=fit_constants(evaluator, tapes, 4, floor, ceiling)[0])
    constants, losses = fit_constants(evaluator, tapes, steps, low, high, 1e-9)
    names = ([number.name or "" for number in numbers] for numbers in slots)
    fitted = [dict(zip(n, c, strict=False)) for n, c in zip(names, constants.tolist(), strict=True)]
    return fitted, losses / len(target)


def refitted(drafts: Sequence[Draft], problem: Problem, bounds: Bounds, steps: int) -> list[Draft]:
    """Each draft with all its numbers fitted together, from where they are."""
    lowered = [lower(each.whole, problem.units, problem.target_unit) for each in drafts]
    kernels = (operator for operator in problem.operators if operator.body is None)
    fitted, _ = fit_lowered(lowered, problem.columns, problem.target, kernels, bounds, steps, True)
    return [draft.with_values(values) for draft, values in zip(drafts, fitted, strict=True)]


def with_steps_placed(draft: Draft, problem: Problem, bounds: Bounds) -> Draft:
    lowered = lower(draft.whole, problem.units, problem.target_unit)
    limits = {number.name or "": bounds_of(number, bounds) for number in learned_in(lowered)}
    return draft.with_values(place_steps(lowered, problem, limits))


def undetermined(whole: Expression, problem: Problem) -> list[str]:
    """The params that can move, with other numbers making up for it, and change no prediction."""
    lowered = lower(whole, problem.units, problem.target_unit)
    if not (numbers := learned_slots(lowered)):
        return []
    kernels = (operator for operator in problem.operators if operator.body is None)
    evaluator, tapes = evaluator_for([lowered], problem.columns, problem.target, kernels)
    curvature = evaluator.normal_equations(tapes).curvature[0, : len(numbers), : len(numbers)]
    norms = np.sqrt(np.diag(curvature))
    with np.errstate(all="ignore"):
        matrix = np.where(np.outer(norms, norms) > 0, curvature / np.outer(norms, norms), 0)
    np.fill_diagonal(matrix, 1)  # A step's threshold has no slope, yet the rows do fix it.
    values, vectors = np.linalg.eigh(np.nan_to_num(matrix))
    loose = (np.abs(vectors[:, values < 1e-11]) > 1e-2).any(axis=1)
    return [n.name or "" for n, free in zip(numbers, loose, strict=True) if free > n.is_anonymous]
