"""A checked spec: what the language hands to every later stage."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from lgo_dsl.errors import Place
from lgo_dsl.expression.architecture import Network
from lgo_dsl.expression.requirement import Requirement
from lgo_dsl.expression.text import name_text
from lgo_dsl.expression.tree import Call, Expression, Hole, Number, Operator, names_in
from lgo_dsl.fit.system import System
from lgo_dsl.units.unit import ONE, Unit

DateOrder = Literal["dmy", "mdy", "ymd"]

WeightKind = Literal["frequency", "sampling", "precision"]
Missing = Literal["error", "drop", "median", "impute"]


@dataclass(frozen=True)
class Dialect:
    """How a table is written. What is None is read from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int = 0
    missing_values: tuple[str, ...] = ()
    sheet: str | int | None = None  # of a workbook: its name, or its place counted from 1
    label_case: Literal["ignore", "keep"] = "ignore"
    dates: DateOrder | None = None  # of a date such as 03/04/2021
    detection_limit: Literal["limit", "half", "missing"] | None = None  # what <0.5 is read as


@dataclass(frozen=True)
class File:
    path: Path
    dialect: Dialect = field(default_factory=Dialect)


@dataclass(frozen=True)
class Sample:
    name: str


@dataclass(frozen=True)
class Generated:
    layout: Literal["random", "grid"]
    count: int  # of rows; on a grid, of points along each input
    noise: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Data:
    source: File | Sample | Generated
    place: Place
    missing: Missing = "impute"
    where: Expression | None = None
    weight: "Column | None" = None
    weight_kind: WeightKind | None = None  # None leaves it to the weights
    group: "Column | None" = None
    infers_groups: bool = True  # whether subjects and copies are looked for
    real_values: tuple[float, ...] | Literal["all"] = ()  # that are no codes for a missing value

    @property
    def design(self) -> "tuple[Column, ...]":
        """The columns that say how the rows were gathered, which no equation reads."""
        return tuple(each for each in (self.weight, self.group) if each)


@dataclass(frozen=True)
class Column:
    """An input or the target. It is read from `header`, or else computed from `definition`."""

    name: str
    unit: Unit = ONE
    kind: Literal["number", "category", "binary"] = "number"
    header: str | None = None
    definition: Expression | None = None
    positive: str | None = None  # the label that a binary column counts as 1
    searchable: bool = True
    range: tuple[float, float] | None = None
    molar_mass: Number | None = None
    origin: str | None = None  # of a column of dates: the ISO date, or date and time, that is 0
    # Of a target:
    family: str | None = None  # its declared type, where `kind` says only how its cells are read
    errors: Literal["auto", "constant", "relative", "robust", "likelihood"] = "auto"
    loss: Call | None = None  # that likelihood's, of one row
    exposure: Expression | None = None  # a plain number
    sigma: Expression | None = None  # each row's known standard deviation
    levels: tuple[str, ...] = ()  # from the lowest up; of a category, the commonest first
    time: Expression | None = None  # of follow-up
    horizon: Number | None = None
    rate: tuple[str, str] | None = None  # the inputs x and t of d(x)/d(t)
    place: Place | None = field(default=None, compare=False)

    @property
    def type(self) -> str:
        return self.family or self.kind

    @property
    def title(self) -> str:
        """As it stands before an equation."""
        return self.name if self.rate else name_text(self.name)

    @property
    def design_inputs(self) -> list[str]:
        """Those that a target's block reads, and no search may."""
        read = filter(None, (self.exposure, self.sigma, self.time))
        return [name for each in read for name in names_in(each)]


@dataclass(frozen=True)
class Anchor:
    argument: Expression
    relation: str  # < <= > or >=
    value: float
    unit: Unit  # of the value: the input's own, or for an expression the one written
    when: Expression | None = None
    source: str | None = None
    place: Place | None = field(default=None, compare=False)

    @property
    def side(self) -> Literal["above", "below"]:
        return "above" if self.relation.startswith(">") else "below"


@dataclass(frozen=True)
class ParamFunction:
    """A `let` of params alone."""

    name: str
    expression: Expression
    unit: Unit


