"""The front, and the seeds' test scores beside the baselines'."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lgo_dsl.families.kinds import headline
from lgo_dsl.report.drawing import BLUE, GREY, INK, ORANGE, Plot, fitted, panels
from lgo_dsl.result.records import FittedModel
from lgo_dsl.result.wording import first_target, metrics_of

LEAST_SPAN = 0.02  # of an axis of scores


def accuracy_plot(model: FittedModel) -> Plot | None:
    front = [(e.size, fit) for e in model.front if (fit := headline(e.fit)) is not None]
    has_seeds = any(headline(run.test) is not None for run in model.runs)
    if not (count := (len(front) > 1) + has_seeds):
        return None
    figure, grid = panels(count, 2, 2.9)
    title = next(iter(metrics_of(model).values())) + first_target(model)
    if len(front) > 1:
        _front(grid[0], front, model, title)
    if has_seeds:
        _seeds(grid[-1], model, title)
    caption = ["The front holds the best equation found of each size."] * (len(front) > 1)
    caption += ["A line joins the methods on one seed's split."] * bool(model.baselines)
    return Plot(figure, "Accuracy", " ".join(caption))


def _front(axes: Axes, front: Sequence[tuple[int, float]], model: FittedModel, title: str) -> None:
    axes.step(
        *zip(*front, strict=True), "o-", where="post", color=GREY, ms=3.5, lw=1, label="training"
    )
    if model.front_tests:
        sizes, tests = [each.size for each in model.front], np.array(model.front_tests, float)
        axes.step(sizes, tests, "o-", where="post", color=ORANGE, ms=3.5, lw=1, label="test")
        axes.legend(loc="lower right")
    for size, fit in (each for each in front if each[0] == model.equation.size):
        axes.plot(size, fit, "D", color=BLUE, markersize=6.5)
        axes.annotate("delivered", (size, fit), (0, 7), textcoords="offset points", ha="center")
    axes.margins(0.1, 0.13)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    label = title if model.front_tests else f"training {title}"
    axes.set(title="The front", xlabel="size, in nodes", ylabel=label)


def _seeds(axes: Axes, model: FittedModel, title: str) -> None:
    tests = [[run.test for run in model.runs], *(each.tests for each in model.baselines)]
    scores = np.array([[headline(each) for each in method] for method in tests], float)
    places = np.arange(len(tests))
    # One line, broken after each seed.
    joined = np.vstack([scores, np.full(len(model.runs), np.nan)]).T.ravel()
    axes.plot(np.tile([*places, np.nan], len(model.runs)), joined, color="#c9d0d8", linewidth=0.7)
    for place, values in enumerate(scores):
        colour = GREY if place else BLUE
        axes.plot(np.full(len(values), place), values, "o", color=colour, markersize=4, alpha=0.8)
    means = np.nanmean(scores, axis=1)
    axes.hlines(means, places - 0.16, places + 0.16, INK, linewidth=1.6, zorder=3)
    if np.ptp(axes.get_ylim()) < LEAST_SPAN:  # Or a tie would look like a win.
        axes.set_ylim(np.mean(axes.get_ylim()) + LEAST_SPAN * np.array([-0.5, 0.5]))
    names = ["equation", *(each.name.partition(" (")[0] for each in model.baselines)]
    axes.set_xticks(places, [fitted(name, max(11, 44 // len(names)), 2) for name in names])
    axes.set(title="Each seed, and the mean", ylabel=f"test {title}", xlim=(-0.5, len(tests) - 0.5))
