"""What `predict` and every export compute from a model's equations, as plain expressions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lgo_dsl.errors import InputError, suggest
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
    passed: tuple[Expression, ...] = ()  # whether it lies beyond each label but the last
    cuts: tuple[float, ...] = ()  # of ordered levels: where on the equation the likeliest changes

    @property
    def names(self) -> list[str]:
        return [name for value, _ in self.values.values() for name in names_in(value)]

    @property
    def targets(self) -> tuple[Column, ...]:
        return self.schema.all_targets

    @property
    def subjects(self) -> tuple[Column, ...]:
        """What each equation is of: a target, or a label."""
        is_category = self.equations[0].link == "category"
        return tuple(map(Column, self.schema.target.levels[1:])) if is_category else self.targets

    def only(self, column: str | None) -> "Outputs":
        """With one column, by default the prediction."""
        if (column := PREDICTION if column is None else column) not in self.values:
            hint = suggest(column, self.values, f"it has: {', '.join(self.values)}")
            raise InputError(f"this model has no column '{column}'; {hint}")
        labels = self.labels if column == PREDICTION else ()
        return replace(self, values={column: self.values[column]}, labels=labels)

    def without_text(self) -> "Outputs":
        """With a predicted label as its code."""
        if not self.labels:
            return self
        codes = list(codes_of(self.labels).values())
        rises = (Number(high - low) for low, high in pairwise(codes))
        code = op.total(Number(codes[0]), *map(op.MULTIPLY, rises, self.passed))
        return replace(self, values=self.values | {PREDICTION: (code, ONE)}, labels=())


def is_numeral(label: str) -> bool:
    return bool(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", label))


def codes_of(labels: Sequence[str]) -> dict[str, float]:
    """Where there is no text, numerals stand for themselves, and other labels for their place."""
    are_numerals = all(map(is_numeral, labels))
    return {label: float(label if are_numerals else place) for place, label in enumerate(labels)}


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
    predictors = [let(f"eta{n}", each.tree) for n, each in enumerate(equations, 1)]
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
    return Outputs(extended, values, tuple(equations), labels, tuple(passed), cuts)


def _likeliest_cuts(intercepts: tuple[float, ...]) -> tuple[float, ...]:
    """By bisection: as the equation rises, the likeliest level never falls."""
    family = Ordinal(np.empty(0), np.empty(0), intercepts=intercepts)
    passed = np.arange(len(intercepts))
    low, high = -max(intercepts) - 50 + 0 * passed, -min(intercepts) + 50 + 0 * passed
    for _ in range(70):
        is_above = family.probabilities(middle := (low + high) / 2).argmax(axis=1) > passed
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return tuple(low.tolist())
