"""The finished searches of a run that is not yet done, one file each."""

import hashlib
import json
import shutil
from pathlib import Path

from lgo_dsl.errors import InputError
from lgo_dsl.result.store import write_whole

CHECKPOINT = "checkpoint"
_ORIGIN = "origin"


class Checkpoints:
    """`origin` says what the run is made from, by the word that a message should use for each."""

    def __init__(self, run: Path, origin: dict[str, str]) -> None:
        self._folder, self._origin = run / CHECKPOINT, origin

    def start(self, resume: bool) -> None:
        if not resume:
            self.remove()
        if (text := self.read(_ORIGIN)) is None:
            self.remove()  # Outcomes of unknown origin are of no use.
            try:
                self._folder.mkdir()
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
        return all(path.stem == _ORIGIN for path in self._folder.glob("*.txt"))

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def require_same(run: Path, then: dict[str, str], now: dict[str, str]) -> None:
    if changed := [what for what in then if then[what] != now.get(what)]:
        raise InputError(
            f"cannot resume {run}: {' and '.join(changed)} changed since it began; "
            "put that back, or start afresh with another --out or with --force"
        )


def _digest(name: str, content: bytes) -> str:
    return hashlib.sha256(name.encode() + content).hexdigest()
