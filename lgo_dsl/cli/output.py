"""What a command makes goes to standard output, or with --out to a file."""

from pathlib import Path

from lgo_dsl.errors import InputError
from lgo_dsl.result.store import RESULT_FILE, write_whole


def require_not_read(out: Path | None, *read: Path) -> None:
    """A slip of the hand must not put the output in the place of a table or a result."""
    for path in read if out and out.is_file() else ():
        source = path / RESULT_FILE if path.is_dir() else path
        if out and source.exists() and source.samefile(out):
            raise InputError(f"--out would overwrite {source}, which this command reads")


def deliver(text: str, out: Path | None) -> None:
    if out is None:
        print(text, end="")
    elif out.exists() and not out.is_file():  # A pipe or a device must not be replaced.
        try:
            out.write_bytes(text.encode())
        except OSError as error:
            raise InputError(f"cannot write {out}: {error.strerror}") from None
    else:
        write_whole(out.resolve() if out.is_symlink() else out, text)
