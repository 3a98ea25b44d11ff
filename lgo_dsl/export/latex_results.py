"""The tables of a manuscript: params, ratios, a score card, thresholds and the audit."""

from collections.abc import Sequence

from lgo_dsl.audit.anchors import GREEN, YELLOW, AuditRow
from lgo_dsl.audit.gates import Gate
from lgo_dsl.export.latex_math import RELATIONS, quantity_math
from lgo_dsl.export.latex_table import Row, breakable, condition, mark, numerals, table, unit_cell
from lgo_dsl.export.latex_text import escape, symbol
from lgo_dsl.export.latex_width import width
from lgo_dsl.expression.rounding import significant
from lgo_dsl.result.cards import item_rows, total_blocks
from lgo_dsl.result.numerals import interval_text
from lgo_dsl.result.params import CONDITIONAL, DITTO, ParamRow, param_rows, ratio_cells
from lgo_dsl.result.records import Equation, FittedModel
from lgo_dsl.result.statement import ratio_name
from lgo_dsl.result.wording import GIVEN_FORM, NOT_ESTABLISHED, cut_text, owned_gates, p_text
from lgo_dsl.spec import Column
from lgo_dsl.units.unit import ONE

NARROW = 30  # points: a wider symbol is set as text, which can break
LONGEST_CELL = 160  # letters of a term or a condition
_MARKS = {
    r"\dagger": "The gate raises the target on the other side of its cut.",
    r"\ddagger": r"As a share of the range of the middle 95\% of rows.",
    r"\ast": "The gate parts these whole numbers as the anchor does.",
}


def params_table(model: FittedModel, equations: Sequence[Equation]) -> str:
    rows, notes = param_rows(equations)
    kind = "Parameters" if model.search == "formula" else "Coefficients"
    derived = ", and values derived from them" * any(each.derived for each in equations)
    caption = " ".join(
        [f"{kind} of model {breakable(model.name)}{derived}.", *map(breakable, notes)]
    )
    titles = "Name", "Value", "Standard error", r"95\% interval", "Unit", "In the term"
    is_brief = all(row.term and not row.owner and not row.note for row in rows)
    shares = 0.14 if is_brief else 0.27, 0.16, 0.14, 0.24, 0.13, 0.33
    return table(caption, [*zip(titles, shares, strict=True)], [*map(_param_row, rows)], {})


def _param_row(row: ParamRow) -> Row:
    math = symbol(row.name)
    name = f"${math}$" if width(math) <= NARROW else breakable(row.name)
    of = ", ".join(filter(None, (row.owner, row.level, row.note)))
    return (
        name + (f" ({breakable(of)})" if of else ""),
        *map(numerals, (row.value, row.error, row.interval)),
        unit_cell(row.unit),
        "(the same)" if row.term == DITTO else _clipped(row.term),
    )


def _clipped(written: str) -> str:
    return condition(written[:LONGEST_CELL]) + r" \ldots" * (len(written) > LONGEST_CELL)


def ratios_table(model: FittedModel, equations: Sequence[Equation]) -> str:
    sign = mark(r"\S")
    rows = [
        (
            breakable(equation.target or "") if equations[1:] else "",
            breakable(name),
            breakable(contrast),
            numerals(value) + sign * bool(note),
            numerals(interval),
        )
        for equation in equations
        for name, contrast, value, interval, note in map(ratio_cells, equation.ratios)
    ]
    if not rows:
        return ""
    name = ratio_name(equations[0])
    caption = f"Each input's {name} in model {breakable(model.name)}, with the others held."
    caption += f" {GIVEN_FORM}" * (model.search != "formula")
    titles = "Label", "Input", "Contrast", name.capitalize(), r"95\% interval"
    shares = 0.2, 0.22, 0.3, 0.18, 0.25
    return table(caption, [*zip(titles, shares, strict=True)], rows, {sign: f"It {CONDITIONAL}."})


def card_tables(model: FittedModel, equation: Equation, target: Column) -> str:
    if (card := equation.card) is None:
        return ""
    name = breakable(model.name)
    items = [(_clipped(written), points) for written, points in item_rows(card)]
    caption = f"The score card of model {name}. Add the points of each condition that holds."
    titles, *totals = zip(*total_blocks(card, target, len(card.totals))[0], strict=True)
    return table(caption, [("Condition", 0.5), ("Points", 0.15)], items, {}) + table(
        f"The risk for each total of model {name}, and the rows that had it.",
        [(breakable(each[0].upper() + each[1:]), 0.22) for each in titles],
        [[*map(escape, row)] for row in totals],
        {},
    )


def thresholds_table(model: FittedModel, equations: Sequence[Equation]) -> str:
    gates = owned_gates(equations)
    caption = (
        f"Thresholds of model {breakable(model.name)}, each with the side on which it raises the "
        "target, or where it bends."
    )
    caption += f" {NOT_ESTABLISHED}" * any(gate.established is False for _, gate in gates)
    titles = "Of", "Threshold", "Unit", r"95\% interval", "When", "Established"
    shares = 0.19, 0.28, 0.15, 0.22, 0.22, 0.19
    rows = [(breakable(owner), *_gate_row(gate)) for owner, gate in gates]
    return table(caption, [*zip(titles, shares, strict=True)], rows, {})


def _gate_row(gate: Gate) -> Row:
    relation, _, cut = cut_text(gate).rpartition(" ")
    relation = f"${RELATIONS[relation]}$" if relation in RELATIONS else relation
    verdict = {True: "yes", False: "no", None: ""}[gate.established]
    remarks = [f"${p_text(gate.p)}$"] if gate.p is not None else []
    return (
        f"{_clipped(gate.argument)} {relation} {numerals(cut)}",
        unit_cell(gate.unit),
        numerals(interval_text(gate.interval)),
        _clipped(gate.when or ""),
        ", ".join(filter(None, (verdict, *remarks, gate.flag))),
    )


def audit_table(model: FittedModel) -> str:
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
        unit_cell(row.unit),
        found + mark(r"\dagger") * row.opposed,
        rf"{100 * row.incidence:.0f}\%",
        deviation,
        row.band + mark(r"\ast") * by_split,
    ]
