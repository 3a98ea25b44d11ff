"""`run` and `load`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from lgo_dsl.api.fitted import Result, table_source, warn
from lgo_dsl.data.table import release_memory
from lgo_dsl.errors import InputError
from lgo_dsl.expression.text import name_text
from lgo_dsl.language.writing import as_name
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result import store
from lgo_dsl.workflow.folder import claimed, save, save_report
from lgo_dsl.workflow.loading.reading import open_spec, open_text, read_rows
from lgo_dsl.workflow.run import run_spec
from lgo_dsl.workflow.running.checkpoints import remove_checkpoints
from lgo_dsl.workflow.running.parallel import Workers

Location = str | PathLike[str]


def run(
    spec: Location,
    data: Any = None,
    *,
    out: Location | None = None,
    force: bool = False,
    plugins: Sequence[Location] = (),
    jobs: int = 1,
    **keys: Any,
) -> Result:
    """Fit every model of a spec, given as a path or as text of several lines.

    `data` is a data frame, a mapping of columns or a path, in place of the spec's table. `out` is
    a run folder to write, `plugins` are local plugin files, and `keys` override every model's.
    With `jobs` above 1, a script must call this under `if __name__ == "__main__"`.
    """
    loaded, overrides = Plugins(list(map(Path, plugins))), settings(keys)
    source = None if data is None else table_source(data)
    if isinstance(spec, str) and "\n" in spec:
        checked, table = open_text(spec, Path("spec.lgo"), loaded, source, overrides)
    else:
        checked, table = open_spec(Path(spec), loaded, source, overrides)
    dataset, notices = read_rows(checked, table)
    del source, table
    release_memory()
    warn(notices)
    with nullcontext() if out is None else claimed(checked, Path(out), force) as folder:
        record = run_spec(checked, dataset, notices, warn=warn, workers=Workers(max(jobs, 1)))
        assert record.provenance is not None
        record = replace(record, provenance=replace(record.provenance, settings=(*overrides,)))
        if folder:
            save(folder, record)
            warn(save_report(folder, checked, record, dataset))
            remove_checkpoints(folder.path)  # of an unfinished run that this one replaces
    return Result(record, plugins, (checked, dataset))


def load(folder: Location, *, plugins: Sequence[Location] = ()) -> Result:
    """The result in a run folder, or in its result.json."""
    path = Path(folder).absolute()
    record = store.load(Path(folder), Plugins(list(map(Path, plugins))))
    return Result(record, plugins, folder=path if path.is_dir() else path.parent)


def settings(keys: Mapping[str, Any]) -> list[str]:
    """KEY=VALUE texts. Each is parsed as one entry on its own, so it can set nothing else."""
    return [f"{key}={_written(key, value)}" for key, value in keys.items() if value is not None]


def _written(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if hasattr(type(value), "magnitude"):
        return f"{value.magnitude} [{value.units:C}]"
    if isinstance(value, Real):
        return str(value)
    if not isinstance(value, Iterable):
        raise InputError(f"{key} takes text, a number or a list, not {value!r}")
    if key in ("inputs", "keep"):
        return ", ".join(name_text(as_name(str(each))) for each in value)
    return ", ".join(_written(key, each) for each in value)
