"""The terms of an equation, and their forms: what is left when their numbers are let go."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

from lgo_dsl.audit.gates import argument_key
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.probing import step_limit, step_of
from lgo_dsl.expression.terms import sum_of, terms_of
from lgo_dsl.expression.text import text
from lgo_dsl.expression.thresholds import kink_of, thresholds_of
from lgo_dsl.expression.tree import Call, Expression, Level, Number, Variable, names_in, walk

NEAR = 0.1  # of the argument's spread: how close two seeds' cuts are if they are one
EXPONENT_SPREAD = 3.0  # so that exponents are one within 0.3
Factor = tuple[Expression, bool]  # and whether it divides


class Form(NamedTuple):
    key: str
    places: tuple[float, ...] = ()  # of its cuts and exponents, in spreads

    def is_like(self, other: "Form") -> bool:
        pairs = zip(self.places, other.places, strict=False)
        return self.key == other.key and all(abs(a - b) <= NEAR for a, b in pairs)


def terms_in(equation: Expression) -> list[Expression]:
    """Without coefficients. A category stands as its name, however many labels it has.

    Where the one term is a product with an exponential or a free power, the terms are its factors,
    and the terms of a sum under `exp` are such factors.
    """
    terms = list(dict.fromkeys(_summands(equation)))
    factors = _factors(terms[0]) if len(terms) == 1 else []
    if not any(_is_free_power(each) for each, _ in factors):
        return terms
    parts: list[Expression] = []
    for factor, divides in factors:
        if isinstance(factor, Call) and factor.operator == op.EXP and not divides:
            inner = (sum_of([each]) for each in terms_of(factor.arguments[0]))
            parts += [_named(op.EXP(each)) for each in inner if names_in(each)]
        else:
            parts.append(_product([(_named(factor), divides)]))
    return list(dict.fromkeys(parts))


def form_of(term: Expression, place: Callable[[Expression, Expression], float]) -> Form:
    """A step alone has one form whichever way it opens, as the intercept makes up the rest."""

    def joined(name: str, parts: Iterable[Form]) -> Form:
        keys, places = zip(*parts, strict=True)
        return Form(f"{name}({','.join(keys)})", sum(places, ()))

    def visit(node: Expression, is_alone: bool = False) -> Form:
        if not isinstance(node := _named(node) if is_alone else node, Call):
            return Form(text(node))
        if kink := kink_of(node):
            return Form(f"kink {argument_key(kink.argument)}", (place(kink.argument, kink.cut),))
        limit, varying = step_limit(node.operator), list(filter(names_in, node.arguments))
        if limit and not limit.keeps_magnitude:
            return visit(step_of(node), is_alone)
        if cuts := list(thresholds_of(node)):
            name = node.operator.name
            if node.operator in op.ORDERINGS:
                relation = node.operator if cuts[0][1] else op.MIRRORED[node.operator]
                name = "step" if is_alone else op.ORDERINGS[relation]
            parts = (Form(argument_key(x), (place(x, node.arguments[at]),)) for x, at in cuts)
            return joined(name, parts)
        match node:
            case Call(op.ADD | op.SUBTRACT | op.MULTIPLY | op.NEGATE) if len(varying) == 1:
                return visit(varying[0], is_alone)
            case Call(op.DIVIDE, (above, _)) if varying == [above]:
                return visit(above, is_alone)
            case Call(op.EXP):
                return joined("exp", [visit(varying[0], is_alone)])
            case Call(op.POWER, (base, Number(exponent))):
                return joined("^", [visit(base), Form("", (exponent / EXPONENT_SPREAD,))])
            case Call(op.ADD | op.SUBTRACT):
                return joined("+", sorted(map(visit, _summands(node))))
            case Call(op.MULTIPLY | op.DIVIDE | op.AND):
                factors = (
                    joined("/", [visit(part)]) if divides else visit(part)
                    for each, divides in _factors(node)
                    for part in op.operands(each, op.AND)
                )
                return joined("*", sorted(factors))
            case Call(op.OR):
                return joined("or", sorted(map(visit, filter(names_in, op.operands(node, op.OR)))))
        return joined(node.operator.name, map(visit, varying))

    return visit(term, is_alone=True)


def _summands(node: Expression) -> list[Expression]:
    terms: list[Expression] = []
    for term in filter(names_in, op.operands(node, op.ADD, op.SUBTRACT)):
        factors = [(_named(f) if _is_sum(f) else f, divides) for f, divides in _factors(term)]
        first, divides = factors[0]
        if len(factors) > 1 or divides:
            terms.append(_product(factors))
        else:
            terms += _summands(first) if _is_sum(first) else [_named(first)]
    return terms


def _factors(node: Expression, divides: bool = False) -> list[Factor]:
    """Those that read an input."""
    match node:
        case Call(op.MULTIPLY | op.NEGATE, parts):
            return [each for part in parts for each in _factors(part, divides)]
        case Call(op.DIVIDE, (above, below)):
            return _factors(above, divides) + _factors(below, not divides)
    return [(node, divides)] if names_in(node) else []


def _product(factors: list[Factor]) -> Expression:
    above = [each for each, divides in factors if not divides] or [Number(1.0)]
    below = [each for each, divides in factors if divides]
    return reduce(op.DIVIDE, below, reduce(op.MULTIPLY, above))


def _named(node: Expression) -> Expression:
    """A category's name for what reads that category alone."""
    is_category = len(names := names_in(node)) == 1 and any(
        isinstance(n, Level) for n in walk(node)
    )
    return Variable(names[0]) if is_category else node


def _is_sum(node: Expression) -> bool:
    return isinstance(node, Call) and node.operator in (op.ADD, op.SUBTRACT)


def _is_free_power(factor: Expression) -> bool:
    match factor:
        case Call(op.POWER, (_, Number(exponent))):
            return bool(2 * exponent % 1)
    return isinstance(factor, Call) and factor.operator == op.EXP
