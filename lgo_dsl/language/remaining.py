"""`input *` and `ignore`: the columns that no statement names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lgo_dsl.errors import SpecError, suggest
from lgo_dsl.language.headers import header_unit
from lgo_dsl.language.names import Names
from lgo_dsl.language.syntax import Node
from lgo_dsl.language.units import parse_unit
from lgo_dsl.spec import Column, Data, Generated, same_header, split_header
from lgo_dsl.units.unit import ONE, Unit


@dataclass(frozen=True)
class Identifying:
    """A column that names rows or subjects. It is declared only if the spec uses its name."""

    is_text: bool


Contents = bool | Unit | Identifying  # whether a column holds text, or the unit that its cells have
# From the data and the headers that the spec names, to each header and its contents.
DescribeColumns = Callable[[Data, Sequence[str]], Mapping[str, Contents]]


def declare_remaining(
    statements: list[Node], names: Names, data: Data | None, describe_columns: DescribeColumns
) -> None:
    star = next((each for each in statements if each.kind == "input_rest"), None)
    ignored = [header for each in statements if each.kind == "ignore" for header in each.parts]
    if star is None or data is None:
        return
    if isinstance(data.source, Generated):
        raise star.fault("generated data has no other columns", "declare each input, with a range")
    named = [
        (each[2] or each[0]).text
        for each in statements
        if each.kind == "input" or (each.kind == "target" and each[3] is None)
    ]
    named += [column.header or "" for column in data.design]
    contents = describe_columns(data, named + [node.text for node in ignored])
    for node in ignored:
        if not any(same_header(node.text, header) for header in contents):
            message = f"the table has no column '{node.text}' to ignore"
            raise node.fault(message, suggest(node.text, contents))
    taken = {
        header
        for wanted in named + [node.text for node in ignored]
        for header in contents
        if header == wanted or (wanted not in contents and same_header(wanted, header))
    }
    for header in (each for each in contents if each not in taken):
        name = " ".join(split_header(header)[0].replace("`", "'").split()) or header
        holds, searchable = contents[header], True
        if isinstance(holds, Identifying):
            using = [each.kind for each in statements if name in _names_in(each)]
            if name in names.values or not using:
                continue
            holds, searchable = holds.is_text, "named_block" in using
        if name in names.values:
            message = f"the column '{header}' would be named '{name}', which is taken"
            raise star.fault(message, f'declare it with from "{header}", or ignore it')
        node = replace(star, kind="name", parts=(replace(star, token=name),))
        column = Column(node.text, header=header, searchable=searchable, place=node.place)
        names.values.declare(node, partial(_typed, column, node, holds, names))


def _names_in(statement: Node) -> set[str]:
    return {node.text for node in statement.descendants("name")}


def _typed(column: Column, name: Node, holds: bool | Unit, names: Names) -> Column:
    if holds is True:
        return replace(column, kind="category")
    if isinstance(holds, Unit):
        return replace(column, unit=holds)
    written = split_header(header := column.header or "")[1]
    try:
        own = {each: names.units.resolve(each) for each in names.units}
        found = header_unit(header, own)  # Where there is none, parse_unit says why.
        unit = found.unit if found else parse_unit(written, own) if written.strip() else ONE
    except SpecError as error:
        cause = error.diagnostics[0].message if error.diagnostics else "it cannot be read"
        hint = f'declare it, as in: input x: [unit] from "{header}"'
        raise name.fault(f"in the header '{header}', {cause}", hint) from None
    return replace(column, unit=unit)
