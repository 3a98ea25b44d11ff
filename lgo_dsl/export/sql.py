"""A model as a query for SQLite. A user's text enters only as a quoted name or string."""

from collections.abc import Iterable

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
from lgo_dsl.export.limits import IF, with_limits
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Leaf,
    Level,
    Number,
    Operator,
    Variable,
    fold,
)
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema

TABLE = "data"
_MAX_DEPTH = 6  # of one expression: SQLite's parser may hold only 100 pending tokens
# Every value is REAL, as a quotient of two integers would be rounded down.
_TEMPLATES = {
    **{each: f"{each.name}({{}})" for each in (*COMMON, op.ABS)},
    **{each: f"{each.name}({{}}, {{}})" for each in (op.MIN, op.MAX)},
    **{each: f"CAST({{}} {each.name} {{}} AS REAL)" for each in op.COMPARISONS},
    op.LOG: "ln({})",
    op.POWER: "power({}, {})",
    op.SIGMOID: "(1 / (1 + exp(-({}))))",
    IF: "CASE WHEN {} THEN {} ELSE {} END",
}


def sql_query(equation: Equation, schema: Schema) -> str:
    program = Program.of(equation.prediction, schema)
    names = program.identifiers("x_")  # No keyword starts so.
    steps: dict[str, list[str]] = {}  # the columns of each subquery, which reads the one before

    def leaf(node: Leaf) -> str:
        if isinstance(node, Number):
            return repr(float(node.value))
        if isinstance(node, Level):
            return (
                f"CAST({_among(names[node.name], [node.label], program.read[node.name])} AS REAL)"
            )
        return names[node.name]

    def written(expression: Expression) -> str:
        return write(expression, leaf, from_templates(_TEMPLATES, "SQL"))

    def shallow(operator: Operator, parts: list[tuple[Expression, int]]) -> tuple[Expression, int]:
        """A call and its depth. A deep one becomes a step of its own."""
        call, depth = operator(*(part for part, _ in parts)), 1 + max(each for _, each in parts)
        if depth < _MAX_DEPTH:
            return call, depth
        name = f"part_{len(steps)}"
        names[ANONYMOUS + name] = name
        steps[f"with_{name}"] = ["*", f"{written(call)} AS {name}"]
        return Variable(ANONYMOUS + name), 0

    def code(expression: Expression) -> str:
        return written(fold(with_limits(expression), lambda node: (node, 0), shallow)[0])

    headers = _headers(reading.header for reading in program.read.values())
    cells = [f"{_cell(r, headers[r.header])} AS {names[n]}" for n, r in program.read.items()]
    inputs = [f"{_read(r, names[n])} AS {names[n]}" for n, r in program.read.items()]
    steps |= {"cells": cells or ["0"], "inputs": inputs or ["0"]}
    for number, (name, value) in enumerate(program.derived.items(), 1):
        steps[f"derived_{number}"] = ["*", f"{_finite(code(value))} AS {names[name]}"]
    steps["total"] = ["\n      + ".join(f"({code(each)})" for each in terms(program.value))]
    steps["total"][0] += " AS value"
    sources = ["", *(f"\n    FROM {step}" for step in steps)]
    clauses = [
        f"  {step} AS (SELECT\n      " + ",\n      ".join(columns) + f"{source})"
        for (step, columns), source in zip(steps.items(), sources, strict=False)
    ]
    remarks = [
        f"A model exported by lgo-dsl, for SQLite. It reads a table or view named {TABLE}.",
        "The prediction is NULL where a row has none.",
        *(
            f"SQL ignores case, so the column {header} must be named {name}."
            for header, name in headers.items()
            if name != header
        ),
        title(equation, schema),
    ]
    return (
        "".join(f"-- {one_line(remark)}\n" for remark in remarks)
        + "SELECT (WITH\n"
        + ",\n".join(clauses)
        + f"\n  SELECT {_finite('value')} FROM total\n) AS prediction\nFROM {TABLE};\n"
    )


def _headers(headers: Iterable[str]) -> dict[str, str]:
    """Each header's name in the table, which cannot hold both E and e."""
    names: dict[str, str] = {}
    for header in dict.fromkeys(headers):
        name = header
        while name.encode().lower() in (each.encode().lower() for each in names.values()):
            name += "_"
        names[header] = name
    return names


def _cell(reading: Reading, header: str) -> str:
    """A number, or NULL for text that is none; or else a label, with 1.0 spelled 1."""
    # Without the table's name, SQLite would take the name of an absent column for a string.
    cell = f'{TABLE}."' + header.replace('"', '""') + '"'
    if reading.column.kind == "number":
        return f"CASE WHEN {cell} = CAST({cell} AS REAL) THEN CAST({cell} AS REAL) END"
    whole = f"CAST({cell} AS INTEGER)"
    return (
        f"CASE WHEN {cell} GLOB '*.0' AND {cell} = {whole} THEN CAST({whole} AS TEXT) "
        f"ELSE trim(coalesce({cell}, '')) END"
    )


def _read(reading: Reading, cell: str) -> str:
    fill = reading.fill
    filled = "NULL" if fill is None else _string(fill) if isinstance(fill, str) else repr(fill)
    if reading.column.kind == "number":
        for code in reading.gap_codes:
            cell = f"nullif({cell}, {code!r})"
        return cell if fill is None else f"coalesce({cell}, {filled})"
    cases = f"WHEN lower({cell}) IN ({', '.join(map(_string, reading.gaps))}) THEN {filled} "
    if reading.column.kind == "category":
        return f"CASE {cases}WHEN {_among(cell, reading.labels, reading)} THEN {cell} END"
    cases += f"WHEN {_among(cell, reading.meaning(1), reading)} THEN 1.0 "
    zeros = reading.meaning(0)
    return f"CASE {cases}{f'WHEN {_among(cell, zeros, reading)} THEN' if zeros else 'ELSE'} 0.0 END"


def _among(cell: str, labels: Iterable[str], reading: Reading) -> str:
    spellings = list(labels)
    if not reading.keeps_case:
        cell += " COLLATE NOCASE"  # which knows the case of ASCII letters alone
        others = [label for label in spellings if not label.isascii()]
        spellings += [case(label) for label in others for case in (str.lower, str.upper)]
    return f"{cell} IN ({', '.join(map(_string, dict.fromkeys(spellings)))})"


def _finite(value: str) -> str:
    return f"nullif(nullif({value}, 9e999), -9e999)"


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
