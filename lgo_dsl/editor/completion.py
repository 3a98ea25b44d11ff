"""What may be typed at the cursor."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from lgo_dsl.editor.context import Context
from lgo_dsl.editor.document import Document
from lgo_dsl.editor.hover import formula_of
from lgo_dsl.expression.text import name_text
from lgo_dsl.expression.tree import Operator, Role
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.language.blocks import words_of
from lgo_dsl.language.keys import HEADER_KEYS, NAMING_KEYS, keys_of
from lgo_dsl.language.parse import STATEMENTS
from lgo_dsl.language.sources import DATA_KEYS, SAMPLES
from lgo_dsl.language.targets import RATE_KEYS
from lgo_dsl.language.writing import as_name, declaration, quoted
from lgo_dsl.spec import Column
from lgo_dsl.units import names as unit_names
from lgo_dsl.units.registry import COMMON, DERIVED, lookup
from lgo_dsl.units.unit import dimension_text
from lgo_dsl.workflow.loading.describing import name_and_unit

_MORE_UNITS = """cm mm km um nm inch ft mile ug ng lb t uL umol nmol ms min h d month K delta_degC
    bar mbar hPa MPa atm psi kN kJ MJ kcal kWh mW MW mV kV mA kHz MHz rad deg % ppm"""


@dataclass(frozen=True)
class Offer:
    label: str
    kind: str  # keyword, key, word, header, unit, operator, value or plugin
    detail: str = ""
    text: str = ""  # what is written, if not the label


def offers(document: Document, context: Context) -> list[Offer]:
    found = _offers(document, context)
    if context.typed.startswith('"'):
        found = (each for each in found if (each.text or each.label).startswith('"'))
    return list({(each.label, each.kind): each for each in found}.values())


def _offers(document: Document, context: Context) -> Iterable[Offer]:
    head, previous = context.head, context.previous
    if context.bracket == "[":
        return [*_declared(document, "unit"), *_units()]
    if context.entry is not None:
        return _in_block(document, context, context.entry)
    if not head:
        return _words(STATEMENTS, "keyword")
    match head[0], len(head):
        case "use", _:
            return _words(document.plugins.names, "plugin")
        case "data", 1:
            return _words(each for each in DATA_KEYS if each != "file")
        case "data", 3 if head[1] == "sample":
            return _words(map(quoted, SAMPLES))
        case "input" | "target", 1:
            return _columns(document, context)
        case "input", 3 if previous == ":":
            return _words(("binary", "category"))
        case "target", 3 if previous == ":":
            return _words(each for each in FAMILIES if each != "number")
        case "input" | "target", _ if previous == "from" and "=" not in head:
            return _headers(document, context)
        case "ignore", _:
            return _headers(document, context)
        case "primitive", _ if previous == ":":
            return _words(each.value for each in Role)
        case "operators", _ if "=" in head:
            return _operators(document, with_sets=True)
        case keyword, _ if "=" in head or "(" in head[2:3] * (keyword == "target"):
            return _expression(document, context)
        case "anchor" | "require", _:
            return [*_expression(document, context), *_words(["when"], "keyword")]
        case "input" | "target", _ if previous not in (":", "in"):
            later = ("from", "in") if head[0] == "input" else ("from",)
            return _words((each for each in later if each not in head[2:]), "keyword")
    return []


def _in_block(document: Document, context: Context, entry: list[str]) -> Iterable[Offer]:
    readers = keys_of(*_kind(context.head))
    if not entry:
        return _words((key for key in readers if key not in context.given), "key")
    key = entry[0]
    if key not in readers or "=" not in entry:
        return []
    words = _words(each if each.isidentifier() else quoted(each) for each in words_of(readers[key]))
    if key in HEADER_KEYS:
        return [*_headers(document, context), *words]
    if NAMING_KEYS.get(key) == "operator":
        return _operators(document, with_sets=True)
    if key == "errors" and document.analysis and readers is not RATE_KEYS:
        known = document.analysis.names.likelihoods.values()
        return [*words, *(Offer(each.name, "operator", each.usage) for each in known)]
    if key in NAMING_KEYS and not words:
        return _declared(document, NAMING_KEYS[key])
    if key in ("inputs", "keep", "per"):
        return _values(document, inputs_only=True)
    own = _words(("child", "softmax")) if context.head[:1] == ["architecture"] else []
    return words or [*own, *_expression(document, context)]


def _kind(head: list[str]) -> tuple[str, str]:
    """A block's statement, and the variety of that."""
    match head:
        case ["data", source, *_]:
            return "data", "file" if source.startswith('"') else source
        case ["target", _, "(", *_]:
            return "rate", ""
        case ["target", _, ":", declared, *_] if declared in FAMILIES:
            return "target", declared
        case ["target", *_]:
            return "target", "number"
    return "".join(head[:1]), ""


