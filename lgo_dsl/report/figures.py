"""Every figure of a fitted model, from one function."""

from lgo_dsl.audit.anchors import anchored
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.report.drawing import Plot, styled
from lgo_dsl.report.effects import Response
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


def figures_of(spec: Spec, result: Result, model: FittedModel, dataset: Dataset) -> dict[str, Plot]:
    """Matplotlib figures with their captions, by kind: those of FIGURE_KINDS that suit the model.

    `spec` has its targets settled, and `dataset` the rows that were fitted. Nothing is rendered.
    """
    with styled():
        plots = {"accuracy": accuracy_plot(model)}
        if not spec.target.rate:
            plots |= _of_equations(spec, result, model, dataset)
            plots |= _of_predictions(spec, model, dataset)
    return {kind: plot for kind, plot in plots.items() if plot}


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
