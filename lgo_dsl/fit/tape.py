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


def encode(
    expressions: Sequence[Expression], operators: Sequence[Operator], inputs: Sequence[Leaf]
) -> Tapes:
    """Tapes for unitless expressions. `inputs` names the rows of the matrix that they will read."""
    code_of = {operator.name: code for code, operator in enumerate(operators, start=1)}
    register_of = {leaf: index for index, leaf in enumerate(inputs)}
    arity = max((len(operator.parameters) for operator in operators), default=1)
    programs = [_program(each, code_of, register_of, arity) for each in expressions]
    lengths = np.array([len(codes) for codes, *_ in programs], np.int32)
    shape = len(programs), padded(lengths.max(initial=0), 16)
    width = padded(max((len(program[2]) for program in programs), default=0), 8)
    tapes = Tapes(
        np.zeros(shape, np.int32),
        np.zeros((*shape, arity), np.int32),
        lengths,
        np.zeros((len(programs), width)),
        np.array([program[3] for program in programs], np.int32),
    )
    flat_operands = tapes.operands.reshape(len(programs), shape[1] * arity)
    for row, (codes, operands, constants, _) in enumerate(programs):
        tapes.codes[row, : len(codes)] = codes
        flat_operands[row, : len(operands)] = operands
        tapes.constants[row, : len(constants)] = constants
    return tapes


def _program(
    expression: Expression, code_of: dict[str, int], register_of: dict[Leaf, int], arity: int
) -> tuple[list[int], list[int], list[float], int]:
    constants = [number.value for number in learned_slots(expression)]
    learned, slot_of = len(constants), _Slots()
    codes: list[int] = []
    operands: list[int] = []

    def emit(node: Expression) -> int:
        if isinstance(node, Call):
            sources = [emit(argument) for argument in node.arguments]
            operands.extend(sources + [0] * (arity - len(sources)))
            codes.append(code_of[node.operator.name])
            return len(register_of) + len(codes) - 1
        if not isinstance(node, Number):
            return register_of[node]
        if node.role:
            return -1 - slot_of(node)
        constants.append(node.value)
        return -len(constants)

    root = emit(expression)
    if not codes:
        return [COPY], [root], constants, learned
    return codes, operands, constants, learned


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
