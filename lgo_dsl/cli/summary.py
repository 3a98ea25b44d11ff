"""What `run` prints of a result."""

from collections.abc import Mapping, Sequence

import numpy as np

from lgo_dsl.audit.comparison import caveat
from lgo_dsl.cli.terminal import heading, show, table
from lgo_dsl.cli.thresholds import print_audit, print_thresholds
from lgo_dsl.cli.trees import print_recovery, print_study
from lgo_dsl.expression.text import name_text, split_terms
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.kinds import headline
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.params import param_table
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.wording import (
    DIFFERENCE,
    FRONT_SHOWN,
    FRONT_TEST,
    baseline_rows,
    calibration_of,
    difference_cells,
    errors_text,
    front_rows,
    mean_of,
    mean_text,
    metrics_of,
    model_differences,
    shown_terms,
    shrinkage_text,
)
from lgo_dsl.spec import Column, Generated, Spec

ONE_LINE = 90
CELL_WIDTH, CELL_LINES = 80, 3


def print_summary(spec: Spec, result: Result) -> None:
    origin = "simulated row" if isinstance(spec.data.source, Generated) else "row"
    show(f"{spec.path.name}: {plural(result.rows, origin)}, {plural(len(spec.inputs), 'input')}")
    if result.grouping:
        show(f"  {result.grouping}")
    for model in result.models:
        _model(model, spec, "groups" if result.grouping else "rows")
    if len(result.models) > 1:
        _models_compared(result.models)
    for study in result.studies:
        print_study(study)


def _models_compared(models: Sequence[FittedModel]) -> None:
    heading("Models compared")
    metrics = dict(list(metrics_of(models[0]).items())[:-1][:3])
    best = next(iter(metrics.values()))
    rows = [
        (m.name, str(m.equation.size), *(mean_text(m.scores, k) for k in metrics), *_gate_usage(m))
        for m in models
    ]
    pool = f"median {best} (IQR)", "gate usage", "median gates"
    table(("model", "size", *metrics.values(), *pool), rows)
    if pairs := model_differences(models):
        show()
        cells = [(title, *difference_cells(each)) for title, each in pairs]
        table((f"test {best}, same splits", *DIFFERENCE), cells)
        show((f"  {caveat([each for _, each in pairs])}", "dim"))


def _gate_usage(model: FittedModel) -> Sequence[str]:
    """As in Tables 8 and 9 of Deng et al., for a search that ranks a pool of trees."""
    counts = np.array([count for run in model.runs for count in run.pool_gates])
    scores = [each for run in model.runs if (each := headline(run.test)) is not None]
    if not len(counts):
        return "", "", ""
    q1, median, q3 = np.quantile(scores or [np.nan], (0.25, 0.5, 0.75))
    spread = f"{median:.3f} ({q3 - q1:.3f})" if scores else ""
    return spread, f"{np.mean(counts > 0):.0%}", f"{np.median(counts):g}"


def _model(model: FittedModel, spec: Spec, split: str) -> None:
    equation, metrics = model.equation, metrics_of(model)
    held_out = f", each holding out {model.test:.0%} of the {split}" if model.test else ""
    heading(f"Model {model.name}", f"{plural(len(model.runs), 'seed')}{held_out}")
    _equation(equation, spec.target, Legend.of(equation, spec.inputs, spec.target))
    rows = "Test" if model.test else "Training (no rows held out)"
    show(f"  {rows} {_figures(model, metrics)}   size {equation.size}")
    if errors := errors_text(model):
        show(f"  Errors: {errors}")
    if calibration := calibration_of(model):
        show(f"  Calibration {_figures(model, calibration)}")
    if model.recovery:
        print_recovery(model.recovery)
    best = next(iter(metrics.values()))
    if len(model.front) > 1:
        _front(model, best)
    if terms := shown_terms(model):
        heading("Terms", "how often the seeds' searches chose each")
        cells = [
            (_clipped(t.text), f"{t.frequency:.0%}", "yes" if t.delivered else "no") for t in terms
        ]
        table(("term", "seeds", "in the equation"), cells)
    if model.baselines:
        _baselines(model, best)
    print_thresholds(equation.gates)
    print_audit(model.audit)


def _equation(equation: Equation, target: Column, legend: Legend) -> None:
    show()
    name = name_text(target.name)
    left, opening = name + f" [{target.unit}]" * bool(str(target.unit)), ""
    lines = split_terms(equation.shown) if len(equation.shown) > ONE_LINE else [equation.shown]
    if equation.link:
        left, opening = mean_of(name, equation)
        lines[0] = opening + lines[0]
        lines[-1] += ")" * bool(opening)
    show(f"  {left} = ", (lines[0], "bold"))
    for term in lines[1:]:
        show(" " * (len(left) + 3 + len(opening)), (term, "bold"))
    show()
    for line in (*map(" = ".join, legend.definitions.items()), *legend.notes):
        show((f"  {line}", "dim"))
    if equation.params:
        table(*param_table(equation.params))
        show()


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


def _figures(model: FittedModel, metrics: Mapping[str, str]) -> str:
    return "   ".join(f"{title} {mean_text(model.scores, key)}" for key, title in metrics.items())


def _baselines(model: FittedModel, metric: str) -> None:
    heading("Baselines", "on the same splits; a difference above 0 favours the equation")
    rows = [(name, *cells) for name, cells in baseline_rows(model)]
    table(("baseline", f"test {metric}", *DIFFERENCE), rows)
    show((f"  {caveat([each for each in model.comparisons if each.is_baseline])}", "dim"))
