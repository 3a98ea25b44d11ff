"""The `data` statement."""

import codecs
from pathlib import Path
from typing import Literal

from lgo_dsl.expression.tree import ANONYMOUS
from lgo_dsl.language import blocks
from lgo_dsl.language.names import Names
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column, Data, Dialect, File, Generated, Sample

MAX_GENERATED_ROWS, MAX_GENERATED_VALUES = 10_000_000, 250_000_000
MAX_SEED = 2**32 - 1
SAMPLES = ("diabetes",)


def _separator(values: Node, names: Names) -> str:
    separator = blocks.string(values, names).replace("\\t", "\t")
    if len(separator) != 1 or separator.isalnum() or separator == '"':
        raise values.fault("a separator is one sign", 'for example ";", or "\\t" for a tab')
    return separator


def _encoding(values: Node, names: Names) -> str:
    name = blocks.string(values, names)
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        raise values.fault(
            f"unknown encoding '{name}'", 'for example "utf-8" or "cp1252"'
        ) from None
    return name


def _sheet(values: Node, names: Names) -> str | int:
    if blocks.single(values).kind == "string":
        return blocks.string(values, names)
    return int(blocks.number(1, 10_000, whole=True)(values, names))


def _column(role: str, kind: Literal["number", "category"]) -> blocks.Reader:
    def read(values: Node, names: Names) -> Column:
        header = blocks.string(values, names)
        return Column(ANONYMOUS + role, kind=kind, header=header, place=values.place)

    return read


def _is_word(values: Node, word: str) -> bool:
    return len(values.parts) == 1 and values[0].kind == "name" and values[0].text == word


def _group(values: Node, names: Names) -> Column | None:
    return None if _is_word(values, "none") else _column("group", "category")(values, names)


def _real_values(values: Node, names: Names) -> tuple[float, ...] | Literal["all"]:
    if _is_word(values, "all"):
        return "all"
    return tuple(blocks.quantity(each, names).value for each in values.parts)


_DESIGN_KEYS: dict[str, blocks.Reader] = {
    "weight": _column("weight", "number"),
    "weight_kind": blocks.choice("frequency", "sampling", "precision"),
    "group": blocks.Worded(_group, ("none",)),
    "real_values": blocks.Worded(_real_values, ("all",)),
}
_ROW_KEYS: dict[str, blocks.Reader] = {
    "missing": blocks.choice("error", "drop", "median", "impute"),
    "where": blocks.as_written,
}
_FILE_KEYS: dict[str, blocks.Reader] = {
    "separator": _separator,
    "decimal": blocks.choice(".", ","),
    "encoding": _encoding,
    "skip_rows": blocks.number(0, 1_000_000, whole=True),
    "missing_values": blocks.each(blocks.label),
    "sheet": _sheet,
    "label_case": blocks.choice("ignore", "keep"),
    "dates": blocks.choice("dmy", "mdy", "ymd"),
    "detection_limit": blocks.choice("limit", "half", "missing"),
}
_GENERATOR_KEYS: dict[str, blocks.Reader] = {
    "noise": blocks.number(0, 100),
    "seed": blocks.number(0, MAX_SEED, whole=True),
}
DATA_KEYS = {  # by the source
    "file": _FILE_KEYS | _ROW_KEYS | _DESIGN_KEYS,
    "sample": _ROW_KEYS | _DESIGN_KEYS,
    **dict.fromkeys(("random", "grid"), _GENERATOR_KEYS | _ROW_KEYS),
}


def read_data(statement: Node, names: Names, folder: Path) -> tuple[Data, Node | None]:
    """The statement, and its `where`, which can be checked only when the inputs are known."""
    origin, found = statement[0], blocks.entries(statement[1])
    function = origin[0].text if origin.kind == "call" and len(origin.parts) == 2 else None
    source: File | Sample | Generated
    if origin.kind == "string":
        keys = blocks.read_block(found, DATA_KEYS["file"], names, "a data file")
        dialect = Dialect(**{key: keys[key] for key in _FILE_KEYS if key in keys})
        source = File(folder / origin.text, dialect)
    elif function == "sample":
        keys = blocks.read_block(found, DATA_KEYS[function], names, "a sample")
        source = Sample(blocks.choice(*SAMPLES)(origin[1], names))
    elif function in ("random", "grid"):
        keys = blocks.read_block(found, DATA_KEYS[function], names, "generated data")
        count = blocks.number(2, MAX_GENERATED_ROWS, whole=True)(origin[1], names)
        settings = {key: keys[key] for key in _GENERATOR_KEYS if key in keys}
        source = Generated("grid" if function == "grid" else "random", count, **settings)
    else:
        hint = 'write data "table.csv", data sample("diabetes"), data random(1000) or data grid(21)'
        raise origin.fault("this is no source of data", hint)
    if "weight_kind" in keys and "weight" not in keys:
        raise found["weight_kind"].fault("there is no weight", 'add: weight = "HEADER"')
    stated = {key: keys[key] for key in ("missing", *_DESIGN_KEYS) if key in keys}
    infers_groups = keys.get("group", True) is not None
    return Data(source, origin.place, infers_groups=infers_groups, **stated), keys.get("where")
