"""A model as one spreadsheet formula for row 2, which finds its columns by the headers in row 1."""

import re
from collections.abc import Iterable
from itertools import accumulate

from lgo_dsl.errors import InputError
from lgo_dsl.export.code import COMMON, Program, Reading, from_templates, write
from lgo_dsl.export.limits import IF, with_limits
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import number_text
from lgo_dsl.expression.tree import Leaf, Level, Number, Operator
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema

MAX_LENGTH, MAX_DEPTH, MAX_STRING = 8192, 64, 255  # Excel's own limits
_RELATIONS = {each: each.name for each in op.ORDERINGS} | {op.EQUAL: "=", op.UNEQUAL: "<>"}
_TEMPLATES = {
    **{each: f"{each.name.upper()}({{}})" for each in (*COMMON, op.ABS)},
    **{each: f"{each.name.upper()}({{}},{{}})" for each in (op.MIN, op.MAX)},
    **{each: f"IF({{}}{sign}{{}},1,0)" for each, sign in _RELATIONS.items()},
    op.LOG: "LN({})",
    op.SIGMOID: "IF({0}<-709,0,1/(1+EXP(-({0}))))",  # An overflow would be an error.
    IF: "IF({},{},{})",
}


def excel_formula(equation: Equation, schema: Schema) -> str:
    program = Program.of(equation.prediction, schema)
    headers = [column.header.casefold() for column in schema.inputs if column.header]
    cells = {
        name: _cell(reading.header, headers.count(reading.header.casefold()) > 1)
        for name, reading in program.read.items()
    }

    def leaf(node: Leaf) -> str:
        if isinstance(node, Number):
            return _number(node.value)
        reading, cell = program.read[node.name], cells[node.name]
        if isinstance(node, Level):
            return _indicator(cell, [node.label], reading.fill == node.label, reading)
        if reading.column.kind == "binary":
            return _indicator(cell, reading.meaning(1), reading.fill == 1, reading)
        if isinstance(reading.fill, float):
            return f"IF({_is_number(cell, reading)},{cell},{_number(reading.fill)})"
        return cell

    formula = write(program.inlined(with_limits), leaf, _function)
    # A spreadsheet would read a blank as 0, and an unknown label as one that is not asked for.
    checks = [_check(cells[name], reading) for name, reading in program.read.items()]
    formula = f"=IF(AND({','.join(checks)}),{formula},NA())" if checks else f"={formula}"
    bare = re.sub(r'"[^"]*"', "", formula)
    depth = max(accumulate((sign == "(") - (sign == ")") for sign in bare))
    if len(formula) > MAX_LENGTH or depth > MAX_DEPTH:
        raise InputError(
            f"this formula has {len(formula):,} characters and {depth} levels, and Excel takes "
            f"{MAX_LENGTH:,} and {MAX_DEPTH}; choose a smaller equation with --size"
        )
    return formula + "\n"


def _function(operator: Operator, arguments: list[str]) -> str:
    if operator != op.POWER:
        return from_templates(_TEMPLATES, "Excel")(operator, arguments)
    # POWER takes odd roots of negative numbers, and has no 0^0.
    base, exponent = arguments
    power = f"POWER({base},{exponent})"
    if re.fullmatch(r"-?[1-9][0-9]*", exponent):
        return power
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", exponent):
        return f"IF({base}<0,NA(),{power})"
    return f"IF({exponent}=0,1,IF(AND({base}<0,MOD({exponent},1)>0),NA(),{power}))"


def _cell(header: str, has_twin: bool) -> str:
    """MATCH is quick, but ignores case, knows wildcards and tells a number from its text."""
    if has_twin or not re.search(r"[^\W\d_]", header) or re.search(r"[*?~]", header):
        place = f"SUMPRODUCT(EXACT($1:$1,{_string(header)})*COLUMN($1:$1))"
    else:
        place = f"MATCH({_string(header)},$1:$1,0)"
    return f"OFFSET($A2,0,{place}-1)"


def _check(cell: str, reading: Reading) -> str:
    """Whether a cell can be used. Even with a fill, it cannot if its column is absent."""
    found, known = f"ISREF({cell})", reading.labels or (*reading.meaning(1), *reading.meaning(0))
    if reading.column.kind == "number":
        return _is_number(cell, reading) if reading.fill is None else found
    if reading.column.positive is not None:
        return f"NOT({_is_gap(cell, reading)})" if reading.fill is None else found
    if reading.fill is None:
        return _among(cell, known, reading)
    return f"{found},OR({_among(cell, known, reading)},{_is_gap(cell, reading)})"


def _is_number(cell: str, reading: Reading) -> str:
    tests = [f'IFERROR({cell},"")<>{_number(code)}' for code in reading.gap_codes]
    return f"AND(ISNUMBER({cell}),{','.join(tests)})" if tests else f"ISNUMBER({cell})"


def _indicator(cell: str, labels: list[str], if_missing: bool, reading: Reading) -> str:
    holds = _among(cell, labels, reading)
    return f"IF(OR({holds},{_is_gap(cell, reading)}),1,0)" if if_missing else f"IF({holds},1,0)"


def _among(cell: str, labels: Iterable[str], reading: Reading) -> str:
    if reading.keeps_case:
        return f"OR(EXACT({_label(cell, reading)},{_array(labels)}))"
    return f"OR(LOWER({_label(cell, reading)})={_array(map(str.lower, labels))})"


def _is_gap(cell: str, reading: Reading) -> str:
    return f"OR(LOWER({_label(cell, reading)})={_array(reading.gaps)})"


def _label(cell: str, reading: Reading) -> str:
    text = f'TRIM({cell}&"")'
    return text if reading.fill is None else f'IFERROR({text},"")'  # #N/A is a gap.


def _array(labels: Iterable[str]) -> str:
    return "{" + ",".join(map(_quoted, labels)) + "}"


def _string(text: str) -> str:
    """On one line, whatever the text holds."""
    return re.sub(r"[\x00-\x1f]", lambda sign: f'"&CHAR({ord(sign[0])})&"', _quoted(text))


def _quoted(text: str) -> str:
    if len(text) > MAX_STRING:
        raise InputError(f"Excel takes {MAX_STRING} characters of text, and '{text}' has more")
    return '"' + text.replace('"', '""') + '"'


def _number(value: float) -> str:
    return number_text(value).upper()
