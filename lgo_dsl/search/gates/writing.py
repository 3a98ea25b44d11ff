"""Rules with their coefficients as one expression, in the user's names and units."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.probing import connective
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Role, Variable
from lgo_dsl.families.regression import regress
from lgo_dsl.search.gates.rules import Junction, Logic, Rule, factors_in, negation
from lgo_dsl.search.gates.terms import LABEL, STEP, Factor, Vocabulary
from lgo_dsl.units.unit import ONE

NEGLIGIBLE = 1e-9  # of the target's spread


def write(rules: Sequence[Rule], coefficients: Floats, vocabulary: Vocabulary) -> Expression:
    """The coefficients are those of the rules' columns, for the target in its own unit."""
    problem = vocabulary.problem
    negligible, offset = NEGLIGIBLE * problem.target.std(), np.zeros(problem.rows)
    parts: list[tuple[bool, Expression]] = []
    for rule, fitted in sorted(zip(rules, coefficients.tolist(), strict=True), key=_order):
        factors = _factors(rule, vocabulary)
        unit = unit_of(term := reduce(op.MULTIPLY, factors), problem.units).absolute
        # As written, the term may be in another unit than its column was: degF and not K.
        value = fitted * unit.scale / math.prod(vocabulary.shape(f).unit.scale for f in rule.curves)
        values = evaluate(term, problem.columns, problem.units, unit, problem.rows)
        offset += value * values
        weight = Number(abs(value), problem.target_unit.difference / unit, Role.REAL)
        if weight.unit != ONE or abs(weight.value - 1) * np.abs(values).max() > negligible:
            term = reduce(_times, [weight, *factors])
        parts.append((value < 0, term))
    (intercept,) = regress(problem.family, np.ones((1, problem.rows)), offset=offset)[0].tolist()
    intercept = intercept if abs(intercept) > negligible else 0.0
    if intercept or problem.target_unit.offset or not parts or parts[0][0]:
        parts.insert(0, (False, Number(intercept, problem.target_unit, Role.REAL)))
    total = parts[0][1]
    for negative, part in parts[1:]:
        total = (op.SUBTRACT if negative else op.ADD)(total, part)
    return total


def _times(left: Expression, right: Expression) -> Expression:
    match right:
        case Call(op.DIVIDE, (Number(1.0), divisor)):
            return op.DIVIDE(left, divisor)
        case Call(op.DIVIDE, (dividend, divisor)):
            return op.DIVIDE(op.MULTIPLY(left, dividend), divisor)
    return op.MULTIPLY(left, right)


def _order(weighted: tuple[Rule, float]) -> tuple[bool, list[Factor]]:
    """Smooth terms, then rules, each in the order of the spec's inputs."""
    rule = weighted[0]
    factors = [*rule.curves, *factors_in(rule.logic)]
    return rule.logic is not None, sorted(f for f in factors if f.kind != LABEL) or factors


def _factors(rule: Rule, vocabulary: Vocabulary) -> list[Expression]:
    factors = [_factor(curve, vocabulary) for curve in rule.curves]
    match rule.logic:
        case Factor(index, kind, negated=False) if kind == LABEL and vocabulary.shapes[index]:
            return [*factors, Variable(vocabulary.names[index])]  # A binary input is 0 or 1.
        case Factor() | Junction():
            return [*factors, _logic(rule.logic, vocabulary)]
    if len(factors) == 1 and isinstance(factors[0], Variable):
        unit = vocabulary.problem.units[factors[0].name]
        if unit.offset:  # Per degree above the scale's zero, and not per kelvin above nature's.
            return [op.SUBTRACT(factors[0], Number(0.0, unit))]
    return factors


def _logic(logic: Logic, vocabulary: Vocabulary) -> Expression:
    if not isinstance(logic, Junction):
        return _factor(logic, vocabulary)
    # A subgroup is named first, as in "sex == 1 and waist > 88".
    ordered = sorted(
        logic.parts, key=lambda part: not (isinstance(part, Factor) and part.kind == LABEL)
    )
    parts = [_logic(part, vocabulary) for part in ordered]
    if all(map(op.is_condition, parts)):
        return reduce(op.OR if logic.any else op.AND, parts)
    wanted = "or" if logic.any else "and"
    joiners = [o for o in vocabulary.problem.operators if connective(o) == wanted and o.body]
    if logic.any and not joiners:
        return op.SUBTRACT(Number(1.0), _logic(negation(logic), vocabulary))
    return reduce(joiners[0] if logic.any else op.MULTIPLY, parts)


def _factor(factor: Factor, vocabulary: Vocabulary) -> Expression:
    argument = vocabulary.arguments[factor.input]
    if factor.kind == LABEL:
        return _label(factor, vocabulary)
    if factor.kind == STEP:
        cut = Number(factor.values[0], vocabulary.units[factor.input], Role.THR)
        return (op.LESS if factor.negated else op.GREATER)(argument, cut)
    if not factor.negated:
        return vocabulary.shape(factor).expression(argument, factor.values)
    for twin in vocabulary.shapes[factor.input]:  # A gate that opens the other way.
        if twin.side and twin.knobs == vocabulary.shape(factor).knobs:
            values = twin.values(vocabulary.inputs[factor.input], factor.values)
            if np.allclose(values, vocabulary.values(factor), 0, 1e-13):
                return twin.expression(argument, factor.values)
    return op.SUBTRACT(Number(1.0), _factor(factor.base, vocabulary))


def _label(factor: Factor, vocabulary: Vocabulary) -> Expression:
    name, labels = vocabulary.names[factor.input], vocabulary.labels[factor.input]
    chosen = [label for index, label in enumerate(labels) if index in factor.values]
    if factor.negated and len(labels) == 2:
        chosen = [label for label in labels if label not in chosen]
    held = reduce(
        op.OR,
        (
            op.EQUAL(Variable(name), Number(each))
            if isinstance(each, float)
            else Level(name, str(each))
            for each in chosen
        ),
    )
    return op.NOT(held) if factor.negated and len(labels) != 2 else held
