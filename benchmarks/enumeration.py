"""How often `search = enumerate` recovers a tree, by operator, shape and depth.

    python benchmarks/enumeration.py              # random trees, 100 of each kind
    python benchmarks/enumeration.py --depth-3    # and every tree of depth 3, which is slow

Targets are trees over 1, x and y on the 21 x 21 grid of [1, 3]², kept if they vary, are real on
at least half of it, and have every intermediate value under 1e6 there. A tree counts as recovered
if what is found also agrees with it on 500 points that the search never saw.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product

import numpy as np
from lgo_dsl.plugins.eml import eml, rml, sml

from lgo_dsl.expression.compute import Columns, compute
from lgo_dsl.expression.tree import Expression, Number, Operator, Variable, walk
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.enumerate.enumeration import search_enumerate
from lgo_dsl.units.unit import ONE

LEAVES = (Number(1.0), Variable("x"), Variable("y"))
GRID = dict(zip("xy", np.mgrid[1:3:21j, 1:3:21j].reshape(2, -1), strict=True))
FRESH = dict(zip("xy", np.random.default_rng(0).uniform(1, 3, (2, 500)), strict=True))
LIMIT = 1e6


def grow(
    operator: Operator, depth: int, sibling: Callable[[int], int], random: np.random.Generator
) -> Expression:
    """One argument has the full depth; `sibling` gives the other's, from the depth above it."""
    if not depth:
        return LEAVES[random.integers(3)]
    pair = [grow(operator, each, sibling, random) for each in (depth - 1, sibling(depth))]
    return operator(*pair[:: random.choice([1, -1])])


def every_tree(operator: Operator, depth: int) -> list[Expression]:
    below = every_tree(operator, depth - 1) if depth else []
    return [*LEAVES, *(operator(*pair) for pair in product(below, below))]


def values(tree: Expression, columns: Columns) -> np.ndarray:
    """NaN on the rows where the tree is not real."""
    with np.errstate(all="ignore"):
        result = compute(tree, columns) + 0 * columns["x"]
    return np.where(np.isfinite(result), result, np.nan)


def admissible(tree: Expression) -> bool:
    target = values(tree, GRID)
    real = ~np.isnan(target)
    if real.mean() < 0.5 or abs(target[real]).max() >= LIMIT or np.ptp(target[real]) < 1e-6:
        return False
    return all((abs(values(part, GRID)[real]) < LIMIT).all() for part in walk(tree))


def recovers(tree: Expression, operator: Operator, depth: int) -> bool:
    real = ~np.isnan(target := values(tree, GRID))
    columns = {name: column[real] for name, column in GRID.items()}
    problem = Problem(
        columns,
        dict.fromkeys("xy", ONE),
        Gaussian(target[real], np.ones(real.sum())),
        ONE,
        (operator,),
        150,
        1,
    )
    wanted, found = values(tree, FRESH), values(search_enumerate(problem, depth).best, FRESH)
    return np.allclose(found[~np.isnan(wanted)], wanted[~np.isnan(wanted)], 1e-8, 1e-8)


def report(kind: str, operator: Operator, depth: int, trees: Iterable[Expression]) -> None:
    outcomes, seconds = [], []
    for tree in trees:
        start = time.process_time()
        outcomes.append(recovers(tree, operator, depth))
        seconds.append(time.process_time() - start)
    median, high, most = np.quantile(seconds, (0.5, 0.95, 1))
    print(
        f"{operator.name} {kind:7} depth {depth}: {sum(outcomes)} of {len(outcomes)}; "
        f"CPU s: median {median:.3f}, 95th percentile {high:.3f}, most {most:.3f}",
        flush=True,
    )


def random_trees(operator: Operator, depth: int, chain: bool) -> Iterator[Expression]:
    random = np.random.default_rng(depth)
    while True:
        tree = grow(operator, depth, lambda above: 0 if chain else random.integers(above), random)
        if admissible(tree):
            yield tree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--depth-3", action="store_true")
    operators = {each.operator.name: each.operator for each in (eml, sml, rml)}
    parser.add_argument("--operators", nargs="+", choices=operators, default=operators)
    options = parser.parse_args()
    for operator in map(operators.get, options.operators):
        kinds = ("random", 4), ("chain", 5), ("chain", 6), ("random", 5)
        for kind, depth in kinds if options.trees else ():
            trees = random_trees(operator, depth, chain=kind == "chain")
            report(kind, operator, depth, islice(trees, options.trees))
        if options.depth_3:
            report("every", operator, 3, filter(admissible, every_tree(operator, 3)))


if __name__ == "__main__":
    main()
