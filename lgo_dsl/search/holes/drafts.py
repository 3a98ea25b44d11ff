"""A formula with something in each hole."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import plain_signs, sum_of, terms_of
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Number,
    Operator,
    Variable,
    fold,
    learned_in,
    map_numbers,
    substitute,
)
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import Parameter, System, parameterised


@dataclass(frozen=True)
class Draft:
    """Every learned number, in the frame or in a filling, has a name of its own."""

    frame: Expression  # the user's formula, with a Variable for each hole
    fillings: Mapping[str, Expression]
    declared: tuple[Parameter, ...]

    @property
    def whole(self) -> Expression:
        return substitute(self.frame, self.fillings)

    @property
    def system(self) -> System:
        return System.of(self.whole, self.declared)

    @property
    def written(self) -> System:
        """A hole that is a term gives its own terms to the sum, and no `+ -2 * x` is left."""
        fillings = {name: plain_signs(each) for name, each in self.fillings.items()}

        def call(operator: Operator, arguments: list[Expression]) -> Expression:
            match operator, arguments:
                case op.ADD | op.SUBTRACT, [left, Variable(hole)] if hole in fillings:
                    sign = 1 if operator == op.ADD else -1
                    terms = [(sign * own, term) for own, term in terms_of(fillings[hole])]
                    joined = plain_signs(sum_of([(1, Variable(hole)), *terms]))
                    return substitute(joined, {hole: left})
            return operator(*arguments)

        whole = substitute(fold(self.frame, lambda leaf: leaf, call), fillings)
        return System.of(whole, self.declared)

    def filled(self, hole: str, filling: Expression) -> "Draft":
        return replace(self, fillings={**self.fillings, hole: filling})

    def with_numbers(self, numbers: Iterable[Number]) -> "Draft":
        by_name = {number.name: number for number in numbers}

        def put(expression: Expression) -> Expression:
            return map_numbers(expression, lambda n: by_name.get(n.name, n) if n.role else n)

        fillings = {name: put(each) for name, each in self.fillings.items()}
        return replace(self, frame=put(self.frame), fillings=fillings)

    def fitted_as(self, system: System) -> "Draft":
        return self.with_numbers(learned_in(system.equation))

    def with_values(self, values: Mapping[str, float]) -> "Draft":
        known = (number for number in learned_in(self.whole) if number.name in values)
        return self.with_numbers(replace(n, value=values[n.name or ""]) for n in known)


def as_filling(found: Expression, hole: str, problem: Problem) -> Expression:
    """What a search found, with names for its fitted numbers that are the hole's own."""
    return map_numbers(
        parameterised(found, problem.units).equation,
        lambda n: replace(n, name=f"{hole}{ANONYMOUS}{n.name}") if n.role else n,
    )
