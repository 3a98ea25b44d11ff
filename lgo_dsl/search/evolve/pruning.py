"""Removing the calls that explain nothing.

A fit can imitate a shorter tree by running off to a limit: x * (x + 1e9) stands for 1e9 * x, and a
sigmoid of next to no steepness stands for its argument.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import inf

import numpy as np

from lgo_dsl.expression.compute import compute
from lgo_dsl.search.evolve.fitting import FittedSum, Fitter
from lgo_dsl.search.evolve.front import SOLVED
from lgo_dsl.search.evolve.genes import Tree
from lgo_dsl.search.evolve.grammar import Grammar, Unmendable


def pruned(model: FittedSum, fitter: Fitter, grammar: Grammar) -> FittedSum:
    """It fits as well as the model does, and is the model itself if nothing can go."""
    bar = max(model.unexplained * (1 + 1e-6), SOLVED)
    while shorter := next(
        (each for each in _shorter(model, fitter, grammar) if each.unexplained <= bar < inf), None
    ):
        model = shorter
    return model


def _shorter(model: FittedSum, fitter: Fitter, grammar: Grammar) -> Iterator[FittedSum]:
    for place, term in enumerate(model.terms):
        for tree in _less_one_call(term, fitter, grammar):
            values = model.values.copy()
            values[place] = fitter.values([tree])[0]
            yield fitter.solve((*model.terms[:place], tree, *model.terms[place + 1 :]), values)


def _less_one_call(term: Tree, fitter: Fitter, grammar: Grammar) -> Iterator[Tree]:
    """The term with one of its calls replaced by that call's mean, or by one of its arguments."""
    alphabet = grammar.alphabet
    for start, gene in enumerate(term):
        if type(gene) is not int or gene in alphabet.leaves:
            continue
        end = alphabet.end(term, start)
        call = term[start:end]
        mean = float(np.mean(compute(alphabet.scaled(call), fitter.columns)))
        varying = [each for each in alphabet.arguments(call) if type(each[0]) is int]
        for replacement in [(mean,), *varying]:
            with suppress(Unmendable):
                tree = grammar.term(term[:start] + replacement + term[end:])
                if alphabet.size(tree) < alphabet.size(term):
                    yield tree
