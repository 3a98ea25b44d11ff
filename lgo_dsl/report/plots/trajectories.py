"""A system of rates: its solutions against the rows, over time and in the plane of two states."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.trajectories import trajectories_of
from lgo_dsl.dynamics.fitting import HELD, SystemFitter
from lgo_dsl.dynamics.simulation import integrate
from lgo_dsl.dynamics.smoothing import Smooth
from lgo_dsl.dynamics.trajectories import Trajectories, Variables, columns_at
from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.system import System
from lgo_dsl.report.drawing import (
    GREY,
    MOST_PANELS,
    PALETTE,
    Plot,
    fitted,
    label_of,
    panels,
    points,
    some,
)
from lgo_dsl.result.records import FittedModel
from lgo_dsl.spec import Spec

STEPS, ARROWS = 500, 15  # along a solution, and along each side of a phase portrait


class _Solution(NamedTuple):
    """One trajectory's rows, and the system's states at those and at finer times."""

    times: Floats
    observed: Floats
    fitted: Floats
    grid: Floats
    states: Floats


def rate_plots(spec: Spec, model: FittedModel, dataset: Dataset) -> dict[str, Plot | None]:
    every = trajectories_of(spec, dataset)
    rows = every.take(every.numbers < len(PALETTE))
    system = System.of_several([each.form or each.tree for each in model.system()])
    fitter = SystemFitter(Smooth(rows, [each.errors for each in spec.targets]))
    states = fitter.unbroken(system, fitter.fit(system, HELD))
    solutions = [_solution(system, rows.take(np.r_[part]), states[part]) for part in rows.slices()]
    caption = "Lines are the system's solutions, each from its fitted start; points are the rows."
    if (count := every.numbers[-1] + 1) > len(solutions):
        caption += f" Of {count:,} trajectories, the first {len(solutions)} are drawn."
    return {
        "trajectories": _over_time(solutions, rows.variables, caption),
        "phase": _phase(solutions, rows.variables, system.equations, caption),
    }


def _solution(system: System, rows: Trajectories, states: Floats) -> _Solution:
    at = some(len(states))
    grid = np.union1d(np.linspace(rows.times[0], rows.times[-1], STEPS), rows.times[at])
    columns = columns_at(grid, rows.columns, rows.variables)
    solved = integrate(system.equations, rows.variables, states[0], columns)
    return _Solution(rows.times[at], rows.observed[at], states[at], grid, solved)


def _over_time(solutions: Sequence[_Solution], variables: Variables, caption: str) -> Plot:
    names = variables.states[: MOST_PANELS // 2]
    figure, grid = panels(2 * len(names), 2, 2.7)
    for state, (name, left, right) in enumerate(zip(names, grid[::2], grid[1::2], strict=True)):
        right.axhline(0, color=GREY, linewidth=0.8)
        for each, colour in zip(solutions, PALETTE, strict=False):
            points(left, each.times, each.observed[:, state], colour)
            points(right, each.times, (each.observed - each.fitted)[:, state], colour)
        limits = left.get_ylim()  # A solution that strays must not hide the rows.
        for each, colour in zip(solutions, PALETTE, strict=False):
            left.plot(each.grid, each.states[:, state], color=colour, linewidth=1.2)
        time = _label(variables.time, variables)
        left.set(title=fitted(name, 48), xlabel=time, ylabel=_label(name, variables), ylim=limits)
        right.set(title="Residuals", xlabel=time, ylabel="observed − fitted")
    return Plot(figure, "Trajectories", caption)


def _phase(
    solutions: Sequence[_Solution],
    variables: Variables,
    equations: Sequence[Expression],
    caption: str,
) -> Plot | None:
    names, sides = variables.states, variables.right_sides(equations)
    is_autonomous = not variables.drivers(sides)
    if len(names) == 1:
        return _rate_against_state(solutions, variables, sides[0]) if is_autonomous else None
    pairs = [*combinations(range(min(len(names), 4)), 2)]
    figure, grid = panels(len(pairs), 2 if len(pairs) == 1 else 3, 4 if len(pairs) == 1 else 3)
    for pair, axes in zip(pairs, grid, strict=True):
        for each, colour in zip(solutions, PALETTE, strict=False):
            points(axes, each.observed[:, pair[0]], each.observed[:, pair[1]], colour)
        x, y = (_label(names[state], variables) for state in pair)
        axes.set(xlabel=x, ylabel=y, xlim=axes.get_xlim(), ylim=axes.get_ylim())
        for each, colour in zip(solutions, PALETTE, strict=False):
            axes.plot(*each.states[:, pair].T, color=colour, linewidth=1.2)
    if len(names) == 2 and is_autonomous:
        _arrows(grid[0], names, sides)
        caption += " Arrows show the direction of the flow."
    return Plot(figure, "Phase portrait", caption)


def _arrows(axes: Axes, names: Sequence[str], sides: Sequence[Expression]) -> None:
    limits = np.array([axes.get_xlim(), axes.get_ylim()])
    places = np.meshgrid(*(np.linspace(low, high, ARROWS + 2)[1:-1] for low, high in limits))
    columns = dict(zip(names, places, strict=True))
    spans = np.ptp(limits, axis=1)[:, None, None]
    rates = np.array([compute(each, columns) + 0 * places[0] for each in sides]) / spans
    steps = rates / np.hypot(*rates) * spans * 0.6 / ARROWS
    style: Any = {"angles": "xy", "scale_units": "xy", "scale": 1, "pivot": "mid", "width": 0.003}
    axes.quiver(*places, *np.ma.masked_invalid(steps), color=GREY, alpha=0.6, zorder=0, **style)


def _rate_against_state(
    solutions: Sequence[_Solution], variables: Variables, side: Expression
) -> Plot:
    (name,), seen = variables.states, np.concatenate([each.observed for each in solutions])
    figure, (axes,) = panels(1, 2, 3.2)
    values = np.linspace(np.nanmin(seen), np.nanmax(seen), STEPS)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(values, compute(side, {name: values}) + 0 * values, color=PALETTE[0], linewidth=1.6)
    rate = label_of(f"d({name})/d({variables.time})", variables.rate_unit(name))
    axes.set(xlabel=_label(name, variables), ylabel=fitted(rate, 36))
    caption = "The rate over the range of the rows. Where it falls through 0, the state is stable."
    return Plot(figure, "Phase portrait", caption)


def _label(name: str, variables: Variables) -> str:
    return fitted(label_of(name, variables.units[name]), 36)
