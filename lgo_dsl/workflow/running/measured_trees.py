"""Trainable trees on measured rows, whose leaves hold fitted numbers or inputs with units.

Training sees each leaf as a plain column near 1, and proposes routings. Each then has its numbers
fitted, and is rerouted one change at a time while that shortens its description.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.architecture import CHILD, Choice, Network, Selection
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Number,
    Role,
    Variable,
    learned_in,
    map_numbers,
    names_in,
    substitute,
)
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.formula import fit_numbers
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import refit, with_numbers_of
from lgo_dsl.fit.system import System, parameterised
from lgo_dsl.papers.gupta.gradient import search_gradient
from lgo_dsl.papers.gupta.routing import neighbours
from lgo_dsl.papers.gupta.training import MAX_ROWS
from lgo_dsl.select.criterion import choose, description_length
from lgo_dsl.units.unit import ONE

STARTS, STEPS = 6, 20  # of each routing's fit
DESCENTS, MOST_FITS = 3, 400


def search_measured(problem: Problem, network: Network, trials: range, steps: int | None) -> Found:
    sample, target = problem.sample(MAX_ROWS), problem.sample(MAX_ROWS).target
    standard = Gaussian(1 + (target - target.mean()) / (target.std() or 1), np.ones(sample.rows))
    plain = replace(sample, family=standard, target_unit=ONE)
    columns = {each: f"{ANONYMOUS}leaf{at}" for at, each in enumerate(network.terminals)}
    leaves = {name: _near_one(terminal, plain) for terminal, name in columns.items()}
    values = {name: plain.predict(leaf) for name, leaf in leaves.items()}
    plain = replace(plain, columns=values, units=dict.fromkeys(values, ONE))
    network = _on_columns(network, columns)
    proposed = search_gradient(plain, network, trials, steps, adaptive=False).others
    fit = cache(lambda routing: _fitted(substitute(routing, leaves), sample))
    lengths: dict[Expression, float] = {}

    def length(routing: Expression) -> float:
        if routing not in lengths and len(lengths) < MOST_FITS and not problem.out_of_time:
            is_allowed = size(fit(routing)) <= problem.max_size
            lengths[routing] = description_length(fit(routing), sample) if is_allowed else math.inf
        return lengths.get(routing, math.inf)

    for routing in sorted(proposed, key=length)[:DESCENTS]:
        last = None
        while routing != last:
            near = neighbours(network, routing, network.depth - 1)
            last, routing = routing, min([routing, *near], key=length)
    found = [fit(each) for each in lengths if lengths[each] < math.inf]
    return Found(refit(choose(found, sample), problem, 200), tuple(found))


def _near_one(terminal: Expression, plain: Problem) -> Expression:
    """As a plain number. An input has a fitted factor, unless its leaf has numbers of its own."""
    if not names_in(terminal):
        return map_numbers(terminal, lambda n: replace(n, name=None) if n.role else n)
    unit = unit_of(terminal, plain.units).absolute
    if learned_in(terminal):
        unknown = map_numbers(terminal, lambda n: replace(n, value=math.nan) if n.role else n)
        fitted = fit_numbers(plain, System.of(unknown)).equation
        return map_numbers(fitted, lambda n: replace(n, name=None) if n.role else n)
    values = evaluate(terminal, plain.columns, plain.units, unit, plain.rows)
    scale = float(np.sqrt(np.mean(values**2))) or 1.0
    return op.MULTIPLY(Number(1 / scale, unit**-1, Role.REAL), terminal)


def _on_columns(network: Network, columns: dict[Expression, str]) -> Network:
    def renamed(selection: Selection) -> Selection:
        if isinstance(selection, Choice):
            return replace(selection, options=tuple(map(renamed, selection.options)))
        return selection if selection == CHILD else Variable(columns.get(selection, ""))

    own = network.architecture
    root = own.root and renamed(own.root)
    plain = replace(own, leaf=renamed(own.leaf), node=renamed(own.node), root=root)
    return replace(network, architecture=plain)


@np.errstate(all="ignore")
def _fitted(tree: Expression, problem: Problem) -> Expression:
    """A line in the tree gives it the target's unit."""
    unit = problem.target_unit
    level, slope = Number(0.0, unit, Role.REAL), Number(1.0, unit.difference, Role.REAL)
    whole = op.ADD(level, op.MULTIPLY(slope, tree))
    system = parameterised(whole, problem.units)
    factors = np.random.default_rng(0).lognormal(0, 1.5, (STARTS, len(system.names)))
    factors[STARTS // 2 :] *= np.where(system.positive, 1, -1)
    starts = np.r_[[system.point], system.point * factors]
    points, losses, _ = Adjustable.of(system, problem).fit(starts, STEPS)
    return with_numbers_of(system.at(points[losses.argmin()]), whole)
