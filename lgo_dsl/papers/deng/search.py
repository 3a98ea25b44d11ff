"""The published search: generations, then coordinate descent, then a ranking by five folds."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from deap.tools import HallOfFame

from lgo_dsl.expression.tree import Number, Operator, Role, expand, walk
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.papers.deng.folding import Folder
from lgo_dsl.papers.deng.guards import guarded
from lgo_dsl.papers.deng.scoring import Scorer
from lgo_dsl.papers.deng.space import Space
from lgo_dsl.papers.deng.trees import Breeder, Tip, Tree

POPULATION, GENERATIONS, TOURNAMENT = 1000, 100, 7
CROSSOVER, MUTATION = 0.8, 0.2
PROXY_WEIGHTS, PROXY_RISES_AFTER = (0.15, 0.3), 0.7
POOL, REFINED = 12, 6
DESCENT_STEPS, PATIENCE = 150, 15
THRESHOLD_NOISE, STEEPNESS_FACTORS = 0.25, (0.8, 1.2, 2.0, 3.0)


def search_published(problem: Problem) -> Found:
    operators, notes = _operators(problem)
    space, random = Space.of(problem), Random(problem.seed)
    scorer = Scorer(space, operators, np.random.default_rng(problem.seed))
    pool, champions = evolve(
        problem, Breeder(operators, len(space.features), random), scorer, random
    )
    for rank, tree in enumerate(pool[:REFINED]):
        pool[rank] = descend(tree, scorer.validation_loss, random, problem)
    ranked = [tree.expression(operators) for tree in sorted(pool, key=scorer.validation_loss)]
    folder = Folder(space)
    folded = [folder.equation(each) for each in ranked]
    equations = [each for each in folded if each]
    earlier = (folder.equation(each.expression(operators)) for each in reversed(champions))
    mean = Number(float(problem.target.mean()), problem.target_unit, Role.REAL)
    best = equations[0] if equations else next(filter(None, earlier), mean)
    if not folded[0]:
        notes.append("the top-ranked tree is too long for a formula, so a later one is reported")
    as_bred = tuple(map(folder.as_bred, ranked))
    return Found(best, tuple(equations[1:]), pool=as_bred, notes=tuple(notes))


def _operators(problem: Problem) -> tuple[list[Operator], list[str]]:
    """The guarded operators, and a note on each that cannot work on z-scores."""
    listed = {operator.name for operator in problem.operators}
    operators, notes = [], []
    # A twin that opens downward is our addition to an operator set.
    for operator in (each for each in problem.operators if each.twin not in listed):
        nodes = walk(expand(operator.body)) if operator.body else ()
        if any(isinstance(node, Number) and node.unit.factors for node in nodes):
            notes.append(f"{operator.name} is left out: it holds a unit, and z-scores have none")
        else:
            operators.append(guarded(operator))
    return operators, notes


def evolve(
    problem: Problem, breeder: Breeder, scorer: Scorer, random: Random
) -> tuple[list[Tree], list[Tree]]:
    """The best distinct trees seen, and the best of each generation."""
    budget = problem.evaluations or POPULATION * (GENERATIONS + 1)
    population = [breeder.new() for _ in range(min(POPULATION, budget))]
    generations = budget // len(population) - 1
    hall, champions = HallOfFame(POOL), []
    for generation in range(generations + 1):
        if generation:
            population = _offspring(population, breeder, random)
        weight = np.interp(generation / (generations or 1), (PROXY_RISES_AFTER, 1), PROXY_WEIGHTS)
        if new := [tree for tree in population if not tree.fitness.valid]:
            for tree, loss in zip(new, scorer.fitness(new, weight).tolist(), strict=True):
                tree.fitness.values = (loss,)
            hall.update(new)
        champions.append(max(population, key=lambda tree: tree.fitness.wvalues))
        if problem.out_of_time:
            break
    return list(hall), champions


def _offspring(population: Sequence[Tree], breeder: Breeder, random: Random) -> list[Tree]:
    """Tournaments, then crossover and mutation. There is no elitism."""
    ranked = sorted(population, key=lambda tree: tree.fitness.wvalues, reverse=True)
    places = range(len(ranked))
    chosen = [ranked[min(random.choices(places, k=TOURNAMENT))] for _ in places]
    for index in places[1::2]:
        if random.random() < CROSSOVER:
            chosen[index - 1 : index + 1] = breeder.cross(chosen[index - 1], chosen[index])
    return [breeder.mutate(tree) if random.random() < MUTATION else tree for tree in chosen]


def descend(tree: Tree, loss_of: Callable[[Tree], float], random: Random, problem: Problem) -> Tree:
    """For each gate in turn, move b on even steps and a on odd ones, keeping what helps."""
    loss = loss_of(tree)
    for gate in _gates(tree):
        stale = 0
        for step in range(DESCENT_STEPS):
            if stale >= PATIENCE or problem.out_of_time:
                break
            trial = Tree(tree)
            for index in gate:
                value, role = tree[index].value, tree[index].ret
                if role is Role.THR and step % 2 == 0:
                    trial[index] = Tip(value + random.gauss(0, THRESHOLD_NOISE), role)
                elif role is Role.POS and step % 2 == 1:
                    trial[index] = Tip(value * random.choice(STEEPNESS_FACTORS), role)
            stale += 1
            if (tried := loss_of(trial)) < loss - 1e-12:
                tree, loss, stale = trial, tried, 0
    return tree


def _gates(tree: Tree) -> list[list[int]]:
    """For each call that takes a Pos or a Thr, where its arguments start."""
    gates = []
    for index, node in enumerate(tree):
        if node.arity and {Role.POS, Role.THR} & {*node.args}:
            starts = [index + 1]
            while len(starts) < node.arity:
                starts.append(tree.searchSubtree(starts[-1]).stop)
            gates.append(starts)
    return gates
