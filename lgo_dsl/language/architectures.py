"""The `architecture` statement, and the keys of a model that searches trees of fixed depth."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from lgo_dsl.errors import suggest
from lgo_dsl.expression.architecture import (
    CHILD,
    INITS,
    Architecture,
    Choice,
    Network,
    Selection,
    offered,
)
from lgo_dsl.expression.dimensions import UnitClash, unit_of
from lgo_dsl.expression.tree import Number, Operator, Role, learned_in, map_numbers, names_in
from lgo_dsl.language import blocks
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.names import Names, Param
from lgo_dsl.language.scope import Namespace
from lgo_dsl.language.syntax import Node
from lgo_dsl.units.unit import ONE

DEFAULT_DEPTH, MAX_DEPTH = 3, 10
TRIALS_EACH, MAX_TRIALS = 64, 100_000
MAX_LOGITS = 20_000_000  # of all trials together
MAX_PARTS = 200  # of one selection

TREE_KEYS: dict[str, blocks.Reader] = {
    "architecture": lambda values, _: values,
    "depth": blocks.number(1, MAX_DEPTH, whole=True),
    "trials": blocks.number(1, MAX_TRIALS, whole=True),
}
_TAKEN = {"gradient": tuple(TREE_KEYS), "enumerate": ("depth",)}
_ARITIES = {"gradient": (2,), "enumerate": (1, 2)}


def read_architecture(name: Node, block: Node, names: Names) -> Architecture:
    keys = blocks.read_block(blocks.entries(block), ARCHITECTURE_KEYS, names, "an architecture")
    for key, example in (("leaf", "softmax(1, x, y)"), ("node", "sigmoid(1, child)")):
        if key not in keys:
            raise name.fault(f"the architecture has no `{key}`", f"for example: {key} = {example}")
    return Architecture(name.text, **keys)


def _position(values: Node, names: Names, has_child: bool) -> Selection:
    node = blocks.single(values)
    if len(node.descendants("name") + node.descendants("number")) > MAX_PARTS:
        raise node.fault(f"a selection has at most {MAX_PARTS} parts")
    selection = _selection(node, names)
    if has_child and CHILD not in offered(selection):
        raise node.fault("this never selects `child`, so nothing below it would count")
    if not has_child and CHILD in offered(selection):
        raise node.fault("a leaf has no subtree below it, so it cannot select `child`")
    return selection


ARCHITECTURE_KEYS: dict[str, blocks.Reader] = {
    "leaf": partial(_position, has_child=False),
    "node": partial(_position, has_child=True),
    "root": partial(_position, has_child=True),
    "init": blocks.each(blocks.choice(*INITS)),
    "clamp": blocks.number(1, 1e300),
}


def _selection(node: Node, names: Names) -> Selection:
    if node.kind == "name" and node[0].token == "child":  # In backquotes it is an input's name.
        return CHILD
    kind, options = (node[0].text, node.parts[1:]) if node.kind == "call" else ("", ())
    if kind == "softmax" and len(options) < 2:
        raise node.fault("a softmax selects among two options or more")
    if kind == "sigmoid" and len(options) > 2:
        raise node.fault("a sigmoid selects between two options", "a softmax takes more")
    if kind in ("softmax", "sigmoid") and len(options) > 1:
        selections = tuple(_selection(option, names) for option in options)
        return Choice("softmax" if kind == "softmax" else "sigmoid", selections)
    checker = ExpressionChecker(names, learns=True)
    checked = checker.check(node)
    if checker.holes:
        raise node.fault("an architecture has no holes")
    for name in (each for each in checker.params if each in names.values):
        if isinstance(param := names.values.resolve(name), Param) and (param.limits or param.per):
            message = f"each place in a tree fits its own '{name}', which so takes no keys"
            raise node.fault(message, "remove its block")
    if checker.params:
        checker.in_unit(checked, ONE, "an option with a param")
    settled = checker.settled(checked.expression)
    return map_numbers(settled, lambda n: replace(n, value=1.0) if n.role else n)


def settle_tree_keys(
    name: Node,
    keys: dict[str, Any],
    found: Mapping[str, Node],
    names: Names,
    architectures: Namespace[Architecture],
) -> None:
    """Check a model's keys against its search, and turn `architecture` into networks."""
    search = keys.get("search", "auto")
    for key in (key for key in TREE_KEYS if key in keys and key not in _TAKEN.get(search, ())):
        if found[key].place.file == name.place.file:  # --set speaks to every model at once.
            takers = " or ".join(each for each in _TAKEN if key in _TAKEN[each])
            raise found[key][0].fault(f"`{key}` is for search = {takers}")
        del keys[key]
    if search not in _TAKEN:
        return
    if "formula" in keys:
        raise found["formula"][0].fault(f"search = {search} takes no formula", "remove one")
    keys["operators"] = _usable(keys["operators"], search, found.get("operators"))
    keys.setdefault("depth", DEFAULT_DEPTH)
    if search == "gradient":
        _networks(name, keys, found, names, architectures)


