"""The commands. Each imports what it needs when it runs, so that --help answers at once."""

import atexit
import errno
import gc
import sys
from contextlib import chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lgo_dsl import __version__
from lgo_dsl.cache import keep_tables
from lgo_dsl.errors import InputError, SpecError

if TYPE_CHECKING:
    from lgo_dsl.operators.plugins import Plugins

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="A .lgo file.")]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its result.json.")]
DataOption = Annotated[
    Path | None, typer.Option("--data", metavar="FILE", help="A table in place of the spec's.")
]
ModelOption = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="Needed where a run has several.")
]
SizeOption = Annotated[
    int | None,
    typer.Option("--size", metavar="N", help="The front's best equation of at most N nodes."),
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook.")
]
DecimalOption = Annotated[
    Literal[".", ","] | None,
    typer.Option("--decimal", metavar="MARK", help="The decimal mark, where it is in doubt."),
]
OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write UTF-8 to a file.")
]
PluginFiles = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE.py", help="Load a local plugin.")
]


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    plugin: PluginFiles = None,
) -> None:
    """Symbolic regression from a .lgo spec: short equations, in your units, thresholds audited."""
    context.obj = plugin or []
    if version:
        print(f"lgo-dsl {__version__}")
        raise typer.Exit


@app.command()
def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A table.")],
    target: Annotated[str, typer.Option(metavar="HEADER", help="The column to predict.")],
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: OutOption = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file of --out.")] = False,
    plugin: PluginFiles = None,
) -> None:
    """Print a starter spec for a table."""
    from lgo_dsl.cli.output import deliver, require_not_read
    from lgo_dsl.cli.terminal import warn
    from lgo_dsl.spec import Dialect
    from lgo_dsl.workflow.starter import starter_spec

    require_not_read(out, data)
    if out and out.is_file() and out.stat().st_size and not force:
        raise InputError(f"{out} exists, and may hold your own edits; --force overwrites it")
    # The spec names its table as seen from its own folder.
    folder, table = (out.parent, data.absolute()) if out and out.parent.is_dir() else (Path(), data)
    with chdir(folder):
        text, notices = starter_spec(table, target, Dialect(decimal=decimal, sheet=sheet))
    warn(notices)
    deliver(text, out)


@app.command()
def run(
    context: typer.Context,
    spec: SpecPath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder; by default runs/<spec>.")
    ] = None,
    data: DataOption = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a key of every model."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite earlier results.")] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a run that was stopped.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Processes; by default as many as pay."),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the searches.")
    ] = None,
    device: Annotated[
        Literal["cpu", "gpu", "tpu"] | None, typer.Option(help="By default, JAX's own choice.")
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """Fit every model, print its equation and audit, and write the run folder."""
    from lgo_dsl.cli.running import Options, run_command

    options = Options(out, data, settings or [], force, resume, jobs, cluster, device)
    run_command(spec, _plugins(context, plugin), options)


@app.command()
def check(
    context: typer.Context, spec: SpecPath, data: DataOption = None, plugin: PluginFiles = None
) -> None:
    """Check a spec and its table, without fitting, and show how each unit was read."""
    from lgo_dsl.cli.checking import check_command

    check_command(spec, _plugins(context, plugin), data)


@app.command()
def predict(
    context: typer.Context,
    run: RunPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A table with the inputs.")],
    model: ModelOption = None,
    size: SizeOption = None,
    interval: Annotated[bool, typer.Option("--interval", help="Add 95% intervals.")] = False,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: OutOption = None,
    plugin: PluginFiles = None,
) -> None:
    """Write a prediction for each row of a table, as CSV."""
    from lgo_dsl.cli.output import deliver, require_not_read
    from lgo_dsl.cli.predicting import as_csv, open_run
    from lgo_dsl.cli.terminal import warn
    from lgo_dsl.workflow.predict import predict_rows

    require_not_read(out, run, data)
    result = open_run(run, decimal, _plugins(context, plugin))
    equations = result.model(model).system(size)
    columns, notices = predict_rows(equations, result.schema, data, sheet, interval)
    deliver(as_csv(columns), out)
    warn(notices)


@app.command()
def simulate(
    context: typer.Context,
    run: RunPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A table of starts and times.")],
    model: ModelOption = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: OutOption = None,
    plugin: PluginFiles = None,
) -> None:
    """Integrate a fitted system from the first row of each trajectory, as CSV."""
    from lgo_dsl.cli.output import deliver, require_not_read
    from lgo_dsl.cli.predicting import as_csv, open_run
    from lgo_dsl.cli.terminal import warn
    from lgo_dsl.workflow.simulate import simulate

    require_not_read(out, run, data)
    found = simulate(open_run(run, decimal, _plugins(context, plugin)), model, data, sheet)
    deliver(as_csv(found.columns), out)
    warn(found.notices)


@app.command()
def validate(
    context: typer.Context,
    run: RunPath,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="New rows, with the target.")],
    by: Annotated[
        str | None, typer.Option(metavar="HEADER", help="Repeat for each level, or each period.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the first.")
    ] = None,
    size: SizeOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it all as JSON.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a report there.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite an earlier report.")] = False,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    plugin: PluginFiles = None,
) -> None:
    """Score a frozen equation on new rows: intervals, calibration, shifts and cut-points."""
    from lgo_dsl.cli.predicting import open_run
    from lgo_dsl.cli.validating import validate_command

    result = open_run(run, decimal, _plugins(context, plugin))
    validate_command(result, data, by, model, size, sheet, as_json, out, force)


