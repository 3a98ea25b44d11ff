"""New trees from old ones. Only Feat positions are cut, so learned arguments stay in place."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from math import exp, isfinite
from random import Random

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.tree import Role
from lgo_dsl.search.evolve.genes import POWERS, PosGene, RealGene, ThrGene, Tree
from lgo_dsl.search.evolve.grammar import Grammar, Unmendable

SAMPLED_ROWS = 48  # on which a new gate's argument is computed, to start its threshold among them
Change = Callable[[Tree, Sequence[Tree]], Tree]  # of a subtree, given the trees that may donate


class Variation:
    def __init__(self, grammar: Grammar, random: Random) -> None:
        self._grammar, self._alphabet, self._random = grammar, grammar.alphabet, random
        alphabet, scaling = self._alphabet, self._alphabet.scaling
        rows = random.choices(range(len(scaling.target)), k=SAMPLED_ROWS)
        self._sample = {name: values[rows] for name, values in scaling.columns.items()}
        self._roles = [operator.roles for operator in alphabet.operators]
        self._times = alphabet.code[op.MULTIPLY]
        self._plus = alphabet.code.get(op.ADD, alphabet.code.get(op.SUBTRACT))
        self._power = alphabet.code.get(op.POWER)
        weights = {op.MULTIPLY: 4, op.DIVIDE: 3, op.ADD: 2}
        weights |= dict.fromkeys(list(POWERS.values())[1:], 0)
        self._operators = [
            code
            for code in alphabet.searched
            for _ in range(weights.get(alphabet.operators[code], 1))
        ]
        shares: dict[Change, int] = {
            self._cross: 12,
            self._graft: 12,
            self._regrow: 10,
            self._wrap: 24,
            self._swap_operator: 6,
            self._hoist: 8,
            self._perturb: 22,
            self._jitter: 6,
        }
        self._changes, self._shares = list(shares), list(accumulate(shares.values()))

    def term(self, parent: Tree | None, donors: Sequence[Tree]) -> Tree | None:
        """A term of the target, bred from a parent or else new. None if the try came to nothing."""
        try:
            tree = (
                self.grow(self._random.randint(0, 3))
                if parent is None
                else self.vary(parent, donors)
            )
            return self._grammar.term(tree)
        except Unmendable:
            return None

    def vary(self, parent: Tree, donors: Sequence[Tree]) -> Tree:
        """The parent with one subtree changed. The grammar must then mend it."""
        start, end = self._cut(parent)
        (change,) = self._random.choices(self._changes, cum_weights=self._shares)
        new = change(parent[start:end], donors or [parent])
        if self._grammar.dimensionless and self._random.random() < 0.7:
            new = self._grammar.mend(new, self._grammar.parse(parent[start:end]).type)
        return parent[:start] + new + parent[end:]

    def grow(self, calls: int) -> Tree:
        """A random tree with this many operators. The grammar must then mend it."""
        if not calls or not self._operators:
            return (self._random.choice(self._alphabet.leaves),)
        return self._call(self.grow(calls - 1), self._side)

    def _side(self) -> Tree:
        """A further argument: a leaf, a number, or now and then a call."""
        chance = self._random.random()
        return (self._number(),) if chance < 0.25 else self.grow(chance > 0.85)

    def _number(self) -> float:
        return self._random.choice((-1, 1)) * exp(self._random.gauss(0, 0.8))

    def _call(self, argument: Tree, other: Callable[[], Tree], code: int | None = None) -> Tree:
        """An operator with this as one of its Feat arguments."""
        random = self._random
        if not self._operators:
            return argument
        code = random.choice(self._operators) if code is None else code
        roles = self._roles[code]
        if code == self._power and random.random() < 0.8:
            return (code, *argument, self._number())
        if len(roles) == 1 and random.random() < 0.3:
            argument = (self._times, self._number(), *argument)
        place = random.choice([i for i, role in enumerate(roles) if role is Role.FEAT])
        location, spread = self._locate(argument) if Role.THR in roles else (1.0, 1.0)
        genes: Tree = (code,)
        for index, role in enumerate(roles):
            if role is Role.FEAT:
                genes += argument if index == place else other()
            elif role is Role.THR:
                genes += (ThrGene(location + (0 if index < 3 else random.gauss(0, spread))),)
            elif role is Role.POS:  # It may be a steepness, a width or an exponent.
                scale = random.choice((4 / spread, 4 / spread, spread / 4, 1.0))
                genes += (PosGene(scale * exp(random.gauss(0, 0.7))),)
            else:
                genes += (RealGene(self._number()),)
        return genes

    def _locate(self, argument: Tree) -> tuple[float, float]:
        """The argument's value on some row, and its spread."""
        with np.errstate(all="ignore"):
            values = np.atleast_1d(compute(self._alphabet.scaled(argument), self._sample))
            spread = float(values.std())
        if not (isfinite(spread) and spread > 0):
            raise Unmendable
        return float(values[self._random.randrange(len(values))]), spread

    def _cut(self, tree: Tree) -> tuple[int, int]:
        while type(tree[start := self._random.randrange(len(tree))]) not in (int, float):
            pass
        return start, self._alphabet.end(tree, start)

    def _donated(self, donors: Sequence[Tree]) -> Tree:
        donor = self._random.choice(donors)
        return donor if self._random.random() < 0.3 else donor[slice(*self._cut(donor))]

    def _cross(self, _: Tree, donors: Sequence[Tree]) -> Tree:
        return self._donated(donors)

    def _graft(self, subtree: Tree, donors: Sequence[Tree]) -> Tree:
        return self._call(subtree, lambda: self._donated(donors))

    def _regrow(self, _: Tree, __: Sequence[Tree]) -> Tree:
        return self._side() if self._random.random() < 0.7 else self.grow(2)

    def _wrap(self, subtree: Tree, _: Sequence[Tree]) -> Tree:
        return self._call(subtree, self._side)

    def _swap_operator(self, subtree: Tree, _: Sequence[Tree]) -> Tree:
        head = subtree[0]
        if type(head) is not int or head in self._alphabet.leaves:
            return self.grow(0)
        alike = [code for code in self._operators if self._roles[code] == self._roles[head]]
        return (self._random.choice(alike or [head]), *subtree[1:])

    def _hoist(self, subtree: Tree, _: Sequence[Tree]) -> Tree:
        return subtree[slice(*self._cut(subtree))] if len(subtree) > 1 else (1.0,)

    def _perturb(self, subtree: Tree, donors: Sequence[Tree]) -> Tree:
        """A change that starts near none at all, so that the fit decides how far it goes."""
        chance, small = self._random.random(), 0.01 * self._number()
        if chance < 0.15 and self._power is not None:
            return (self._power, *subtree, 1 + small)
        if chance < 0.25 or self._plus is None:
            return (self._times, 1 + small, *subtree)
        if chance < 0.45:
            return (self._plus, *subtree, small)
        other = self.grow(0) if self._random.random() < 0.7 else self._donated(donors)
        if chance < 0.8 or self._times not in self._alphabet.searched:
            return (self._plus, *subtree, self._times, small, *other)
        return (self._times, *subtree, self._plus, *other, 1 / small)

    def _jitter(self, subtree: Tree, _: Sequence[Tree]) -> Tree:
        """Micro-mutation: a gate's threshold moves and its steepness changes, or a number does."""
        head, random = subtree[0], self._random
        spread = 1.0
        if type(head) is int and head < len(self._roles) and self._roles[head][0] is Role.FEAT:
            first = next(self._alphabet.arguments(subtree))
            spread = self._locate(first)[1] if Role.THR in self._roles[head] else spread

        def moved(gene: float) -> float:
            if type(gene) is ThrGene:
                return ThrGene(gene + random.gauss(0, 0.3 * spread))
            return type(gene)(gene * exp(random.gauss(0, 0.7)))

        return tuple([gene if type(gene) is int else moved(gene) for gene in subtree])
