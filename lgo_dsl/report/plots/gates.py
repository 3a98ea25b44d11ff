"""Each gate's partial effect, with its interval and its anchor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from lgo_dsl.audit.gates import Gate
from lgo_dsl.report.curves import PartialEffect, partial_effect
from lgo_dsl.report.drawing import (
    BLUE,
    GREY,
    INK,
    MOST_PANELS,
    ORANGE,
    Plot,
    bars,
    fitted,
    histogram_below,
    label_of,
    panels,
)
from lgo_dsl.report.effects import Response
from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.statement import side_of
from lgo_dsl.result.wording import cut_text


def gates_plot(responses: Sequence[Response], anchors: Mapping[Gate, float]) -> Plot | None:
    gates = [(each, gate) for each in responses for gate in each.equation.gates]
    effects = [
        (each, effect)
        for each, gate in gates[:MOST_PANELS]
        for spec in [replace(each.spec, targets=(each.target,))]
        if (effect := partial_effect(gate, each.equation, spec, each.rows))
    ]
    if not effects:
        return None
    columns = 2 if len(effects) in (1, 2, 4) else 3
    figure, grid = panels(len(effects), columns, 2.9 if columns == 2 else 2.3, footer=0.3)
    entries: dict[str, Artist] = {}
    for at, ((response, effect), axes) in enumerate(zip(effects, grid, strict=True)):
        gate, letters = effect.gate, 96 // columns
        _effect(axes, effect, anchors.get(gate))
        when = f" when {gate.when}" if gate.when else ""
        axes.set_title(fitted(f"{gate.argument} {cut_text(gate)}{when}", letters, 2))
        axes.set_xlabel(fitted(label_of(gate.argument, gate.unit), letters))
        if responses[1:] or not at % columns:
            axes.set_ylabel(fitted(_target_label(response), 26))
        entries |= {str(each.get_label()): each for each in axes.get_legend_handles_labels()[0]}
    figure.legend(handles=[*entries.values()], loc="lower center", ncols=6, borderaxespad=0.1)
    caption = (
        "The curve is the equation's mean prediction with the argument set to each value, among "
        "the rows on which the gate acts. Points add those rows' residuals, with 95% intervals. "
        "The outer 1% of rows on each side is left out, unless the cut lies there."
    )
    caption += f" The first {MOST_PANELS} gates are drawn." * (len(gates) > MOST_PANELS)
    return Plot(figure, "Partial effects", caption)


def _effect(axes: Axes, effect: PartialEffect, anchor: float | None) -> None:
    gate, (heights, edges), (x, mean, reach) = effect.gate, effect.density, effect.observed
    axes.plot(effect.grid, effect.curve, color=BLUE, linewidth=1.8, label="equation")
    bars(axes, x, mean - reach, mean + reach, GREY)
    axes.plot(x, mean, "o", color=INK, markersize=2.6, label="data, binned")
    axes.axvline(gate.threshold, color=BLUE, linewidth=0.7, label="cut")
    if gate.interval:
        low, high = np.clip(gate.interval, edges[0], edges[-1])
        axes.axvspan(low, high, color=BLUE, alpha=0.18, linewidth=0, label="95% interval")
    if anchor is not None:
        axes.axvline(anchor, color=ORANGE, linewidth=1.3, linestyle=(0, (4, 3)), label="anchor")
    histogram_below(axes, heights, edges)


def _target_label(response: Response) -> str:
    equation, target = response.equation, response.target
    if equation.link == "hazard":
        return risk_title(target)
    return side_of(equation, target).left if equation.link else label_of(target.name, target.unit)
