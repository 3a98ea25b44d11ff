"""What `check` and `run` print of architectures, recovery and studies."""

from collections.abc import Sequence
from itertools import combinations

from lgo_dsl.audit.recovery import REPORTED_STEP, Recovery, StudyResult
from lgo_dsl.cli.terminal import figure, heading, plural, show, table
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.export.study import Matrix, count_text, matrix_of, ratio_text
from lgo_dsl.expression.text import text
from lgo_dsl.spec import Model, Spec, Study
from lgo_dsl.workflow.loading.study import cell_rows, position_of
from lgo_dsl.workflow.running.trees import Truth, any_of

_VERDICTS = {
    True: "can be represented",
    False: "cannot be represented",
    None: "undecided: there are too many trees to tell",
}


def check_networks(spec: Spec, model: Model, dataset: Dataset) -> None:
    truth = (
        Truth(spec, dataset) if spec.target.definition is not None and not model.measured else None
    )
    for network in model.networks:
        size = plural(network.parameters, "parameter")
        line = f"  {network.architecture.name} at depth {network.depth}: {size}"
        if truth:
            representable, tree = truth.verdict(network)
            line += f"; the target {'is ' * (representable is None)}{_VERDICTS[representable]}"
            line += (
                f", as {text(tree)}" if tree not in (None, spec.target.definition) and tree else ""
            )
        show(line)


def check_study(spec: Spec, study: Study, dataset: Dataset) -> None:
    verdicts = []
    for cell in study.cells:
        truth = Truth(*cell_rows(spec, cell, dataset))
        verdict = any_of(truth.verdict(each).representable for each in cell.model.networks)
        verdicts.append(_VERDICTS[verdict].partition(":")[0])
    trials = sum(cell.model.trials * len(cell.model.seeds) for cell in study.cells)
    heading(f"Study {study.name}", f"{plural(len(study.cells), 'cell')}, {plural(trials, 'trial')}")
    _matrix(Matrix.of([position_of(cell) for cell in study.cells]), verdicts)


def print_recovery(recovery: Recovery) -> None:
    low, high = recovery.interval
    counts = f"{recovery.recovered:,} of {plural(recovery.trials, 'trial')}"
    if recovery.representable is False:
        show(f"  Recovered in {counts}: the target cannot be represented")
    else:
        show(f"  Recovered in {counts} (95% interval {low:.1%} to {high:.1%})", _miss(recovery))
    table(("", ""), [(name, count_text(part)) for name, part in recovery.architectures.items()])


def _miss(recovery: Recovery) -> str:
    if recovery.recovered:
        return ""
    if recovery.representable:
        return ": the target can be represented, but was not found"
    return ": there are too many trees to tell whether the target can be represented"


def print_study(study: StudyResult) -> None:
    matrix = matrix_of(study)
    heading(f"Study {study.name}", "trials that recovered the target [95% interval of the rate]")
    _matrix(matrix, [count_text(cell.recovery) for cell in study.cells])
    p = {(each.first, each.second): figure(each.p, 2) for each in study.comparisons}
    pairs = list(combinations(range(len(matrix.columns)), 2))
    if 0 < len(pairs) <= 6:  # More would not fit a line; the CSV file has them all.
        heading("Fisher's exact test", "p, between the cells of a row")
        titles = [f"{matrix.columns[i]} : {matrix.columns[j]}" for i, j in pairs]
        rows = zip(matrix.rows, matrix.cells, strict=True)
        body = [(*row, *(p.get((at[i], at[j]), "") for i, j in pairs)) for row, at in rows]
        table(("operators", "target", *titles), body)
    if any(cell.ratio for cell in study.cells):
        detail = f"first input over second, at step {REPORTED_STEP:,} ± standard error"
        heading("Leaf gradient ratio", detail)
        _matrix(matrix, [ratio_text(cell) for cell in study.cells])


def _matrix(matrix: Matrix, entries: Sequence[str]) -> None:
    rows = zip(matrix.rows, matrix.cells, strict=True)
    body = [(*row, *(entries[index] for index in cells)) for row, cells in rows]
    table(("operators", "target", *matrix.columns), body)
