"""A plugin that prints, and bars its process from JAX."""

import sys

from lgo_dsl.plugin import Feat, operator

print("Content-Length: 7", flush=True)
sys.modules["jax"] = None  # So that any later import of it fails.


@operator
def cube(x: Feat) -> Feat:
    """The third power."""
    return x * x * x
