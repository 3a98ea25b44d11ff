"""How each database is made to compute as `predict` does.

A value is a double, NULL where it is undefined, and may be infinite on the way to a finite result.
No step may raise an error, which would cost every row its prediction.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lgo_dsl.export.reading import NUMERAL
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Operator, Role

# Forms of the elementary operators, each with the guards that its arguments call for. A far value
# is one that may leave the range of the doubles.
QUOTIENT, FAR_PRODUCT, FAR_QUOTIENT, WHOLE_POWER = (
    Operator(name, (("x", Role.FEAT), ("y", Role.FEAT))) for name in ("/0", "*far", "/far", "^2")
)
_LOG_OF_LARGEST, _LOG_OF_LEAST = 709.78, -744


@dataclass(frozen=True)
class SqlDialect:
    """Each text is a template, in which {0} is the value or the cell."""

    title: str
    infinity: str
    exponent: str  # what makes a literal a double
    from_truth: str
    defined: str  # NULL for NaN
    number: str  # of a cell, or NULL
    text: str  # of a cell: without stray spaces, and '' for NULL
    is_text: str  # whether a cell is stored as text
    position: str  # the function that finds one text in another
    label: str  # the same, with 1.0 spelled 1
    seconds: str  # since 1970, of an ISO date; or NULL
    is_boolean: str | None  # whether a loader has made truth values of the labels
    twin: Callable[[str, int], str]  # a header's name, after so many that differ by case alone
    has_range_errors: bool = False  # whether an overflow or an underflow stops the query
    keeps_order_in_subqueries: bool = True
    all_rows: str = ""  # a limit that leaves none out, where the planner needs one
    trims_headers: bool = False  # whether some of its loaders do

    @property
    def templates(self) -> dict[Operator, str]:
        infinity = self.infinity
        # The arctangent has the sign of a zero.
        by_zero = f"WHEN {{1}} = 0 THEN nullif({{0}}, 0) * atan2({{1}}, -1) * {infinity}"

        def in_range(logarithm: str, sign: str, value: str) -> str:
            return (
                f"WHEN {logarithm} < {_LOG_OF_LEAST} THEN 0.0 "
                f"WHEN {logarithm} > {_LOG_OF_LARGEST} THEN {sign}{infinity} ELSE {value} END"
            )

        sizes, signs = "ln(abs({{0}})) {} ln(abs({{1}}))", "sign({0}) * sign({1}) * "
        guarded_power = (
            f"CASE WHEN {{0}} = 0 AND {{1}} < 0 THEN {infinity} "
            "WHEN {0} < 0 AND {1} <> floor({1}) THEN NULL "
            "WHEN {0} = 0 OR {1} = 0 OR abs({0}) = 1 THEN power({0}, {1}) "
        ) + in_range("{1} * ln(abs({0}))", "power(sign({0}), {1}) * ", "power({0}, {1})")
        domains = {
            op.SQRT: "{0} >= 0",
            **dict.fromkeys((op.ASIN, op.ACOS), "abs({0}) <= 1"),
            **dict.fromkeys((op.SIN, op.COS, op.TAN), f"abs({{0}}) < {infinity}"),
        }
        relations = {each: each.name for each in op.ORDERINGS} | {op.EQUAL: "=", op.UNEQUAL: "<>"}
        return {
            **{f: f"{f.name}({{0}})" for f in (op.ABS, op.ATAN, op.SINH, op.COSH, op.TANH)},
            **{f: f"CASE WHEN {test} THEN {f.name}({{0}}) END" for f, test in domains.items()},
            **{f: self.from_truth.format(f"{{0}} {sign} {{1}}") for f, sign in relations.items()},
            op.MIN: "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
            op.MAX: "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
            op.LOG: f"CASE WHEN {{0}} > 0 THEN ln({{0}}) WHEN {{0}} = 0 THEN -{infinity} END",
            op.EXP: "CASE " + in_range("{0}", "", "exp({0})"),
            op.SIGMOID: "CASE WHEN {0} < -709 THEN 0.0 WHEN {0} > 40 THEN 1.0 "
            "ELSE 1 / (1 + exp(-({0}))) END",
            op.POWER: guarded_power if self.has_range_errors else "power({0}, {1})",
            WHOLE_POWER: "power({0}, {1})",
            QUOTIENT: f"CASE {by_zero} ELSE {{0}} / {{1}} END",
            FAR_PRODUCT: "CASE WHEN {0} = 0 OR {1} = 0 THEN {0} * {1} "
            + in_range(sizes.format("+"), signs, "{0} * {1}"),
            FAR_QUOTIENT: f"CASE {by_zero} WHEN {{0}} = 0 THEN {{0}} / {{1}} "
            + in_range(sizes.format("-"), signs, "{0} / {1}"),
        }


def _sqlite_text() -> str:
    """SQLite has no regular expressions. A mark after each space lets runs of them be merged."""
    text = "coalesce({0}, '')"
    for code in (9, 10, 13, 0xA0, 0x2009, 0x202F, 0x3000):
        text = f"replace({text}, char({code}), ' ')"
    text = f"replace(replace(replace({text}, ' ', char(32, 1)), char(1, 32), ''), char(1), '')"
    return f"trim({text})"


def _sqlite_label() -> str:
    whole = "CAST({0} AS INTEGER)"
    is_whole = f"{{0}} GLOB '*.*0' AND {{0}} = {whole}"
    return f"CASE WHEN {is_whole} THEN CAST({whole} AS TEXT) ELSE {_sqlite_text()} END"


def _text_by_patterns(spaces: str) -> str:
    return f"trim(regexp_replace(coalesce(CAST({{0}} AS TEXT), ''), '[\\s{spaces}]+', ' ', 'g'))"


def _label_by_patterns(spaces: str) -> str:
    return rf"regexp_replace({_text_by_patterns(spaces)}, '^(-?[0-9]+)[.,]0+$', '\1')"


# Through text, a column of any type can be read, and a 4-byte 1.2 stays 1.2.
_NUMBER_BY_PATTERN = (
    f"CASE WHEN CAST({{0}} AS TEXT) ~ '^ *{NUMERAL.replace('{', '{{').replace('}', '}}')} *$' "
    "THEN CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION) END"
)
_ISO = r"\d\d\d\d-\d\d-\d\d([ T]\d\d:\d\d(:\d\d([.]\d+)?)?)?"
_SECONDS_BY_PATTERN = (
    f"CAST(CASE WHEN {{0}} ~ '^{_ISO}$' THEN extract(epoch FROM {{0}}::timestamp) "
    rf"WHEN {{0}} ~ '^{_ISO}(Z|[+-]\d\d(:\d\d)?)$' THEN extract(epoch FROM {{0}}::timestamptz) "
    "END AS DOUBLE PRECISION)"
)
_WIDE_SPACES = r"\u00a0\u2009\u202f\u3000"
DIALECTS = {
    "sqlite": SqlDialect(
        "SQLite",
        infinity="9e999",
        exponent="",
        from_truth="CAST({0} AS REAL)",
        defined="{0}",
        # Only SQLite has `likely`, so another database cannot run this with its 4-byte REAL.
        number="CASE WHEN likely({0} = CAST({0} AS REAL)) THEN CAST({0} AS REAL) END",
        text=_sqlite_text(),
        is_text="typeof({0}) = 'text'",
        position="instr",
        label=_sqlite_label(),
        seconds="CASE WHEN {0} GLOB '[0-9][0-9][0-9][0-9]-*' "
        "THEN round((julianday({0}) - julianday('1970-01-01')) * 86400, 3) END",
        is_boolean=None,
        twin=lambda header, earlier: header + "_" * earlier,
        all_rows=" LIMIT -1 OFFSET 0",
    ),
    "postgres": SqlDialect(
        "PostgreSQL",
        infinity="'inf'::float8",
        exponent="",
        from_truth="({0})::int::float8",
        defined="nullif({0}, 'nan'::float8)",
        number=_NUMBER_BY_PATTERN,
        text=_text_by_patterns(_WIDE_SPACES),
        is_text="pg_typeof({0})::text IN ('text', 'character varying', 'character')",
        position="strpos",
        label=_label_by_patterns(_WIDE_SPACES),
        seconds=_SECONDS_BY_PATTERN,
        is_boolean="pg_typeof({0})::text = 'boolean'",
        twin=lambda header, _: header,
        has_range_errors=True,
        all_rows=" OFFSET 0",
    ),
    "duckdb": SqlDialect(
        "DuckDB",
        infinity="'inf'::double",
        exponent="e0",
        from_truth="({0})::double",
        defined="nullif({0}, 'nan'::double)",
        number=_NUMBER_BY_PATTERN,
        text=_text_by_patterns(r"\pZ"),
        is_text="typeof({0}) = 'VARCHAR'",
        position="strpos",
        label=_label_by_patterns(r"\pZ"),
        seconds=_SECONDS_BY_PATTERN,
        is_boolean="typeof({0}) = 'BOOLEAN'",
        twin="{}_{}".format,
        keeps_order_in_subqueries=False,
        trims_headers=True,
    ),
}


def sql_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
