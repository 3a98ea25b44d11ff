"""What a name, a unit or an expression is, in Markdown."""

from contextlib import suppress

from lgo_dsl.editor.document import Document
from lgo_dsl.editor.symbols import Occurrence
from lgo_dsl.errors import InputError, Position
from lgo_dsl.expression.dimensions import is_unknown
from lgo_dsl.expression.text import verbatim
from lgo_dsl.expression.tree import Operator
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.names import Names, Param, ParamLet
from lgo_dsl.language.syntax import Node
from lgo_dsl.language.writing import declaration
from lgo_dsl.spec import Column
from lgo_dsl.units.unit import Unit, si_text

_EXPRESSIONS = ("number", "call", "group", "hole", "binary", "unary")
LONGEST_SOURCE = 200


def hover(document: Document, position: Position) -> tuple[Node, str] | None:
    if document.analysis is None:
        return None
    names, occurrence = document.analysis.names, document.occurrence_at(position)
    around = [
        node
        for statement in document.statements
        if statement.place.start <= position < statement.end
        for node in statement.walk()
        if node.place.start <= position < node.end
    ]
    is_on_sign = bool(around and around[-1].token)  # as between a and b in a*b
    if occurrence and (occurrence.node in around or not is_on_sign):
        node, parts = occurrence.node, _of_name(document, names, occurrence)
    elif found := [each for each in around if each.kind in (*_EXPRESSIONS, "unit")]:
        node, parts = found[-1], _of_expression(document, names, found[-1])
    else:
        return None
    return (node, "\n\n".join(parts)) if (parts := [*filter(None, parts)]) else None


def formula_of(operator: Operator) -> str:
    return operator.signature + (f" = {verbatim(operator.body)}" if operator.body else "")


def _of_name(document: Document, names: Names, occurrence: Occurrence) -> list[str]:
    node, (space, name, owner), _ = occurrence
    with suppress(InputError):  # The fault has a diagnostic of its own.
        if space == "unit":
            units = document.statement_of(node).descendants("unit")
            unit = next((each for each in units if node in each.walk()), None)
            return (
                _of_expression(document, names, unit)
                if unit
                else [_scale(names.units.resolve(name))]
            )
        if space == "operator":
            calls = document.statement_of(node).descendants("call")
            gives = [_unit_line(_unit(document, names, each)) for each in calls if each[0] is node]
            return [*_of_operator(names.operator(node)), *gives]
        if space == "likelihood" and name in names.likelihoods:
            return _of_operator(names.likelihoods[name].operator)
        if space == "argument":
            is_own = owner in names.operators
            return _of_operator(
                names.operators.resolve(owner) if is_own else names.plugged.get(owner, ())
            )
        if space == "value" and name in [*names.values]:
            return _of_value(document, names, occurrence)
    return []


def _of_operator(found: Operator | tuple[Operator, ...]) -> list[str]:
    if isinstance(found, Operator):
        return [_code(formula_of(found)), found.doc]
    return [_code(", ".join(each.name for each in found))] * bool(found)


def _of_value(document: Document, names: Names, occurrence: Occurrence) -> list[str]:
    meaning = names.values.resolve(name := occurrence.symbol.name)
    statement = document.statement_of(names.values.declaration(name))
    if isinstance(meaning, Column) and statement.kind == "input_rest":
        written = declaration("input", meaning)
    else:
        written = _source(document, statement)
    if isinstance(meaning, Column) and (meaning.type != "number"):
        return [_code(written)]
    unit = meaning.unit
    if unit is None and isinstance(meaning, Param | ParamLet):  # A formula gives it one.
        uses = (each.node for each in document.occurrences if each.symbol == occurrence.symbol)
        own = [meaning.definition] if isinstance(meaning, ParamLet) else []
        unit = next(filter(None, map(names.measured.get, (occurrence.node, *own, *uses))), None)
    return [_code(written), _unit_line(unit)]


def _of_expression(document: Document, names: Names, node: Node) -> list[str]:
    if node.kind == "unit":
        with suppress(InputError):
            return [_scale(names.unit(node))]
        return []
    line = _unit_line(_unit(document, names, node))
    return [_code(_source(document, node)), line] if line else []


def _unit(document: Document, names: Names, node: Node) -> Unit | None:
    """Where a fault elsewhere kept the checker from an expression, it is checked alone."""
    if node not in names.measured and document.statement_of(node).kind != "primitive":
        with suppress(InputError):
            ExpressionChecker(names, learns=True, sees_target=True).check(node)
    return names.measured.get(node)


def _unit_line(unit: Unit | None) -> str:
    return "" if unit is None or is_unknown(unit) else f"Unit: `{unit.describe()}`"


def _scale(unit: Unit) -> str:
    zero = f", with its zero at {unit.offset:.6g} K" * bool(unit.offset)
    size = f"{unit.scale:.6g} {si_text(unit.dimension)}".strip()
    return f"`{unit.describe()}` is `{size}`{zero}"


def _source(document: Document, node: Node) -> str:
    (first, start), (last, end) = node.place.start, node.end
    lines = document.lines[first - 1 : last]
    lines[-1] = lines[-1][: end - 1]
    text = "\n".join(lines)[start - 1 :]
    return text if len(text) <= LONGEST_SOURCE else text[:LONGEST_SOURCE] + "…"


def _code(text: str) -> str:
    """No line of a spec that parses can start with three backquotes, and so end the fence."""
    return f"```lgo\n{text}\n```"
