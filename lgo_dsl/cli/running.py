"""`lgo-dsl run`."""

import hashlib
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from lgo_dsl import __version__
from lgo_dsl.cli.terminal import show, warn
from lgo_dsl.data.table import release_memory
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows
from lgo_dsl.workflow.running.environment import keep_compiled_programs, share_devices

if TYPE_CHECKING:
    from lgo_dsl.result.records import Provenance


class Options(NamedTuple):
    out: Path | None
    data: Path | None
    settings: Sequence[str]
    force: bool
    resume: bool
    jobs: int | None
    cluster: str | None
    device: str | None


def run_command(path: Path, plugins: Plugins, options: Options) -> None:
    if options.resume and options.force:
        raise InputError("--resume goes on with a run, and --force starts it anew; give one")
    spec, table = open_spec(path, plugins, options.data, options.settings)
    dataset, notices = read_rows(spec, table)
    del table
    release_memory()
    warn(notices)

    # Loaded only now, so that a fault in the spec is reported without the wait for the searches.
    share_devices(options.device)
    keep_compiled_programs()
    from lgo_dsl.cli.summary import print_summary
    from lgo_dsl.fit.devices import is_cpu
    from lgo_dsl.result.store import RESULT_FILE, load
    from lgo_dsl.workflow.assessing.baselines import require_baselines
    from lgo_dsl.workflow.assessing.recording import provenance_of
    from lgo_dsl.workflow.folder import claimed, save, save_report
    from lgo_dsl.workflow.run import run_spec
    from lgo_dsl.workflow.running.checkpoints import Checkpoints, checkpoints_in, require_same
    from lgo_dsl.workflow.running.parallel import Workers

    on_cpu = options.cluster or is_cpu(options.device)
    workers = Workers(options.jobs or (None if on_cpu else 1), options.cluster)
    require_baselines(spec.models)  # The provenance asks for their versions.
    provenance = replace(provenance_of(spec, dataset), settings=tuple(options.settings))
    origin = _origin(provenance)
    with claimed(spec, options.out, options.force, options.resume) as folder:
        run = folder.path
        if options.resume and (run / RESULT_FILE).exists() and not checkpoints_in(run):
            if (result := load(run, plugins)).provenance:
                require_same(run, _origin(result.provenance), origin)
            if result.partial:
                raise InputError(f"{run} has lost its checkpoints; start anew with --force")
            warn([Notice("resume", f"{run} was already finished")])
            print_summary(spec, result)
            return
        checkpoints = Checkpoints(run, origin | _code_of(plugins))
        checkpoints.start(options.resume)
        try:
            with _progress() as progress, _halted_by_interrupt(workers.halt):
                how = workers, options.device, checkpoints, provenance
                result = run_spec(spec, dataset, notices, progress, warn, *how)
        except BaseException:
            if checkpoints.is_empty:
                checkpoints.remove()
            raise
        try:
            save(folder, result)
        except BaseException:  # Even if the disk is full, the user gets the equation.
            print_summary(spec, result)
            raise
        try:
            print_summary(spec, result)
            show()
        finally:  # Even if the reader has left, as `head` does, the folder is finished.
            if not result.partial:  # Its report would tell of searches that never ran.
                warn(save_report(folder, spec, result, dataset))
                checkpoints.remove()
        if result.partial:
            show(f"A partial result is saved in {run}; --resume goes on with it")
            raise KeyboardInterrupt
        show(f"Saved in {run}")


def _origin(provenance: "Provenance") -> dict[str, str]:
    origin = {"the spec": provenance.spec_sha256, "the data": provenance.data_sha256}
    if provenance.settings is not None:
        origin["--set"] = ";".join(provenance.settings)
    return origin


def _code_of(plugins: Plugins) -> dict[str, str]:
    """What else a run's result depends on."""
    sources = b"".join(file.read_bytes() for file in plugins.files)
    return {
        "a --plugin file": hashlib.sha256(sources).hexdigest(),
        "the version of lgo-dsl": __version__,
    }


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    console, label = Console(stderr=True), TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("")
        yield lambda name, done, total: bar.update(
            task, description=name, completed=done, total=total
        )


@contextmanager
def _halted_by_interrupt(halt: Event) -> Iterator[None]:
    """The first interrupt asks the search for its best so far, and a second ends the run."""

    def interrupted(*_: object) -> None:
        halt.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
