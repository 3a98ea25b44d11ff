"""What the search builds with. A model is a sum of terms, and a term a product of factors.

There is no `or` among them: with an intercept, "a or b" is "not a and not b" with the other sign.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.probing import connective, step_limit
from lgo_dsl.expression.tree import Expression, Variable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.gates.shapes import Shape, shapes_of
from lgo_dsl.select.noise import rows_of_a_rare_step
from lgo_dsl.units.registry import tidy
from lgo_dsl.units.unit import ONE

LABEL, STEP, LINEAR = -2, -1, 0  # kinds of factor; from LINEAR up, the index of a shape
MAX_FACTORS = 4
MAX_LABELS = 50  # of one category: the commonest
MAX_ROW_SHARE = 0.6  # the share of a curved term's variance that one row may hold
CREST = 0.1  # the least share of the rows under the upper half of a tame peak
OPEN = 0.85  # a gate must be seen this far open, and as far closed


class Factor(NamedTuple):
    input: int
    kind: int
    values: tuple[float, ...] = ()  # labels' indices, a step's cut, or a shape's knobs
    negated: bool = False  # 1 less the factor

    @property
    def base(self) -> "Factor":
        return Factor(self.input, self.kind, self.values) if self.negated else self

    @property
    def opposite(self) -> "Factor":
        return Factor(self.input, self.kind, self.values, not self.negated)


Term = tuple[Factor, ...]  # sorted


def term_of(factors: Iterable[Factor]) -> Term:
    return tuple(sorted(set(factors)))


def bases_of(terms: Iterable[Term]) -> list[Factor]:
    return list(dict.fromkeys(factor.base for term in terms for factor in term))


def exchanged(terms: Iterable[Term], changes: dict[Factor, Factor]) -> tuple[Term, ...]:
    """The terms with some base factors replaced, wherever they stand."""

    def change(factor: Factor) -> Factor:
        new = changes.get(factor.base)
        return factor if new is None else new.opposite if factor.negated else new

    return tuple(dict.fromkeys(term_of(map(change, term)) for term in terms))


def assuming(terms: Iterable[Term], condition: Factor) -> tuple[Term, ...]:
    """The terms as they would be if a condition always held."""
    possible = (term for term in terms if condition.opposite not in term)
    return tuple(tuple(factor for factor in term if factor != condition) for term in possible)


def _least_rows(problem: Problem, tame: bool) -> int:
    """On each side of a cut: enough that it is no excuse for outliers, unless a step is plain."""
    against_outliers = 0 if problem.family.link else round(math.sqrt(problem.rows) / 4)
    usual = max(2 if problem.rows < 30 else 5, against_outliers)
    return usual if tame else min(rows_of_a_rare_step(problem) or usual, usual)


class Vocabulary:
    """The factors that a problem's inputs and operators allow, with their values on its rows."""

    def __init__(
        self,
        problem: Problem,
        like: "Vocabulary | None" = None,
        derived: Sequence[Expression] = (),
        tame: bool = False,
    ) -> None:
        """With `like`, the same factors on other rows. `derived` arguments take gates alone.

        A `tame` vocabulary has no shape that shoots up at an end of its input, and multiplies a
        curve by conditions alone.
        """
        self.tame: bool = like.tame if like else tame
        self.problem, self.rows = problem, problem.rows
        self.least_rows: int = (
            like.least_rows if like and like.rows == self.rows else _least_rows(problem, self.tame)
        )
        self.names = [
            name
            for name in problem.columns
            if not (problem.dimensionless and problem.units.get(name, ONE).dimension)
        ]
        derived = [*(like.derived if like else ()), *derived]
        self.derived: list[Expression] = derived
        self.arguments: list[Expression] = [*map(Variable, self.names), *derived]
        self.units = [problem.units.get(name, ONE) for name in self.names]
        self.units += [tidy(unit_of(each, problem.units)) for each in derived]
        self.inputs = [problem.columns[name] for name in self.names]
        self.inputs += [
            evaluate(each, problem.columns, problem.units, unit, self.rows)
            for each, unit in zip(derived, self.units[len(self.names) :], strict=True)
        ]
        limits = [limit for each in problem.operators if (limit := step_limit(each))]
        self.has_steps = bool(limits)
        self._bare_steps = any(not limit.keeps_magnitude for limit in limits)
        self.multiplies = op.MULTIPLY in problem.operators
        self.conjoins = any(connective(each) == "and" for each in problem.operators)
        new = range(len(like.inputs) if like else 0, len(self.inputs))
        self.labels: list[list[object]] = [*(like.labels if like else ()), *map(self._labels, new)]
        self.shapes: list[list[Shape]] = [*(like.shapes if like else ()), *map(self._shapes, new)]
        self.cuttable = [i for i, shapes in enumerate(self.shapes) if shapes and not self.labels[i]]
        self.orders = {
            index: np.argsort(self.inputs[index], kind="stable") for index in self.cuttable
        }
        kept = max(64, 2**24 // self.rows)
        self.values = lru_cache(kept)(self._values)
        self.column = lru_cache(kept)(self._column)
        self.allows = lru_cache(2**14)(self._allows)

    def _labels(self, index: int) -> list[object]:
        column = self.inputs[index]
        if column.dtype.kind == "f":  # A column of 0 and 1 has no threshold to find.
            is_plain = self.units[index] == ONE and index < len(self.names)
            return [1.0, 0.0] if is_plain and np.isin(column, (0, 1)).all() else []
        labels, counts = np.unique(column, return_counts=True)
        return labels[np.sort(np.argsort(-counts, kind="stable")[:MAX_LABELS])].tolist()

    def _shapes(self, index: int) -> list[Shape]:
        if self.inputs[index].dtype.kind != "f":
            return []
        itself, *curves = shapes_of(self.inputs[index], self.units[index], self.problem)
        curves = [each for each in curves if not (self.tame and each.is_steep)]
        return [itself, *(each for each in curves if each.side or index < len(self.names))]

    def size(self, term: Term) -> int:
        """The nodes that a term adds, with its coefficient, before rules are joined."""

        def own(factor: Factor) -> int:
            if factor.kind == LABEL:  # A binary input stands for itself.
                return 1 if self.shapes[factor.input] else 4 * len(factor.values) - 1
            return 5 if factor.kind == STEP else self.shape(factor).size

        return 2 + sum(1 + own(factor) + 2 * self.is_derived(factor) for factor in term)

    def is_derived(self, factor: Factor) -> bool:
        return factor.input >= len(self.names)

    def label_factors(self) -> list[Factor]:
        """Of two labels, one is the other's negation."""
        return [
            Factor(index, LABEL, (label,))
            for index, labels in enumerate(self.labels)
            for label in range(len(labels) if len(labels) > 2 else min(len(labels), 1))
        ]

    def linear_factors(self) -> list[Factor]:
        return [Factor(index, LINEAR) for index in self.cuttable if index < len(self.names)]

    def kept_terms(self) -> list[Term]:
        """The main effects of the inputs that must stay. A category needs all labels but one."""
        factors = self.linear_factors() + self.label_factors()
        kept = [(each,) for each in factors if self.names[each.input] in self.problem.kept]
        return [t for t in kept if t[0].values != (0,) or len(self.labels[t[0].input]) <= 2]

    def curved_shapes(self, index: int) -> list[tuple[int, Shape]]:
        """With their kinds. A gate that opens downward is left out if it is a mere negation."""
        shapes = self.shapes[index]
        spare = "below" if any(shape.side == "above" for shape in shapes) else ""
        return [(k, shape) for k, shape in enumerate(shapes) if k != LINEAR and shape.side != spare]

    def can_join(self, parent: Term, index: int) -> bool:
        """Whether the operators can write the parent times a step on this input."""
        conditions = [factor for factor in parent if self.is_condition(factor)]
        curves = [factor for factor in parent if factor not in conditions]
        return self._can_be_written([*conditions, Factor(index, STEP)], curves)

    def shape(self, factor: Factor) -> Shape:
        return self.shapes[factor.input][factor.kind]

    def is_gate(self, factor: Factor) -> bool:
        """A step, or a gate with a width."""
        return factor.kind == STEP or (factor.kind > LINEAR and bool(self.shape(factor).side))

    def is_condition(self, factor: Factor) -> bool:
        return factor.kind == LABEL or self.is_gate(factor)

    def side(self, gate: Factor) -> str | None:
        return "above" if gate.kind == STEP else self.shape(gate).side

    def cut(self, gate: Factor) -> float:
        return gate.values[0 if gate.kind == STEP else self.shape(gate).threshold]

    def _values(self, factor: Factor) -> Floats:
        column = self.inputs[factor.input]
        if factor.negated:
            return 1 - self.values(factor.base)
        if factor.kind == LABEL:
            labels = self.labels[factor.input]
            return 1.0 * np.any([column == labels[int(each)] for each in factor.values], axis=0)
        if factor.kind == STEP:
            return (column > factor.values[0]).astype(float)
        return self.shape(factor).values(column, factor.values)

    def _column(self, term: Term) -> Floats:
        if len(term) < 2:
            return self.values(term[0]) if term else np.ones(self.rows)
        return self.column(term[:-1]) * self.values(term[-1])

    def _allows(self, term: Term) -> bool:
        conditions = [factor for factor in term if self.is_condition(factor)]
        curves = [factor for factor in term if factor not in conditions]
        if not 0 < len(term) <= MAX_FACTORS or not self._can_be_written(conditions, curves):
            return False
        if len(term) > 1 and any(each.kind == LABEL and each.values[1:] for each in term):
            return False  # Labels are merged for a main effect, and mean nothing beyond it.
        for factor in conditions:  # Each must part the rows that the others let through.
            others = self.column(tuple(each for each in conditions if each != factor))
            values = self.values(factor)[others > 0.5]
            if (
                min(np.count_nonzero(values > OPEN), np.count_nonzero(values < 1 - OPEN))
                < self.least_rows
            ):
                return False
        if not curves:
            return True
        if not all(map(self._is_seen_whole, curves)):
            return False
        squares = (self.column(term) - self.column(term).mean()) ** 2
        share = (
            1 if term[0].kind == LINEAR and len(term) == 1 else max(MAX_ROW_SHARE, 15 / self.rows)
        )
        return bool(0 < squares.max() <= share * squares.sum() < np.inf)

    def _is_seen_whole(self, curve: Factor) -> bool:
        """Whether the rows show what makes it that shape, and not a spike, a line or a step."""
        shape, values = self.shape(curve), self.values(curve)
        operator = getattr(shape.template, "operator", None)
        if shape.is_peak:
            flanks = self.inputs[curve.input][values < 0.5] > curve.values[0]
            crest = self.inputs[curve.input][values > 0.5]
            is_wide = len(np.unique(crest)) > 2 and (
                not self.tame or len(crest) > CREST * self.rows
            )
            return bool(flanks.any() and not flanks.all() and is_wide)
        if operator == op.SIGMOID:
            return bool(values.min() < 0.25 and values.max() > 0.75)
        is_linked = bool(self.problem.family.link)
        # It must level off, among the rows. Under a link, growth is exponential already.
        if (operator == op.EXP and is_linked) or (self.tame and operator in (op.EXP, op.DIVIDE)):
            is_midway = (0.2 * values.max() < values) & (values < 0.8 * values.max())
            is_readable = 0.1 < values.max() <= 1  # A decay from far off needs a huge coefficient.
            return bool(is_midway.mean() > 0.1 and is_readable)
        return True

    def _can_be_written(self, conditions: list[Factor], curves: list[Factor]) -> bool:
        steps = [factor for factor in conditions if factor.kind == STEP]
        own = [step for step in steps if Factor(step.input, LINEAR) in curves]
        if not self._bare_steps and (steps != own or len(steps) > 1):
            return False  # Only x * (x > b) is on offer.
        if self.tame and len(curves) > 1 and any(each.kind > LINEAR for each in curves):
            return False
        pieces = len(curves) + bool(conditions if self._bare_steps else set(conditions) - set(own))
        return (
            len(curves) <= 2
            and (pieces < 2 or self.multiplies)
            and (len(conditions) < 2 or self.conjoins)
        )
