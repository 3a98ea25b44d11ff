"""A model as a Python module that needs NumPy alone. A user's text enters only through ascii()."""

import builtins
import keyword

from lgo_dsl.data.cells import TRUTH
from lgo_dsl.export.code import Program, Reading, from_templates, one_line, terms, title, write
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number
from lgo_dsl.result.records import Equation
from lgo_dsl.result.schema import Schema

_NAMES = {op.MIN: "minimum", op.MAX: "maximum", op.POWER: "power"}
_SAME_NAME = (op.SQRT, op.ABS, op.EXP, op.LOG, op.SIN, op.COS, op.TAN, op.SINH, op.COSH, op.TANH)
_TEMPLATES = {
    **{each: f"np.{each.name}({{}})" for each in _SAME_NAME},
    **{each: f"np.arc{each.name[1:]}({{}})" for each in (op.ASIN, op.ACOS, op.ATAN)},
    **{each: f"np.{name}({{}}, {{}})" for each, name in _NAMES.items()},
    **{each: f'_test({{}}, "{each.name}", {{}})' for each in op.COMPARISONS},
    op.SIGMOID: "_sigmoid({})",
}
_HELPERS = {
    "_test": '''
def _test(x, relation, y):
    """1 or 0, and NaN where a side is NaN."""
    holds = {">": x > y, ">=": x >= y, "<": x < y, "<=": x <= y, "==": x == y, "!=": x != y}
    return np.where(np.isnan(x) | np.isnan(y), np.nan, holds[relation])
''',
    "_sigmoid": """
def _sigmoid(x):
    return 1 / (1 + np.exp(-x))
""",
    "_binary": f"""
def _binary(labels, positive):
    labels = [label.casefold() for label in labels]
    if positive is not None:
        return np.array([label == positive if label else np.nan for label in labels], dtype=float)
    truth = {TRUTH}
    return np.array([truth.get(label, np.nan) for label in labels], dtype=float)
""",
    "_is": '''
def _is(labels, label, known):
    """1 or 0, and NaN for a label that is missing or was not in the data."""
    return np.where(np.isin(labels, known), labels == label, np.nan)
''',
    "_labels": '''
def _labels(values, missing, keep_case=False):
    """One spelling for each label, so that 1, 1.0 and "1" are the same; "" where it is missing."""
    labels = ["" if value is None else " ".join(str(value).split()) for value in values]
    labels = [re.sub(r"^(-?[0-9]+)[.,]0+$", r"\\1", normalize("NFC", label)) for label in labels]
    labels = ["" if label.casefold() in missing else label for label in labels]
    return np.array([label if keep_case else label.casefold() for label in labels], dtype=str)
''',
    "_finite": """
def _finite(x):
    return np.where(np.isfinite(x), x, np.nan)
""",
}
_RESERVED = {"np", "re", "normalize", "columns", "predict", *dir(builtins), *keyword.kwlist}


def python_module(equation: Equation, schema: Schema) -> str:
    program = Program.of(equation.prediction, schema)
    names = program.identifiers(reserved=_RESERVED)

    def leaf(node: Leaf) -> str:
        if isinstance(node, Number):
            return repr(float(node.value))
        if isinstance(node, Level):
            reading = program.read[node.name]
            known = [_spelled(label, reading) for label in reading.labels]
            return f"_is({names[node.name]}, {_spelled(node.label, reading)!a}, {known!a})"
        return names[node.name]

    def code(expression: Expression) -> str:
        return write(expression, leaf, from_templates(_TEMPLATES, "Python"))

    body = [line for name, reading in program.read.items() for line in _read(reading, names[name])]
    body.append('with np.errstate(all="ignore"):')
    body += [f"    {names[n]} = _finite({code(value)})" for n, value in program.derived.items()]
    first, *others = terms(program.value)
    body.append(f"    _value = {code(first)}")
    body += [f"    _value = _value + ({code(term)})" for term in others]
    body.append("return _finite(_value + np.zeros(len(columns[next(iter(columns))])))")
    text = "\n".join(f"    {line}" for line in body) + "\n"
    for name, helper in _HELPERS.items():
        text += "\n" + helper if f"{name}(" in text else ""
    imports = "import re\nfrom unicodedata import normalize\n\n" if "_labels(" in text else ""
    return (
        f'"""A model exported by lgo-dsl."""\n\n{imports}import numpy as np\n\n\n'
        f"# {one_line(title(equation, schema))}\n"
        "def predict(columns):\n"
        '    """From a mapping of headers to arrays; NaN where a row has no prediction."""\n'
        f"{text}"
    )


def _spelled(label: str, reading: Reading) -> str:
    return label if reading.keeps_case else label.casefold()


def _read(reading: Reading, name: str) -> list[str]:
    column, fill, values = reading.column, reading.fill, f"columns[{reading.header!a}]"
    labels = f"_labels({values}, {reading.gaps!a}{', keep_case=True' * reading.keeps_case})"
    line = {
        "number": f"{name} = np.asarray({values}, dtype=float)",
        "category": f"{name} = {labels}",
        "binary": f"{name} = _binary({labels}, {column.positive and column.positive.casefold()!a})",
    }[column.kind]
    lines = [f"{line}  # {one_line(str(column.unit))}" if column.unit.factors else line]
    if column.kind == "number" and reading.gap_codes:
        lines.append(f"{name} = np.where(np.isin({name}, {reading.gap_codes}), np.nan, {name})")
    if isinstance(fill, str):
        lines.append(f'{name} = np.where({name} == "", {_spelled(fill, reading)!a}, {name})')
    elif fill is not None:
        lines.append(f"{name} = np.where(np.isnan({name}), {fill!r}, {name})")
    return lines
