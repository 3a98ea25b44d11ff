"""The table of an equation's fitted numbers, in the terminal and the report."""

from collections.abc import Sequence

from lgo_dsl.audit.params import FittedParam
from lgo_dsl.expression.rounding import within
from lgo_dsl.result.numerals import figure, interval_text

_TITLES = "param", "value", "standard error", "95% interval", "note", "in the term"
_NOTES = {
    "fit": "the fit failed",
    "bound": "held at its bound",
    "unidentified": "not fixed by the data",
    "separation": "separation",
}


def param_table(params: Sequence[FittedParam]) -> tuple[list[str], list[list[str]]]:
    """Its titles and rows, without empty columns. A term is written beside its first number."""
    terms = [each.term or "" for each in params]
    rows = [
        (
            each.name,
            f"{_value(each)} {each.unit}".rstrip(),
            figure(each.error, 2) if each.error is not None else "",
            _interval(each),
            _NOTES.get(each.flag or "", ""),
            term if [term] != terms[index - 1 : index] or not term else "″",
        )
        for index, (each, term) in enumerate(zip(params, terms, strict=True))
    ]
    kept = [at for at in range(len(_TITLES)) if any(row[at] for row in rows)]
    return [_TITLES[at] for at in kept], [[row[at] for at in kept] for row in rows]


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
