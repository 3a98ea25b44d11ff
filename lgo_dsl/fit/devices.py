"""Which device the evaluator runs on. The choice holds for one thread, and is never global."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike

from lgo_dsl.errors import InputError

WITHOUT_FLOAT64 = ("tpu", "METAL")


@contextmanager
def using(kind: str | None = None) -> Iterator[None]:
    """`kind` is cpu, gpu or tpu; None leaves it to JAX.

    A user's debugging checks are off meanwhile: a search meets NaN as a matter of course.
    """
    with (
        nullcontext() if kind is None else jax.default_device(find(kind)),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.transfer_guard("allow"),
    ):
        yield


def find(kind: str | None) -> Any:
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        hint = f"install JAX's build for it, or use --device {jax.devices()[0].platform}"
        raise InputError(f"JAX finds no {(kind or '').upper()} on this machine; {hint}") from None


def device_for(dtype: DTypeLike) -> Any:
    """The chosen one, or the CPU where that cannot compute in this type."""
    device = jax.default_device.value or find(None)
    device = find(device) if isinstance(device, str) else device
    return find("cpu") if dtype == np.float64 and device.platform in WITHOUT_FLOAT64 else device
