"""What `predict` and every export compute from a model's equations, as plain expressions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import ANONYMOUS, Expression, Number, Variable, names_in
from lgo_dsl.families.ordinal import Ordinal
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Column
from lgo_dsl.units.unit import ONE, Unit

PREDICTION = "prediction"


@dataclass(frozen=True)
class Outputs:
    schema: Schema  # with the equations, and the steps from them, as further `let`s
    values: dict[str, tuple[Expression, Unit]]  # by the name of their column, the prediction first
    equations: tuple[Equation, ...]
    labels: tuple[str, ...] = ()  # which the prediction counts from 0, if it is a label
    predictors: tuple[Variable, ...] = ()  # the equations, in that case
    cuts: tuple[
        float, ...
    ] = ()  # of the one equation of ordered levels: where the likeliest changes

    @property
    def names(self) -> list[str]:
        return [name for value, _ in self.values.values() for name in names_in(value)]


def outputs_of(equations: Sequence[Equation], schema: Schema) -> Outputs:
    first, lets = equations[0], list[Column]()

    def let(name: str, definition: Expression) -> Variable:
        lets.append(Column(ANONYMOUS + name, definition=definition))
        return Variable(lets[-1].name)

    if first.link not in ("ordinal", "category"):
        values = {PREDICTION: (first.prediction, schema.target.unit)}
        for equation, target in zip(equations, schema.targets, strict=False):
            values[f"{PREDICTION}_{target.name}"] = equation.prediction, target.unit
        return Outputs(schema, values, tuple(equations))
    predictors = tuple(let(f"eta{n}", each.tree) for n, each in enumerate(equations, 1))
    cuts: tuple[float, ...] = ()
    if first.link == "ordinal":
        cuts = _likeliest_cuts(first.intercepts)
        passed = [op.GREATER(predictors[0], Number(cut)) for cut in cuts]
        above = [op.SIGMOID(op.ADD(predictors[0], Number(each))) for each in first.intercepts]
        tails: list[Expression] = [Number(1.0), *above]
        chances = [*map(op.SUBTRACT, tails, above), above[-1]]
    else:
        odds: list[Expression] = [Number(0.0), *predictors]
        tops = odds[:1]
        for index, each in enumerate(predictors, 1):
            tops.append(let(f"top{index}", op.MAX(tops[-1], each)))
        passed = [op.LESS(each, tops[-1]) for each in tops[:-1]]
        weights = [op.EXP(op.SUBTRACT(each, tops[-1])) for each in odds]
        total = let("total", op.total(*weights))
        chances = [op.DIVIDE(each, total) for each in weights]
    labels = schema.target.levels
    values = {PREDICTION: (op.total(*passed), ONE)}
    values |= {f"p_{label}": (chance, ONE) for label, chance in zip(labels, chances, strict=True)}
    extended = replace(schema, inputs=(*schema.inputs, *lets))
    return Outputs(extended, values, tuple(equations), labels, predictors, cuts)


def _likeliest_cuts(intercepts: tuple[float, ...]) -> tuple[float, ...]:
    """By bisection: as the equation rises, the likeliest level never falls."""
    family = Ordinal(np.empty(0), np.empty(0), intercepts=intercepts)
    passed = np.arange(len(intercepts))
    low, high = -max(intercepts) - 50 + 0 * passed, -min(intercepts) + 50 + 0 * passed
    for _ in range(70):
        is_above = family.probabilities(middle := (low + high) / 2).argmax(axis=1) > passed
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return tuple(low.tolist())
