"""`lgo-dsl validate`."""

import sys
from pathlib import Path

from lgo_dsl.cli.terminal import heading, show, table, warn
from lgo_dsl.errors import InputError
from lgo_dsl.result.records import Equation, Result
from lgo_dsl.result.schema import Schema
from lgo_dsl.result.store import write_whole
from lgo_dsl.result.validation import Validation
from lgo_dsl.result.validation_tables import account, sections
from lgo_dsl.workflow.validating.validate import validate

PAGE, FIGURE, RECORD = "validation.html", "validation.pdf", "validation.json"


def validate_command(
    result: Result,
    data: Path,
    by: str | None,
    name: str | None,
    size: int | None,
    sheet: str | None,
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    names = [each.name for each in result.models]
    model = result.model(names[0] if name is None and names else name)
    if out:
        _require_free(out, force)
    found = validate(result, model, data, by, size, sheet)
    if name is None and names[1:]:
        print(f"This is the first model; --model takes: {', '.join(names)}", file=sys.stderr)
    warn(found.warnings)
    if as_json:
        print(found.as_json(), end="")
    else:
        _print(found, result.schema)
    if out:
        _save(out, found, model.system(size), result.schema)
        print(f"Saved in {out / PAGE}", file=sys.stderr)


def _print(found: Validation, schema: Schema) -> None:
    show((f"Model {found.model} on {found.data}", "bold"))
    for line in account(found):
        show(f"  {line}")
    for section in sections(found, schema.target):
        heading(section.title, section.note)
        table(section.header, section.rows)


def _require_free(folder: Path, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out takes a folder, and {folder} is a file")
    for path in (folder / name for name in (PAGE, FIGURE, RECORD) if not force):
        if path.exists():
            raise InputError(f"{path} exists; choose another --out, or --force overwrites it")


def _save(folder: Path, found: Validation, equations: tuple[Equation, ...], schema: Schema) -> None:
    from lgo_dsl.report.validation import validation_report  # Matplotlib loads slowly.

    html, pdf = validation_report(found, equations, schema)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    write_whole(folder / RECORD, found.as_json())
    write_whole(folder / FIGURE, pdf)
    write_whole(folder / PAGE, html)
