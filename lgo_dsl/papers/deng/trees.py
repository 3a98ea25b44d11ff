"""DEAP's typed trees, and how the paper grows, crosses and mutates them.

DEAP's own functions for this draw from the process's random state, its typed crossover is not
repeatable, and its growth fails on a type such as Thr that no primitive returns.
"""

import math
from collections.abc import Sequence
from random import Random

from deap import base, gp

from lgo_dsl.expression.tree import Expression, Number, Operator, Role, Variable

START_HEIGHTS = 1, 5
MAX_HEIGHT = 10
MICRO_MUTATION = 0.2  # of subtree mutations
MICRO_EACH, MICRO_STEEPNESS, MICRO_THRESHOLD = 0.5, 0.25, 0.2

INPUT = "Input"  # A type beside the roles: a bare column, which a link makes into a Feat.
Type = Role | str
# A node's code is its operator's place in the table, from 1, or else one of these.
LINK, CONSTANT, COLUMN = -1, -2, -3


class Branch(gp.Primitive):
    value = 0.0

    def __init__(self, name: str, arguments: Sequence[Type], result: Type, code: int) -> None:
        super().__init__(name, arguments, result)
        self.code = code


class Tip(gp.Terminal):
    """A number, or the index of a column. Trees share their nodes, so none is ever changed."""

    arity = 0

    def __init__(self, value: float, result: Type) -> None:
        super().__init__(value, False, result)
        self.code = COLUMN if result == INPUT else CONSTANT


class Fitness(base.Fitness):
    weights = (-1.0,)


class Tree(gp.PrimitiveTree):
    def __init__(self, nodes: Sequence[Branch | Tip]) -> None:
        super().__init__(nodes)
        self.fitness = Fitness()

    def expression(self, operators: Sequence[Operator]) -> Expression:
        stack: list[Expression] = []
        for node in reversed(self):
            if node.code == COLUMN:
                stack.append(Variable(str(node.value)))
            elif node.code == CONSTANT:
                stack.append(Number(node.value))
            elif node.code != LINK:
                stack.append(operators[node.code - 1](*(stack.pop() for _ in node.args)))
        return stack[0]


class Breeder:
    """As in the authors' code, a column enters by a link that is drawn like any operator."""

    def __init__(self, operators: Sequence[Operator], columns: int, random: Random) -> None:
        self._random, self._columns = random, [Tip(index, INPUT) for index in range(columns)]
        calls = [Branch(o.name, o.roles, Role.FEAT, i) for i, o in enumerate(operators, start=1)]
        self._branches: dict[Type, list[Branch]] = {
            Role.FEAT: [Branch("read", [INPUT], Role.FEAT, LINK)] * (columns > 0) + calls,
            INPUT: [Branch("pass", [INPUT], INPUT, LINK)],
        }
        tips = columns + 3 + len({role for each in operators for role in each.roles} - {Role.FEAT})
        self._tip_share = tips / (tips + len(calls) + 2)

    def new(self) -> Tree:
        return Tree(self._grow(Role.FEAT))

    def cross(self, first: Tree, second: Tree) -> tuple[Tree, Tree]:
        """Swap two subtrees below the roots. Each type that both trees have is as likely."""
        types = [[node.ret for node in tree[1:]] for tree in (first, second)]
        common = [each for each in (*Role, INPUT) if each in types[0] and each in types[1]]
        if not common:
            return first, second
        chosen = self._random.choice(common)
        here, there = (
            tree.searchSubtree(self._random.choice([i for i, t in enumerate(of, 1) if t is chosen]))
            for tree, of in zip((first, second), types, strict=True)
        )
        children = _grafted(first, here, second[there]), _grafted(second, there, first[here])
        one, other = (child or self._random.choice((first, second)) for child in children)
        return one, other

    def mutate(self, tree: Tree) -> Tree:
        index = self._random.randrange(len(tree))
        child = _grafted(tree, tree.searchSubtree(index), self._grow(tree[index].ret))
        if child and self._random.random() < MICRO_MUTATION:
            return Tree([self._nudged(node) for node in child])
        return child or tree

    def _nudged(self, node: Branch | Tip) -> Branch | Tip:
        if node.ret is Role.POS and self._random.random() < MICRO_EACH:
            return Tip(node.value * math.exp(self._random.gauss(0, MICRO_STEEPNESS)), node.ret)
        if node.ret is Role.THR and self._random.random() < MICRO_EACH:
            return Tip(node.value + self._random.gauss(0, MICRO_THRESHOLD), node.ret)
        return node

    def _grow(self, root: Type) -> list[Branch | Tip]:
        """Ramped half-and-half: full to a drawn height, or free to stop short of it."""
        random = self._random
        height, stop = random.randint(*START_HEIGHTS), random.choice((0, self._tip_share))
        nodes: list[Branch | Tip] = []
        pending = [(0, root)]
        while pending:
            depth, wanted = pending.pop()
            if (
                depth == height
                or not self._branches.get(wanted)
                or (depth and random.random() < stop)
            ):
                nodes.append(self._tip(wanted))
            else:
                nodes.append(branch := random.choice(self._branches[wanted]))
                pending += [(depth + 1, each) for each in reversed(branch.args)]
        return nodes

    def _tip(self, wanted: Type) -> Tip:
        random = self._random
        if wanted == INPUT:
            return random.choice(self._columns)
        if wanted is Role.POS:
            return Tip(math.log1p(math.exp(3 * random.uniform(-2, 2))) + 0.25, wanted)
        normal = random.gauss(0, 1)
        return Tip(random.choice((0.0, 1.0, normal)) if wanted is Role.FEAT else normal, wanted)


def _grafted(tree: Tree, place: slice, nodes: list[Branch | Tip]) -> Tree | None:
    """A copy with these nodes in that place, unless it would be too high."""
    if len(nodes) > 1:  # Only the graft can make it higher, so only its way down is measured.
        unread: list[int] = []  # for each call above, how many arguments it still lacks
        for node in tree[: place.start]:
            unread.append(node.arity)
            while not unread[-1]:
                unread.pop()
                unread[-1] -= 1
        room = MAX_HEIGHT - len(unread)
        if len(nodes) > room + 1 and gp.PrimitiveTree(nodes).height > room:
            return None
    return Tree(tree[: place.start] + nodes + tree[place.stop :])
