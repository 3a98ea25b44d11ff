"""Each input's effect; or, where a measured target follows one number, the rows and the curve."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import LINKS
from lgo_dsl.report.curves import binned
from lgo_dsl.report.drawing import (
    BLUE,
    GREY,
    INK,
    MOST_PANELS,
    ORANGE,
    PALETTE,
    Plot,
    bars,
    fitted,
    histogram_below,
    label_of,
    logarithmic,
    panels,
    points,
    some,
)
from lgo_dsl.report.effects import Effect, EffectCurve, Response
from lgo_dsl.report.predictions import Predicted
from lgo_dsl.result.numerals import figure as numeral
from lgo_dsl.result.statement import ratio_name
from lgo_dsl.spec import Column

FEW_ROWS = 120  # up to which each is drawn in an input's panel
WIDE = 300  # a ratio of the largest value to the least, from which an axis is logarithmic
WIDEST_RATIO = 1e4


def curves_plot(responses: Sequence[Response]) -> Plot | None:
    pairs = [(each, x) for each in responses if (x := each.abscissa)][: MOST_PANELS // 2]
    if not pairs:
        return None
    figure, grid = panels(2 * len(pairs), 2, 3.2)
    drawn = [_curves(grid[2 * at], grid[2 * at + 1], *pair) for at, pair in enumerate(pairs)]
    caption = "The delivered equation, beside the rows that it was fitted to."
    caption += " The band is the 95% interval of the curve." * any(has for has, _ in drawn)
    caption += " Error bars are ± sigma." * any(each.rows.sigmas is not None for each, _ in pairs)
    if (levels := max(count for _, count in drawn)) > len(PALETTE):
        caption += f" Of {levels:,} levels, the {len(PALETTE)} with the most rows have a curve."
    return Plot(figure, "Rows and curves", caption)


def _curves(left: Axes, right: Axes, response: Response, abscissa: Column) -> tuple[bool, int]:
    """Whether it has a band, and how many levels there are."""
    rows, (levels, count) = response.rows, response.level_curves(abscissa, len(PALETTE))
    x, y, sigmas = rows.columns[abscissa.name], rows.target, rows.sigmas
    residuals, title = y - response.fitted, "observed − fitted"
    if sigmas is not None:
        residuals, title = residuals / sigmas, "(observed − fitted) / sigma"
    elif response.equation.errors == "relative":
        residuals, title = residuals / response.fitted, "(observed − fitted) / fitted"
    right.axhline(0, color=GREY, linewidth=0.8)
    if count > len(levels):
        others = np.setdiff1d(np.arange(rows.rows), np.concatenate([each.rows for each in levels]))
        points(right, x[at := others[some(len(others))]], residuals[at], GREY)
    lines = []
    for level, colour in zip(levels, PALETTE, strict=False):
        at = level.rows[some(len(level.rows), len(levels))]
        if sigmas is not None:
            bars(left, x[at], y[at] - sigmas[at], y[at] + sigmas[at], colour)
        points(left, x[at], y[at], colour)
        points(right, x[at], residuals[at], colour)
        lines.append(_curve(left, level.curve, colour))
    if len(levels) > 1:
        left.legend(lines, [fitted(each.label, 24) for each in levels], ncols=1 + len(levels) // 5)
    for axes in (left, right):
        axes.set_xlabel(fitted(label_of(abscissa.name, abscissa.unit), 48))
        if _is_wide(x):
            logarithmic(axes, "x")
    if _is_wide(y):
        logarithmic(left, "y", y.min() / 2, y.max() * 2)
    name, unit = response.target.name, response.target.unit
    left.set(title=fitted(name, 48), ylabel=fitted(label_of(name, unit), 36))
    right.set(title="Residuals" if sigmas is None else "Pulls", ylabel=title)
    return levels[0].curve.band is not None, count


def _is_wide(values: Floats) -> bool:
    """Whether an even axis would crowd most of them into its first tenth."""
    return 0 < WIDE * values.min() < values.max() and 10 * np.median(values) < values.max()


def _curve(axes: Axes, curve: EffectCurve, colour: str) -> Line2D:
    if curve.band is not None:
        axes.fill_between(curve.grid, *curve.band, color=colour, alpha=0.2, linewidth=0)
    return axes.plot(curve.grid, curve.values, color=colour, linewidth=1.6)[0]


def effects_plot(responses: Sequence[Response]) -> Plot | None:
    responses = [each for each in responses if not each.abscissa]
    found: list[tuple[Response, Effect]] = []
    for response in responses:
        found += [(response, each) for each in response.effects(MOST_PANELS - len(found))]
    if not found:
        return None
    columns = 2 if len(found) <= 2 else 3 if len(found) in (3, 5, 6, 9) else 4
    figure, grid = panels(len(found), columns, 2.9 if columns == 2 else 2.2)
    equation = responses[0].equation
    for at, ((response, effect), axes) in enumerate(zip(found, grid, strict=True)):
        _effect(axes, response, effect, 96 // columns)
        own = response.equation.target if len(responses) > 1 else ""
        axes.set_title(fitted(own or "", 96 // columns))
        if not equation.link and (own or not at % columns):
            axes.set_ylabel(fitted(label_of(response.target.name, response.target.unit), 22))
        elif not at % columns:
            axes.set_ylabel(LINKS[equation.link or ""].ratio)
    caption = (
        f"The {ratio_name(equation)} against each input's median or commonest label, which is "
        "where the band closes. The other inputs are at theirs."
        if equation.link
        else "The equation as one input varies, with the others at their medians or commonest "
        "labels. Points add the rows' residuals."
    )
    if any(effect.curve.band is not None for _, effect in found):
        caption += " Bands and bars are 95% intervals."
    if any(effect.gates and not effect.is_discrete for _, effect in found):
        caption += " Thresholds are in orange, with any interval of their own."
    caption += " Grey columns show where the rows lie." * any(not e.is_discrete for _, e in found)
    if (count := sum(len(each.inputs) for each in responses)) > len(found):
        caption += f" Of {count} inputs, the first {len(found)} are drawn."
    return Plot(figure, "Effects", caption)


def _effect(axes: Axes, response: Response, effect: Effect, letters: int) -> None:
    curve, is_ratio = effect.curve, bool(response.equation.link)
    if is_ratio:
        widest = 3 * np.log(WIDEST_RATIO)
        band = None if curve.band is None else np.exp(curve.band.clip(-widest, widest))
        curve = EffectCurve(curve.grid, np.exp(curve.values.clip(-widest, widest)), band)
        axes.axhline(1, color=GREY, linewidth=0.8)
    if effect.is_discrete:
        _levels(axes, curve, letters)
    else:
        _curve(axes, curve, BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        for gate in effect.gates:
            axes.axvline(gate.threshold, color=ORANGE, linewidth=0.8, linestyle=(0, (4, 3)))
            if gate.interval:
                ends = np.clip(gate.interval, *curve.grid[[0, -1]])
                axes.axvspan(*ends, color=ORANGE, alpha=0.12, linewidth=0)
        if not is_ratio:
            _partial_residuals(axes, response, effect)
    if is_ratio:
        ends = np.r_[1, curve.values, () if curve.band is None else curve.band.ravel()]
        inner = np.r_[1, curve.values]
        low = max(np.nanmin(ends), np.nanmin(inner) / WIDEST_RATIO)
        high = min(np.nanmax(ends), np.nanmax(inner) * WIDEST_RATIO)
        margin = max(high / low, 1.1) ** 0.06
        logarithmic(axes, "y", low / margin, high * margin)
    if not effect.is_discrete:
        x = response.rows.columns[effect.input.name]
        histogram_below(
            axes,
            *np.histogram(x, 30, (curve.grid[0], curve.grid[-1]), weights=response.rows.weights),
        )
    axes.set_xlabel(fitted(label_of(effect.input.name, effect.input.unit), letters))


def _levels(axes: Axes, curve: EffectCurve, letters: int) -> None:
    places = np.arange(len(curve.grid), dtype=float)
    if curve.band is not None:
        bars(axes, places, curve.band[0], curve.band[1], BLUE, width=1.3)
    axes.plot(places, curve.values, "o", color=BLUE, markersize=4.5)
    room = max(int(1.1 * letters) // len(places), 3)
    names = [each if isinstance(each, str) else numeral(each) for each in curve.grid.tolist()]
    size = None if max(map(len, names)) <= room else 6.5
    names = [fitted(each, int(room * (1.3 if size else 1))) for each in names]
    axes.set_xticks(places, names, fontsize=size)
    axes.set_xlim(-0.6, len(places) - 0.4)


def _partial_residuals(axes: Axes, response: Response, effect: Effect) -> None:
    rows, (grid, values, _) = response.rows, effect.curve
    x, predicted = rows.columns[effect.input.name], Predicted.of(response.fitted, rows)
    is_drawn = (grid[0] <= x) & (x <= grid[-1]) & np.isfinite(predicted.values)
    x, predicted = x[is_drawn], predicted.take(is_drawn)
    base = np.interp(x, grid, values)
    if len(x) > FEW_ROWS:
        x, y, reach = binned(x, base, predicted, [gate.threshold for gate in effect.gates])
    else:
        y = base + predicted.target - predicted.values
        reach = 0 * y if rows.sigmas is None else 1.96 * rows.sigmas[is_drawn]
    if reach.any():
        bars(axes, x, y - reach, y + reach, GREY)
    axes.plot(x, y, "o", color=INK, markersize=2.4)
