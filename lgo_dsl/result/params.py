"""The tables of a model's fitted numbers and ratios, for the terminal, the report and LaTeX."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from lgo_dsl.audit.params import FittedParam
from lgo_dsl.audit.ratios import EffectRatio
from lgo_dsl.expression.rounding import within
from lgo_dsl.result.numerals import figure, interval_text
from lgo_dsl.result.records import Equation
from lgo_dsl.result.statement import ratio_name
from lgo_dsl.units.unit import Unit

MOST_LEVELS = 50
CONDITIONAL = "depends on other inputs, here at typical values"
_NOTES = {
    "fit": "the fit failed",
    "bound": "held at its bound",
    "unidentified": "not fixed by the data",
    "separation": "separation",
}


class Listing(NamedTuple):
    titles: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()

    @staticmethod
    def of(
        titles: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str] = ()
    ) -> "Listing":
        """Without its empty columns."""
        kept = [at for at in range(len(titles)) if any(row[at] for row in rows)]
        return Listing(
            [titles[at] for at in kept], [[row[at] for at in kept] for row in rows], notes
        )


class ParamRow(NamedTuple):
    owner: str  # the equation, where there are several that share nothing
    name: str
    level: str
    value: str
    unit: Unit
    error: str
    interval: str
    note: str
    term: str  # beside its first number; the others have a ditto mark


DITTO = "″"


def param_table(equations: Sequence[Equation], most_levels: int = MOST_LEVELS) -> Listing:
    rows, notes = param_rows(equations, most_levels)
    titles = (
        "of",
        "param",
        "level",
        "value",
        "standard error",
        "95% interval",
        "note",
        "in the term",
    )
    cells = [(*row[:3], f"{row.value} {row.unit}".rstrip(), *row[5:]) for row in rows]
    return Listing.of(titles, cells, notes)


def param_rows(
    equations: Sequence[Equation], most_levels: int = MOST_LEVELS
) -> tuple[list[ParamRow], list[str]]:
    """The params and then the derived values, with a note of any levels that are left out."""
    rows, notes, previous = [], [], None
    for (owner, name, is_derived), group in groupby(_listed(equations), lambda each: each[:3]):
        params = [each[3] for each in group]
        if all(each.term is None and each.level is not None for each in params):
            params.sort(key=_level_order)
            if len(params) > most_levels:
                low, high = (figure(end(each.value for each in params)) for end in (min, max))
                notes.append(
                    f"{name} has {len(params):,} levels, with values from {low} to {high}. "
                    f"The first {most_levels} are shown; result.json has them all."
                )
            params = params[:most_levels]
        for each in params:
            term = DITTO if each.term and (owner, each.term) == previous else each.term or ""
            note = _NOTES.get(each.flag or "", "derived" if is_derived else "")
            error = figure(each.error, 2) if each.error is not None else ""
            level, previous = "" if each.term else each.level or "", (owner, each.term)
            cells = _value(each), each.unit, error, _interval(each), note, term
            rows.append(ParamRow(owner, name, level, *cells))
    return rows, notes


def _listed(equations: Sequence[Equation]) -> Iterator[tuple[str, str, bool, FittedParam]]:
    """One name is one param throughout a formula for several targets, and is listed once."""
    params = [param for each in equations for param in each.params]
    names = {(each.name, each.level) for each in params}
    values = {(each.name, each.level, each.value) for each in params}
    is_formula = all(each.term is None for each in params) and len(values) == len(names)
    is_one_set = is_formula or len(equations) == 1
    seen = set()
    for is_derived in (False, True):
        for equation in equations:
            owner = "" if is_one_set else equation.target or ""
            for each in equation.derived if is_derived else _shown_params(equation):
                if (key := (owner, each.name, each.level)) not in seen:
                    seen.add(key)
                    yield owner, each.name, is_derived, each


def _shown_params(equation: Equation) -> Sequence[FittedParam]:
    """A card's own tables say all that its numbers do."""
    return () if equation.card else equation.params


def _level_order(param: FittedParam) -> tuple[int, str]:
    level = param.level or ""
    return len(level) if level.isdigit() else 1000, level


def _value(param: FittedParam) -> str:
    """With the digits that its error supports, and at least four."""
    slack = max(param.error / 20, 1e-9 * abs(param.value)) if param.error is not None else None
    return figure(param.value, 6) if slack is None else figure(within(param.value, slack), 12)


def _interval(param: FittedParam) -> str:
    match param.interval:
        case (float(low), float(high)):
            return interval_text((low, high)) if high - low > 1e-9 * abs(high) else ""
        case (float(low), None):
            return f"{figure(low, 3)} or more"
        case (None, float(high)):
            return f"{figure(high, 3)} or less"
    return ""


def ratio_table(equations: Sequence[Equation]) -> Listing:
    rows = [
        ((equation.target or "") if len(equations) > 1 else "", *ratio_cells(each))
        for equation in equations
        for each in equation.ratios
    ]
    name = ratio_name(equations[0]) if rows else ""
    return Listing.of(("label", "input", "contrast", name, "95% interval", "note"), rows)


def ratio_cells(ratio: EffectRatio) -> tuple[str, ...]:
    slack = (ratio.interval[1] - ratio.interval[0]) / 20 if ratio.interval else ratio.value
    value, *ends = (figure(within(x, slack, 3), 6) for x in (ratio.value, *(ratio.interval or ())))
    note = CONDITIONAL if ratio.is_conditional else ""
    return ratio.input, ratio.contrast, value, " to ".join(ends), note
