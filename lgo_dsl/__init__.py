"""A declarative language for symbolic regression, with units and audited thresholds."""

from importlib import import_module
from typing import TYPE_CHECKING

from lgo_dsl.errors import InputError

if TYPE_CHECKING:
    from lgo_dsl.api.estimators import LGOClassifier, LGORegressor
    from lgo_dsl.api.running import load, run
    from lgo_dsl.workflow.contract import check_plugin

__version__ = "0.2.0"
__all__ = ["InputError", "LGOClassifier", "LGORegressor", "check_plugin", "load", "run"]

# Each loads at its first use, so that `lgo-dsl --help` answers at once.
_HOMES = {
    "LGOClassifier": "api.estimators",
    "LGORegressor": "api.estimators",
    "check_plugin": "workflow.contract",
    "load": "api.running",
    "run": "api.running",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'lgo_dsl' has no attribute '{name}'")
    return getattr(import_module(f"lgo_dsl.{_HOMES[name]}"), name)


def load_ipython_extension(shell: object) -> None:
    """`%load_ext lgo_dsl` calls this."""
    import_module("lgo_dsl.api.notebook").register(shell)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
