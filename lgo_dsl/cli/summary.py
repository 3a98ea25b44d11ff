"""What `run` prints of a result."""

from collections.abc import Mapping, Sequence

import numpy as np

from lgo_dsl.audit.comparison import caveat
from lgo_dsl.cli.equations import print_equations, print_ratios
from lgo_dsl.cli.terminal import heading, show, table
from lgo_dsl.cli.thresholds import print_audit, print_thresholds
from lgo_dsl.cli.trees import print_recovery, print_study
from lgo_dsl.expression.text import split_terms
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.kinds import Scores, headline
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.records import FittedModel, Result
from lgo_dsl.result.wording import (
    DIFFERENCE,
    FRONT_SHOWN,
    FRONT_TEST,
    assumptions_of,
    baseline_rows,
    calibration_of,
    chi_squared_text,
    difference_cells,
    discrimination_text,
    errors_text,
    first_target,
    front_rows,
    mean_text,
    metrics_of,
    model_differences,
    owned_gates,
    scores_by_target,
    shown_terms,
    shrinkage_text,
)
from lgo_dsl.spec import Column, Generated, Spec

CELL_WIDTH, CELL_LINES = 80, 3


def print_summary(spec: Spec, result: Result) -> None:
    origin = "simulated row" if isinstance(spec.data.source, Generated) else "row"
    show(f"{spec.path.name}: {plural(result.rows, origin)}, {plural(len(spec.inputs), 'input')}")
    if result.grouping:
        show(f"  {result.grouping}")
    for model in result.models:
        _model(model, result, spec.inputs)
    if len(result.models) > 1:
        _models_compared(result.models)
    for study in result.studies:
        print_study(study)


def _models_compared(models: Sequence[FittedModel]) -> None:
    heading("Models compared", first_target(models[0]).replace("of", "by the scores of", 1).strip())
    metrics = dict(list(metrics_of(models[0]).items())[:2])
    best = next(iter(metrics.values()))
    rows = [
        (m.name, _size(m), *(mean_text(m.scores, k) for k in metrics), *_gate_usage(m))
        for m in models
    ]
    pool = f"median {best} (IQR)", "gate usage", "median gates"
    table(("model", "size", *metrics.values(), *pool), rows)
    if pairs := model_differences(models):
        show()
        cells = [(title, *difference_cells(each)) for title, each in pairs]
        table((f"test {best}, same splits", *DIFFERENCE), cells)
        show((f"  {caveat([each for _, each in pairs])}", "dim"))


def _size(model: FittedModel) -> str:
    return str(sum(each.size for each in model.system()))


def _gate_usage(model: FittedModel) -> Sequence[str]:
    """As in Tables 8 and 9 of Deng et al., for a search that ranks a pool of trees."""
    counts = np.array([count for run in model.runs for count in run.pool_gates])
    scores = [each for run in model.runs if (each := headline(run.test)) is not None]
    if not len(counts):
        return "", "", ""
    q1, median, q3 = np.quantile(scores or [np.nan], (0.25, 0.5, 0.75))
    spread = f"{median:.3f} ({q3 - q1:.3f})" if scores else ""
    return spread, f"{np.mean(counts > 0):.0%}", f"{np.median(counts):g}"


def _model(model: FittedModel, result: Result, inputs: Sequence[Column]) -> None:
    split, schema = "groups" if result.grouping else "rows", result.schema
    held_out = f", each holding out {model.test:.0%} of the {split}" if model.test else ""
    heading(f"Model {model.name}", f"{plural(len(model.runs), 'seed')}{held_out}")
    print_equations(model, inputs, schema.all_targets)
    _scores(model)
    if model.recovery:
        print_recovery(model.recovery)
    print_ratios(model)
    best = next(iter(metrics_of(model).values())) + first_target(model)
    if len(model.front) > 1:
        _front(model, best)
    if terms := shown_terms(model):
        heading("Terms", "how often the seeds' searches chose each")
        cells = [
            (t.target or "", _clipped(t.text), f"{t.frequency:.0%}", "yes" if t.delivered else "no")
            for t in terms
        ]
        table(("of", "term", "seeds", "in the equation"), cells)
    if model.baselines:
        _baselines(model, best)
    owned = owned_gates(model.system())
    print_thresholds([gate for _, gate in owned], [owner for owner, _ in owned])
    print_audit(model.audit)


def _scores(model: FittedModel) -> None:
    rows = "Test" if model.test else "Training (no rows held out)"
    by_target = scores_by_target(model)
    sizes = [each.size for each in model.system()]
    sizes = sizes if len(by_target) > 1 else [sum(sizes)]
    for (name, scores), size, each in zip(by_target.items(), sizes, model.system(), strict=False):
        named = name and f"{name}: "
        show(f"  {named}{rows} {_figures(scores, metrics_of(model))}   size {size}")
        if chi_squared := chi_squared_text(each.fit):
            show(f"  {named}On all rows, {chi_squared}")
    if discrimination := discrimination_text(model):
        show(f"  {discrimination}")
    if calibration := calibration_of(model):
        show(f"  Calibration {_figures(model.scores, calibration)}")
    if errors := errors_text(model):
        show(f"  Errors: {errors}")
    for verdict in assumptions_of(model):
        show(f"  {verdict[0].upper()}{verdict[1:]}")


def _front(model: FittedModel, metric: str) -> None:
    heading("Other sizes", "for --size" + (f"; {FRONT_TEST}" if model.front_tests else ""))
    rows: list[Sequence[str]] = []
    for each, test, training in front_rows(model, FRONT_SHOWN):
        first, *rest = (
            ["(above)"]
            if each.size == model.equation.size
            else _lines(each.shown + shrinkage_text(each))
        )
        rows += [(str(each.size), test, training, first), *(("", "", "", line) for line in rest)]
    link = model.equation.link
    scale = LINKS[link].scale if link else "equation"
    table(("size", f"test {metric}", f"training {metric}", scale), rows)


def _lines(written: str) -> list[str]:
    """An equation for a table's cell: broken between terms, and cut short if it is long."""
    lines = [""]
    for term in split_terms(written):
        if lines[-1] and len(lines[-1] + term) >= CELL_WIDTH:
            lines.append(" ")
        lines[-1] += f" {term}" if lines[-1] else term
    if len(lines) > CELL_LINES:
        lines[CELL_LINES - 1 :] = [lines[CELL_LINES - 1] + " …"]
    return list(map(_clipped, lines))


def _clipped(line: str) -> str:
    return line if len(line) <= CELL_WIDTH + 4 else f"{line[:CELL_WIDTH]} …"


def _figures(scores: Sequence[Scores | None], metrics: Mapping[str, str]) -> str:
    return "   ".join(f"{title} {mean_text(scores, key)}" for key, title in metrics.items())


def _baselines(model: FittedModel, metric: str) -> None:
    heading("Baselines", "on the same splits; a difference above 0 favours the equation")
    rows = [(name, *cells) for name, cells in baseline_rows(model)]
    table(("baseline", f"test {metric}", *DIFFERENCE), rows)
    show((f"  {caveat([each for each in model.comparisons if each.is_baseline])}", "dim"))
