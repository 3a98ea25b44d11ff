"""The report of a validation."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lgo_dsl import __version__
from lgo_dsl.export.code import titles
from lgo_dsl.report.drawing import BLUE, GREY, as_pdf, as_svg, fitted, panels, styled
from lgo_dsl.report.page import template
from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.outputs import outputs_of
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema
from lgo_dsl.result.validation import Calibration, Validation
from lgo_dsl.result.validation_tables import account, headline_of, sections

MOST_CURVES = 11


def validation_report(
    found: Validation, equations: Sequence[Equation], schema: Schema
) -> tuple[str, bytes]:
    """The page, and its figure as PDF."""
    with styled():
        figure = _figure(found, schema)
    html = template("validation.html").render(
        found=found,
        account=account(found),
        equations=titles(outputs_of(equations, schema)),
        sections=sections(found, schema.target),
        svg=as_svg(figure, "validation"),
        version=__version__,
    )
    return html, as_pdf(figure)


def _figure(found: Validation, schema: Schema) -> Figure:
    curves = found.calibration[:MOST_CURVES]
    count = len(curves) + bool(found.groups)
    figure, grid = panels(count, 2 if count < 3 else 3, 4.2 if count < 3 else 3.0)
    units = {each.name: each.unit for each in schema.all_targets}
    for axes, curve in zip(grid, curves, strict=False):
        unit = units.get(curve.of)
        what = f"mean [{unit}]" if unit and unit.factors else "mean"
        what = (
            "share"
            if schema.target.levels
            else risk_title(schema.target)
            if curve.is_share
            else what
        )
        _calibration(axes, curve, what)
    if found.groups:
        _subgroups(grid[-1], found)
    return figure


def _calibration(axes: Axes, curve: Calibration, what: str) -> None:
    bins = [each for each in curve.bins if each.observed is not None]
    for each in (each for each in bins if each.interval):
        axes.plot([each.predicted] * 2, each.interval or (), color=BLUE, linewidth=1)
    axes.plot([x.predicted for x in bins], [x.observed or 0 for x in bins], "o", color=BLUE, ms=4)
    ends = *axes.get_xlim(), *axes.get_ylim()
    span = (0, min(max(ends), 1.02)) if curve.is_share else (min(ends), max(ends))
    axes.plot(span, span, color=GREY, linestyle="--", linewidth=1, zorder=0)
    axes.set(xlim=span, ylim=span, title=fitted(curve.of, 40))
    axes.set(xlabel=fitted(f"predicted {what}", 40), ylabel=fitted(f"observed {what}", 40))
    for axis in (axes.xaxis, axes.yaxis) if curve.is_share else ():
        axis.set_major_formatter(PercentFormatter(1))


def _subgroups(axes: Axes, found: Validation) -> None:
    name, title = headline_of(found.scores)
    for place, each in enumerate(group.scores[name] for group in found.groups):
        if each.interval:
            axes.plot([place] * 2, each.interval, color=BLUE, linewidth=1)
        if each.value is not None:
            axes.plot(place, each.value, "o", color=BLUE, ms=4)
    if (overall := found.scores[name].value) is not None:
        axes.axhline(overall, color=GREY, linestyle="--", linewidth=1, zorder=0)
    named = range(0, len(found.groups), -(-len(found.groups) // 5))
    axes.set_xticks(named, [fitted(found.groups[at].level or "(none)", 12, 2) for at in named])
    axes.set(xlim=(-0.5, len(found.groups) - 0.5), ylabel=title, title=fitted(f"by {found.by}", 40))
