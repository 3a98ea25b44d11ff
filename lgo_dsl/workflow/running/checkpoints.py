"""The finished searches of a run that is not yet done, one file each."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from lgo_dsl.errors import InputError
from lgo_dsl.result.store import write_whole

CHECKPOINT = "checkpoint"
_ORIGIN = "origin"
_NAME = re.compile(rf"({_ORIGIN}|\d+-(all|-?\d+)-\d+)\.txt")
_DIGEST_LINE = re.compile(rb"[0-9a-f]{64}\n")


def checkpoints_in(run: Path) -> list[Path]:
    """Told by name and first line, since a user may keep files in a folder of the same name."""
    return [path for path in (run / CHECKPOINT).glob("*.txt") if _is_checkpoint(path)]


def _is_checkpoint(path: Path) -> bool:
    if not _NAME.fullmatch(path.name):
        return False
    with suppress(OSError), path.open("rb") as file:
        return bool(_DIGEST_LINE.fullmatch(file.read(65)))
    return False


def remove_checkpoints(run: Path) -> None:
    folder, saved = run / CHECKPOINT, checkpoints_in(run)
    cut_off = [path for path in folder.glob(".*.partial") if _NAME.fullmatch(path.stem[1:])]
    with suppress(OSError):
        for path in saved + cut_off:
            path.unlink()
        if saved:
            folder.rmdir()  # Only if it is empty.


class Checkpoints:
    """`origin` says what the run is made from, by the word that a message should use for each."""

    def __init__(self, run: Path, origin: dict[str, str]) -> None:
        self._folder, self._origin = run / CHECKPOINT, origin

    def start(self, resume: bool) -> None:
        for path in self._folder.glob("*.txt"):
            if _NAME.fullmatch(path.name) and not _is_checkpoint(path):
                raise InputError(f"{path} is damaged, or is not a run's file; move it")
        if not resume or (text := self.read(_ORIGIN)) is None:
            self.remove()  # Outcomes of unknown origin are of no use.
            try:
                self._folder.mkdir(exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot write {self._folder}: {error.strerror}") from None
            self.write(_ORIGIN, json.dumps(self._origin))
        else:
            require_same(self._folder.parent, json.loads(text), self._origin)

    def read(self, name: str) -> str | None:
        path = self._folder / f"{name}.txt"
        try:
            digest, _, content = path.read_bytes().partition(b"\n")
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if digest.decode("latin-1") != _digest(name, content):
            lost = "the whole run" if name == _ORIGIN else "that search alone"
            raise InputError(f"{path} is damaged; delete it, and --resume will repeat {lost}")
        return content.decode()

    def write(self, name: str, text: str) -> None:
        write_whole(self._folder / f"{name}.txt", f"{_digest(name, text.encode())}\n{text}")

    @property
    def is_empty(self) -> bool:
        return all(path.stem == _ORIGIN for path in checkpoints_in(self._folder.parent))

    def remove(self) -> None:
        remove_checkpoints(self._folder.parent)


def require_same(run: Path, then: dict[str, str], now: dict[str, str]) -> None:
    if changed := [what for what in then if then[what] != now.get(what)]:
        raise InputError(
            f"cannot resume {run}: {' and '.join(changed)} changed since it began; "
            "put that back, or start afresh with another --out or with --force"
        )


def _digest(name: str, content: bytes) -> str:
    return hashlib.sha256(name.encode() + content).hexdigest()
