"""A model as a Python module that needs NumPy alone. A user's text enters only through ascii()."""

import builtins
import keyword
import re
from collections.abc import Iterable, Mapping

from lgo_dsl.export.code import Program, from_templates, labels_of, one_line, terms, titles, write
from lgo_dsl.export.python_helpers import HELPERS
from lgo_dsl.export.reading import Reading
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number, PerLevel
from lgo_dsl.result.outputs import PREDICTION, Outputs

_NAMES = {op.MIN: "minimum", op.MAX: "maximum"}
_SAME_NAME = (op.SQRT, op.ABS, op.EXP, op.LOG, op.SIN, op.COS, op.TAN, op.SINH, op.COSH, op.TANH)
_TEMPLATES = {
    **{each: f"np.{each.name}({{}})" for each in _SAME_NAME},
    **{each: f"np.arc{each.name[1:]}({{}})" for each in (op.ASIN, op.ACOS, op.ATAN)},
    **{each: f"np.{name}({{}}, {{}})" for each, name in _NAMES.items()},
    **{each: f'_test({{}}, "{each.name}", {{}})' for each in op.COMPARISONS},
    op.POWER: "_power({}, {})",
    op.SIGMOID: "_sigmoid({})",
}
_RESERVED = {"np", "re", "normalize", "columns", "predict", "datetime", "timedelta"}
_RESERVED |= {*dir(builtins), *keyword.kwlist}


def python_module(outputs: Outputs) -> str:
    program = Program.of(outputs).with_levels_joined()
    text = _predict(program, outputs) + (_rhs(program, outputs) if outputs.targets[0].rate else "")
    for table, name in _table_names(program).items():
        reading = program.read[table.name]
        rows = "".join(f"    {_spelled(label, reading)!a}: {x!r},\n" for label, x in table.values)
        text += f"\n\n# {one_line(table.label)}\n{name} = {{\n{rows}}}\n"
    for name, helper in HELPERS.items():
        text += "\n" + helper if re.search(rf"\b{name}\(", text) else ""
    dates = "from datetime import datetime, timedelta\n" if "_elapsed(" in text else ""
    imports = f"import re\n{dates}from unicodedata import normalize\n\n" if program.read else ""
    comments = "".join(f"# {one_line(each)}\n" for each in titles(outputs))
    return (
        f'"""A model exported by lgo-dsl."""\n\n{imports}import numpy as np\n\n\n{comments}{text}'
    )


def _function(signature: str, about: str, body: Iterable[str]) -> str:
    return f'def {signature}:\n    """{about}"""\n' + "".join(f"    {line}\n" for line in body)


def _predict(program: Program, outputs: Outputs) -> str:
    names = program.identifiers(reserved=_RESERVED)
    body = [line for name, reading in program.read.items() for line in _read(reading, names[name])]
    nothing = "None" if outputs.labels else "NaN"
    about = f"From a mapping of headers to arrays; {nothing} where a row has no prediction."
    zeros = "np.zeros(len(columns[next(iter(columns))]))"
    if len(program.values) == 1:
        body += _arithmetic(program, names, {"_value": program.value})
        return _function("predict(columns)", about, [*body, f"return _finite(_value + {zeros})"])
    values = {f"_all[{column!a}]": value for column, value in program.values.items()}
    body += ["_all = {}", *_arithmetic(program, names, values)]
    body.append(f"_all = {{name: _finite(x + {zeros}) for name, x in _all.items()}}")
    if outputs.labels:
        body.append(f"_places = np.nan_to_num(_all[{PREDICTION!r}], nan=-1).astype(int)")
        body.append(
            f"_all[{PREDICTION!r}] = np.array({[*outputs.labels, None]!a}, object)[_places]"
        )
    first = _function("predict(columns)", about, [f"return predict_all(columns)[{PREDICTION!r}]"])
    about = "The prediction and the further columns of lgo-dsl predict, by name."
    return f"{first}\n\n" + _function("predict_all(columns)", about, [*body, "return _all"])