@dataclass(frozen=True)
class Formula:
    """Each learned number has a name; its value is a hint for the fit, or NaN for none."""

    system: System
    holes: tuple[Hole, ...] = ()
    derived: tuple[ParamFunction, ...] = ()

    @property
    def expression(self) -> Expression:
        return self.system.equation

    def part(self, index: int) -> "Formula":
        """The member of a list for one target."""
        equation = self.system.equations[index]
        holes = tuple(hole for hole in self.holes if hole.name in names_in(equation))
        return replace(self, system=System.of(equation, self.system.parameters), holes=holes)

    @property
    def inputs(self) -> list[str]:
        """The columns that it reads, or that its holes may."""
        holes = {hole.name: hole.inputs for hole in self.holes}
        names = (name for equation in self.system.equations for name in names_in(equation))
        read = (each for name in names for each in holes.get(name, (name,)))
        return list(dict.fromkeys([*read, *(p.per for p in self.system.parameters if p.per)]))


@dataclass(frozen=True)
class Model:
    name: str
    place: Place
    operators: tuple[Operator, ...]
    inputs: tuple[str, ...]
    shape_operators: tuple[Operator, ...] = ()  # for shapes of one input, where none are listed
    search: str = "auto"
    formula: Formula | None = None
    constants: Literal["any", "dimensionless"] = "any"
    seeds: tuple[int, ...] = (1, 2, 3, 4, 5)
    test: float = 0.2
    max_size: int = 150
    evaluations: int | None = None
    time: float | None = None  # seconds
    protocol: Literal["paper"] | None = None
    networks: tuple[Network, ...] = ()  # several are an ensemble
    measured: bool = False  # whether those have fitted numbers, or units, which need some
    depth: int = 0  # of the trees that gradient and enumerate search
    trials: int = 0
    islands: int = 1  # evolutions in each search
    baselines: tuple[str, ...] = ()  # to compare with, beside linear or logistic regression
    keep: tuple[str, ...] = ()  # inputs that stay in the equation as main effects
    max_terms: int = 6  # of a score card

    @property
    def shares_params(self) -> bool:
        """Whether the parts of its formula have any in common."""
        if (formula := self.formula) is None:
            return False
        parts = map(formula.part, range(len(formula.system.equations)))
        return sum(len(each.system.names) for each in parts) > len(formula.system.names)


@dataclass(frozen=True)
class Cell:
    label: str  # the target as the study writes it
    target: Expression
    model: Model


@dataclass(frozen=True)
class Study:
    name: str
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Spec:
    path: Path
    text: str
    data: Data
    inputs: tuple[Column, ...]  # each `let` comes after all that it reads
    targets: tuple[Column, ...]
    constants: tuple[Number, ...]
    anchors: tuple[Anchor, ...]
    models: tuple[Model, ...]
    labels: tuple[tuple[str, str, Place], ...]  # each use of a category's label
    studies: tuple[Study, ...] = ()
    requirements: tuple[Requirement, ...] = ()

    @property
    def target(self) -> Column:
        return self.targets[0]

    @property
    def taken_names(self) -> list[str]:
        """Those that no fitted number may be given."""
        columns = [each.name for each in (*self.inputs, *self.targets)]
        return columns + [each.name or "" for each in self.constants]

    @property
    def units(self) -> dict[str, Unit]:
        return units_of(self.inputs)


def units_of(columns: tuple[Column, ...]) -> dict[str, Unit]:
    return {column.name: column.unit for column in columns if column.kind != "category"}


def is_time(unit: Unit) -> bool:
    return unit.dimension == (("time", 1),)


def canonical_label(text: str) -> str:
    """One spelling for each label of a category, so that 1, 1.0 and "1" are the same."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", text)


def keeps_case(known: Collection[str], dialect: Dialect) -> bool:
    """Whether case tells a category's labels apart, as it must where Aa and aa are both known."""
    return dialect.label_case == "keep" or len(set(map(str.casefold, known))) < len(set(known))


def split_header(header: str) -> tuple[str, str]:
    """A header's name, and the unit in square brackets at its end, if it has one."""
    match = re.fullmatch(r"(.*?)\s*\[([^\[\]]*)\]\s*", header, re.DOTALL)
    return (match[1], match[2]) if match else (header, "")


def header_key(header: str) -> str:
    return canonical_label(unicodedata.normalize("NFKC", header)).casefold()


def header_keys(header: str) -> set[str]:
    """What a table's header answers to: case and spaces aside, with its unit or without."""
    return {header_key(header), header_key(split_header(header)[0])}


def same_header(wanted: str, header: str) -> bool:
    return header_key(wanted) in header_keys(header)
