"""The run folder."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.export.paper import run_latex
from lgo_dsl.export.study import study_files
from lgo_dsl.result.records import Result
from lgo_dsl.result.store import RESULT_FILE, to_json, write_whole
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.running.checkpoints import CHECKPOINT

SPEC_FILE = "spec.lgo"
LATEX_FILE = "equation.tex"
REPORT_FILE = "report.html"
FIGURES = "figures"


def reserve(spec: Path, out: Path | None, force: bool, resume: bool = False) -> Path:
    """Make the folder before the search, so that no work is lost to one that cannot be written."""
    try:
        first = Path("runs") / spec.stem
        folder = out or (resume and _latest(first)) or _unused(first, force)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
    if (folder / CHECKPOINT).exists():
        if resume or force:
            return folder
        raise InputError(
            f"{folder} holds an unfinished run; add --resume, or --force to start anew"
        )
    if resume and (folder / RESULT_FILE).exists():
        return folder
    for path in (folder / name for name in (RESULT_FILE, LATEX_FILE, SPEC_FILE, REPORT_FILE)):
        if path.exists() and not force and not path.samefile(spec):
            raise InputError(f"{folder} holds {path.name}; choose another --out, or add --force")
    return folder


def _numbered(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_name(f"{first.name}-{number}") for number in count(2))


def _latest(first: Path) -> Path | None:
    return next(reversed([*takewhile(Path.exists, _numbered(first))]), None)


def _unused(first: Path, force: bool) -> Path:
    for folder in _numbered(first):
        try:
            folder.mkdir(parents=True, exist_ok=force)  # Making it claims it, against another run.
        except FileExistsError:
            continue
        break
    return folder


def save(folder: Path, spec: Spec, result: Result) -> None:
    write_whole(folder / RESULT_FILE, to_json(result))
    _remove_report(folder)
    write_whole(folder / SPEC_FILE, spec.text)
    write_whole(folder / LATEX_FILE, run_latex(result))
    if result.studies:
        _save_studies(folder, result)


def _save_studies(folder: Path, result: Result) -> None:
    from lgo_dsl.export.heatmap import study_pictures  # Matplotlib loads slowly.

    for name, content in (study_files(result.studies) | study_pictures(result.studies)).items():
        write_whole(folder / name, content)


def save_report(folder: Path, spec: Spec, result: Result, dataset: Dataset) -> list[Notice]:
    """After `save`. A fault here is only a warning, because the result is safe."""
    try:
        from lgo_dsl.report.page import report_of  # Matplotlib loads slowly.

        report = report_of(spec, result, dataset)
        write_whole(folder / REPORT_FILE, report.html)
        for name, pdf in report.pdfs.items():
            (folder / FIGURES).mkdir(exist_ok=True)
            write_whole(folder / FIGURES / name, pdf)
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return [Notice("report", f"the result is saved, but not the whole report: {cause}")]
    return []


def _remove_report(folder: Path) -> None:
    """An earlier run's, which would pass for this one's."""
    kinds = ("gates", "accuracy", "fit")
    figures = [path for kind in kinds for path in folder.glob(f"{FIGURES}/[0-9]*-*-{kind}.pdf")]
    for path in (folder / REPORT_FILE, *figures):
        with suppress(OSError):
            path.unlink()
