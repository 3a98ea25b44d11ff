"""A model as a C99 function. A user's text enters only as an escaped string or comment."""

import re

from lgo_dsl.export.code import (
    COMMON,
    Program,
    Reading,
    from_templates,
    one_line,
    terms,
    title,
    write,
)
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema

_TESTS = dict(zip(op.COMPARISONS, ("above", "from", "below", "upto", "is", "not"), strict=True))
_TEMPLATES = {
    **{each: f"{each.name}({{}})" for each in (*COMMON, op.LOG)},
    **{each: f"lgo_{name}({{}}, {{}})" for each, name in _TESTS.items()},
    op.ABS: "fabs({})",
    op.POWER: "pow({}, {})",
    op.MIN: "lgo_min({}, {})",
    op.MAX: "lgo_max({}, {})",
    op.SIGMOID: "lgo_sigmoid({})",
}
# Unlike C's own comparisons, fmin and fmax, these pass a NaN on.
_OF_TWO = {name: f"x {each.name} y" for each, name in _TESTS.items()}
_OF_TWO |= {"min": "fmin(x, y)", "max": "fmax(x, y)"}
_HELPERS = {
    **{
        f"lgo_{name}": f"static double lgo_{name}(double x, double y) "
        f"{{ return isunordered(x, y) ? NAN : (double)({value}); }}\n"
        for name, value in _OF_TWO.items()
    },
    "lgo_sigmoid": "static double lgo_sigmoid(double x) { return 1 / (1 + exp(-x)); }\n",
    "lgo_finite": "static double lgo_finite(double x) { return isfinite(x) ? x : NAN; }\n",
    "lgo_place": """
/* The place of a text in a list that ends in NULL, spaces around it aside; NaN if it has none. */
static double lgo_place(const char *text, const char *const list[], int keep_case)
{
    for (int place = 0; list[place]; place++) {
        const unsigned char *a = (const unsigned char *)(text ? text : "");
        const unsigned char *b = (const unsigned char *)list[place];
        while (isspace(*a)) a++;
        while (*b && (keep_case ? *a == *b : tolower(*a) == tolower(*b))) a++, b++;
        while (isspace(*a)) a++;
        if (!*a && !*b) return place;
    }
    return NAN;
}
""",
}


def c_function(equation: Equation, schema: Schema) -> str:
    program = Program.of(equation.prediction, schema)
    names = program.identifiers("x_")  # No keyword or macro starts so.

    def leaf(node: Leaf) -> str:
        if isinstance(node, Number):
            return repr(float(node.value))
        if isinstance(node, Level):
            labels = program.read[node.name].labels
            place = labels.index(node.label) if node.label in labels else -1
            return f"lgo_is(place_{names[node.name]}, {place} {_comment(node.label)})"
        return names[node.name]

    def code(expression: Expression) -> str:
        return write(expression, leaf, from_templates(_TEMPLATES, "C"))

    body = [line for name, reading in program.read.items() for line in _read(reading, names[name])]
    body += [f"double {names[n]} = lgo_finite({code(v)});" for n, v in program.derived.items()]
    first, *others = terms(program.value)
    body += [f"double value = {code(first)};", *(f"value += {code(term)};" for term in others)]
    body.append("return lgo_finite(value);")
    listed = ",\n".join(_parameter(reading, names[name]) for name, reading in program.read.items())
    statements = "".join(f"    {line}\n" for line in body)
    helpers = "".join(helper for name, helper in _HELPERS.items() if f"{name}(" in statements)
    return (
        "/* A model exported by lgo-dsl. Pass NAN or NULL for a missing value.\n"
        "   The result is NaN where a row has no prediction. */\n\n"
        f"#include <ctype.h>\n#include <math.h>\n#include <stddef.h>\n\n{helpers}\n"
        f"{_comment(title(equation, schema))}\n"
        f"double predict(\n{listed or '    void'})\n{{\n{statements}}}\n"
    )


def _parameter(reading: Reading, name: str) -> str:
    column = reading.column
    about = {
        "number": f", in {column.unit}" if column.unit.factors else "",
        "category": f", one of: {', '.join(reading.labels)}",
        "binary": f", 1 for {column.positive}, else 0" if column.positive else ", 1 or 0",
    }[column.kind]
    kind = "const char *" if column.kind == "category" else "double "
    return f"    {kind}{name} {_comment(reading.header + about)}"


def _read(reading: Reading, name: str) -> list[str]:
    fill, lines = reading.fill, []
    if reading.column.kind == "category":
        if isinstance(fill, str):
            place = f"lgo_place({name}, {_list(reading.gaps)}, 0)"
            lines.append(f"if (!isnan({place})) {name} = {_string(fill)};")
        place = f"lgo_place({name}, {_list(list(reading.labels))}, {reading.keeps_case:d})"
        return [*lines, f"double place_{name} = {place};"]
    lines += [f"if ({name} == {code!r}) {name} = NAN;" for code in reading.gap_codes]
    if fill is not None:
        lines.append(f"if (isnan({name})) {name} = {fill!r};")
    if reading.column.kind == "binary":
        lines.append(f"if ({name} != 0 && {name} != 1) {name} = NAN;")
    return lines


def _list(texts: list[str]) -> str:
    return f"(const char *[]){{{', '.join([*map(_string, texts), 'NULL'])}}}"


def _string(text: str) -> str:
    """In UTF-8. A question mark is escaped too, as two of them start a trigraph."""
    signs = {byte: chr(byte) for byte in range(32, 127)} | {ord(s): f"\\{s}" for s in '"\\?'}
    return '"' + "".join(signs.get(byte, f"\\{byte:03o}") for byte in text.encode()) + '"'


def _comment(text: str) -> str:
    parted = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", one_line(text))
    return f"/* {parted} */"
