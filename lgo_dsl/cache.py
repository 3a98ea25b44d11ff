"""Where the command line keeps what is slow to build. A library call keeps nothing."""

import os
from contextlib import suppress
from pathlib import Path

_folder: Path | None = None


def location() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lgo-dsl")


def keep_tables() -> None:
    """Lark's and Pint's tables are pickles, so no other user may be able to write the folder."""
    global _folder
    _folder = None
    with suppress(OSError, RuntimeError):  # There may be no home.
        location().mkdir(0o700, parents=True, exist_ok=True)
        status = location().stat()
        if os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022):
            _folder = location()


def place_for(name: str) -> Path | None:
    return _folder and _folder / name
