"""A model as a C99 function. A user's text enters only as an escaped string or comment."""

import re
from collections.abc import Iterable

from lgo_dsl.export.code import (
    COMMON,
    Program,
    from_templates,
    labels_of,
    one_line,
    terms,
    titles,
    write,
)
from lgo_dsl.export.reading import Reading, spellings
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number, PerLevel
from lgo_dsl.result.outputs import Outputs

_TESTS = dict(zip(op.COMPARISONS, ("above", "from", "below", "upto", "is", "not"), strict=True))
_TEMPLATES = {
    **{each: f"{each.name}({{}})" for each in (*COMMON, op.LOG)},
    **{each: f"lgo_{name}({{}}, {{}})" for each, name in _TESTS.items()},
    op.ABS: "fabs({})",
    op.POWER: "lgo_power({}, {})",
    op.MIN: "lgo_min({}, {})",
    op.MAX: "lgo_max({}, {})",
    op.SIGMOID: "lgo_sigmoid({})",
}
# Unlike C's own comparisons, fmin, fmax and pow, these pass a NaN on.
_OF_TWO = {name: f"x {each.name} y" for each, name in _TESTS.items()}
_OF_TWO |= {"min": "fmin(x, y)", "max": "fmax(x, y)", "power": "pow(x, y)"}
_HELPERS = {
    **{
        f"lgo_{name}": f"static double lgo_{name}(double x, double y) "
        f"{{ return isunordered(x, y) ? NAN : (double)({value}); }}\n"
        for name, value in _OF_TWO.items()
    },
    "lgo_sigmoid": "static double lgo_sigmoid(double x) { return 1 / (1 + exp(-x)); }\n",
    "lgo_finite": "static double lgo_finite(double x) { return isfinite(x) ? x : NAN; }\n",
    "lgo_has": r"""
static const char *lgo_after_spaces(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\n\v\f\r");
        if (!strncmp(text, "\302\240", 2)) text += 2;
        else if (!strncmp(text, "\342\200\257", 3) || !strncmp(text, "\343\200\200", 3)) text += 3;
        else return text;
    }
}

/* Whether a cell has this label. Stray spaces and line breaks do not count, and 1.0 is 1. */
static int lgo_has(const char *cell, const char *label, int keep_case)
{
    int is_whole = *label && !label[strspn(label, "-0123456789")];
    for (cell = lgo_after_spaces(cell ? cell : ""); *label; label++) {
        int lowered = !keep_case && *cell >= 'A' && *cell <= 'Z' ? *cell - 'A' + 'a' : *cell;
        if (*label == ' ' && lgo_after_spaces(cell) > cell) cell = lgo_after_spaces(cell);
        else if (lowered == *label) cell++;
        else return 0;
    }
    if (is_whole && (*cell == '.' || *cell == ',') && cell[1] == '0')
        cell += 1 + strspn(cell + 1, "0");
    return !*lgo_after_spaces(cell);
}
""",
    "lgo_lookup": """
struct lgo_level { const char *label; double value; };

static double lgo_lookup(const char *cell, const struct lgo_level *level, int keep_case)
{
    while (level->label && !lgo_has(cell, level->label, keep_case)) level++;
    return level->label ? level->value : NAN;
}
""",
    "lgo_among": """
static double lgo_among(const char *cell, const char *const labels[], int keep_case)
{
    while (*labels && !lgo_has(cell, *labels, keep_case)) labels++;
    return *labels != NULL;
}
""",
}


def c_function(outputs: Outputs) -> str:
    program = Program.of(outputs).with_levels_joined()
    names = program.identifiers("x_")  # No keyword or macro starts so.
    tables = {table: f"levels_{number}" for number, table in enumerate(program.tables, 1)}

    def leaf(node: Leaf) -> str:
        if isinstance(node, Number):
            return repr(float(node.value))
        if isinstance(node, Level):
            name, reading = names[node.name], program.read[node.name]
            if isinstance(node, PerLevel):
                return f"lgo_lookup({name}, {tables[node]}, {reading.keeps_case:d})"
            return f"(known_{name} * {_among(name, labels_of(node), reading.keeps_case)})"
        return names[node.name]

    def code(expression: Expression) -> str:
        return write(expression, leaf, from_templates(_TEMPLATES, "C"))

    def added(name: str, value: Expression) -> list[str]:
        first, *others = terms(value)
        return [f"{name} = {code(first)};", *(f"{name} += {code(term)};" for term in others)]

    compared = {each.name for each in program.levels if each not in tables}
    body = [
        line
        for each, name in tables.items()
        for line in _table(each, name, program.read[each.name])
    ]
    for name, reading in program.read.items():
        body += _read(reading, names[name], name in compared)
    body += [f"double {names[n]} = lgo_finite({code(v)});" for n, v in program.derived.items()]
    parameters = [_parameter(reading, names[name]) for name, reading in program.read.items()]
    if (count := len(program.values)) == 1:
        first, *others = added("value", program.value)
        body += [f"double {first}", *others, "return lgo_finite(value);"]
        functions = _function("double predict", parameters, body)
    else:
        for at, value in enumerate(program.values.values()):
            body += [*added(f"out[{at}]", value), f"out[{at}] = lgo_finite(out[{at}]);"]
        filled = f"    double out[{count}] {_comment(', '.join(program.values))}"
        arguments = [names[name] for name in program.read]
        functions = _function("void predict_all", [*parameters, filled], body)
        functions += "\n" + _first_of_all(outputs, parameters, arguments)
    used = functions + "lgo_has(" * bool(re.search(r"lgo_(among|lookup)\(", functions))
    helpers = "".join(helper for name, helper in _HELPERS.items() if f"{name}(" in used)
    comments = "".join(f"{_comment(each)}\n" for each in titles(outputs))
    return (
        "/* A model exported by lgo-dsl. Pass NAN or NULL for a missing value.\n"
        "   The result is NaN where a row has no prediction. */\n\n"
        f"#include <math.h>\n#include <string.h>\n\n{helpers}\n{comments}{functions}"
    )


