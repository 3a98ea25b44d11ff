"""Matplotlib, set up once: figures on a fixed grid, as SVG for the page and as PDF."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.result import numerals
from lgo_dsl.units.unit import Unit

BLUE, ORANGE, GREY, INK = "#0b62a4", "#c4500a", "#8793a0", "#1d2733"
PALETTE = BLUE, ORANGE, "#1b8a5a", "#8e44ad", "#b08900", "#0097a7", "#c2185b", "#6d4c41"
WIDTH = 9.0  # inches
MOST_PANELS, MOST_POINTS = 18, 500  # of a figure, and of a panel
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's $ is a dollar sign.
    "svg.fonttype": "none",
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


class Plot(NamedTuple):
    figure: Figure
    title: str
    caption: str


@contextmanager
def styled() -> Iterator[None]:
    """Whatever the user's own settings. A warning would be of a letter that the font lacks."""
    quiet = warnings.catch_warnings(action="ignore")
    with style.context(["default", _STYLE]), quiet, np.errstate(all="ignore"):
        yield


def panels(count: int, columns: int, height: float, footer: float = 0) -> tuple[Figure, list[Axes]]:
    """Placed by hand, in inches: a layout engine would draw everything twice."""
    rows, width = -(-count // columns), WIDTH / columns
    figure, grid = Figure((WIDTH, rows * height + footer)), []
    for row, column in (divmod(index, columns) for index in range(count)):
        left, bottom = column * width + 0.7, footer + (rows - 1 - row) * height + 0.48
        box = np.array([left, bottom, width - 0.85, height - 0.92]) / np.tile(
            figure.get_size_inches(), 2
        )
        grid.append(axes := figure.add_axes(tuple(box)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.get_offset_text().set(ha="right", x=-0.02)  # Clear of the title.
        axes.xaxis.set_label_coords(0.5, -0.27 / (height - 0.92))
        axes.yaxis.set_label_coords(-0.53 / (width - 0.85), 0.5)
    return figure, grid


def fitted(words: str, width: int, lines: int = 1) -> str:
    return "\n".join(textwrap.wrap(words, width, max_lines=lines, placeholder="…"))


def label_of(name: str, unit: Unit) -> str:
    return f"{name} [{unit}]" if unit.factors else name


def some(rows: int, series: int = 1) -> NDArray[np.intp]:
    """Those that a panel has room for, where it holds so many series."""
    return np.sort(np.random.default_rng(0).permutation(rows)[: MOST_POINTS // series])


def points(axes: Axes, x: Floats, y: Floats, colour: str) -> None:
    size, alpha = (3, 0.45) if len(x) > 100 else (4, 0.8)
    axes.plot(x, y, "o", color=colour, markersize=size, alpha=alpha, markeredgewidth=0)


def bars(axes: Axes, x: Floats, low: Floats, high: Floats, colour: str, width: float = 0.8) -> None:
    """As one broken line, which is far cheaper to draw and to store than a line for each."""
    ends = np.transpose([low, high, np.full(len(x), np.nan)]).ravel()
    axes.plot(np.repeat(x, 3), ends, color=colour, linewidth=width, solid_capstyle="butt")


def histogram_below(axes: Axes, heights: Floats, edges: Floats) -> None:
    """In a strip that is added under all that has been drawn."""
    scale = axes.yaxis.get_transform()
    bottom, top = scale.transform(np.array(axes.get_ylim()))
    axes.set_ylim(*scale.inverted().transform(np.array([bottom - 0.14 * (top - bottom), top])))
    tops, below = 0.12 * np.append(heights, 0) / heights.max(), axes.get_xaxis_transform()
    axes.fill_between(
        edges, tops, step="post", color="#d5dbe1", lw=0, label="rows", transform=below
    )


def logarithmic(axes: Axes, name: Literal["x", "y"], *limits: float) -> None:
    """With a few plain numbers for ticks: Matplotlib's own are set as mathematics, which is off."""
    axes.set(**{f"{name}scale": "log"}, **({f"{name}lim": limits} if limits else {}))
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = np.log10(axis.get_view_interval())
    if high - low < 0.8:
        ticks = np.array(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(10**low, 10**high))
    else:
        stride = np.ceil((high - low) / 5)
        decades = 10.0 ** (stride * np.arange(low // stride, high // stride + 1))
        steps = [1, 2, 5] if high - low < 1.8 else [1, 3] if high - low < 3 else [1]
        ticks = np.outer(decades, steps).ravel()
    axis.set_ticks(ticks[(10**low <= ticks) & (ticks <= 10**high)])
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: numerals.figure(value)))


@styled()
def as_svg(figure: Figure, name: str) -> Markup:
    """`name` keeps the figure's ids apart from those of the others on the page."""
    with style.context({"svg.hashsalt": name}):
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg := io.StringIO(), format="svg", metadata=unsigned)
    root = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg.getvalue())
    assert root is not None
    body = re.sub(r'<g id="[^"]*"', "<g", svg.getvalue()[root.end() :])
    return Markup(f"<svg {root[1]}>{body}")


@styled()
def as_pdf(figure: Figure) -> bytes:
    figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()
