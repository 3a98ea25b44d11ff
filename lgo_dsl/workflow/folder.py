"""The run folder. It may hold a user's files too, and those are never removed or overwritten."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.export.paper import run_latex
from lgo_dsl.export.study import study_files
from lgo_dsl.report.files import FIGURES, REPORT_FILE, report_files
from lgo_dsl.result.records import Result
from lgo_dsl.result.store import RESULT_FILE, to_json, write_whole
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.assessing.recording import written_spec
from lgo_dsl.workflow.running.checkpoints import checkpoints_in

SPEC_FILE = "spec.lgo"
LATEX_FILE = "equation.tex"
LOCK_FILE = ".lgo-dsl.lock"
STUDY_FILES = (*study_files([]), "study.png")
RATIOS_FILE = "study_ratios.png"


@dataclass(frozen=True)
class RunFolder:
    path: Path
    spec: bytes  # as it was written, when the run began


@contextmanager
def claimed(spec: Spec, out: Path | None, force: bool, resume: bool = False) -> Iterator[RunFolder]:
    """Before the search, so that no work is lost to a folder that cannot take it.

    The lock is the operating system's, which frees it however the process ends.
    """
    with ExitStack() as held:
        try:
            first = Path("runs") / spec.path.stem
            path = out or (resume and _latest(first)) or (first if force else None)
            if path is None or not path.is_dir():
                held.callback(_remove_if_empty, path := _made(path, first))
            held.enter_context(FileLock(path / LOCK_FILE, blocking=False))
        except Timeout:
            hint = "wait for it, or choose another --out"
            raise InputError(f"{path} is in use by a run that is still going; {hint}") from None
        except OSError as error:
            raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
        held.callback(_remove, path / LOCK_FILE)
        folder = RunFolder(path, written_spec(spec))
        _require_room(folder, spec, force or resume)
        yield folder


def _numbered(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_name(f"{first.name}-{number}") for number in count(2))


def _latest(first: Path) -> Path | None:
    return next(reversed([*takewhile(Path.exists, _numbered(first))]), None)


def _made(chosen: Path | None, first: Path) -> Path:
    if chosen:
        chosen.mkdir(parents=True, exist_ok=True)
        return chosen
    for path in _numbered(first):
        with suppress(FileExistsError):
            path.mkdir(parents=True)  # Making it claims it, against another run.
            break
    return path


def _require_room(folder: RunFolder, spec: Spec, may_replace: bool) -> None:
    path, earlier = folder.path, _written_earlier(folder.path)
    names = [RESULT_FILE, LATEX_FILE, *report_files([model.name for model in spec.models])]
    names += [*STUDY_FILES, RATIOS_FILE] * bool(spec.studies)
    names += [SPEC_FILE] * (_content(path / SPEC_FILE) != folder.spec)
    for name in names:
        if path / name not in earlier:
            _require_absent(path / name)
    if may_replace:
        return
    if checkpoints_in(path):
        raise InputError(f"{path} holds an unfinished run; add --resume, or --force to start anew")
    if earlier:
        raise InputError(f"{path} holds {RESULT_FILE}; choose another --out, or add --force")


def _require_absent(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(
            f"{path} is not known as a run's file, so it is never overwritten; "
            "move it, or choose another --out"
        )


def _written_earlier(folder: Path) -> list[Path]:
    """The files of the run whose result is here, with result.json first.

    That is read as plain JSON, since its operators may need a plugin that is not loaded.
    """
    try:
        result = json.loads(_content(folder / RESULT_FILE))
        spec_sha256, studies = result["provenance"]["spec_sha256"], result["studies"]
        names = [RESULT_FILE, LATEX_FILE, *STUDY_FILES * bool(studies)]
        names += [RATIOS_FILE] * any(cell["ratios"] for each in studies for cell in each["cells"])
        if not result["partial"]:
            names += report_files([model["name"] for model in result["models"]])
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    is_unedited = hashlib.sha256(_content(folder / SPEC_FILE)).hexdigest() == spec_sha256
    names += [SPEC_FILE] * (is_unedited and result.get("spec_copied", Result.spec_copied))
    return [folder / name for name in names]


def save(folder: RunFolder, result: Result) -> None:
    """An earlier run's other files go first, because they would pass for this one's."""
    path, earlier = folder.path, _written_earlier(folder.path)
    for each in earlier[1:]:
        _remove(each)
    if not earlier:
        _require_absent(path / RESULT_FILE)
    copies = not (path / SPEC_FILE).exists()  # Otherwise the spec is the user's own file.
    write_whole(path / RESULT_FILE, to_json(replace(result, spec_copied=copies)))
    if copies:
        _write_new(path / SPEC_FILE, folder.spec)
    _write_new(path / LATEX_FILE, run_latex(result))
    if result.studies:
        from lgo_dsl.export.heatmap import study_pictures  # Matplotlib loads slowly.

        for name, content in (study_files(result.studies) | study_pictures(result.studies)).items():
            _write_new(path / name, content)


def save_report(folder: RunFolder, spec: Spec, result: Result, dataset: Dataset) -> list[Notice]:
    """After `save`. A fault here is only a warning, because the result is safe."""
    try:
        from lgo_dsl.report.page import report_of  # Matplotlib loads slowly.
        from lgo_dsl.workflow.drawing import fitted_rows

        report = report_of(result, fitted_rows(result, spec, dataset))
        _write_new(folder.path / REPORT_FILE, report.html)
        for name, pdf in report.pdfs.items():
            (folder.path / FIGURES).mkdir(exist_ok=True)
            _write_new(folder.path / FIGURES / name, pdf)
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return [Notice("report", f"the result is saved, but not the whole report: {cause}")]
    return []


def _write_new(path: Path, content: str | bytes) -> None:
    _require_absent(path)  # A file may have come during the search.
    write_whole(path, content)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