def _function(head: str, parameters: list[str], body: list[str]) -> str:
    listed = ",\n".join(parameters) or "    void"
    return f"{head}(\n{listed})\n{{\n" + "".join(f"    {line}\n" for line in body) + "}\n"


def _first_of_all(outputs: Outputs, parameters: list[str], arguments: list[str]) -> str:
    body = [
        f"double out[{len(outputs.values)}];",
        f"predict_all({', '.join([*arguments, 'out'])});",
    ]
    if not outputs.labels:
        return _function("double predict", parameters, [*body, "return out[0];"])
    labels = f"static const char *const labels[] = {{{', '.join(map(_string, outputs.labels))}}};"
    body = [labels, *body, "return isnan(out[0]) ? NULL : labels[(int)out[0]];"]
    remark = _comment("The likeliest label, whose place is out[0] above; or NULL.")
    return f"{remark}\n" + _function("const char *predict", parameters, body)


def _table(table: PerLevel, name: str, reading: Reading) -> list[str]:
    rows = [
        f"    {{{_string(spelled)}, {value!r}}},"
        for label, value in table.values
        for spelled in spellings([label], reading.keeps_case)
    ]
    head = f"static const struct lgo_level {name}[] = {{ {_comment(table.label)}"
    return [head, *rows, "    {NULL, 0}};"]


def _parameter(reading: Reading, name: str) -> str:
    column, about = reading.column, ""
    if column.kind == "category":
        about = f", one of: {', '.join(reading.labels)}"
    elif column.kind == "binary":
        one, zero = ("/".join(reading.meaning(value)) or "the other label" for value in (1, 0))
        about = f", 1 for {one}, 0 for {zero}, and -1 for any other label"
    elif column.origin:
        about = ", in seconds since 1970-01-01 00:00:00, as a time_t counts"
    elif column.unit.factors:
        about = f", in {column.unit}"
    kind = "const char *" if column.kind == "category" else "double "
    return f"    {kind}{name} {_comment(reading.header + about)}"


def _read(reading: Reading, name: str, is_compared: bool) -> list[str]:
    fill, lines = reading.fill, []
    if reading.column.kind == "category":
        if isinstance(fill, str):
            lines.append(f"if ({_among(name, reading.gaps)}) {name} = {_string(fill)};")
        known = _among(name, reading.labels, reading.keeps_case)
        return lines + [f"double known_{name} = {known} ? 1 : NAN;"] * is_compared
    lines += [f"if ({name} == {code!r}) {name} = NAN;" for code in reading.gap_codes]
    if reading.column.origin:
        lines.append(f"{name} = ({name} - ({reading.origin!r})) / {reading.column.unit.scale!r};")
    if fill is not None:
        lines.append(f"if (isnan({name})) {name} = {fill!r};")
    if reading.column.kind == "binary":
        return [*lines, f"if ({name} != 0 && {name} != 1) {name} = NAN;"]
    return [*lines, f"{name} = lgo_finite({name});"]


def _among(name: str, labels: Iterable[str], keep_case: bool = False) -> str:
    listed = ", ".join([*map(_string, spellings(labels, keep_case)), "NULL"])
    return f"lgo_among({name}, (const char *[]){{{listed}}}, {keep_case:d})"


def _string(text: str) -> str:
    """In UTF-8. A question mark is escaped too, as two of them start a trigraph."""
    signs = {byte: chr(byte) for byte in range(32, 127)} | {ord(s): f"\\{s}" for s in '"\\?'}
    return '"' + "".join(signs.get(byte, f"\\{byte:03o}") for byte in text.encode()) + '"'


def _comment(text: str) -> str:
    parted = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", one_line(text))
    return f"/* {parted} */"
