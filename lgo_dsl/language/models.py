"""The `model` statement."""

from collections.abc import Mapping
from typing import Any

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.architecture import Architecture
from lgo_dsl.expression.tree import Number
from lgo_dsl.language import blocks
from lgo_dsl.language.architectures import TREE_KEYS, settle_tree_keys
from lgo_dsl.language.columns import value_in
from lgo_dsl.language.definitions import read_operators, require_unhidden, with_twins
from lgo_dsl.language.formulas import read_formula
from lgo_dsl.language.holes import require_reach
from lgo_dsl.language.names import Names
from lgo_dsl.language.scope import Namespace
from lgo_dsl.language.sources import MAX_SEED
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column, Model
from lgo_dsl.units.reach import unreachable
from lgo_dsl.units.registry import lookup
from lgo_dsl.units.unit import dimension_text

MAX_SEEDS = 1_000
MAX_SIZE = 600
MAX_ISLANDS = 1_000
MAX_TERMS = 20
SEARCHES = ("auto", "gates", "laws", "evolve", "gradient", "enumerate", "points")
BASELINES = ("boosting", "ebm", "points")
SHAPE_OPERATORS = op.MAX, op.MIN, op.SIN, op.SIGMOID  # In free forms they mostly fit noise.
PUBLISHED = ("evolve", "gradient")  # the searches that have a `protocol = paper`


def _seeds(values: Node, names: Names) -> tuple[int, ...]:
    seeds: list[int] = []
    for value in values.parts:
        ends = value.parts if value.kind == "range" else (value, value)
        first, last = (blocks.number(0, MAX_SEED, whole=True)(end, names) for end in ends)
        if not 0 <= last - first < MAX_SEEDS - len(seeds):
            raise value.fault(f"expected a rising range, and at most {MAX_SEEDS:,} seeds in all")
        if repeated := set(seeds) & set(range(first, last + 1)):
            raise value.fault(f"the seed {min(repeated)} is listed twice")
        seeds += range(first, last + 1)
    return tuple(seeds)


def _time(values: Node, names: Names) -> float:
    seconds = value_in(blocks.quantity(values, names), lookup("s", {}), values, "a time")
    if seconds <= 0:
        raise values.fault("expected a positive time", "for example 30 [s] or 2 [min]")
    return seconds


def _inputs(values: Node, names: Names) -> tuple[str, ...]:
    for node in values.parts:
        if not names.input(node).searchable:
            raise node.fault(f"'{node.text}' has search = false, so no search may see it")
    return tuple(dict.fromkeys(node.text for node in values.parts))


MODEL_KEYS: dict[str, blocks.Reader] = {
    "operators": read_operators,
    "search": blocks.choice(*SEARCHES),
    "inputs": _inputs,
    "keep": _inputs,
    "max_terms": blocks.number(1, MAX_TERMS, whole=True),
    "formula": lambda values, _: values,
    "constants": blocks.choice("any", "dimensionless"),
    "seeds": _seeds,
    "test": blocks.number(0, 0.9),
    "max_size": blocks.number(1, MAX_SIZE, whole=True),
    "evaluations": blocks.number(1, 10**12, whole=True),
    "time": _time,
    "islands": blocks.number(1, MAX_ISLANDS, whole=True),
    "protocol": blocks.choice("paper"),
    "baselines": blocks.each(blocks.choice(*BASELINES)),
    **TREE_KEYS,
}


def _check_published(found: Mapping[str, Node], dimensionless: bool) -> None:
    if dimensionless:
        message = "the published protocol standardises the inputs, so its numbers carry units"
        raise found["constants"].fault(message, "remove `constants` or `protocol`")
    reasons = {"max_size": "limits a tree's height, not its size", "formula": "takes no formula"}
    for key in (key for key in reasons if key in found):
        message = f"the published protocol {reasons[key]}"
        raise found[key].fault(message, f"remove `{key}` or `protocol`")


