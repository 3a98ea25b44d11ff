"""How JAX is set up in the processes that lgo-dsl starts, before JAX is loaded.

All goes through the environment, which workers inherit, and in which a user's own setting wins.
"""

import os
import re
import warnings
from contextlib import suppress
from typing import Any

from lgo_dsl.cache import location

CACHE_BYTES = 256 * 2**20
_CACHE_FAULT = "Error (reading|writing) persistent compilation cache entry"


def share_devices(kind: str | None = None) -> None:
    """By default, each process reserves 75% of a GPU, even if it computes on the CPU."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if kind == "cpu":
        os.environ.setdefault("JAX_PLATFORMS", "cpu")


def keep_compiled_programs() -> None:
    with suppress(OSError, RuntimeError):
        location().mkdir(0o700, parents=True, exist_ok=True)  # Programs hold numbers from rows.
        if os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(location())) == str(location()):
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(CACHE_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    heal_cache()


def heal_cache() -> None:
    """Empty our cache when JAX warns of it, since JAX never replaces a torn entry."""
    with suppress(RuntimeError):  # There may be no home.
        if os.environ.get("JAX_COMPILATION_CACHE_DIR") != str(cache := location()):
            return
        show = warnings.showwarning

        def empty_or_show(message: Warning | str, *place: Any) -> None:
            if not re.match(_CACHE_FAULT, str(message)):
                show(message, *place)
                return
            for entry in (*cache.glob("*-cache"), *cache.glob("*-atime")):
                with suppress(OSError):
                    entry.unlink()

        warnings.filterwarnings("always", _CACHE_FAULT)
        warnings.showwarning = empty_or_show  # type: ignore[assignment]
