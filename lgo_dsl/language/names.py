"""What the names in a spec can stand for."""

from dataclasses import dataclass

from lgo_dsl.errors import Edit, InputError, Place, suggest
from lgo_dsl.expression.likelihood import Likelihood
from lgo_dsl.expression.tree import Number, Operator
from lgo_dsl.language.scope import Faults, Namespace
from lgo_dsl.language.syntax import Node
from lgo_dsl.language.units import read_unit
from lgo_dsl.operators.plugins import CORE, Plugin, Plugins
from lgo_dsl.spec import Column
from lgo_dsl.units.unit import Unit


@dataclass(frozen=True)
class Param:
    unit: Unit | None
    limits: dict[str, tuple[Number, Node]]  # start, min and max, as far as they are given
    per: str | None = None


@dataclass(frozen=True)
class ParamLet:
    """A `let` that reads params. Their units come from a formula, so it is checked with each."""

    definition: Node
    unit: Unit | None
    params: frozenset[str]


class Names:
    """Values, operators and units each have their own names, so `min` can be all three."""

    def __init__(self, faults: Faults, plugins: Plugins) -> None:
        self.values = Namespace[Column | Number | Param | ParamLet](faults)
        self.operators = Namespace[Operator | tuple[Operator, ...]](faults)
        self.units = Namespace[Unit](faults)
        self.targets: list[str] = []
        self.labels: list[tuple[str, str, Place]] = []  # each use of a category's label
        self.measured: dict[Node, Unit] = {}  # each expression that has been checked
        self.plugged: dict[str, Operator] = {}
        self.likelihoods: dict[str, Likelihood] = {}
        self._plugins = plugins
        for plugin in (plugins.load(CORE), *plugins.local):
            self._add(plugin)

    def use(self, name: Node) -> None:
        try:
            self._add(self._plugins.load(name.text))
        except InputError as error:
            known = self._plugins.names
            hint = f"there are: {', '.join(known)}; --plugin FILE.py loads a local one"
            hint = "" if name.text in known else suggest(name.text, known, hint)
            raise name.fault(str(error), hint) from None

    def _add(self, plugin: Plugin) -> None:
        clashes = [
            *(x.name for x in plugin.operators if self.plugged.setdefault(x.name, x) != x),
            *(x.name for x in plugin.likelihoods if self.likelihoods.setdefault(x.name, x) != x),
        ]
        if clashes:
            clash = f"defines {clashes[0]}, which another plugin defines differently"
            raise InputError(f"the plugin '{plugin.name}' {clash}")

    def require_use_for(self, likelihood: str, node: Node) -> None:
        """Of one that is unknown: that no installed plugin has it."""
        if plugin := self._plugins.offering(likelihood):
            hint = f"load its plugin with the line: use {plugin}"
            edit = Edit.at((1, 1), f"use {plugin}\n")
            raise node.fault(f"unknown likelihood '{likelihood}'", hint, edit)

    def operator(self, name: Node) -> Operator | tuple[Operator, ...]:
        if name.text in self.operators:
            return self.operators.resolve(name.text)
        if name.text in self.plugged:
            return self.plugged[name.text]
        plugin = name.text.partition("_")[0]
        message = f"unknown operator '{name.text}'"
        if plugin in self._plugins.names and not any(n.startswith(plugin) for n in self.plugged):
            hint = f"load its plugin with the line: use {plugin}"
            raise name.fault(message, hint, Edit.at((1, 1), f"use {plugin}\n"))
        known = [*self.operators, *self.plugged]
        raise name.fault(message, suggest(name.text, known, "`lgo-dsl plugins` lists them"))

    def unit(self, node: Node | None) -> Unit:
        used = [each.token for each in node.descendants("UNIT_NAME")] if node else []
        own = {name: self.units.resolve(name) for name in used if name in self.units}
        return read_unit(node, own)

    def input(self, node: Node) -> Column:
        name = node.text if node.kind == "name" else ""
        meaning = self.values.resolve(name) if name in {*self.values} - {*self.targets} else None
        if not isinstance(meaning, Column):
            raise node.fault("expected the name of an input", suggest(name, self.values))
        return meaning

    def params_in(self, node: Node) -> frozenset[str]:
        """Those that an expression reads, through any `let`."""
        heads = [each[0] for kind in ("call", "keyword") for each in node.descendants(kind)]
        read = {each.text for each in node.descendants("name") if each not in heads}
        found: set[str] = set()
        for name in sorted(read & {*self.values} - {*self.targets}):
            meaning = self.values.resolve(name)
            found |= meaning.params if isinstance(meaning, ParamLet) else set()
            found |= {name} if isinstance(meaning, Param) else set()
        return frozenset(found)

    def column(self, name: str) -> Column:
        column = self.values.resolve(name)
        assert isinstance(column, Column)
        return column
