"""A model as a query. A user's text enters only as a quoted name or string."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lgo_dsl.data.cells import TRUTH
from lgo_dsl.data.notation import NumberNotation
from lgo_dsl.export.code import Program, from_templates, labels_of, one_line, terms, titles, write
from lgo_dsl.export.reading import Reading, spellings
from lgo_dsl.export.sql_dialects import (
    DIALECTS,
    FAR_PRODUCT,
    FAR_QUOTIENT,
    QUOTIENT,
    WHOLE_POWER,
    SqlDialect,
    sql_string,
)
from lgo_dsl.export.sql_numbers import written_number
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.tree import (
    Expression,
    Leaf,
    Level,
    Number,
    Operator,
    PerLevel,
    Variable,
    fold,
)
from lgo_dsl.result.outputs import PREDICTION, Outputs

TABLE = "data"
_MAX_DEPTH = 6  # of one expression: SQLite's parser may hold only 100 pending tokens
_FAR_REACHING = (op.EXP, op.SIGMOID, op.SINH, op.COSH, op.POWER)
_ARITHMETIC = (op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.NEGATE, *op.LOGIC)


class _Subquery(NamedTuple):
    expression: Expression  # in terms of the columns of earlier steps
    step: int = 0  # the latest of those
    depth: int = 0
    is_far: bool = False  # whether ordinary rows can bring it near the ends of the doubles


_TABLE_ROW = _Subquery(Variable(TABLE))  # what the first step reads


def sql_query(outputs: Outputs, dialect: SqlDialect = DIALECTS["sqlite"]) -> str:
    program = Program.of(outputs).with_levels_joined()
    query = _Query(program, dialect)
    names = {each.header: _table_name(each, dialect) for each in program.read.values()}
    remarks = [
        f"A model exported by lgo-dsl, for {dialect.title}.",
        f"It reads a table or view named {TABLE}. The prediction is NULL where a row has none.",
        *(
            f"{dialect.title} ignores case, so the column {header} must be named {name}."
            for header, name in names.items()
            if name != header
        ),
        *titles(outputs),
    ]
    return "".join(f"-- {one_line(remark)}\n" for remark in remarks) + query.text(outputs.labels)


class _Query:
    """Steps, each of which adds named values to those of the step before."""

    def __init__(self, program: Program, dialect: SqlDialect) -> None:
        self._dialect, self._templates = dialect, dialect.templates
        self._steps: dict[int, list[str]] = defaultdict(list)
        self._named: dict[str, _Subquery] = {}  # by their code
        self._readings = program.read
        self._inputs = {name: self._read(reading) for name, reading in program.read.items()}
        for name, definition in program.derived.items():
            self._inputs[name] = self._finite(self._part(definition))
        self._values = {name: self._total(value) for name, value in program.values.items()}

    def text(self, labels: Sequence[str]) -> str:
        values = dict(self._values)
        if labels:
            cases = " ".join(f"WHEN {at} THEN {sql_string(x)}" for at, x in enumerate(labels))
            values[PREDICTION] = f"CASE ({values[PREDICTION]}) {cases} END"
        # A subquery for each row leaves the table's own columns in reach, but gives one value.
        per_row = self._dialect.keeps_order_in_subqueries and len(values) == 1
        # OFFSET keeps the planner from pasting a step into the next, which could double the query.
        source, ending = ("", " LIMIT 1 OFFSET 0") if per_row else (TABLE, self._dialect.all_rows)
        clauses = []
        for number, columns in sorted(self._steps.items()):
            listed = ",\n      ".join(["*", *columns] if source else columns)
            origin = f"\n    FROM {source}" if source else ""
            source = f"step_{number}"
            clauses.append(f"  {source} AS (SELECT {listed}{origin}{ending})")
        steps, first = "WITH\n" + ",\n".join(clauses), values.pop(PREDICTION)
        if per_row:
            return (
                f"SELECT ({steps}\n  SELECT {first} FROM {source}\n) AS prediction\nFROM {TABLE};\n"
            )
        others = "".join(f",\n  {value} AS {_quoted(name)}" for name, value in values.items())
        return f"{steps}\nSELECT {first} AS prediction{others}\nFROM {source} AS {TABLE};\n"

    def _total(self, expression: Expression) -> str:
        part = self._part(expression, whole=True)
        added = "\n      + ".join(f"({self._code(each)})" for each in terms(part.expression))
        total = self._name(self._dialect.defined.format(added), part)
        return self._without_infinity(self._code(total.expression))

    def _name(self, code: str, of: _Subquery) -> _Subquery:
        """The code as a column of the step after those that it reads."""
        if code not in self._named:
            name = f"lgo_{len(self._named) + 1}"
            self._steps[of.step + 1].append(f"{code} AS {name}")
            self._named[code] = _Subquery(Variable(name), of.step + 1, 0, of.is_far)
        return self._named[code]

    def _atom(self, part: _Subquery) -> _Subquery:
        """A number, or a name that is never NaN, which a template may repeat and compare."""
        if not part.depth:
            return part
        return self._name(self._dialect.defined.format(self._code(part.expression)), part)

    def _finite(self, part: _Subquery) -> _Subquery:
        atom = self._atom(part)
        return self._name(self._without_infinity(self._code(atom.expression)), atom)

    def _without_infinity(self, code: str) -> str:
        return f"CASE WHEN abs({code}) < {self._dialect.infinity} THEN {code} END"

    def _part(self, expression: Expression, whole: bool = False) -> _Subquery:
        if not whole:
            return fold(expression, self._leaf, self._call)
        parts = [self._part(term) for term in terms(expression)]  # A sum stays in one piece.
        total = op.total(*(part.expression for part in parts))
        return _Subquery(total, max(part.step for part in parts))

    def _leaf(self, node: Leaf) -> _Subquery:
        if isinstance(node, Number):
            return _Subquery(node)
        part = self._inputs[node.name]
        if not isinstance(node, Level):
            return part
        column, keeps_case = self._code(part.expression), self._readings[node.name].keeps_case
        if isinstance(node, PerLevel):
            cases = "".join(
                f"\n        WHEN {sql_string(spelled)} THEN {self._literal(value)}"
                for label, value in node.values
                for spelled in spellings([label], keeps_case)
            )
            label = column if keeps_case else f"lower({column})"
            return self._name(f"CAST(CASE {label}{cases} END AS DOUBLE PRECISION)", part)
        holds = _among(column, labels_of(node), keeps_case)
        return self._name(self._dialect.from_truth.format(holds), part)

    def _call(self, operator: Operator, parts: list[_Subquery]) -> _Subquery:
        call = operator(*(part.expression for part in parts))
        if all(isinstance(each, Number) for each in call.arguments):
            return _Subquery(Number(float(compute(call, {}))))  # A database would use decimals.
        is_far = any(part.is_far for part in parts) and not op.is_condition(call)
        if is_far and self._dialect.has_range_errors:
            operator = {op.MULTIPLY: FAR_PRODUCT, op.DIVIDE: FAR_QUOTIENT}.get(operator, operator)
        fixed = last.value if isinstance(last := call.arguments[-1], Number) else None
        if operator == op.DIVIDE and not fixed:
            operator = QUOTIENT
        elif operator == op.POWER and fixed in (2, 3) and not is_far:
            operator = WHOLE_POWER
        if operator not in _ARITHMETIC or max(part.depth for part in parts) >= _MAX_DEPTH:
            parts = list(map(self._atom, parts))
        return _Subquery(
            operator(*(part.expression for part in parts)),
            max(part.step for part in parts),
            1 + max(part.depth for part in parts),
            is_far or operator in _FAR_REACHING,
        )

    def _code(self, expression: Expression) -> str:
        def leaf(node: Leaf) -> str:
            return self._literal(node.value) if isinstance(node, Number) else node.name

        return write(expression, leaf, from_templates(self._templates, "SQL"))

    def _literal(self, value: float | str | None) -> str:
        if isinstance(value, str):
            return sql_string(value)
        if value is None:
            return "NULL"
        if math.isnan(value):
            return self._dialect.from_truth.format("NULL = 0")
        if math.isinf(value):
            return "-" * (value < 0) + self._dialect.infinity
        digits = repr(float(value))
        return digits if "e" in digits else digits + self._dialect.exponent

    def _read(self, reading: Reading) -> _Subquery:
        # Without the table's name, SQLite would take the name of an absent column for a string.
        name = _table_name(reading, self._dialect)
        cell = f"{TABLE}.{_quoted(name)}"
        if self._dialect.trims_headers and name != name.strip():
            cell = "COLUMNS({})".format(sql_string(rf"^\s*\Q{name.strip()}\E\s*$"))
        read = self._number if reading.column.kind == "number" else self._labelled
        return read(cell, reading)

    def _number(self, cell: str, reading: Reading) -> _Subquery:
        dialect, gaps = self._dialect, list[str]()
        if reading.column.origin:
            label = self._name(dialect.label.format(cell), _TABLE_ROW)
            iso = self._name(_as_iso(self._code(label.expression), reading), label)
            seconds = dialect.seconds.format(self._code(iso.expression))
            origin, scale = map(self._literal, (reading.origin, reading.column.unit.scale))
            part = self._name(f"({seconds} - ({origin})) / {scale}", iso)
        else:
            part = self._name(dialect.number.format(cell), _TABLE_ROW)
            if reading.notation != NumberNotation():
                part, gaps = self._written(cell, reading, part)
            if codes := ", ".join(map(self._literal, reading.gap_codes)):
                gaps.append(f"{self._code(part.expression)} IN ({codes})")
        if reading.fill is not None:
            label = self._name(dialect.label.format(cell), _TABLE_ROW)
            gaps.append(_among(self._code(label.expression), reading.gaps))
        value, fill = self._code(part.expression), self._literal(reading.fill)
        filled = f"CASE WHEN {' OR '.join(gaps)} THEN {fill} ELSE {value} END"
        return self._name(filled, part) if gaps else part

    def _written(
        self, cell: str, reading: Reading, plain: _Subquery
    ) -> tuple[_Subquery, list[str]]:
        """A number that may be text such as 12,5 or 12 mg, and the tests of such text for a gap."""
        latest = _TABLE_ROW

        def named(code: str) -> str:
            nonlocal latest
            part = self._name(code, latest)
            latest = max(latest, part, key=lambda each: each.step)
            return self._code(part.expression)

        is_text = self._dialect.is_text.format(cell)
        text = named(f"CASE WHEN {is_text} THEN {self._dialect.text.format(cell)} END")
        values, gaps = written_number(text, reading, self._dialect, named)
        named(f"coalesce({', '.join([*values, self._code(plain.expression)])})")
        return latest, gaps

    def _labelled(self, cell: str, reading: Reading) -> _Subquery:
        """A category's label, or a binary input's 1 or 0."""
        part = self._name(_label(cell, reading, self._dialect), _TABLE_ROW)
        value = label = self._code(part.expression)
        known = _among(label, reading.known, reading.keeps_case)
        if reading.column.kind == "binary":
            value = self._dialect.from_truth.format(_among(label, reading.meaning(1)))
            known = "1 = 1" if reading.truth is None else known
        is_gap, fill = _among(label, reading.gaps), self._literal(reading.fill)
        return self._name(f"CASE WHEN {is_gap} THEN {fill} WHEN {known} THEN {value} END", part)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _table_name(reading: Reading, dialect: SqlDialect) -> str:
    """Where a table cannot hold both E and e, the later one has another name."""
    folded = reading.header.encode().lower()  # of ASCII letters alone, as in those databases
    twins = [each for each in reading.twins if each.encode().lower() == folded]
    earlier = twins.index(reading.header)
    return dialect.twin(reading.header, earlier) if earlier else reading.header


def _label(cell: str, reading: Reading, dialect: SqlDialect) -> str:
    label = dialect.label.format(cell)
    words = {TRUTH.get(each.casefold()): each for each in reading.known}
    if dialect.is_boolean is None or len(reading.known) != 2 or words.keys() != {0, 1}:
        return label
    loaded = (
        f"WHEN 'true' THEN {sql_string(words[1])} WHEN 'false' THEN {sql_string(words[0])} ELSE ''"
    )
    is_boolean = dialect.is_boolean.format(cell)
    return f"CASE WHEN {is_boolean} THEN CASE {label} {loaded} END ELSE {label} END"


def _as_iso(label: str, reading: Reading) -> str:
    """From 03.04.2021, which has its day first; or from 03/04/2021, in the fitted table's order."""
    places = {"dmy": (1, 4), "mdy": (4, 1)}
    cases = [
        f"WHEN {label} LIKE '__{mark}__{mark}____%' THEN substr({label}, 7, 4) || '-' || "
        f"substr({label}, {month}, 2) || '-' || substr({label}, {day}, 2) || substr({label}, 11)"
        for mark, order in ((".", "dmy"), ("/", reading.date_order), ("-", reading.date_order))
        if order in places
        for day, month in [places[order]]
    ]
    return f"CASE {' '.join(cases)} ELSE {label} END"


def _among(label: str, labels: Iterable[str], keep_case: bool = False) -> str:
    listed = ", ".join(map(sql_string, spellings(labels, keep_case))) or "NULL"
    return f"{label if keep_case else f'lower({label})'} IN ({listed})"
