"""Trees as flat tuples of genes in prefix order, which are quick to splice and to encode.

An int is a code: an operator's, or past those a leaf's. A float is a number to fit, and its class
is its type: a plain float stands where any expression may, the others as learned arguments.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.probing import is_switch, joins_gates
from lgo_dsl.expression.thresholds import GATE_SURCHARGE, size
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Number,
    Operator,
    Role,
    Variable,
    fold,
    substitute,
)
from lgo_dsl.fit.tape import Program, Tapes, assemble
from lgo_dsl.search.scaling import Scaling

MAX_INSTRUCTIONS = 24  # of one tree; fixed, so that one program is compiled
MAX_CONSTANTS = 8
FIXED_POWERS = (Fraction(2), Fraction(3), Fraction(1, 3))

Tree = tuple[int | float, ...]
Shape = tuple[int, ...]


class PosGene(float):
    pass


class ThrGene(float):
    pass


class RealGene(float):
    pass


LEARNED = {Role.POS: PosGene, Role.THR: ThrGene, Role.REAL: RealGene}
_ROLES: dict[type, Role] = {kind: role for role, kind in LEARNED.items()}


def _fixed_power(exponent: Fraction) -> Operator:
    """Unlike a fitted exponent, it may be put on a unit."""
    body = op.POWER(Variable("x"), Number(float(exponent)))
    return Operator(f"^{exponent}", (("x", Role.FEAT),), body)


POWERS = {exponent: _fixed_power(exponent) for exponent in FIXED_POWERS}


def shape_of(tree: Tree) -> Shape:
    """The tree less the values of its numbers."""
    return tuple([gene if type(gene) is int else -1 for gene in tree])


def constants_of(tree: Tree) -> list[float]:
    return [gene for gene in tree if type(gene) is not int]


def with_constants(tree: Tree, values: Sequence[float]) -> Tree:
    given = iter(values)
    return tuple([gene if type(gene) is int else type(gene)(next(given)) for gene in tree])


class Alphabet:
    """What each code means."""

    def __init__(self, operators: Sequence[Operator], scaling: Scaling) -> None:
        self.scaling = scaling
        searched = [each for each in operators if Role.FEAT in each.roles]
        searched += POWERS.values() if op.POWER in operators else ()
        # A number may multiply anything, whether or not products are searched.
        self.operators = list(dict.fromkeys([*searched, op.MULTIPLY]))
        self.acting = [scaling.operator(each) for each in self.operators]
        self.searched = range(len(dict.fromkeys(searched)))
        self.code = {operator: code for code, operator in enumerate(self.operators)}
        self.leaves = range(len(self.operators), len(self.operators) + len(scaling.leaves))
        self.arity = [len(each.parameters) for each in self.operators] + [0] * len(self.leaves)
        self.sizes = [_own_size(each) for each in self.operators] + list(map(size, scaling.leaves))
        self.is_gate = [_is_gate(each) for each in self.operators]
        self.is_gate += map(op.is_condition, scaling.leaves)

    def size(self, tree: Tree) -> int:
        sizes = self.sizes
        return sum([sizes[gene] if type(gene) is int else 1 for gene in tree])

    def fits(self, tree: Tree) -> bool:
        """Whether a tape has room for it."""
        codes, first = [gene for gene in tree if type(gene) is int], self.leaves.start
        calls = sum([code < first for code in codes])
        return len(tree) - len(codes) <= MAX_CONSTANTS and calls <= MAX_INSTRUCTIONS

    def end(self, tree: Tree, start: int) -> int:
        """Where the subtree that begins at `start` ends."""
        wanted, arity = 1, self.arity
        while wanted:
            gene = tree[start]
            wanted += arity[gene] - 1 if type(gene) is int else -1
            start += 1
        return start

    def arguments(self, tree: Tree) -> Iterator[Tree]:
        """Of the call at its root."""
        end = 1
        for _ in range(self.arity[int(tree[0])]):
            start, end = end, self.end(tree, end)
            yield tree[start:end]

    def expression(self, tree: Tree, leaves: Sequence[Expression] | None = None) -> Expression:
        """A scaled expression, over the scaling's variables unless other leaves are given."""
        leaves, stack = leaves or self.scaling.variables, list[Expression]()
        for gene in reversed(tree):
            if not isinstance(gene, int):
                stack.append(Number(float(gene), role=_ROLES.get(type(gene), Role.REAL)))
            elif gene in self.leaves:
                stack.append(leaves[gene - self.leaves.start])
            else:
                operator = self.operators[gene]
                arguments = [stack.pop() for _ in operator.parameters]
                if operator.body and operator in POWERS.values():
                    stack.append(substitute(operator.body, operator.bind(arguments)))
                else:
                    stack.append(operator(*arguments))
        return stack[0]

    def scaled(self, tree: Tree) -> Expression:
        """As `expression`, but ready to compute on the scaled columns whatever a body holds."""
        acting = dict(zip(self.operators, self.acting, strict=True))
        return fold(self.expression(tree), lambda x: x, lambda f, xs: acting.get(f, f)(*xs))

    def tree(self, scaled: Expression, role: Role = Role.FEAT) -> Tree:
        """The inverse of `expression`. A KeyError if it calls an operator that has no code."""
        match scaled:
            case Number(value):
                return (LEARNED.get(role, float)(value),)
            case Variable(name) if role is Role.FEAT:
                return (self.leaves[int(name)],)
            case Call(op.NEGATE, (argument,)):
                return (self.code[op.MULTIPLY], -1.0, *self.tree(argument))
            case Call(op.POWER, (base, Number(value))) if value in POWERS:
                return (self.code[POWERS[Fraction(value)]], *self.tree(base))
            case Call(operator, arguments) if role is Role.FEAT:
                parts = map(self.tree, arguments, operator.roles)
                return (self.code[operator], *(gene for part in parts for gene in part))
        raise KeyError(scaled)

    def tapes(self, trees: Sequence[Tree], inputs: int) -> Tapes:
        """For an evaluator of these operators and this many inputs, the leaves being the first."""
        arities = self.arity[: self.leaves.start]
        return assemble([*map(_program, trees)], arities, inputs, (MAX_INSTRUCTIONS, MAX_CONSTANTS))


def _program(tree: Tree) -> Program:
    slots, constants = count(-1, -1), constants_of(tree)
    codes = [gene if type(gene) is int else next(slots) for gene in tree]
    return Program(codes, constants, len(constants))


def _own_size(operator: Operator) -> int:
    return 1 + (operator in POWERS.values()) + GATE_SURCHARGE * operator.roles.count(Role.THR)


def _is_gate(operator: Operator) -> bool:
    return joins_gates(operator) or (Role.THR in operator.roles and is_switch(operator))
