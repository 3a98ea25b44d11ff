"""A cell of a study is its model, trained on all the rows of the cell's own target."""

from dataclasses import replace

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.preparing import prepare
from lgo_dsl.spec import Cell, Generated, Spec
from lgo_dsl.units.unit import ONE
from lgo_dsl.workflow.loading.reading import read_rows


def cell_rows(spec: Spec, cell: Cell, dataset: Dataset) -> tuple[Spec, Dataset]:
    """The spec as it would be with this cell's target and model alone, and its rows."""
    target = replace(spec.target, unit=ONE, header=None, definition=cell.target)
    own = replace(spec, targets=(target,), models=(cell.model,))
    if isinstance(spec.data.source, Generated):
        return own, read_rows(own, None)[0]
    data = replace(own.data, where=None, group=None)  # The rows have met the condition.
    own, read = replace(own, data=data, labels=()), dataset.completed.columns
    read = {**read, data.weight.name: dataset.weights} if data.weight else read
    return own, prepare(own, read, "kept row ", range(1, dataset.rows + 1))[0]


def position_of(cell: Cell) -> tuple[str, str, str, int]:
    operators = ", ".join(each.name for each in cell.model.operators)
    architectures = ", ".join(each.architecture.name for each in cell.model.networks)
    return operators, cell.label, architectures, cell.model.depth
