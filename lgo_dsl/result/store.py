"""result.json: written whole or not at all, and checked when it is read."""

import json
import os
import re
import shutil
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import cycle
from pathlib import Path

from lgo_dsl.errors import InputError
from lgo_dsl.expression.dimensions import Inference, UnitClash
from lgo_dsl.expression.text import text, verbatim
from lgo_dsl.expression.tree import Expression, Level, Operator, Variable, walk
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result.codec import Decoder, Encoder, Malformed
from lgo_dsl.result.records import FORMAT, Result
from lgo_dsl.spec import Column, units_of

RESULT_FILE = "result.json"
MAX_BYTES = 200_000_000


def to_json(result: Result) -> str:
    encoder = Encoder()
    document = {"format": FORMAT, **encoder.encode(result)}
    document |= {"units": encoder.units, "operators": encoder.operators}
    written = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    # One line for each leaf of a tree, not three or four.
    return re.sub(r'\{\n +"(input|number)": [^{}]*\n +\}', _one_line, written) + "\n"


def _one_line(match: re.Match[str]) -> str:
    return re.sub(r"\n +", " ", match[0])


def write_whole(path: Path, content: str | bytes) -> None:
    partial_file = path.with_name(f".{path.name}.partial")
    try:
        with partial_file.open("wb") as file:
            if path.exists():  # A private file stays private.
                shutil.copymode(path, partial_file)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could leave the new name on no content.
        partial_file.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial_file.unlink()


def load(run: Path, plugins: Plugins) -> Result:
    """`run` is a run folder, or its result.json."""
    path = run / RESULT_FILE if run.is_dir() else run
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes, which is too large for a result")
        return from_json(path.read_bytes(), str(path), plugins)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; expected a run folder") from None


def from_json(content: bytes | str, origin: str, plugins: Plugins) -> Result:
    try:
        document = json.loads(content)
        found = document.get("format") if isinstance(document, dict) else None
        if found != FORMAT:
            hint = "; upgrade lgo-dsl" if isinstance(found, int) and found > FORMAT else ""
            raise InputError(f"{origin} has format {found}, and this release reads {FORMAT}{hint}")
        result: Result = Decoder(document, partial(_bodiless, plugins)).decode(Result, document, "")
        _check(result)
    except (ValueError, ArithmeticError, RecursionError, Malformed) as error:
        raise InputError(f"{origin} is damaged: {error}") from None
    return result


def _bodiless(plugins: Plugins, name: str) -> Operator:
    for plugin in reversed(plugins.names):
        try:
            operators = plugins.load(plugin).operators
        except InputError:
            continue  # A broken plugin stops only those who need it.
        for operator in operators:
            if operator.name == name and operator.body is None:
                return operator
    raise InputError(
        f"this run uses the operator '{name}', which only its plugin can compute; "
        "install the plugin, or pass --plugin FILE.py"
    )


def _check(result: Result) -> None:
    inputs, target = result.schema.inputs, result.schema.target
    for index, column in enumerate(inputs):
        if column.definition is not None:
            _check_expression(column.definition, inputs[:index], column)
        elif column.header is None:
            raise Malformed(f"the input '{column.name}' has no header")
        elif column.kind == "category" and column.name not in result.schema.labels:
            raise Malformed(f"the category '{column.name}' has no labels")
        if column.origin is not None:
            datetime.fromisoformat(column.origin)  # It may be refused.
        fill = result.schema.fills.get(column.name)
        if fill is not None and isinstance(fill, str) != (column.kind == "category"):
            raise Malformed(f"the fill of '{column.name}' is of the wrong kind")
    for model in result.models:
        levels = len(target.levels) - 1
        count = levels if model.equation.link == "category" else len(result.schema.targets) or 1
        if len(model.system()) != count:
            raise Malformed(f"model '{model.name}' must have {count} equations")
        pairs = zip(model.system(), cycle(result.schema.all_targets))
        for equation, own in (*pairs, *((each, target) for each in (model.equation, *model.front))):
            if len(equation.intercepts) != {"hazard": 1, "ordinal": levels}.get(
                equation.link or "", 0
            ):
                raise Malformed(f"the `intercepts` of model '{model.name}' do not suit its target")
            for tree in filter(None, (equation.prediction, equation.form)):
                _check_expression(tree, inputs, own)
            # Earlier releases left each sign where the tree has it.
            if equation.text not in (text(equation.tree), verbatim(equation.tree)):
                raise Malformed(f"the `text` and the `tree` of model '{model.name}' disagree")


def _check_expression(expression: Expression, inputs: tuple[Column, ...], gives: Column) -> None:
    is_category = {column.name: column.kind == "category" for column in inputs}
    for node in walk(expression):
        if isinstance(node, Variable | Level) and is_category.get(node.name) != isinstance(
            node, Level
        ):
            raise Malformed(f"'{gives.name}' reads '{node.name}', which is no such input")
    try:
        inference = Inference()
        inference.equate(inference.infer(expression, units_of(inputs)).unit, gives.unit)
    except UnitClash:
        raise Malformed(f"the units of '{gives.name}' do not agree") from None
