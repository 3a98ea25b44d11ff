"""From what a search found to the equations that are reported."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.audit.finding import GateFinder
from lgo_dsl.audit.gates import argument_key
from lgo_dsl.audit.params import FittedParam, params_of
from lgo_dsl.export.latex import equation_latex
from lgo_dsl.expression.calculator import for_calculator
from lgo_dsl.expression.dimensions import Inference
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.rounding import rounded
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Call,
    Expression,
    Variable,
    freeze,
    map_numbers,
    names_in,
    replace_nodes,
)
from lgo_dsl.families.family import Family
from lgo_dsl.families.kinds import held_out, score
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System, parameterised
from lgo_dsl.result.cards import Card, CardItem, CardTotal
from lgo_dsl.result.records import Equation
from lgo_dsl.search.large import SAMPLED_ROWS
from lgo_dsl.select.complexity import complexity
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
    declared = model.formula.system.names if model.formula else []
    fitted = params_of(system_of(expression, spec, model), declared)
    eta, numbers = problem.predict(tree), complexity(expression, problem).numbers
    family = held_out(family, eta, family)
    exposure = spec.target.exposure and for_calculator(spec.target.exposure, spec.units, ONE)
    equation = Equation(
        text(tree),
        text(shown),
        equation_latex(spec.target.name, shown, family.link, exposure, spec.target.rate),
        size(tree),
        gates,
        (*fitted, *_intercepts(family, spec, fitted)),
        score(family, eta, numbers),
        tree,
        family.link,
        exposure,
        target=spec.target.name,
        errors=family.errors,
        intercepts=family.intercepts,
        shown_tree=shown,
    )
    return (
        replace(equation, card=_card(equation, problem)) if model.search == "points" else equation
    )


def _intercepts(family: Family, spec: Spec, others: Sequence[FittedParam]) -> Iterator[FittedParam]:
    name, target = "baseline", spec.target
    while name in (*spec.taken_names, *(each.name for each in others)):
        name += "_"
    for value, level in zip(family.intercepts, target.levels[1:] or [None], strict=False):
        term = f"log-odds of {level} or higher" if level else "log cumulative hazard by the horizon"
        yield FittedParam(name, value, ONE, level=level, term=term)


def _card(equation: Equation, problem: Problem) -> Card | None:
    """The equation is a line in the total of the points."""

    def total_of(tree: Expression) -> Expression:
        term = next(term for _, term in signed_terms(tree) if names_in(term))
        return term.arguments[1] if isinstance(term, Call) else term

    if not names_in(equation.tree):
        return None
    total, items = total_of(equation.tree), []
    for _, term in signed_terms(total_of(equation.shown_tree)):
        points, condition = term.arguments  # type: ignore[union-attr]
        items.append(CardItem(text(condition), round(points.value)))  # type: ignore[union-attr]
    totals = np.arange(1 + sum(each.points for each in items))
    risk = replace_nodes(equation.prediction, {total: Variable(ANONYMOUS)})
    risks = evaluate(risk, {ANONYMOUS: totals}, {ANONYMOUS: ONE}, ONE, len(totals))
    rows = np.bincount(problem.predict(total).round().astype(int), minlength=len(totals))
    return Card(tuple(items), tuple(map(CardTotal, totals.tolist(), risks.tolist(), rows.tolist())))


def system_of(expression: Expression, spec: Spec, model: Model) -> System:
    """With the names under which its fitted numbers are reported."""
    declared = model.formula.system.parameters if model.formula else ()
    return parameterised(expression, spec.units, declared, spec.taken_names)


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
