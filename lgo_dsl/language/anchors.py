"""Anchors for a finished run, from a .lgo or YAML file, checked against that run's inputs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from lgo_dsl.errors import InputError, Place, SpecError, fault, suggest
from lgo_dsl.expression.tree import Expression, names_in, substitute
from lgo_dsl.language import columns, definitions
from lgo_dsl.language.anchors_yaml import anchor_statements
from lgo_dsl.language.names import Names
from lgo_dsl.language.parse import parse_spec
from lgo_dsl.language.scope import Faults, Namespace
from lgo_dsl.language.syntax import Node
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Anchor, Column
from lgo_dsl.units.unit import Unit


def read_anchors(
    text: str,
    path: Path,
    plugins: Plugins,
    inputs: Sequence[Column],
    labels: Mapping[str, Collection[str]],
) -> tuple[Anchor, ...]:
    """A spec's data, target and models are passed over. `labels` are those that the run knows."""
    faults = Faults()
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        statements = anchor_statements(text, str(path), [each.name for each in inputs], faults)
    else:
        parsed = parse_spec(text, str(path))
        statements, faults.diagnostics = parsed.statements, parsed.diagnostics
    names = Names(faults, plugins)
    _declare(statements, names, faults, {column.name: column for column in inputs})
    anchors = []
    for statement in (each for each in statements if each.kind == "anchor"):
        with faults.collect():
            anchors.append(_on_inputs(definitions.read_anchor(statement, names), names, inputs))
    for name, label, place in names.labels:
        if label not in (known := labels.get(name, [label])):
            hint = suggest(label, known, f"its labels are: {', '.join(list(known)[:12])}")
            message = f"no row of the run had the label '{label}' in '{name}'"
            faults.diagnostics += fault(place, message, hint).diagnostics
    if faults.diagnostics:
        raise SpecError(*faults.diagnostics)
    if not anchors:
        raise InputError(f"{path} holds no anchor")
    return tuple(anchors)


def _declare(
    statements: Sequence[Node], names: Names, faults: Faults, inputs: Mapping[str, Column]
) -> None:
    """The file's own declarations, and then whatever else the run had."""
    readers: dict[str, tuple[Namespace, Callable[[Node, Names], object]]] = {
        "input": (names.values, partial(_column, inputs)),
        "let": (names.values, partial(_column, inputs)),
        "const": (names.values, definitions.read_const),
        "new_unit": (names.units, definitions.read_new_unit),
        "primitive": (names.operators, definitions.read_primitive),
    }
    for statement in statements:
        with faults.collect():
            for plugin in statement.parts if statement.kind == "use" else ():
                names.use(plugin)
            if statement.kind in readers:
                namespace, read = readers[statement.kind]
                namespace.declare(statement[0], partial(read, statement, names))
    for column in inputs.values():
        if column.name not in names.values:
            names.values.declare(_name(column.name), partial(replace, column))
        for named, _ in column.unit.factors:
            if named.name not in names.units:
                names.units.declare(_name(named.name), partial(Unit, ((named, Fraction(1)),)))


def _name(text: str) -> Node:
    place = Place("", 1, 1, 0, "")
    return Node("name", (Node("NAME", (), place, text),), place)


def _column(inputs: Mapping[str, Column], statement: Node, names: Names) -> Column:
    """The run's column of that name, if it has one: the gates stand on that, in its unit."""
    if statement.kind == "let":
        own = columns.read_let(statement, names)
        assert isinstance(own, Column)  # No param is declared here.
    else:
        own = columns.read_input(statement, names, generated=statement[3] is not None)
    if (known := inputs.get(own.name)) is None:
        return own
    if own.definition not in (None, known.definition):
        raise statement[0].fault(f"the run has another '{own.name}'", "rename this one")
    return replace(known, molar_mass=own.molar_mass or known.molar_mass)


def _on_inputs(anchor: Anchor, names: Names, inputs: Sequence[Column]) -> Anchor:
    """With each `let` that the run lacks written out, since no gate can name it."""
    known = {column.name for column in inputs}

    def written_out(expression: Expression) -> Expression:
        new = [names.column(name) for name in names_in(expression) if name not in known]
        lets = {each.name: written_out(each.definition) for each in new if each.definition}
        return substitute(expression, lets)

    when = anchor.when and written_out(anchor.when)
    return replace(anchor, argument=written_out(anchor.argument), when=when)