@app.command()
def export(
    context: typer.Context,
    run: RunPath,
    format: Annotated[
        str, typer.Option(metavar="F", help="latex, sympy, python, c, sql, excel or rules.")
    ],
    model: ModelOption = None,
    size: SizeOption = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="D", help="Of SQL: sqlite (default), postgres or duckdb.")
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of predict's, such as p_LABEL; for excel and sympy."),
    ] = None,
    out: OutOption = None,
    plugin: PluginFiles = None,
) -> None:
    """Print a fitted equation in another format."""
    from lgo_dsl.cli.output import deliver, require_not_read
    from lgo_dsl.cli.terminal import warn
    from lgo_dsl.export import formats
    from lgo_dsl.result.store import load

    require_not_read(out, run)
    warn((result := load(run, _plugins(context, plugin))).cautions)
    deliver(formats.export(result, model, size, format, dialect, column), out)


@app.command()
def audit(
    context: typer.Context,
    run: RunPath,
    anchors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="New anchors, in a .lgo or YAML file.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rows, for the figures that need them.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows as JSON.")] = False,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="By default, all.")] = None,
    plugin: PluginFiles = None,
) -> None:
    """Audit a finished run again, without refitting."""
    from lgo_dsl.cli.auditing import audit_command

    audit_command(run, anchors, data, as_json, model, _plugins(context, plugin))


@app.command()
def plugins(
    context: typer.Context,
    check: Annotated[
        Path | None, typer.Option(metavar="FILE.py", help="Put a plugin through the contract.")
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """List the operators, with their types and unit rules, and the likelihoods."""
    from lgo_dsl.cli.listing import plugins_command

    plugins_command(_plugins(context, plugin), check)


@app.command()
def lsp(context: typer.Context, plugin: PluginFiles = None) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    try:
        from lgo_dsl.editor.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("pygls", "lsprotocol"):
            raise
        raise InputError("the language server needs an extra: pip install 'lgo-dsl[lsp]'") from None

    serve([*context.obj, *(plugin or [])])


def _plugins(context: typer.Context, files: list[Path] | None) -> "Plugins":
    from lgo_dsl.operators.plugins import Plugins

    return Plugins([*context.obj, *(files or [])])


def main() -> None:
    gc.set_threshold(20_000)  # By default, collections take an eighth of the time of the imports.
    atexit.register(gc.freeze)  # The last ones take a tenth of a short command, and free nothing.
    keep_tables()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="lgo-dsl")
        finally:
            sys.stdout.flush()  # Now, while a failure can still get a message.
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
            raise
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try its buffer again on the way out.
        if error.errno != errno.EPIPE:
            print(f"error: cannot write the output: {error.strerror}", file=sys.stderr)
        sys.exit(2)
    except InputError as error:
        print(error if isinstance(error, SpecError) else f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: out of memory; use fewer rows or inputs, or --jobs 1", file=sys.stderr)
        sys.exit(2)
