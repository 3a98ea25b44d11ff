"""Many different trees fitted at once, on tapes."""

from collections.abc import Sequence

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.tree import Call, Expression, Leaf, Level, Variable, walk
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.minimise import Members, NormalEquations, minimise
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import Parameter, System
from lgo_dsl.fit.tape import Tapes

# Always in the table, and tapes always this long, so that few programs are compiled.
_USUAL = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.NEGATE, op.POWER, op.SIGMOID)
LEAST_INSTRUCTIONS, LEAST_CONSTANTS = 64, 16


def fit_trials(
    expressions: Sequence[Expression], problem: Problem, declared: Sequence[Parameter], steps: int
) -> tuple[list[dict[str, float]], Floats]:
    """By least squares: each unitless expression's fitted numbers by name, and its deviance."""
    evaluator, tapes = _encoded(expressions, problem)
    systems = [System.of(each, declared) for each in expressions]
    (low, high), positive = (
        np.zeros((2, *tapes.constants.shape)),
        np.zeros(tapes.constants.shape, bool),
    )
    held = np.arange(tapes.constants.shape[1]) >= tapes.learned[:, None]
    for row, system in enumerate(systems):
        (low[row, ~held[row]], high[row, ~held[row]]) = system.limits
        positive[row, ~held[row]] = system.positive

    def measure(constants: Floats, members: Members) -> NormalEquations:
        moved = tapes.take(members)._replace(constants=constants)
        return NormalEquations(*evaluator.normal_equations(moved))

    points, losses, _ = minimise(
        measure,
        tapes.constants,
        steps,
        low=low,
        high=high,
        positive=positive,
        held=held,
        tolerance=1e-9,
    )
    pairs = zip(systems, points.tolist(), strict=True)
    return [dict(zip(system.names, point, strict=False)) for system, point in pairs], losses


def _encoded(expressions: Sequence[Expression], problem: Problem) -> tuple[Evaluator, Tapes]:
    nodes = [node for each in expressions for node in walk(each)]
    table = {each.name: each for each in (*_USUAL, *problem.operators)}
    table |= {node.operator.name: node.operator for node in nodes if isinstance(node, Call)}
    columns, weights = problem.columns, problem.family.prior_weights
    leaves: list[Leaf] = [Variable(name) for name, v in columns.items() if v.dtype.kind == "f"]
    leaves += dict.fromkeys(node for node in nodes if isinstance(node, Level))
    inputs = {leaf: compute(leaf, columns) for leaf in leaves}
    operators = [table[name] for name in sorted(table)]
    evaluator = Evaluator(operators, inputs, problem.target, weights, np.float64)
    tapes = evaluator.encode(expressions)
    longer = (0, 0), (0, max(0, LEAST_INSTRUCTIONS - tapes.codes.shape[1]))
    wider = (0, 0), (0, max(0, LEAST_CONSTANTS - tapes.constants.shape[1]))
    return evaluator, tapes._replace(
        codes=np.pad(tapes.codes, longer),
        operands=np.pad(tapes.operands, (*longer, (0, 0))),
        constants=np.pad(tapes.constants, wider),
    )
