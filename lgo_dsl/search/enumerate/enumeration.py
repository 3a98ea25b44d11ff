"""`search = enumerate`: the exact tree if one is in reach, else the best of the shallow ones."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

from lgo_dsl.errors import InputError
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, Variable
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.search.enumerate.bank import Bank, Indices
from lgo_dsl.search.enumerate.matching import EXACT, Matcher

WORK = 4_000_000  # inversions and comparisons
ROUNDED = 1e-5  # the tolerance for a table that was written with six digits
CELLS = 2_000_000  # values computed at a time


def search_enumerate(problem: Problem, depth: int) -> Found:
    terminals: list[Expression] = [Number(1.0), *map(Variable, problem.units), *problem.constants]
    bank = Bank(problem, terminals)
    levels = [np.arange(len(terminals))]  # of all trees up to each depth
    while True:
        if (found := Matcher(bank, levels[-1]).solve((), lambda: False)) is not None:
            break
        if len(levels) > depth or not bank.can_combine(levels[-1]) or problem.out_of_time:
            break
        levels.append(bank.combine(levels[-1], beside=levels[-1]))
    budget, notes = problem.evaluations or WORK, list[str]()
    for tolerance, share in ((EXACT, 0.8), (ROUNDED, 0.2)):
        if found is None:
            found, notes = _deeper(bank, levels, depth, tolerance, share * budget)
    if found is not None and size(found) <= problem.max_size:
        return Found(found, notes=tuple(notes))
    listed = len(levels) - 1
    fitting = bank.dimensions[levels[-1]] == bank.dimension(problem.target_unit)
    candidates = levels[-1][fitting & (bank.sizes[levels[-1]] <= problem.max_size)]
    if not (front := _front(bank, candidates)):
        raise InputError(
            f"no tree up to depth {listed} has the target's unit and a real value on every row; "
            "change the operators, or make the columns dimensionless, as in: let u = x / 1 [m]"
        )
    note = f"no exact tree was found, so this is the best of all trees up to depth {listed}"
    if listed < depth:
        note += f"; those up to depth {depth} were searched only for an exact fit"
    return Found(front[-1], tuple(front), notes=(note, *notes))


def _deeper(
    bank: Bank, levels: list[Indices], depth: int, tolerance: float, budget: float
) -> tuple[Expression | None, list[str]]:
    rings = np.split(levels[-1], [len(each) for each in levels[:-1]])  # of each exact depth
    matcher = Matcher(bank, levels[-1], tolerance)

    def stop() -> bool:
        return matcher.work > budget or bank.problem.out_of_time

    for plan in _plans([len(each) for each in rings], depth):
        if (found := matcher.solve([rings[each] for each in plan], stop)) is not None:
            return found, [f"the tree fits to {tolerance:g}, not exactly"] * (tolerance > EXACT)
        matcher.work += 1000
        if stop():
            break
    names = ", ".join(each.name for each in matcher.uninverted)
    note = f"deeper trees were not searched through {names}, for want of an inverse"
    return None, [note] * bool(names and depth >= len(levels))


def _plans(counts: list[int], depth: int) -> Iterator[tuple[int, ...]]:
    """The depth of the sibling at each step down from the root, the cheapest plans first."""
    pending: list[tuple[int, tuple[int, ...]]] = [(1, ())]
    while pending:
        _, plan = heapq.heappop(pending)
        yield plan
        if len(plan) + len(counts) <= depth:
            for longer in ((*plan, ring) for ring, count in enumerate(counts) if count):
                heapq.heappush(pending, (math.prod(2 * counts[each] for each in longer), longer))


def _front(bank: Bank, trees: Indices) -> list[Expression]:
    """The tree of least squared error on all rows, last, after the best of each smaller size."""
    front, bound = [], np.inf
    for each in np.unique(bank.sizes[trees]):
        tree, error = _best(bank, trees[bank.sizes[trees] == each], bound)
        if error < bound:
            front.append(bank.tree(tree))
            bound = error * (1 - 1e-9)
    return front


def _best(bank: Bank, trees: Indices, bound: float) -> tuple[int, float]:
    """A tree is dropped once its error on the rows so far passes the best one's on all rows."""
    rows = np.random.default_rng(bank.problem.seed).permutation(bank.problem.rows)

    def errors(trees: Indices, rows: Indices) -> np.ndarray:
        with np.errstate(all="ignore"):
            sums = ((bank.evaluate(trees, rows) - bank.target[rows]) ** 2).sum(axis=1)
        return np.where(np.isfinite(sums), sums, np.inf)

    best, least, so_far, seen = -1, np.inf, np.zeros(len(trees)), 0
    while len(trees) and seen < len(rows):
        batch = rows[seen : seen + min(max(seen, 8), max(CELLS // len(trees), 1))]
        so_far, seen = so_far + errors(trees, batch), seen + len(batch)
        leader = trees[[so_far.argmin()]]
        if (error := errors(leader, rows)[0]) < least:
            best, least = leader[0], error
        alive = so_far < min(bound, least)
        trees, so_far = trees[alive], so_far[alive]
    return best, least
