"""Text to syntax trees. A bad line is reported and blanked, so that the next is still read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken
from lark.lark import PostLex

from lgo_dsl.cache import place_for
from lgo_dsl.errors import Diagnostic, Edit, Place, SpecError, Suggestion, fault, suggest
from lgo_dsl.language.slips import remedy
from lgo_dsl.language.syntax import Node

MAX_NESTING = 200
MAX_SYNTAX_ERRORS = 20
STATEMENTS = (
    *("use", "data", "input", "ignore", "target", "let", "const", "param", "unit", "anchor"),
    *("require", "primitive", "operators", "architecture", "model", "study"),
)
_WORDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": 'a "string"',
    "UNIT_NAME": "a unit",
    "LSQB": "a [unit]",
    "_NL": "the end of the line",
    "STAR": "an operator",
    "_FROM": "'from'",
    "_IN": "'in'",
    "_WHEN": "'when'",
}
_SIGNS = {"=", ":", ",", "{", "}", ")", "]", ".."}


@dataclass(frozen=True)
class Parsed:
    statements: list[Node]
    diagnostics: list[Diagnostic]
    lost: list[str]  # the lines that could not be read


class _JoinLines(PostLex):
    """A line goes on after a comma and inside parentheses."""

    always_accept = ("_NL",)

    def __init__(self) -> None:
        self.open: list[Token] = []

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        self.open, last = [], None
        for token in stream:
            if token.type == "_NL" and (last == "," or (self.open and self.open[-1] == "(")):
                continue
            yield (last := token)
            if token.type in ("LPAR", "LBRACE"):
                self.open.append(token)
            elif token.type in ("RPAR", "RBRACE"):
                self.open.pop()


@cache
def _parser() -> Lark:
    grammar = files("lgo_dsl.grammars").joinpath("lgo.lark").read_text("utf-8")
    return Lark(
        grammar,
        parser="lalr",
        start=["spec", "entry", "unit_text"],
        postlex=_JoinLines(),
        propagate_positions=True,
        cache=str(file) if (file := place_for("grammar")) else False,
    )


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def parse_spec(text: str, file: str) -> Parsed:
    original = split_lines(text)
    lines, diagnostics, lost = list(original), list[Diagnostic](), list[str]()
    while len(diagnostics) < MAX_SYNTAX_ERRORS:
        try:
            tree = _parser().parse("\n".join(lines) + "\n", start="spec")
        except UnexpectedInput as error:
            diagnostics.append(_explain(error, file, original))
            before = list(lines)
            _blank(lines, diagnostics[-1].place.line - 1)
            lost += [old for old, new in zip(before, lines, strict=True) if old != new]
            if lines == before:
                break
        else:
            return Parsed(list(_node(tree, file, original).parts), diagnostics, lost)
    raise SpecError(*diagnostics)


def parse_part(text: str, start: str, file: str) -> Node:
    """One line that holds the `entry` of a block, or a `unit_text`."""
    try:
        return _node(_parser().parse(text, start=start), file, text.split("\n"))
    except UnexpectedInput as error:
        raise SpecError(_explain(error, file, text.split("\n"))) from None


def _node(tree: Tree[Token] | Token, file: str, lines: list[str], depth: int = 0) -> Node:
    span = tree if isinstance(tree, Token) else tree.meta
    line, column = getattr(span, "line", 1) or 1, getattr(span, "column", 1) or 1
    one_line = getattr(span, "end_line", None) == line
    end = (span.end_column or column) if one_line else len(lines[line - 1]) + 1
    place = Place(file, line, column, end - column, lines[line - 1])
    if isinstance(tree, Token):
        return Node(tree.type, (), place, str(tree))
    if depth > MAX_NESTING:
        message = f"this expression is nested more than {MAX_NESTING} deep, or has as many terms"
        raise fault(place, message, "name its parts with let")
    parts = [
        None if each is None else _node(each, file, lines, depth + 1) for each in tree.children
    ]
    is_long = not one_line and not tree.meta.empty
    runs_to = (tree.meta.end_line, tree.meta.end_column) if is_long else None
    return Node(str(tree.data), tuple(parts), place, runs_to=runs_to)


def _explain(error: UnexpectedInput, file: str, lines: list[str]) -> Diagnostic:
    def at(line: int, column: int, length: int) -> Place:
        return Place(file, line, column, length, lines[line - 1])

    token = error.token if isinstance(error, UnexpectedToken) else None
    line = min(max(error.line, 1), len(lines))
    rest = lines[line - 1][error.column - 1 :]
    at_end = token is not None and token.type == "$END"
    starts_line = not lines[line - 1][: error.column - 1].strip()
    for bracket in reversed(_parser().options.postlex.open):  # type: ignore[union-attr]
        moved_on = opens_statement(lines[line - 1]) or (bracket == "(" and starts_line)
        if at_end or (bracket.line < line and moved_on):
            place = at(bracket.line, bracket.column, 1)
            closer = ")" if bracket == "(" else "}"
            return Diagnostic(place, f"this '{bracket}' is never closed", f"add its '{closer}'")
    found = match[0] if (match := re.match(r"[\w.]+|[<>=!*]+|\S", rest)) and not at_end else ""
    if at_end or found == "#":
        found = ""
    place = at(line, error.column + (len(token or "") or 1 if at_end else 0), len(found))
    accepts = set(error.interactive_parser.accepts()) if error.interactive_parser else set()
    if "_INPUT" in accepts and starts_line:
        hint = suggest(found, STATEMENTS, f"a line starts with one of: {', '.join(STATEMENTS)}")
        edits = (Edit(place.start, place.end, hint.word),) if isinstance(hint, Suggestion) else ()
        return Diagnostic(place, f"'{found}' does not start a statement", hint, edits=edits)
    what = f"'{found}'" if found else "end of the line"
    if isinstance(error, UnexpectedCharacters) and found in '"`':
        return Diagnostic(place, f"this {found} is never closed", 'a backslash before " escapes it')
    hint, mended = remedy(place, accepts) or (f"expected {_expected(accepts)}", None)
    return Diagnostic(place, f"unexpected {what}", hint, edits=(mended,) if mended else ())


def opens_statement(line: str) -> bool:
    return bool(re.match(rf"\s*({'|'.join(STATEMENTS)})\s+[^\s=]", line))


def _expected(accepts: set[str]) -> str:
    signs = {each.name: each.pattern.value for each in _parser().terminals}
    if "UNIT_NAME" in accepts or "NAME" in accepts:
        accepts = accepts - {"STAR"}
    words = [word for name, word in _WORDS.items() if name in accepts]
    words += sorted(f"'{signs[name]}'" for name in accepts if signs.get(name) in _SIGNS)
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "nothing more"


def _blank(lines: list[str], index: int) -> None:
    """Blank a line, with the lines that belong to it, and leave the braces balanced."""
    while index and lines[index - 1].partition("#")[0].rstrip().endswith((",", "(")):
        index -= 1
    depth = 0
    while index < len(lines):
        code = re.sub(r'"[^"]*"|`[^`]*`|#.*', "", lines[index]).rstrip()
        depth += code.count("{") - code.count("}")
        inside_block = "".join(lines[:index]).count("{") > "".join(lines[:index]).count("}")
        lines[index] = "}" if depth < 0 and inside_block else ""
        index += 1
        ended = depth <= 0 and not code.endswith((",", "("))
        if ended or (index < len(lines) and opens_statement(lines[index])):
            return
