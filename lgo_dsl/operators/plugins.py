"""Installed and local plugins. A spec can name a plugin, but only the user can point at a file."""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import cloudpickle

from lgo_dsl.errors import InputError
from lgo_dsl.expression.elementary import ELEMENTARY
from lgo_dsl.expression.likelihood import Likelihood
from lgo_dsl.expression.tracing import Function
from lgo_dsl.expression.tree import Operator

GROUP = "lgo_dsl.plugins"
CORE = "core"
BUILT_IN_ERRORS = "auto", "constant", "relative", "robust"  # which no likelihood may be called


@dataclass(frozen=True)
class Plugin:
    name: str
    operators: tuple[Operator, ...]
    likelihoods: tuple[Likelihood, ...] = ()


class Plugins:
    """The plugins within reach. An installed one is imported only when it is asked for."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self._installed = {entry.name: entry for entry in entry_points(group=GROUP)}
        self.files = list(files)
        self.local = [read_plugin(file) for file in files]

    @property
    def names(self) -> list[str]:
        installed = sorted(self._installed, key=lambda name: (name != CORE, name))
        return list(dict.fromkeys([*installed, *(plugin.name for plugin in self.local)]))

    def load(self, name: str) -> Plugin:
        for plugin in self.local:
            if plugin.name == name:
                return plugin
        if name not in self._installed:
            raise InputError(f"no plugin named '{name}' is installed")
        return _read(name, self._installed[name].load)

    def offering(self, likelihood: str) -> str | None:
        """The first plugin that has a likelihood of this name."""
        for name in self.names:
            with suppress(InputError):  # A broken plugin stops only those who use it.
                if any(each.name == likelihood for each in self.load(name).likelihoods):
                    return name
        return None


def read_plugin(source: Path | ModuleType) -> Plugin:
    if isinstance(source, ModuleType):
        return _read(source.__name__, lambda: source)
    return _read(source.stem, partial(_import, source))


def _read(name: str, load: Callable[[], ModuleType]) -> Plugin:
    try:
        module = load()
        members = vars(module)
    except (Exception, SystemExit) as error:  # A plugin may raise anything, or call sys.exit.
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the plugin '{name}' failed to load: {cause}") from error
    listed = getattr(module, "__all__", None)
    operators = [
        value.operator
        for key, value in members.items()
        if isinstance(value, Function)
        and (value.operator not in ELEMENTARY.values() if listed is None else key in listed)
    ]
    likelihoods = [
        value
        for key, value in members.items()
        if isinstance(value, Likelihood) and (listed is None or key in listed)
    ]
    if not operators and not likelihoods:
        hint = "decorate a function with @operator or @likelihood"
        raise InputError(f"the plugin '{name}' defines no operator and no likelihood; {hint}")
    for each in likelihoods:
        if each.name in BUILT_IN_ERRORS:
            raise InputError(f"the plugin '{name}' defines {each.name}, a built-in kind of errors")
    return Plugin(name, tuple(dict.fromkeys(operators)), tuple(dict.fromkeys(likelihoods)))


def _import(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"lgo_dsl_local_{file.stem}", file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a .py file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # A worker has no such file to import.
    return module
