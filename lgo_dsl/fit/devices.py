"""Which device the evaluator runs on. The choice holds for one thread, and is never global."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike

from lgo_dsl.errors import InputError

WITHOUT_FLOAT64 = ("tpu", "METAL")


def using(kind: str | None) -> AbstractContextManager[Any]:
    """`kind` is cpu, gpu or tpu; None leaves it to JAX."""
    return nullcontext() if kind is None else jax.default_device(find(kind))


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
