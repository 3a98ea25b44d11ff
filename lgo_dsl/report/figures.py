"""Every figure of a fitted model, from one function."""

from typing import NamedTuple

from lgo_dsl.audit.anchors import anchored
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.report.drawing import Plot, styled
from lgo_dsl.report.effects import Response
from lgo_dsl.report.files import FIGURE_KINDS
from lgo_dsl.report.plots.accuracy import accuracy_plot
from lgo_dsl.report.plots.effects import curves_plot, effects_plot
from lgo_dsl.report.plots.gates import gates_plot
from lgo_dsl.report.plots.residuals import pulls_plot, residuals_plot
from lgo_dsl.report.plots.risks import labels_plot, risk_plot, survival_plot
from lgo_dsl.report.predictions import held_out, sample
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.records import FittedModel, Result
from lgo_dsl.result.statement import with_targets
from lgo_dsl.spec import Spec


class FittedRows(NamedTuple):
    """What a result does not hold."""

    spec: Spec  # with its targets settled
    dataset: Dataset


@styled()
def figures_of(result: Result, model: FittedModel, rows: FittedRows | None) -> dict[str, Plot]:
    """Those of FIGURE_KINDS that suit the model, in that order."""
    plots = {"accuracy": accuracy_plot(model)}
    if rows and rows.spec.target.rate:
        from lgo_dsl.report.plots.trajectories import rate_plots  # Diffrax loads slowly.

        plots |= rate_plots(rows.spec, model, rows.dataset)
    elif rows:
        plots |= _of_equations(rows.spec, result, model, rows.dataset)
        plots |= _of_predictions(rows.spec, model, rows.dataset)
    return {kind: plot for kind in FIGURE_KINDS if (plot := plots.get(kind))}


def _of_equations(
    spec: Spec, result: Result, model: FittedModel, dataset: Dataset
) -> dict[str, Plot | None]:
    rows = sample(dataset.completed)
    responses = [
        Response(equation, target, spec, rows.of_target(target.name))
        for equation, target in with_targets(model.system(), spec.targets)
    ]
    gates = [gate for each in model.system() for gate in each.gates]
    anchors = {g: cut for g, (_, cut) in anchored(spec.anchors, gates, result.profile).items()}
    return {
        # Labels have no one prediction to draw. Their cuts are marked among the effects.
        "gates": None if dataset.levels else gates_plot(responses, anchors),
        "curves": curves_plot(responses),
        "effects": effects_plot(responses),
        "pulls": pulls_plot(responses),
    }


def _of_predictions(spec: Spec, model: FittedModel, dataset: Dataset) -> dict[str, Plot | None]:
    if not (predictions := held_out(spec, model, dataset)):
        return {}
    first = next(iter(predictions.values()))
    rows = plural(len(first.values), "row")
    source = (
        f"On {rows}, each predicted by a seed's own equation that was found without it."
        if model.test
        else f"On {rows} that the equation was fitted to, which flatters it."
    )
    if dataset.levels:
        return {"fit": labels_plot(predictions, source)}
    if dataset.kind not in ("binary", "survival"):
        return {"fit": residuals_plot(predictions, spec.targets, source)}
    groups = None if first.times is None else survival_plot(first, spec.target, source)
    return {"fit": risk_plot(first, spec.target, source), "survival": groups}
