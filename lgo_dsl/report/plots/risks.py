"""Predicted probabilities: calibration, ROC, net benefit and survival by risk group."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
from matplotlib.axes import Axes

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.survival import KaplanMeier
from lgo_dsl.report.drawing import BLUE, GREY, INK, ORANGE, PALETTE, Plot, bars, fitted, panels
from lgo_dsl.report.predictions import Predicted, Z, bins_of, calibration, net_benefit, roc
from lgo_dsl.result.cards import risk_title
from lgo_dsl.spec import Column

RISK_GROUPS, STEPS, THRESHOLDS = 3, 150, 60


def risk_plot(predicted: Predicted, target: Column, source: str) -> Plot:
    """Of a binary or a survival target. `source` says which rows these are."""
    is_survival = predicted.times is not None
    figure, grid = panels(2, 2, 3.3) if is_survival else panels(3, 3, 3.0)
    _calibration(grid[0], {"": predicted}, risk_title(target))
    if not is_survival:
        _roc(grid[1], {"": predicted})
    _decision_curve(grid[-1], predicted)
    observed = "Kaplan-Meier risk at the horizon" if is_survival else "share of events"
    caption = (
        f"{source} Calibration has the {observed} in bins of predicted risk, with 95% intervals. "
        "Net benefit is the share of true positives, less that of false positives times the odds "
        "of the threshold: the model helps where its curve lies above both of the others."
    )
    title = "Calibration and net benefit" if is_survival else "Calibration, ROC and net benefit"
    return Plot(figure, title, caption)


def labels_plot(events: Mapping[str, Predicted], source: str) -> Plot:
    shown = dict(islice(events.items(), len(PALETTE)))
    figure, (left, right) = panels(2, 2, 3.3)
    _calibration(left, shown, "probability")
    _roc(right, shown)
    lines = [each for each in left.get_lines() if each.get_marker() == "o"]
    right.legend(lines, [fitted(name, 24) for name in shown], loc="lower right")
    caption = f"{source} Each is held against all the rest; bars are 95% intervals."
    caption += f" Of {len(events)}, the first {len(shown)} are drawn." * (len(shown) < len(events))
    return Plot(figure, "Calibration and ROC", caption)


def _calibration(axes: Axes, events: Mapping[str, Predicted], what: str) -> None:
    found = [calibration(each) for each in events.values()]
    top = min(1.0, 1.05 * max(np.nanmax(each) for each in found))
    axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
    for (predicted, observed, low, high), colour in zip(found, PALETTE, strict=False):
        bars(axes, predicted, low, high, colour)
        axes.plot(predicted, observed, "o-", color=colour, markersize=4, linewidth=1.2)
    axes.set(title="Calibration", xlabel=fitted(f"predicted {what}", 36), ylabel="observed")


def _roc(axes: Axes, events: Mapping[str, Predicted]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for each, colour in zip(events.values(), PALETTE, strict=False):
        if np.ptp(each.target):
            axes.plot(*roc(each), color=colour, linewidth=1.4)
    axes.set(title="ROC", xlabel="1 − specificity", ylabel="sensitivity")


def _decision_curve(axes: Axes, predicted: Predicted) -> None:
    top = np.clip(1.2 * np.quantile(predicted.values, 0.98), 0.02, 0.95)
    thresholds = np.linspace(0, top, THRESHOLDS)
    model, everyone = net_benefit(predicted, thresholds)
    axes.plot(thresholds, model, color=BLUE, linewidth=1.6, label="the model", zorder=3)
    axes.plot(thresholds, everyone, color=ORANGE, linewidth=1, label="treat all")
    axes.axhline(0, color=GREY, linewidth=1, label="treat none")
    if everyone[0] > 0:
        axes.set_ylim(-0.15 * everyone[0], 1.1 * everyone[0])
    axes.legend(loc="upper right")
    axes.set(title="Decision curve", xlabel="threshold of risk", ylabel="net benefit")


def survival_plot(predicted: Predicted, target: Column, source: str) -> Plot:
    """Times are shown in the horizon's unit."""
    assert predicted.times is not None and target.horizon is not None
    scale, unit = target.horizon.value / (predicted.horizon or 1), str(target.horizon.unit)
    groups = [predicted.take(at) for at in bins_of(predicted.values, RISK_GROUPS)]
    figure, (axes,) = panels(1, 1, 3.3, footer=0.25 + 0.17 * len(groups))
    axes.set_position(axes.get_position().shrunk(0.62, 1).translated(0.07, 0))
    axes.yaxis.set_label_coords(-0.11, 0.5)
    last = float(predicted.times.max())
    axes.set(xlim=(0, last * scale or 1), ylim=(0, 1.02), title="Survival by risk group")
    axes.set(
        xlabel=f"follow-up [{unit}]" if unit else "follow-up", ylabel="share without the event"
    )
    axes.axvline(target.horizon.value, color=GREY, linewidth=0.8, linestyle=(0, (4, 3)))
    ticks = np.array([each for each in axes.get_xticks() if 0 <= each <= last * scale])
    _at_risk(axes, 0, "number at risk", INK, ticks[:0], ticks[:0])
    names = {1: ["all"], 2: ["lower", "higher"], 3: ["low", "middle", "high"]}[len(groups)]
    for line, (group, name, colour) in enumerate(zip(groups, names, PALETTE, strict=False), 1):
        assert group.times is not None
        times, survival, ends = _kaplan_meier(group.times, group)
        label = f"{name}: {group.values.min():.1%} to {group.values.max():.1%}"
        axes.fill_between(
            times * scale, ends[0], ends[1], step="post", color=colour, alpha=0.18, linewidth=0
        )
        axes.step(times * scale, survival, where="post", color=colour, linewidth=1.4, label=label)
        expected = 1 - group.average(group.values)
        axes.plot(target.horizon.value, expected, "D", color=colour, markersize=5, mec="white")
        counts = (group.times * scale >= ticks[:, None] * (1 - 1e-12)) @ group.weights
        _at_risk(axes, line, name, colour, ticks, counts)
    title = fitted(f"predicted {risk_title(target)}", 30)
    axes.legend(title=title, loc="upper left", bbox_to_anchor=(1.02, 1), alignment="left")
    caption = (
        f"{source} Kaplan-Meier curves with 95% bands, in up to three groups of about equal size. "
        "A diamond is the group's mean predicted survival at the horizon."
    )
    return Plot(figure, "Risk groups", caption)


def _kaplan_meier(times: Floats, group: Predicted) -> tuple[Floats, Floats, Floats]:
    """At no more times than a figure shows. The band is Greenwood's, on the log-log scale."""
    curve = KaplanMeier.of(times, group.target, group.weights)
    spaced = np.searchsorted(curve.times, np.linspace(0, times.max(), STEPS))
    at = np.unique(spaced) if len(curve.times) > STEPS else np.arange(len(curve.times))
    survival, variance = np.r_[1, curve.survival[at]], np.r_[0, curve.variance[at]]
    reach = np.nan_to_num(Z * np.sqrt(variance) / np.log(survival))
    return np.r_[0, curve.times[at]], survival, survival ** np.exp([-reach, reach])


def _at_risk(axes: Axes, line: int, name: str, colour: str, times: Floats, counts: Floats) -> None:
    height, below = -0.22 - 0.07 * line, axes.get_xaxis_transform()
    axes.text(-0.15, height, name, color=colour, transform=axes.transAxes)
    for time, count in zip(times, counts, strict=True):
        axes.text(time, height, f"{count:,.0f}", color=colour, ha="center", transform=below)