def _usable(listed: tuple[Operator, ...], search: str, entry: Node | None) -> tuple[Operator, ...]:
    def usable(operator: Operator) -> bool:
        if set(operator.roles) != {Role.FEAT} or len(operator.roles) not in _ARITIES[search]:
            return False
        try:
            unit = unit_of(operator(*[Number(1.0, ONE, Role.REAL)] * len(operator.roles)), {})
        except UnitClash:
            return search == "enumerate"
        return search == "enumerate" or unit == ONE

    for operator in listed:
        if entry and not usable(operator):
            takes = "two plain numbers" if search == "gradient" else "one or two arguments"
            hint = f"it needs operators of {takes}, with nothing to learn"
            raise entry[1].fault(f"search = {search} cannot use {operator.signature}", hint)
    return tuple(filter(usable, listed))


def _networks(
    name: Node,
    keys: dict[str, Any],
    found: Mapping[str, Node],
    names: Names,
    architectures: Namespace[Architecture],
) -> None:
    if "architecture" not in keys:
        raise name.fault("search = gradient needs an architecture", "add: architecture = NAME")
    networks: dict[str, Network] = {}
    for node in keys.pop("architecture").parts:
        word = node.text if node.kind == "name" else ""
        if word not in architectures:
            raise node.fault("expected the name of an architecture", suggest(word, architectures))
        networks[word] = Network(architectures.resolve(word), keys["operators"], keys["depth"])
        _check_network(networks[word], node, keys["inputs"])
    if len(networks) > 1 and "protocol" in keys:
        message = "the published protocol trains one architecture"
        raise found["architecture"][1].fault(message, "for an ensemble, remove `protocol`")
    keys["measured"] = any(_is_measured(each, names) for each in networks.values())
    if keys["measured"] and "protocol" in keys:
        message = "the published protocol fits no number, and so knows no unit or param"
        raise found["protocol"].fault(message, "remove `protocol`")
    trials = keys.setdefault("trials", TRIALS_EACH * len(networks))
    if trials < len(networks):
        raise found["trials"][1].fault("each architecture needs at least one trial")
    if trials * max(each.parameters for each in networks.values()) > MAX_LOGITS:
        message = f"these trials would have over {MAX_LOGITS:,} parameters in all"
        raise name.fault(message, "lower `trials` or `depth`")
    keys["networks"] = tuple(networks.values())


def _is_measured(network: Network, names: Names) -> bool:
    read = {name: names.column(name).unit for each in network.terminals for name in names_in(each)}
    units = (unit_of(each, read) for each in network.terminals)
    has_units = any(unit.dimension for unit in (names.column(names.targets[0]).unit, *units))
    return has_units or any(map(learned_in, network.terminals))


def _check_network(network: Network, node: Node, inputs: tuple[str, ...]) -> None:
    if not network.parameters:
        raise node.fault("this architecture has no choice to train", "add a softmax or a sigmoid")
    for read in (each for terminal in network.terminals for each in names_in(terminal)):
        if read not in inputs:
            raise node.fault(f"this architecture reads '{read}', which the model may not use")
