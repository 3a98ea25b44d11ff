"""The `study` statement: one model over a matrix of targets, operators and architectures."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product

from lgo_dsl.errors import suggest
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import (
    Expression,
    Operator,
    Role,
    fold,
    names_in,
    operators_in,
    substitute,
)
from lgo_dsl.language import blocks
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.names import Names
from lgo_dsl.language.scope import Namespace
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Cell, Model, Study
from lgo_dsl.units.unit import ONE

MAX_CELLS = 500
LISTS = ("operators", "architecture", "depth", "trials")

Entries = Mapping[str, Node]
ReadModel = Callable[[str, Entries], Model]  # a declared model, with some entries replaced


def read_study(
    name: Node,
    block: Node,
    names: Names,
    models: Namespace[Model],
    read: ReadModel,
    overrides: Entries,
) -> Study:
    found = blocks.entries(block) | {key: overrides[key] for key in LISTS if key in overrides}
    keys = blocks.read_block(found, STUDY_KEYS, names, "a study")
    model = _model_name(name, keys.get("model"), models)
    own = names.column(names.targets[0]).definition
    if "targets" not in keys and own is None:
        raise name.fault("recovery needs a computed target", "add: targets = EXPR, EXPR")
    targets = list(dict.fromkeys(keys.get("targets", [own])))
    axes = {key: [{key: _entry(found[key], v)} for v in keys[key]] for key in LISTS if key in keys}
    if trials := axes.pop("trials", None):
        columns = axes.get("architecture", [{}])
        if len(trials) not in (1, len(columns)):
            raise found["trials"][1].fault("expected one number, or one for each architecture")
        axes["architecture"] = [each | trials[i % len(trials)] for i, each in enumerate(columns)]
    if len(targets) * math.prod(map(len, axes.values())) > MAX_CELLS:
        raise name.fault(f"a study has at most {MAX_CELLS} cells", "split it")
    cells = []
    for operators, target, *rest in product(axes.pop("operators", [{}]), targets, *axes.values()):
        varied = read(model, {k: v for each in (operators, *rest) for k, v in each.items()})
        if varied.search != "gradient":
            raise name.fault(f"a study counts trials, so '{model}' needs search = gradient")
        if varied.measured:
            raise name.fault(f"a study counts exact trees, and '{model}' has units or params")
        computed = target
        if placeholder := keys.get("placeholder"):
            if len(varied.operators) > 1:
                raise found["placeholder"][1].fault("a placeholder needs one operator to a cell")
            computed = _exchanged(target, placeholder, varied.operators[0])
        cells.append(Cell(text(target), computed, replace(varied, place=name.place)))
    return Study(name.text, tuple(dict.fromkeys(cells)))


def _model_name(study: Node, node: Node | None, models: Namespace[Model]) -> str:
    if node is None:
        raise study.fault("a study needs a model", "add: model = NAME")
    word = node.text if node.kind == "name" else ""
    if word not in models:
        raise node.fault("expected the name of a model", suggest(word, models))
    return word


def _entry(entry: Node, value: Node) -> Node:
    """The entry, with one of its values alone."""
    return replace(entry, parts=(entry[0], Node("values", (value,), value.place)))


def _target(node: Node, names: Names) -> Expression:
    checker = ExpressionChecker(names)
    checked = checker.check(node)
    checker.in_unit(checked, ONE, "a trainable tree")
    if not names_in(checked.expression):
        raise node.fault("this target reads no input")
    return checked.expression


def _placeholder(values: Node, names: Names) -> Operator:
    node = blocks.single(values)
    found = names.operator(node) if node.kind in ("name", "symbol") else None
    if not isinstance(found, Operator) or found.roles != (Role.FEAT, Role.FEAT):
        raise node.fault("expected one operator of two arguments")
    return found


STUDY_KEYS: dict[str, blocks.Reader] = {
    "model": blocks.as_written,
    "targets": blocks.each(_target),
    "placeholder": _placeholder,
    **dict.fromkeys(LISTS, lambda values, _: values.parts),
}


def _exchanged(expression: Expression, old: Operator, new: Operator) -> Expression:
    """With `new` for `old`, even within the bodies of the operators that it calls."""

    def call(operator: Operator, arguments: list[Expression]) -> Expression:
        if operator == old:
            return new(*arguments)
        if operator.body is None or old not in operators_in(operator.body):
            return operator(*arguments)
        return substitute(_exchanged(operator.body, old, new), operator.bind(arguments))

    return fold(expression, lambda leaf: leaf, call)
