"""Which device the evaluator runs on. The choice holds for one thread, and is never global.

JAX loads slowly, and formulas, gates and laws never need it, so it is imported only to compute.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits

from lgo_dsl.errors import InputError

WITHOUT_FLOAT64 = ("tpu", "METAL")

_chosen = ContextVar[str | None]("device", default=None)


@contextmanager
def using(kind: str | None) -> Iterator[None]:
    """`kind` is cpu, gpu or tpu; None leaves it to JAX."""
    token = _chosen.set(kind)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def computing(device: Any, dtype: DTypeLike) -> Iterator[None]:
    """A user's debugging checks are off meanwhile: a search meets NaN as a matter of course."""
    import jax

    with (
        jax.default_device(device),
        jax.enable_x64(dtype == np.float64),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.transfer_guard("allow"),
    ):
        yield


def one_thread() -> AbstractContextManager[object]:
    """Sums on several threads round otherwise, and could then steer a search otherwise."""
    import_module("scipy.linalg")  # It has its own BLAS, and a limit reaches only what is loaded.
    return threadpool_limits(1)


def is_cpu(kind: str | None) -> bool:
    """JAX's builds for accelerators bring one of these packages."""
    is_plain = not (find_spec("jax_plugins") or find_spec("libtpu"))
    return (kind in (None, "cpu") and is_plain) or find(kind).platform == "cpu"


def find(kind: str | None) -> Any:
    import jax

    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        hint = f"install JAX's build for it, or use --device {jax.devices()[0].platform}"
        raise InputError(f"JAX finds no {(kind or '').upper()} on this machine; {hint}") from None


def device_for(dtype: DTypeLike) -> Any:
    """The chosen one, or the CPU where that cannot compute in this type."""
    import jax

    device = _chosen.get() or jax.default_device.value or find(None)
    device = find(device) if isinstance(device, str) else device
    return find("cpu") if dtype == np.float64 and device.platform in WITHOUT_FLOAT64 else device