def _rhs(program: Program, outputs: Outputs) -> str:
    """It computes on the solver's own numbers, none of which is a code for a gap."""
    states, (time, *_) = zip(*(each.rate for each in outputs.targets if each.rate), strict=True)
    names = program.identifiers(reserved={*_RESERVED, "t", "state"}, first=states) | {time: "t"}
    driving = {n: each for n, each in program.read.items() if n not in (*states, time)}
    known = {column.name: column for column in outputs.schema.inputs}

    def remark(name: str) -> str:
        unit = known[name].unit
        return f"  # {one_line(name + f' [{unit}]' * bool(unit.factors))}"

    body = [f"t = np.float64(t){remark(time)}"]
    body += [f"{names[n]} = np.asarray(state[{i}], float){remark(n)}" for i, n in enumerate(states)]
    for name, reading in driving.items():
        now = "{0}(t) if callable({0}) else {0}".format(names[name])
        value = f"np.asarray({now}, float)"
        if reading.column.kind == "category":
            value = f"_labels([{now}], {reading.gaps!a}{', True' * reading.keeps_case})"
        body.append(f"{names[name]} = {value}{remark(name)}")
    rates = {f"_rate{i}": x for i, x in enumerate([*program.values.values()][-len(states) :])}
    body += _arithmetic(program, names, rates)
    spread = f"np.broadcast_arrays({names[states[0]]}, {', '.join(rates)})[1:]"
    about = "The rates, for scipy's solve_ivp."
    about += " Each further input is a value or a function of t." * bool(driving)
    signature = ", ".join(["t", "state", *map(names.__getitem__, driving)])
    body.append(f"return np.reshape({spread}, np.shape(state))")
    return "\n\n" + _function(f"rhs({signature})", about, body)


def _table_names(program: Program) -> dict[PerLevel, str]:
    return {table: f"_LEVELS_{number}" for number, table in enumerate(program.tables, 1)}


def _arithmetic(
    program: Program, names: Mapping[str, str], values: Mapping[str, Expression]
) -> list[str]:
    """Lines that derive the columns, and then assign the `values`."""
    tables = _table_names(program)

    def leaf(node: Leaf) -> str:
        if isinstance(node, Number):
            return repr(float(node.value))
        if isinstance(node, PerLevel):
            return f"_lookup({names[node.name]}, {tables[node]})"
        if isinstance(node, Level):
            reading = program.read[node.name]
            known = [_spelled(label, reading) for label in reading.labels]
            wanted = [_spelled(label, reading) for label in labels_of(node)]
            return f"_is({names[node.name]}, {wanted!a}, {known!a})"
        return names[node.name]

    def code(expression: Expression) -> str:
        return write(expression, leaf, from_templates(_TEMPLATES, "Python"))

    lines = [f"{names[name]} = _finite({code(value)})" for name, value in program.derived.items()]
    for name, value in values.items():
        first, *others = terms(value)
        lines += [f"{name} = {code(first)}", *(f"{name} = {name} + ({code(x)})" for x in others)]
    return ['with np.errstate(all="ignore"):', *(f"    {line}" for line in lines)]


def _spelled(label: str, reading: Reading) -> str:
    return label if reading.keeps_case else label.casefold()


def _read(reading: Reading, name: str) -> list[str]:
    column, fill = reading.column, reading.fill
    headers = ", ".join(map(ascii, dict.fromkeys((reading.header, column.header))))
    unit = f"  # {one_line(str(column.unit))}" if column.unit.factors else ""
    lines = [f"{name} = _column(columns, {headers}){unit}"]
    if column.kind == "number":
        missing, codes = ascii(reading.gaps if fill is not None else []), reading.gap_codes
        if column.origin:
            how = (
                f"{reading.gaps!a}, {column.origin!a}, {column.unit.scale}, {reading.date_order!a}"
            )
            lines.append(f"{name} = [_elapsed(_cell, {how}) for _cell in {name}]")
            missing, codes = '[""]', []
        if clock := reading.notation.clock:
            lines.append(f"{name} = [_clock(_cell, {clock}) for _cell in {name}]")
        if reading.wrappings:
            forms = [(w.before, w.after, w.factor, w.shift) for w in reading.wrappings]
            how = f"{reading.notation.decimal!a}, {reading.separators!a}, {forms!a}"
            lines.append(f"{name} = [_digits(_cell, {how}) for _cell in {name}]")
        filled = "np.nan" if fill is None else repr(fill)
        return [*lines, f"{name} = _numbers({name}, {missing}, {codes}, {filled})"]
    lines.append(f"{name} = _labels({name}, {reading.gaps!a}{', True' * reading.keeps_case})")
    if column.kind == "binary":
        truth = {each.casefold(): value for value in (1, 0) for each in reading.meaning(value)}
        listed = f"{{'': {'np.nan' if fill is None else fill}, {ascii(truth)[1:]}"
        lines.append(f"{name} = _binary({name}, {listed}, {'np.nan' if reading.truth else 0})")
    elif isinstance(fill, str):
        lines.append(f'{name} = np.where({name} == "", {_spelled(fill, reading)!a}, {name})')
    return lines
