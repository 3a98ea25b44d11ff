"""Expressions as arrays of instructions, which one compiled interpreter can run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Call, Expression, Leaf, Number, Operator, map_numbers, walk

Integers = NDArray[np.int32]
COPY = 0  # The instruction of a tree that is only a leaf; operators count from 1.


class Tapes(NamedTuple):
    """One row for each tree. The last instruction's result is the tree's value.

    An operand s >= 0 is a register: the inputs come first, then each instruction's result.
    An operand s < 0 is constant -1 - s. A tree's learned constants come before its fixed ones.
    """

    codes: Integers  # (trees, instructions)
    operands: Integers  # (trees, instructions, largest arity)
    lengths: Integers  # (trees,)
    constants: Floats  # (trees, constants)
    learned: Integers  # (trees,)

    def take(self, trees: NDArray[np.intp] | slice) -> "Tapes":
        return Tapes._make(part[trees] for part in self)


def padded(count: int, least: int) -> int:
    """The next power of two, so that few shapes are ever compiled."""
    return max(least, 1 << max(int(count) - 1, 0).bit_length())


class Program(NamedTuple):
    """A tree in prefix order. A code counts the operators and then the inputs, from 0.

    A code s < 0 is constant -1 - s.
    """

    codes: list[int]
    constants: list[float]
    learned: int


def assemble(
    programs: Sequence[Program], arities: Sequence[int], inputs: int, least: tuple[int, int]
) -> Tapes:
    """`least` is the room for instructions and for constants, unless a program needs more."""
    first, widest = len(arities), max(arities, default=1)
    padding = [[0] * (widest - each) for each in arities]
    all_codes, all_operands, lengths = list[int](), list[int](), []
    for program in programs:
        start, stack = len(all_codes), list[int]()
        for code in reversed(program.codes):
            if 0 <= code < first:
                all_operands += stack[: -arities[code] - 1 : -1] + padding[code]
                stack[len(stack) - arities[code] :] = [inputs + len(all_codes) - start]
                all_codes.append(code + 1)
            else:
                stack.append(code if code < 0 else code - first)
        if len(all_codes) == start:
            all_codes.append(COPY)
            all_operands += stack + [0] * (widest - 1)
        lengths.append(len(all_codes) - start)
    constants = np.array([value for each in programs for value in each.constants], float)
    return Tapes(
        _in_rows(np.array(all_codes, np.int32), lengths, least[0]),
        _in_rows(np.array(all_operands, np.int32).reshape(-1, widest), lengths, least[0]),
        np.array(lengths, np.int32),
        _in_rows(constants, [len(each.constants) for each in programs], least[1]),
        np.array([each.learned for each in programs], np.int32),
    )


def _in_rows(flat: np.ndarray, lengths: list[int], least: int) -> np.ndarray:
    width = least if (longest := max(lengths, default=0)) <= least else padded(longest, least)
    out = np.zeros((len(lengths), width, *flat.shape[1:]), flat.dtype)
    out[np.arange(width) < np.array(lengths)[:, None]] = flat
    return out


def encode(
    expressions: Sequence[Expression], operators: Sequence[Operator], inputs: Sequence[Leaf]
) -> Tapes:
    """Tapes for unitless expressions. `inputs` names the rows of the matrix that they will read."""
    keys = [*(operator.name for operator in operators), *inputs]
    code_of = {key: code for code, key in enumerate(keys)}

    def program(expression: Expression) -> Program:
        constants = [number.value for number in learned_slots(expression)]
        codes, learned, slot_of = [], len(constants), _Slots()
        for node in walk(expression):
            if not isinstance(node, Number):
                codes.append(code_of[node.operator.name if isinstance(node, Call) else node])
            elif node.role:
                codes.append(-1 - slot_of(node))
            else:
                constants.append(node.value)
                codes.append(-len(constants))
        return Program(codes, constants, learned)

    arities = [len(operator.parameters) for operator in operators]
    return assemble([program(each) for each in expressions], arities, len(inputs), (16, 8))


class _Slots:
    """Counts learned numbers from left to right; those that share a name share a slot."""

    def __init__(self) -> None:
        self._seen: dict[object, int] = {}

    def __call__(self, number: Number) -> int:
        return self._seen.setdefault(number.name or len(self._seen), len(self._seen))


def learned_slots(expression: Expression) -> list[Number]:
    """The learned numbers of an expression, in the order of its tape's constants."""
    slot_of = _Slots()
    learned = (node for node in walk(expression) if isinstance(node, Number) and node.role)
    return list({slot_of(number): number for number in learned}.values())


def with_constants(expression: Expression, constants: Floats) -> Expression:
    """The expression with the learned constants of its tape put back."""
    slot_of = _Slots()
    return map_numbers(
        expression, lambda n: replace(n, value=float(constants[slot_of(n)])) if n.role else n
    )
