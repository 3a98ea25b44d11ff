"""The rows that a result's figures show, which the result itself does not hold."""

from pathlib import Path

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.outcomes import settled_targets
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.report.figures import FittedRows
from lgo_dsl.result.records import Result
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.assessing.recording import provenance_of
from lgo_dsl.workflow.folder import SPEC_FILE
from lgo_dsl.workflow.loading.reading import open_spec, read_rows
from lgo_dsl.workflow.running.gaps import whole_rows


def fitted_rows(result: Result, spec: Spec, dataset: Dataset) -> FittedRows:
    """From the spec and its rows as they were read."""
    fitted = whole_rows(dataset) if result.rows < dataset.rows else dataset
    return FittedRows(settled_targets(spec, dataset), fitted)


def read_again(
    result: Result, folder: Path, data: Path | Table, plugins: Plugins
) -> tuple[Spec, Dataset]:
    """The figures tell held-out rows from the others, so only the fitted table will do."""
    if (before := result.provenance) is None:
        raise InputError(f"{folder} does not record which table was fitted; run the spec again")
    spec, table = open_spec(folder / SPEC_FILE, plugins, data, before.settings or ())
    now = provenance_of(spec, dataset := read_rows(spec, table)[0])
    if now.spec_sha256 != before.spec_sha256:
        raise InputError(f"{folder / SPEC_FILE} has been edited since the run")
    if now.data_sha256 != before.data_sha256:
        hint = "give the same file, or the same frame; `validate` takes new rows"
        raise InputError(f"this is not the table that was fitted; {hint}")
    return spec, dataset