def _words(words: Iterable[str], kind: str = "word") -> list[Offer]:
    return [Offer(each, kind) for each in words]


def _declared(document: Document, space: str) -> list[Offer]:
    found = (each.symbol for each in document.occurrences if each.declares)
    kind = "unit" if space == "unit" else "value"
    return [Offer(s.name, kind, space, name_text(s.name)) for s in found if s.space == space]


@cache
def _units() -> list[Offer]:
    known = (*COMMON, *DERIVED, *_MORE_UNITS.split(), *unit_names.OWN_DIMENSIONS, "mEq", "Nm")
    return [Offer(each, "unit", dimension_text(lookup(each, {}).dimension)) for each in known]


def _table_headers(document: Document, context: Context) -> list[str]:
    if document.table is None and context.head[:1] == ["data"]:  # Its block is being typed.
        document = Document(" ".join(context.head), document.path, document.plugins)
    return [each for each in document.table.headers if each] if document.table else []


def _headers(document: Document, context: Context) -> list[Offer]:
    headers = _table_headers(document, context)
    return [Offer(each, "header", text=quoted(each)) for each in headers]


def _columns(document: Document, context: Context) -> Iterator[Offer]:
    """Each header as the rest of a declaration; or as a name, where the line has a rest."""
    row, column = context.end
    has_rest = not re.fullmatch(r"\s*(#.*)?", document.lines[row - 1][column - 1 :])
    for header in _table_headers(document, context):
        name, unit = name_and_unit(header)
        whole = declaration("", Column(as_name(name), unit, header=header)).lstrip()
        yield Offer(header, "header", text=name_text(as_name(header)) if has_rest else whole)


def _expression(document: Document, context: Context) -> list[Offer]:
    operators = _operators(document, with_sets=False)
    if context.head[:1] != ["primitive"]:
        return [*_values(document), *operators]
    listed = context.head[2 : context.head.index("=")] if "=" in context.head else []
    arguments = [name for sign, name in pairwise(listed) if sign in "(,"]
    consts = [each for each in _values(document) if each.detail.startswith("const")]
    return [*_words(arguments, "value"), *consts, *operators]


def _values(document: Document, inputs_only: bool = False) -> Iterator[Offer]:
    if document.analysis is None:
        return
    names = document.analysis.names
    meanings = names.values.resolve_all()
    for name in names.values:
        kind = document.statement_of(names.values.declaration(name)).kind.removesuffix("_rest")
        unit = getattr(meanings.get(name), "unit", None)
        if kind in ("input", "let") or not (inputs_only or kind == "rate"):
            detail = f"{kind} [{unit}]" if unit and unit.factors else kind
            yield Offer(name, "value", detail, name_text(name))


def _operators(document: Document, with_sets: bool) -> list[Offer]:
    if document.analysis is None:
        return []
    names = document.analysis.names
    known = {name: each for name, each in names.plugged.items() if name.isidentifier()}
    return [
        Offer(
            name,
            "operator",
            formula_of(each) if isinstance(each, Operator) else "",
            name_text(name),
        )
        for name, each in (known | names.operators.resolve_all()).items()
        if with_sets or isinstance(each, Operator)
    ]
