"""What it costs to name an equation's form, in nats, and what a reader pays for besides."""

import math
from dataclasses import dataclass, replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.probing import joins_gates
from lgo_dsl.expression.thresholds import size, thresholds_of
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Level,
    Number,
    PerLevel,
    Role,
    Variable,
    names_in,
    replace_nodes,
    walk,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.snapping import PI, nats_of

OPERATOR_NATS = 1.5
LEAF_NATS = 1.0  # and then what it takes to say which input or number
ODD_ARGUMENT_NATS = 15.0  # for a gate on more than a pair of inputs, which nobody can audit
NESTING_NATS = 4.0  # for a function of a function, whose numbers say little to a reader
FURTHER_CURVE_NATS = 4.0  # A few curves in one input add up to any shape, and so say nothing.
SHAPE_NODES, READABLE = 10, 90


@dataclass(frozen=True)
class Complexity:
    """The nats that name an equation's form and thresholds, and how many numbers are left."""

    nats: float
    numbers: int
    nodes: int
    intricate: int  # the nodes of terms that are neither linear nor made of conditions
    subset: float = 0.0  # the nats that say which inputs have a linear term

    @property
    def excess(self) -> int:
        return min(max(self.nodes - READABLE, 0), self.intricate)


def complexity(expression: Expression, problem: Problem) -> Complexity:
    """Terms that are a number times an input are named together, as a subset of the inputs."""
    if tables := {node for node in walk(expression) if isinstance(node, PerLevel)}:
        return _with_tables(expression, tables, problem)
    linear, seen, curved = set[Expression](), set[Expression](), list[str]()
    nats, numbers, intricate = 0.0, 0, 0
    for term in op.operands(expression, op.ADD, op.SUBTRACT):
        factors = op.operands(term, op.MULTIPLY, op.NEGATE)
        rest = [each for each in factors if not isinstance(each, Number)]
        coefficients = [each for each in factors if isinstance(each, Number)]
        nats += sum(map(_fixed_nats, coefficients))
        numbers += sum(each.role is not None for each in coefficients)
        if not rest or (len(rest) == 1 and isinstance(rest[0], Variable | Level)):
            linear.update(rest)
        elif all(map(op.is_condition, rest)):
            conditions = [each for factor in rest for each in op.operands(factor, *op.LOGIC)]
            nats += sum(_condition_nats(each, each in seen, problem) for each in conditions)
            seen.update(conditions)
        else:
            read: set[str] = set()
            for cost in (_factor(each, read, problem) for each in rest):
                nats, numbers = nats + cost.nats + OPERATOR_NATS, numbers + cost.numbers
                intricate += cost.intricate
            curved += read if len(rest) == len(read) == 1 else ()
    nats += FURTHER_CURVE_NATS * (len(curved) - len(set(curved)))
    available = max(_count_inputs(problem), len(linear)) if linear else 0
    subset = math.log(math.comb(available, len(linear))) + 0.1 * len(linear)
    return Complexity(nats + subset, numbers, size(expression), intricate, subset)


def _with_tables(expression: Expression, tables: set[PerLevel], problem: Problem) -> Complexity:
    """The curve of one level, and then which of its numbers vary, and by which input."""
    one: dict[Expression, Expression] = {
        each: Number(each.values[0][1], each.unit, Role.REAL) for each in tables
    }
    cost = complexity(replace_nodes(expression, one), problem)
    naming = len(tables) * (OPERATOR_NATS + LEAF_NATS) + math.log(len(problem.columns))
    further = sum(len(each.values) - 1 for each in tables)
    return replace(cost, nats=cost.nats + naming, numbers=cost.numbers + further)


def _factor(factor: Expression, read: set[str], problem: Problem) -> Complexity:
    """Node by node. An input that the term has `read` is cheaper to name again."""
    if isinstance(factor, Call) and factor.operator == op.EXP:
        (inner,) = factor.arguments
        if len(terms := op.operands(inner, op.ADD, op.SUBTRACT)) > 1:  # a product of factors
            cost = complexity(inner, problem)
            nats = cost.nats + OPERATOR_NATS + len(terms) * LEAF_NATS / 2
            return Complexity(nats, cost.numbers, size(factor), cost.intricate)
    choices = max(len(problem.columns) + len(problem.constants), 1)
    # One input has few shapes of so few nodes.
    rate = 0.3 if len(names_in(factor)) == 1 and size(factor) <= SHAPE_NODES else 1.0
    nats, numbers = 0.0, 0
    for node in walk(factor):
        if isinstance(node, Call):
            is_odd = any(size(argument) > 3 for argument, _ in thresholds_of(node))
            is_nested = _is_function(node) and sum(map(_is_function, walk(node))) > 1
            nats += rate * OPERATOR_NATS + ODD_ARGUMENT_NATS * is_odd + NESTING_NATS * is_nested
        elif node == PI:  # Its product has paid for it, or an exact 4 * pi would lose to 12.57.
            continue
        elif isinstance(node, Number) and node.role is Role.THR:
            nats += _cut_nats(problem)
        elif isinstance(node, Number) and (node.role or not node.name):
            nats, numbers = (
                nats + rate * (LEAF_NATS + _fixed_nats(node)),
                numbers + (node.role is not None),
            )
        else:
            nats += rate * LEAF_NATS + math.log(len(read) if node.name in read else choices)
            read.add(node.name or "")
    return Complexity(nats, numbers, size(factor), 0 if _is_rule(factor) else size(factor) + 3)


def _is_function(node: Expression) -> bool:
    if not isinstance(node, Call) or joins_gates(node.operator) or op.is_condition(node):
        return False
    return node.operator not in (
        op.ADD,
        op.SUBTRACT,
        op.MULTIPLY,
        op.DIVIDE,
        op.NEGATE,
        op.POWER,
        op.SQRT,
    )


def _cut_nats(problem: Problem) -> float:
    """Noise blurs a cut, so it need not be named to the row."""
    return min(max(math.log(problem.rows), 7) / 2 + 1, math.log(problem.rows))


def _condition_nats(condition: Expression, seen: bool, problem: Problem) -> float:
    which_input = math.log(max(len(problem.columns), 1))
    parts = (node for node in walk(condition) if isinstance(node, Call | Variable | Level))
    nats = sum(OPERATOR_NATS if isinstance(part, Call) else which_input for part in parts)
    is_cut = isinstance(condition, Call) and condition.operator in op.ORDERINGS
    return nats + (_cut_nats(problem) if is_cut and not seen else 0)


def _is_rule(factor: Expression) -> bool:
    if isinstance(factor, Call) and joins_gates(factor.operator):
        return all(map(_is_rule, factor.arguments))
    return op.is_condition(factor)


def _fixed_nats(number: Number) -> float:
    """Of a number that was not fitted: more, the longer its fraction."""
    if number.role or number.name:
        return 0.0
    return nats_of(number.value)


def _count_inputs(problem: Problem) -> int:
    labels = (values for name, values in problem.columns.items() if name not in problem.units)
    return len(problem.units) + sum(len(set(values.tolist())) - 1 for values in labels)
