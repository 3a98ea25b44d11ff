"""The keys of every kind of block, for tools that offer them or look into their values."""

from collections.abc import Mapping

from lgo_dsl.language.architectures import ARCHITECTURE_KEYS
from lgo_dsl.language.blocks import Reader
from lgo_dsl.language.columns import INPUT_KEYS
from lgo_dsl.language.definitions import ANCHOR_KEYS, PARAM_KEYS
from lgo_dsl.language.models import MODEL_KEYS
from lgo_dsl.language.sources import DATA_KEYS
from lgo_dsl.language.studies import STUDY_KEYS
from lgo_dsl.language.targets import RATE_KEYS, TARGET_KEYS

_KEYS = {
    "input": INPUT_KEYS,
    "rate": RATE_KEYS,
    "param": PARAM_KEYS,
    "anchor": ANCHOR_KEYS,
    "model": MODEL_KEYS,
    "architecture": ARCHITECTURE_KEYS,
    "study": STUDY_KEYS,
}
# The keys whose values name something other than a value, and what that is.
NAMING_KEYS = {
    "operators": "operator",
    "placeholder": "operator",
    "errors": "likelihood",
    "model": "model",
    "architecture": "architecture",
}
HEADER_KEYS = ("weight", "group")


def keys_of(statement: str, variety: str = "") -> Mapping[str, Reader]:
    """`variety` is the source of data, or the type of a target. Without it, all of their keys."""
    if statement == "data":
        return DATA_KEYS.get(variety, DATA_KEYS["file"] | DATA_KEYS["random"])
    if statement == "target":
        return {
            key: reader
            for key, (types, reader) in TARGET_KEYS.items()
            if not variety or variety in types
        }
    return _KEYS.get(statement, {})
