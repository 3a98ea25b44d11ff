"""A population as flat arrays, from which tapes are made without visiting nodes one by one.

Offspring share most of their subtrees, so the commonest are computed once and read as columns.
"""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats, apply
from lgo_dsl.expression.tree import Operator, Role
from lgo_dsl.fit.tape import COPY, Tapes, padded
from lgo_dsl.papers.deng.trees import COLUMN, CONSTANT, LINK, MAX_HEIGHT, Branch, Tree

Indices = NDArray[np.intp]
LEAST_TAPE = 256  # Generous, because each longer shape is compiled anew.
_END = Branch("end", [Role.FEAT], Role.FEAT, COPY)  # so that a lone leaf has an instruction too


class Nodes(NamedTuple):
    """The nodes of all trees, each after its arguments."""

    code: Indices
    value: Floats
    owner: Indices  # its tree
    arguments: Indices  # (nodes, largest arity), and -1 where it has no more
    live: NDArray[np.bool_]  # whether its tree still needs it


def flatten(trees: Sequence[Tree], operators: Sequence[Operator]) -> Nodes:
    nodes = list(chain.from_iterable(chain(reversed(tree), [_END]) for tree in trees))
    code = np.fromiter(map(attrgetter("code"), nodes), np.intp)
    value = np.fromiter(map(attrgetter("value"), nodes), float)
    owner = np.repeat(np.arange(len(trees)), [len(tree) + 1 for tree in trees])
    code, value, owner = (each[code != LINK] for each in (code, value, owner))
    arities = np.array([1, *(len(each.parameters) for each in operators)])
    arity, count = np.where(code >= 0, arities[np.maximum(code, 0)], 0), len(code)
    # Run as a stack machine, an argument is the latest node that left the stack at its height.
    keys = np.cumsum(1 - arity) * count + np.arange(count)
    order, arguments = np.argsort(keys, kind="stable"), np.full((count, arities.max()), -1)
    for position in range(arities.max()):
        calls = np.flatnonzero(arity > position)
        wanted = keys[calls] + (arity[calls] - 1 - position) * count
        arguments[calls, position] = order[np.searchsorted(keys[order], wanted) - 1]
    return Nodes(code, value, owner, arguments, np.ones(count, bool))


def share(
    nodes: Nodes, operators: Sequence[Operator], columns: Sequence[Floats], most: int
) -> tuple[Nodes, list[Floats]]:
    """The same trees with their `most` commonest subtrees as columns, and all the columns."""
    calls, columns = np.flatnonzero(nodes.code > COPY), list(columns)
    _, first, kind, counts = np.unique(_fingerprints(nodes, calls), True, True, True)
    # A subtree is as common as any that holds it, and is met sooner: so it is computed first.
    chosen = np.lexsort((first, -counts))[:most]
    column_of = np.full(len(first), -1)
    column_of[chosen] = len(columns) + np.arange(len(chosen))
    code, value, live = nodes.code.copy(), nodes.value.copy(), nodes.live.copy()
    shared = calls[column_of[kind] >= 0]
    code[shared], value[shared] = COLUMN, column_of[kind][column_of[kind] >= 0]
    beneath = nodes.arguments[shared]
    live[beneath[beneath >= 0]] = False
    for index in calls[first[chosen]]:
        sources = (each for each in nodes.arguments[index] if each >= 0)
        values = [columns[int(value[i])] if code[i] == COLUMN else value[i] for i in sources]
        with np.errstate(all="ignore"):
            columns.append(apply(operators[nodes.code[index] - 1], values, "numpy"))
    return nodes._replace(code=code, value=value, live=live), columns


def _fingerprints(nodes: Nodes, calls: Indices) -> NDArray[np.uint64]:
    """A 64-bit hash of the subtree under each call."""
    odd = np.random.default_rng(0).integers(2**63, size=nodes.arguments.shape[1] + 2, dtype="u8")
    odd, below = 2 * odd + 1, nodes.arguments[calls]

    def mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
        bits = (bits ^ (bits >> 32)) * odd[0]
        return bits ^ (bits >> 29)

    own = mixed(mixed(nodes.value.view("u8")) + nodes.code.astype("u8") * odd[1])
    hashes = np.append(own, np.uint64(0))  # for the argument -1
    for _ in range(MAX_HEIGHT):
        hashes[calls] = mixed(own[calls] + hashes[below] @ odd[2:])
    return hashes[calls]


def to_tapes(nodes: Nodes, columns: int) -> Tapes:
    code, value, owner, arguments, live = nodes
    is_call, is_constant = live & (code >= COPY), live & (code == CONSTANT)
    (step, lengths), (slot, counts) = (_places(each, owner) for each in (is_call, is_constant))
    source = np.select([code == COLUMN, is_constant], [value, -1 - slot], columns + step)
    shape = len(lengths), padded(max(lengths.max(), counts.max()), LEAST_TAPE)
    tapes = Tapes(
        np.zeros(shape, np.int32),
        np.zeros((*shape, arguments.shape[1]), np.int32),
        lengths.astype(np.int32),
        np.zeros(shape),
        np.zeros(len(lengths), np.int32),
    )
    tapes.codes[owner[is_call], step[is_call]] = code[is_call]
    tapes.operands[owner[is_call], step[is_call]] = np.append(source, 0)[arguments[is_call]]
    tapes.constants[owner[is_constant], slot[is_constant]] = value[is_constant]
    return tapes


def _places(chosen: NDArray[np.bool_], owner: Indices) -> tuple[Indices, Indices]:
    """Each chosen node's place among those of its tree, and how many each tree has."""
    counts = np.bincount(owner[chosen], minlength=owner[-1] + 1)
    return np.cumsum(chosen) - 1 - (np.cumsum(counts) - counts)[owner], counts
