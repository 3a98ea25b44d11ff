"""LaTeX for a manuscript, with amsmath and booktabs: a model's equation, and its audit."""

import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence

from lgo_dsl.audit.anchors import GREEN, YELLOW, AuditRow
from lgo_dsl.export.latex import BREAK, definitions_latex
from lgo_dsl.export.latex_math import RELATIONS, quantity_math
from lgo_dsl.export.latex_text import escape, unit_math
from lgo_dsl.expression.rounding import significant
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.wording import SHRUNKEN
from lgo_dsl.units.unit import ONE, Unit

ROWS_A_TABLE = 14
_UNBROKEN_LINES = 16
_LONGEST_WORD, _LONGEST_UNIT = 12, 9  # that their columns hold
HEADING = "% Needs \\usepackage{amsmath,booktabs}\n"
_SIGNS = {
    r"\sigma\!": r"$\sigma(t) = 1/(1 + e^{-t})$",
    r"\mathbf{1}": r"$\mathbf{1}[\cdot]$ is 1 where its condition holds and 0 elsewhere",
}
_MARKS = {
    r"\dagger": "The gate raises the target on the other side of its cut.",
    r"\ddagger": r"As a share of the range of the middle 95\% of rows.",
    r"\ast": "The gate parts these whole numbers as the anchor does.",
}
Row = Sequence[str]


def run_latex(result: Result) -> str:
    """The text of equation.tex."""
    models = (f"\n% {escape(m.name)}\n{_model(result, m, m.equation)}" for m in result.models)
    return HEADING + "".join(models)


def model_latex(result: Result, model: FittedModel, equation: Equation) -> str:
    return HEADING + _model(result, model, equation)


def table(
    caption: str,
    columns: Sequence[tuple[str, float]],
    rows: Sequence[Row],
    notes: Mapping[str, str],
) -> str:
    """Each column has a title and a share of the line. A long table goes on in further ones.

    Under it stand the notes whose marks it holds.
    """
    kept = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    shapes = "".join(rf"p{{\dimexpr {columns[i][1]:.3f}\linewidth-2\tabcolsep}}" for i in kept)

    def line(cells: Row) -> str:
        return " & ".join(rf"\raggedright {cells[i]}" for i in kept) + " \\tabularnewline\n"

    def part(start: int) -> str:
        body = "".join(map(line, rows[start : start + ROWS_A_TABLE]))
        below = "".join(f"{sign}{note}\\par\n" for sign, note in notes.items() if sign in body)
        below = below and f"\\par\\smallskip\\raggedright\n{below}"
        return (
            "\\begin{table}[htbp]\n\\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}\n"
            f"\\caption{{{'Continued.' if start else caption}}}\n\\smallskip\n"
            f"\\begin{{tabular}}{{{shapes}}}\n\\toprule\n{line([each for each, _ in columns])}"
            f"\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n"
            f"{below}\\end{{table}}\n"
        )

    return "".join(map(part, range(0, len(rows), ROWS_A_TABLE)))


def breakable(words: str) -> str:
    """Text for a narrow column, in which even a long name or address can break."""

    def word(whole: str) -> str:
        plain = len(whole) <= _LONGEST_WORD and whole.isascii()
        pieces = [whole] if plain else re.findall(r"[!-~]{1,10}?(?:[_/.]+|$)|[!-~]{1,6}|.", whole)
        return r"\allowbreak{}".join(map(escape, pieces))

    return " ".join(map(word, unicodedata.normalize("NFC", words).split()))


def _model(result: Result, model: FittedModel, equation: Equation) -> str:
    legend = Legend.of(equation, result.schema.inputs, result.schema.target)
    text = _display(equation.latex, numbered=True)
    if legend.values:
        text += "with\n" + _display(
            definitions_latex(legend.values, equation.latex), numbered=False
        )
    if signs := [meaning for sign, meaning in _SIGNS.items() if sign in text]:
        text += f"where {', and '.join(signs)}.\n"
    if readings := legend.readings(breakable, _unit):
        text += f"{{\\raggedright {readings}\\par}}\n"
    if equation.shrunken:
        text += f"{SHRUNKEN}\n"
    return text + _audit(model)


def _display(math: str, numbered: bool) -> str:
    star = "" if numbered else "*"
    if math.count(BREAK) < _UNBROKEN_LINES:
        return f"\\begin{{equation{star}}}\n{math}\n\\end{{equation{star}}}\n"
    # Unlike `aligned`, this can go on over a page.
    inner = math.removeprefix("\\begin{aligned}\n").removesuffix("\n\\end{aligned}")
    lines = inner.replace(BREAK, r" \nonumber" + BREAK)
    return (
        f"\\begingroup\\allowdisplaybreaks\n\\begin{{align{star}}}\n{lines}\n"
        f"\\end{{align{star}}}\n\\endgroup\n"
    )


def _audit(model: FittedModel) -> str:
    seeds = len(model.runs)
    caption = (
        f"Thresholds of model {breakable(model.name)} against their anchors, over {seeds} "
        f"seed{'s' * (seeds != 1)}. Found is the share of seeds with such a gate. The band is "
        rf"green up to a deviation of {100 * GREEN:.0f}\% and yellow up to {100 * YELLOW:.0f}\%."
    )
    sources = list(dict.fromkeys(row.source for row in model.audit if row.source))
    marks = {source: rf"\textsf{{[S{number}]}} " for number, source in enumerate(sources, 1)}
    rows = [_audit_row(row, marks.get(row.source or "", "")) for row in model.audit]
    notes = {sign: breakable(source) for source, sign in marks.items()}
    notes |= {mark(sign): note for sign, note in _MARKS.items()}
    titles = "Anchor", "Unit", "Median [Q1, Q3]", "Found", "Deviation", "Band"
    shares = 0.28, 0.135, 0.275, 0.09, 0.125, 0.095
    return table(caption, list(zip(titles, shares, strict=True)), rows, notes)


def _audit_row(row: AuditRow, source_mark: str) -> Row:
    def figure(value: float | None) -> str:
        return "" if value is None else f"${quantity_math(significant(value, 5), ONE)}$"

    anchor = f"{breakable(row.argument.replace('`', ''))} ${RELATIONS[row.relation]}$~"
    when = (
        rf"\newline when {breakable(row.when.replace('`', '').replace('==', '='))}"
        if row.when
        else ""
    )
    found = deviation = "--"
    if row.deviation is not None:
        median, q1, q3 = map(figure, (row.median, row.q1, row.q3))
        found = f"{median} [{q1},{' ' if '^' in q1 + q3 else '~'}{q3}]"
        deviation = rf"{100 * row.deviation:.1f}\%" + mark(r"\ddagger") * (row.basis == "spread")
    by_split = row.same_split and (row.deviation or 0) > GREEN
    return [
        anchor + figure(row.anchor) + f" {source_mark}" + when,
        _unit(row.unit),
        found + mark(r"\dagger") * row.opposed,
        rf"{100 * row.incidence:.0f}\%",
        deviation,
        row.band + mark(r"\ast") * by_split,
    ]


def _unit(unit: Unit) -> str:
    """It can break between its factors, and within a long name."""
    if any(len(named.name.removeprefix("delta_")) > _LONGEST_UNIT for named, _ in unit.factors):
        return r"\allowbreak{}".join(map(escape, textwrap.wrap(str(unit), _LONGEST_UNIT)))
    math = unit_math(unit).replace("/", r"/\allowbreak ").replace(r"\,", r"\,\allowbreak ")
    return math and f"${math}$"


def mark(sign: str) -> str:
    return f"$^{{{sign}}}$"
