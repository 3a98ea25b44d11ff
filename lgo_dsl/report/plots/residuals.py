"""How far the rows of a measured number or a count lie from the predictions."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from lgo_dsl.families.gaussian import ChiSquaredScores
from lgo_dsl.report.drawing import (
    BLUE,
    GREY,
    INK,
    MOST_PANELS,
    MOST_POINTS,
    Plot,
    fitted,
    label_of,
    panels,
    points,
    some,
)
from lgo_dsl.report.effects import Response
from lgo_dsl.report.predictions import Predicted
from lgo_dsl.result.wording import chi_squared_text
from lgo_dsl.spec import Column


def residuals_plot(
    predictions: Mapping[str, Predicted], targets: Sequence[Column], source: str
) -> Plot:
    targets = [each for each in targets if each.name in predictions][: MOST_PANELS // 2]
    figure, grid = panels(2 * len(targets), 2, 3.1)
    for target, left, right in zip(targets, grid[::2], grid[1::2], strict=True):
        whole, label = predictions[target.name], label_of(target.name, target.unit)
        shown = whole.take(some(len(whole.values)))
        left.plot(*[[shown.values.min(), shown.values.max()]] * 2, color=GREY, linewidth=0.8)
        right.axhline(0, color=GREY, linewidth=0.8)
        for axes, values in ((left, shown.target), (right, shown.target - shown.values)):
            points(axes, shown.values, values, BLUE)
            axes.set_xlabel(fitted(f"predicted {label}", 48))
        left.set(title="Observed against predicted", ylabel=fitted(f"observed {label}", 36))
        right.set(title="Residuals", ylabel="observed − predicted")
    is_thinned = any(len(each.values) > MOST_POINTS for each in predictions.values())
    return Plot(figure, "Residuals", source + f" {MOST_POINTS} of them are drawn." * is_thinned)


def pulls_plot(responses: Sequence[Response]) -> Plot | None:
    responses = [each for each in responses if isinstance(each.equation.fit, ChiSquaredScores)]
    if not (responses := responses[: MOST_PANELS // 2]):
        return None
    figure, grid = panels(2 * len(responses), 2, 2.9)
    for response, left, right in zip(responses, grid[::2], grid[1::2], strict=True):
        _pulls(left, right, response)
    caption = (
        "A pull is a row's residual from the delivered equation, over its sigma. If the equation "
        "and the sigmas are right, pulls follow the standard normal curve: 68% lie in the darker "
        "band and 95% within the lighter."
    )
    return Plot(figure, "Pulls", caption)


def _pulls(left: Axes, right: Axes, response: Response) -> None:
    rows, target, values = response.rows, response.target, response.fitted
    assert rows.sigmas is not None
    pulls, shown = (rows.target - values) / rows.sigmas, some(rows.rows)
    for sigmas in (1, 2):
        left.axhspan(-sigmas, sigmas, color=GREY, alpha=0.16, linewidth=0)
    points(left, values[shown], pulls[shown], BLUE)
    left.set(xlabel=fitted(f"fitted {label_of(target.name, target.unit)}", 48), ylabel="pull")
    left.set_title(chi_squared_text(response.equation.fit).partition(":")[0])
    reach = max(4.0, float(np.abs(pulls).max()))
    counts, edges = np.histogram(pulls, 16, (-reach, reach), weights=rows.weights)
    right.stairs(counts, edges, fill=True, color=BLUE, alpha=0.45)
    grid = np.linspace(-4, 4, 81)
    area = counts.sum() * (edges[1] - edges[0])
    right.plot(grid, area * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), color=INK, linewidth=1.2)
    right.set(title="Against the standard normal", xlabel="pull", ylabel="rows")
