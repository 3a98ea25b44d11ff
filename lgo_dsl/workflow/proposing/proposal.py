"""One way to read a target, with the reason for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from lgo_dsl.expression.compute import Columns
from lgo_dsl.language.writing import declaration
from lgo_dsl.spec import Column

FEWEST_ROWS = 20  # from which the shape of a column tells anything

Grouping = tuple[str, NDArray[Any]]  # a header, and each row's label under it


@dataclass(frozen=True)
class Offered:
    target: Column
    inputs: list[Column]
    values: Columns  # of them all
    negatives: Mapping[str, str]  # the label that each binary column counts as 0
    subjects: Grouping | None


@dataclass(frozen=True)
class TargetProposal:
    targets: tuple[str, ...]  # the statements
    observed: Column | None  # the column that they read themselves, which is then no input
    reason: str = ""  # for taking it, where the table shows it
    doubt: str = ""  # the case in which it is right, where it is only offered
    reads: tuple[Column, ...] = ()  # what it needs declared as inputs
    leaks: Mapping[str, str] = field(default_factory=dict)  # inputs to leave out, and why
    group: str | None = None  # the header that the data must be grouped by

    @property
    def is_shown(self) -> bool:
        return bool(self.reason)


def target_line(column: Column, kind: str, **keys: str | None) -> str:
    """`keys` are written as they are."""
    block = "; ".join(f"{key} = {value}" for key, value in keys.items() if value is not None)
    plain = replace(column, positive=None)
    return declaration("target", plain, kind) + f" {{ {block} }}" * bool(block)


def has_word(column: Column, pattern: str) -> bool:
    """Whether some words of its name, in lower case and parted by spaces, are these."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(re.findall(r"[^\W_]+", parted.lower()))))
