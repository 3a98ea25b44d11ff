"""From what a search found to the equations that are reported."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.audit.finding import GateFinder
from lgo_dsl.audit.gates import argument_key
from lgo_dsl.audit.params import params_of
from lgo_dsl.export.latex import equation_latex
from lgo_dsl.expression.calculator import for_calculator
from lgo_dsl.expression.dimensions import Inference
from lgo_dsl.expression.rounding import rounded
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, freeze, map_numbers
from lgo_dsl.families.kinds import score
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System, parameterised
from lgo_dsl.result.records import Equation
from lgo_dsl.search.large import SAMPLED_ROWS
from lgo_dsl.select.front import front_of
from lgo_dsl.spec import Model, Spec
from lgo_dsl.units.unit import ONE
from lgo_dsl.workflow.assessing.digits import as_shown, scale_of


def describe(expression: Expression, problem: Problem, spec: Spec, model: Model) -> Equation:
    inference = Inference()  # No search is trusted with the promise that its units are right.
    inference.equate(inference.infer(expression, problem.units).unit, problem.target_unit)
    if "pi" in (column.name for column in spec.inputs):  # Then the name is the input's.
        expression = map_numbers(
            expression, lambda n: replace(n, name=None) if n.name == "pi" else n
        )
    family, some, frozen = problem.family, problem.sample(SAMPLED_ROWS), freeze(expression)
    exact, tolerance = some.predict(frozen), 1e-11 * scale_of(problem)

    def is_same(shorter: Expression) -> bool:
        return np.allclose(some.predict(shorter), exact, 0, tolerance, equal_nan=True)

    # The last digits of a fit are rounding error: 0.9999999999999998 is 1.
    tree = rounded(frozen, is_same, least=12)
    gates = gate_finder(problem, spec, model).gates(tree)
    shown, gates = as_shown(tree, gates, problem, model.formula)
    fit = score(problem.family, problem.predict(tree))
    declared = model.formula.system.names if model.formula else []
    fitted = params_of(system_of(expression, spec, model), declared)
    exposure = spec.target.exposure and for_calculator(spec.target.exposure, spec.units, ONE)
    latex = equation_latex(spec.target.name, shown, family.link, exposure)
    return Equation(
        text(tree),
        text(shown),
        latex,
        size(tree),
        gates,
        fitted,
        fit,
        tree,
        family.link,
        exposure,
    )


def system_of(expression: Expression, spec: Spec, model: Model) -> System:
    """With the names under which its fitted numbers are reported."""
    declared = model.formula.system.parameters if model.formula else ()
    taken = [c.name for c in (*spec.inputs, spec.target)] + [c.name or "" for c in spec.constants]
    return parameterised(expression, spec.units, declared, taken)


def gate_finder(problem: Problem, spec: Spec, model: Model) -> GateFinder:
    preferred = {argument_key(anchor.argument): anchor.unit for anchor in spec.anchors}
    rows = problem.columns, problem.units, problem.target_unit, problem.rows
    # The paper's protected operators are written with min and max, which are no findings.
    return GateFinder(*rows, preferred, kinks=not model.protocol)


def describe_front(
    delivered: Equation, others: Sequence[Expression], problem: Problem, spec: Spec, model: Model
) -> tuple[Equation, ...]:
    """From the smallest up. The delivered equation stands for its size, whatever its fit."""
    others = [each for each in others if size(each) != delivered.size]
    some = problem.sample(SAMPLED_ROWS)
    front = front_of([delivered.tree, *others], some)
    rest = [describe(e, problem, spec, model) for e in front if size(e) != delivered.size]
    return tuple(sorted([delivered, *rest], key=lambda equation: equation.size))
