"""The three figures of a model: its gates' effects, its accuracy, and its fit."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lgo_dsl.audit.gates import Gate
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.kinds import FAMILIES, headline
from lgo_dsl.report.curves import PartialEffect, Predicted, binned, roc
from lgo_dsl.report.drawing import BLUE, GREY, INK, ORANGE, fitted, panels
from lgo_dsl.result.records import FittedModel
from lgo_dsl.result.wording import cut_text, metrics_of
from lgo_dsl.spec import Column
from lgo_dsl.units.unit import Unit

MOST_POINTS = 500


def gates_figure(
    effects: Sequence[PartialEffect], anchors: Mapping[Gate, float], target: Column
) -> Figure:
    columns = 2 if len(effects) in (1, 2, 4) else 3
    figure, grid = panels(len(effects), columns, 2.9 if columns == 2 else 2.3, footer=0.3)
    entries: dict[str, Artist] = {}
    for effect, axes in zip(effects, grid, strict=True):
        gate, letters = effect.gate, 96 // columns
        _effect(axes, effect, anchors.get(gate))
        when = f" when {gate.when}" if gate.when else ""
        axes.set_title(fitted(f"{gate.argument} {cut_text(gate)}{when}", letters, 2))
        axes.set_xlabel(fitted(_label(gate.argument, gate.unit), letters))
        entries |= {str(each.get_label()): each for each in axes.get_legend_handles_labels()[0]}
    for axes in grid[::columns]:
        axes.set_ylabel(fitted(_target_label(target), 26))
    figure.legend(handles=[*entries.values()], loc="lower center", ncols=6, borderaxespad=0.1)
    return figure


def _effect(axes: Axes, effect: PartialEffect, anchor: float | None) -> None:
    gate, (heights, edges), observed = effect.gate, effect.density, effect.observed
    axes.plot(effect.grid, effect.curve, color=BLUE, linewidth=1.8, label="equation")
    axes.vlines(
        observed.x, observed.mean - observed.error, observed.mean + observed.error, GREY, lw=0.8
    )
    axes.plot(observed.x, observed.mean, "o", color=INK, markersize=2.6, label="data, binned")
    axes.axvline(gate.threshold, color=BLUE, linewidth=0.7, label="cut")
    if gate.interval:
        low, high = np.clip(gate.interval, edges[0], edges[-1])
        axes.axvspan(low, high, color=BLUE, alpha=0.18, linewidth=0, label="95% interval")
    if anchor is not None:
        axes.axvline(anchor, color=ORANGE, linewidth=1.3, linestyle=(0, (4, 3)), label="anchor")
    bottom, top = axes.get_ylim()
    floor = bottom - 0.14 * (top - bottom)
    tops = floor + (bottom - floor) * np.append(heights, 0) / heights.max()
    axes.fill_between(edges, floor, tops, step="post", color="#d5dbe1", linewidth=0, label="rows")
    axes.set_ylim(floor, top)


def accuracy_figure(model: FittedModel) -> Figure | None:
    """The front, and the seeds' test scores beside the baselines', as far as there are any."""
    front = [(e.size, fit) for e in model.front if (fit := headline(e.fit)) is not None]
    has_seeds = any(headline(run.test) is not None for run in model.runs)
    if not (count := (len(front) > 1) + has_seeds):
        return None
    figure, grid = panels(count, 2, 2.9)
    title = next(iter(metrics_of(model).values()))
    if len(front) > 1:
        _front(grid[0], front, model, title)
    if has_seeds:
        _seeds(grid[-1], model, title)
    return figure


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
    names = ["equation", *(each.name.partition(" (")[0] for each in model.baselines)]
    axes.set_xticks(places, [fitted(name, 11, 2) for name in names])
    axes.set(title="Each seed, and the mean", ylabel=f"test {title}", xlim=(-0.5, len(tests) - 0.5))


def fit_figure(predictions: Sequence[Predicted], target: Column) -> Figure | None:
    pooled = Predicted(*(np.concatenate(part) for part in zip(*predictions, strict=True)))
    if not len(pooled.values):
        return None
    figure, (left, right) = panels(2, 2, 3.3)
    if FAMILIES[target.type].link == "logit":
        _calibration(left, pooled)
        _roc(right, predictions)
        return figure
    shown = np.random.default_rng(0).permutation(len(pooled.values))[:MOST_POINTS]
    predicted, observed, label = (
        pooled.values[shown],
        pooled.target[shown],
        _label(target.name, target.unit),
    )
    left.plot(*[[predicted.min(), predicted.max()]] * 2, color=GREY, linewidth=0.8)
    right.axhline(0, color=GREY, linewidth=0.8)
    for axes, values in ((left, observed), (right, observed - predicted)):
        axes.plot(predicted, values, "o", color=BLUE, markersize=3, alpha=0.45, markeredgewidth=0)
        axes.set_xlabel(fitted(f"predicted {label}", 48))
    left.set(title="Observed against predicted", ylabel=fitted(f"observed {label}", 36))
    right.set(title="Residuals", ylabel="observed − predicted")
    return figure


def _calibration(axes: Axes, pooled: Predicted) -> None:
    predicted, observed, _ = binned(*pooled, bins=10)
    top = min(1.0, 1.1 * max(predicted.max(), observed.max()))
    axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
    axes.plot(predicted, observed, "o-", color=BLUE, markersize=4, linewidth=1.2)
    axes.set(title="Calibration", xlabel="predicted probability", ylabel="share of events")


def _roc(axes: Axes, predictions: Sequence[Predicted]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for each in predictions:
        if len(np.unique(each.target)) == 2:
            axes.plot(*roc(each), color=BLUE, linewidth=1.1, alpha=len(predictions) ** -0.4)
    axes.set(title="ROC", xlabel="1 − specificity", ylabel="sensitivity")


def _label(name: str, unit: Unit) -> str:
    return f"{name} [{unit}]" if unit.factors else name


def _target_label(target: Column) -> str:
    link = FAMILIES[target.type].link
    return LINKS[link].left.format(target.name) if link else _label(target.name, target.unit)