def _check_search(
    keys: Mapping[str, Any], found: Mapping[str, Node], targets: list[Column]
) -> None:
    """Keys that only some searches, or some targets, can honour."""
    target, search = targets[0], keys.get("search", "auto")
    if search == "points" and (target.type not in ("binary", "survival") or "formula" in keys):
        message = "a score card is for a binary or survival target, and takes no formula"
        raise found["search"].fault(message)
    if "points" in keys.get("baselines", ()) and target.type == "category":
        raise found["baselines"].fault("a points score cannot tell several labels apart")
    if "max_terms" in keys and search != "points":
        raise found["max_terms"][0].fault("`max_terms` is for search = points", "or set max_size")
    if len(keys.get("keep", ())) > keys.get("max_terms", Model.max_terms) and search == "points":
        raise found["keep"].fault("a card has no room for so many inputs", "raise max_terms")
    is_fixed = "formula" in keys or "protocol" in keys or search in ("gradient", "enumerate")
    if "keep" in keys and (is_fixed or target.rate):
        message = "`keep` is for a search for a sum of terms"
        raise found["keep"][0].fault(message, "in a formula, write the input's term yourself")
    if "protocol" in keys and target.type == "survival":
        message = "the published protocol knows nothing of follow-up times"
        raise found["protocol"][0].fault(message, "remove `protocol`")
    is_system = len(targets) > 1 or target.rate or target.type == "category"
    for key in ("protocol", "islands") if is_system else ():
        if key in keys:
            raise found[key][0].fault(f"`{key}` is for one equation, and this model has several")
    if is_system and search in ("gradient", "enumerate"):
        raise found["search"].fault("this search finds one tree", "use auto, gates, laws or evolve")


def read_model(
    name: Node,
    found: Mapping[str, Node],
    names: Names,
    inputs: tuple[Column, ...],
    constants: tuple[Number, ...],
    architectures: Namespace[Architecture],
) -> Model:
    keys = blocks.read_block(found, MODEL_KEYS, names, "a model")
    target, *_ = targets = [names.column(each) for each in names.targets]
    defaults = [operator for operator in names.plugged.values() if operator.default]
    keys["shape_operators"] = () if "operators" in keys else SHAPE_OPERATORS
    keys.setdefault("operators", with_twins(defaults, names))
    time = target.rate and target.rate[1]  # A law seldom depends on the clock.
    keys.setdefault("inputs", tuple(c.name for c in inputs if c.searchable and c.name != time))
    keys["inputs"] = tuple(dict.fromkeys((*keys["inputs"], *keys.get("keep", ()))))
    _check_search(keys, found, targets)
    if target.rate:  # Few tables have trajectories to spare, and their fit draws nothing.
        keys.setdefault("seeds", Model.seeds if keys.setdefault("test", 0) else (1,))
    if "protocol" in keys and keys.get("search") not in PUBLISHED:
        hint = f"set search to one of: {', '.join(PUBLISHED)}"
        raise found["protocol"].fault("this model's search has no published protocol", hint)
    if target.type != "number" and keys.get("search") in ("gradient", "enumerate"):
        message = f"this search looks for an exact tree, so it takes no {target.type} target"
        raise found["search"].fault(message, "use auto, gates, laws or evolve")
    evolves = keys.get("search", "auto") in ("auto", "evolve") and not {"formula", "protocol"} & {
        *keys
    }
    if "islands" in keys and not evolves:
        if found["islands"].place.file == name.place.file:  # --set speaks to every model at once.
            message = "`islands` is for search = auto or evolve, with no formula or protocol"
            raise found["islands"][0].fault(message)
        del keys["islands"]
    settle_tree_keys(name, keys, found, names, architectures)
    dimensionless = keys.get("constants") == "dimensionless"
    if keys.get("search") == "evolve" and "protocol" in keys:
        _check_published(found, dimensionless)
    if listed := keys.get("formula"):
        keys["formula"] = formula = read_formula(listed, names, targets)
        node = listed[0] if len(listed.parts) == 1 else listed
        outside = [each for each in formula.inputs if each not in keys["inputs"]]
        if outside and "inputs" in found:
            raise node.fault(f"the formula reads '{outside[0]}', which `inputs` leaves out")
        for number in formula.system.parameters if dimensionless else ():
            if number.unit.dimension:
                message = f"a fitted number here needs the unit [{number.unit}]"
                raise node.fault(message, "constants = dimensionless forbids that")
        if dimensionless:
            require_reach(node, formula.holes, names, constants)
    elif not keys["inputs"]:
        raise name.fault(f"the model '{name.text}' has no input to search with")
    elif dimensionless:
        units = [names.column(each).unit for each in keys["inputs"]]
        if missing := unreachable(target.unit, units + [each.unit for each in constants]):
            message = (
                f"no product of the inputs and consts is {target.unit.describe()}, as the target "
                f"is: {dimension_text(missing)} cannot be reached"
            )
            raise found["constants"].fault(message, "declare a const, or let constants carry units")
        if keys.get("search") == "gates" and target.unit.dimension:
            message = "search = gates gives its coefficients the target's unit"
            raise found["constants"].fault(message, "set constants = any")
    if "formula" not in keys or keys["formula"].holes:
        require_unhidden(name, keys["operators"], names)
    return Model(name.text, name.place, **keys)
