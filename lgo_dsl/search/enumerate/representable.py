"""Whether any setting of a network's choices gives a target, in any spelling."""

from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.architecture import CHILD, Network, offered
from lgo_dsl.expression.tree import Call, Expression
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.enumerate.bank import Bank
from lgo_dsl.search.enumerate.matching import Matcher


class Verdict(NamedTuple):
    representable: bool | None  # None where there are too many trees to tell
    tree: Expression | None = None  # one that gives the target


def spells(network: Network, tree: Expression, level: int) -> bool:
    """Whether the operator at this level can be the top of this very tree."""
    if not isinstance(tree, Call) or tree.operator not in network.operators:
        return False
    options = offered(network.levels[level])
    return all(
        each in options or (CHILD in options and spells(network, each, level - 1))
        for each in tree.arguments
    )


def judge(network: Network, written: Expression, problem: Problem) -> Verdict:
    """The problem holds the target's values, without noise, and the network's operators."""
    if spells(network, written, network.depth - 1):
        return Verdict(True, written)
    bank = Bank(problem, network.terminals)
    terminals = [
        np.array([network.terminals.index(e) for e in offered(selection) if e != CHILD], np.intp)
        for selection in network.levels
    ]
    inputs = terminals[0]
    for above in terminals[1:]:
        if not bank.can_combine(inputs):
            return Verdict(None)
        inputs = bank.combine(inputs, beside=above)
    if bank.can_combine(inputs):
        matcher = Matcher(bank, bank.combine(inputs, beside=np.zeros(0, np.intp)))
        tree, complete = matcher.solve((), lambda: False), matcher.checked_all
    else:
        matcher = Matcher(bank, inputs)
        tree = matcher.solve([inputs], lambda: False)
        complete = matcher.checked_all and not matcher.uninverted
    return Verdict(True, tree) if tree is not None else Verdict(False if complete else None)
