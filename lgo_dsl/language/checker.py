"""A whole spec: every statement is checked, and all faults are reported together."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lgo_dsl.errors import Diagnostic, Edit, InputError, Place, SpecError, fault
from lgo_dsl.expression.tree import Number, names_in
from lgo_dsl.language import blocks, columns, definitions
from lgo_dsl.language.architectures import read_architecture
from lgo_dsl.language.expressions import ExpressionChecker
from lgo_dsl.language.models import read_model
from lgo_dsl.language.names import Names
from lgo_dsl.language.parse import Parsed, parse_part, parse_spec
from lgo_dsl.language.remaining import DescribeColumns, declare_remaining
from lgo_dsl.language.requirements import read_requirement
from lgo_dsl.language.scope import Faults, Meaning, Namespace
from lgo_dsl.language.sources import MAX_GENERATED_ROWS, MAX_GENERATED_VALUES, read_data
from lgo_dsl.language.studies import read_study
from lgo_dsl.language.syntax import Node
from lgo_dsl.language.targets import check_targets, rate_name, read_rate, read_target
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.spec import Column, Data, File, Generated, Model, Spec, Study


@dataclass(frozen=True)
class Analysis:
    """All that the checker made of a text, however faulty."""

    parsed: Parsed
    names: Names
    data: Data | None
    spec: Spec | None
    diagnostics: list[Diagnostic]


def check_spec(
    text: str,
    path: Path,
    plugins: Plugins,
    describe_columns: DescribeColumns,
    overrides: Sequence[str] = (),
    has_table: bool = False,
) -> Spec:
    """`overrides` are KEY=VALUE texts for every model. `describe_columns` serves `input *`.

    Where the caller has a table, the spec need not name one.
    """
    analysis = analyse(text, path, plugins, describe_columns, overrides, has_table)
    if analysis.spec is None or analysis.diagnostics:
        raise SpecError(*analysis.diagnostics)
    return analysis.spec


def analyse(
    text: str,
    path: Path,
    plugins: Plugins,
    describe_columns: DescribeColumns,
    overrides: Sequence[str] = (),
    has_table: bool = False,
) -> Analysis:
    checker = _Checker(parse_spec(text, str(path)), path, plugins)
    spec = checker.check(text, describe_columns, dict(map(_override, overrides)), has_table)
    return Analysis(checker.parsed, checker.names, checker.data, spec, checker.faults.diagnostics)


def _override(setting: str) -> tuple[str, Node]:
    if not re.match(r"\s*\w+\s*=", setting):
        raise InputError(f"--set takes KEY=VALUE, as in --set seeds=1..3, not '{setting}'")
    entry = parse_part(setting, "entry", "--set")
    return entry[0].text, entry


class _Checker:
    def __init__(self, parsed: Parsed, path: Path, plugins: Plugins) -> None:
        self.parsed, self.path, self.faults = parsed, path, Faults()
        self.faults.diagnostics += parsed.diagnostics
        self.names = Names(self.faults, plugins)
        self.data: Data | None = None

    def check(
        self,
        text: str,
        describe_columns: DescribeColumns,
        overrides: dict[str, Node],
        has_table: bool,
    ) -> Spec | None:
        names, data, where = self.names, None, None
        for name in (name for statement in self.all("use") for name in statement.parts):
            with self.faults.collect():
                names.use(name)
        origin = next((each[0] for each in self.all("data")), None)
        generated = bool(origin and origin.kind == "call" and origin[0].text in ("random", "grid"))
        self.declare(generated)
        with self.faults.collect():
            if has_table and not origin:
                data = Data(File(Path()), self._first_place)
            else:
                statement = self.only("data", 'add a line such as: data "table.csv"')
                data, where = read_data(statement, names, self.path.parent)
            self.data = data
        with self.faults.collect():
            declare_remaining(self.parsed.statements, names, data, describe_columns)
        if not (stated := self.all("target", "rate")):
            hint = "add a line such as: target y: [kW]"
            self.faults.diagnostics += self.absent("target", hint).diagnostics
        names.units.resolve_all()
        names.operators.resolve_all()
        values = names.values.resolve_all()
        targets = tuple(t for t in map(values.get, names.targets) if isinstance(t, Column))
        inputs = tuple(v for v in values.values() if isinstance(v, Column) and v not in targets)
        inputs = _withheld(inputs, [name for each in targets for name in each.design_inputs])
        constants = tuple(value for value in values.values() if isinstance(value, Number))
        with self.faults.collect():
            if data and where:
                data = replace(
                    data, where=ExpressionChecker(names, sees_target=True).condition(where)
                )
            if data:
                _check_columns(data, inputs, targets)
        anchors, requirements = [], []
        for statement in self.all("anchor"):
            with self.faults.collect():
                anchors.append(definitions.read_anchor(statement, names))
        if not targets or len(targets) < len(stated):
            return None
        with self.faults.collect():
            check_targets(targets, stated)
        for statement in self.all("require"):
            with self.faults.collect():
                requirements.append(read_requirement(statement, names))
        read = partial(read_model, inputs=inputs, constants=constants)
        models, studies = self.models(read, overrides)
        if data is None:
            return None
        parts = inputs, targets, constants, tuple(anchors), models, tuple(names.labels), studies
        return Spec(self.path, text, data, *parts, tuple(requirements))

    def all(self, *kinds: str) -> list[Node]:
        return [statement for statement in self.parsed.statements if statement.kind in kinds]

    def only(self, kind: str, hint: str) -> Node:
        found = self.all(kind)
        if len(found) > 1:
            message = f"a spec has one {kind} statement, and line {found[0].place.line} is that"
            raise found[1].fault(message, "remove one")
        if not found:
            raise self.absent(kind, hint)
        return found[0]

    def absent(self, kind: str, hint: str, *edits: Edit) -> SpecError:
        if self.parsed.lost:  # It may be among the lines that could not be read.
            return SpecError()
        return fault(self._first_place, f"the spec has no {kind} statement", hint, *edits)

    @property
    def _first_place(self) -> Place:
        first = self.parsed.statements[0].place if self.parsed.statements else None
        return replace(first or Place(str(self.path), 1, 1, 0, ""), length=1)

    def declare(self, generated: bool) -> None:
        names = self.names
        readers: dict[str, tuple[Namespace, Callable[[Node, Names], object]]] = {
            "input": (names.values, partial(columns.read_input, generated=generated)),
            "target": (names.values, partial(read_target, generated=generated)),
            "rate": (names.values, partial(read_rate, generated=generated)),
            "let": (names.values, columns.read_let),
            "const": (names.values, definitions.read_const),
            "param": (names.values, definitions.read_param),
            "new_unit": (names.units, definitions.read_new_unit),
            "primitive": (names.operators, definitions.read_primitive),
            "operators": (names.operators, lambda s, n: definitions.read_operators(s[1], n)),
        }
        for statement in self.parsed.statements:
            if statement.kind in readers:
                namespace, read = readers[statement.kind]
                with self.faults.collect():
                    name = rate_name(statement) if statement.kind == "rate" else statement[0]
                    namespace.declare(name, partial(read, statement, names))
                    names.targets += [name.text] * (statement.kind in ("target", "rate"))
        for line in self.parsed.lost:
            if declared := re.match(r"\s*(\w+)\s+(?:(\w+)|`([^`]+)`)", line):
                keyword = declared[1].replace("unit", "new_unit")
                readers.get(keyword, readers["input"])[0].give_up_on(declared[2] or declared[3])

    def named(self, kind: str, read: Callable[[Node, Node], Meaning]) -> Namespace[Meaning]:
        """The statements of the form `KIND NAME { ... }`."""
        declared = Namespace[Meaning](self.faults)
        for keyword, name, block in (each.parts for each in self.all("named_block")):
            if keyword.token == kind:
                with self.faults.collect():
                    declared.declare(name, partial(read, name, block))
        for line in self.parsed.lost:
            if lost := re.match(rf"\s*{kind}\s+(\w+)", line):
                declared.give_up_on(lost[1])
        declared.resolve_all()
        return declared

    def models(
        self, read: Callable[..., Model], overrides: dict[str, Node]
    ) -> tuple[tuple[Model, ...], tuple[Study, ...]]:
        names, written = self.names, dict[str, tuple[Node, dict[str, Node]]]()
        architectures = self.named("architecture", partial(read_architecture, names=names))

        def check(name: Node, block: Node) -> Model:
            written[name.text] = name, blocks.entries(block) | overrides
            return read(*written[name.text], names, architectures=architectures)

        def vary(model: str, entries: Mapping[str, Node]) -> Model:
            models.resolve(model)  # Its own faults are reported once, and not for each cell.
            name, own = written[model]
            return read(name, {**own, **entries}, names, architectures=architectures)

        models = self.named("model", check)
        if not list(models):
            last = self.parsed.statements[-1].end[0]
            added = Edit.at((last, sys.maxsize), "\nmodel fit { }")
            hint = "add the line: model fit { }"
            self.faults.diagnostics += self.absent("model", hint, added).diagnostics
        study = partial(read_study, names=names, models=models, read=vary, overrides=overrides)
        studies = self.named("study", study).resolve_all()
        return tuple(models.resolve_all().values()), tuple(studies.values())


def _withheld(inputs: tuple[Column, ...], read: list[str]) -> tuple[Column, ...]:
    """No search sees what a target's block reads, nor any `let` that is made from that."""
    hidden = set(read)
    for column in inputs:
        if column.definition is not None and hidden & {*names_in(column.definition)}:
            hidden.add(column.name)
    return tuple(replace(c, searchable=False) if c.name in hidden else c for c in inputs)


def _check_columns(data: Data, inputs: tuple[Column, ...], targets: tuple[Column, ...]) -> None:
    read = [column for column in inputs if column.header is not None]
    for column in read:
        if (
            column.header in (target.header for target in targets)
            and column.searchable
            and column.place
        ):
            message = f"'{column.name}' reads the target's own column, which would give it away"
            raise fault(column.place, message, "remove it, or give it { search = false }")
    source = data.source
    if isinstance(source, Generated):
        rows = source.count ** len(read) if source.layout == "grid" else source.count
        if rows > MAX_GENERATED_ROWS:
            message = f"a grid on {len(read)} inputs would have over {MAX_GENERATED_ROWS:,} rows"
            raise fault(data.place, message, "take fewer points, or random(N)")
        if rows * (len(inputs) + 1) > MAX_GENERATED_VALUES:
            message = (
                f"{rows:,} rows of these columns would be over {MAX_GENERATED_VALUES:,} values"
            )
            raise fault(data.place, message, "generate fewer rows")
