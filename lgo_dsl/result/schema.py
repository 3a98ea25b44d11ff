"""What a finished run knows of its table, by which it reads new rows."""

from dataclasses import dataclass, field

from lgo_dsl.spec import Column, Dialect


@dataclass(frozen=True)
class Schema:
    """How to read a table for the equations."""

    inputs: tuple[Column, ...]
    target: Column
    dialect: Dialect = field(default_factory=Dialect)
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each category
    fills: dict[str, float | str] = field(default_factory=dict)  # under missing = median
