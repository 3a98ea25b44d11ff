"""Numbers as people read them."""

import re

import numpy as np

from lgo_dsl.expression.rounding import within
from lgo_dsl.expression.text import number_text


def figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "–"
    rounded = float(f"{value:.{digits}g}")
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{rounded:.{max(digits, 6)}g}")


def with_power_of_ten(value: float) -> tuple[str, str]:
    """The digits, and the exponent where one saves the counting of noughts."""
    written = number_text(value)
    if abs(value) >= 1e6 and written.endswith("00"):
        written = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
    digits, _, exponent = written.partition("e")
    return digits, exponent


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def interval_text(interval: tuple[float, float] | None) -> str:
    """With as many digits as tell its ends apart."""
    if interval is None:
        return ""
    slack = (interval[1] - interval[0]) / 50
    return " to ".join(figure(within(end, slack, 3), 12) for end in interval)
