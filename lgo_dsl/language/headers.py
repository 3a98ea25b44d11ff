"""Units that come with a table: in its headers, or on its Pint quantities."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lgo_dsl.errors import InputError, SpecError
from lgo_dsl.language.units import parse_unit
from lgo_dsl.units.registry import is_everyday
from lgo_dsl.units.unit import Unit

# In round brackets, a short word may be a remark or the quantity's own symbol: Score (a),
# Depth (min), Side (L), Melting point (Tm), Minute ventilation (MV).
_DOUBTFUL = re.compile(
    r"[A-Za-z]|(?!Hz|Pa|Nm|Wh|Ah|Gy|Sv|Bq|IU|Kg)[A-Z][A-Za-z]|PSI|min|hr|in|at|as|am|pm|us"
    r"|second|minute|hour|day|week|month|year|foot|stone|turn|rev|degree|cell|cycle"
    r"|counts?|scores?|points?|units?"
)
_REMARK = re.compile(
    r"[\d\W]*\d[\d\W]*"  # (0-10)
    r"|[A-Za-z]+ ?\d{2,}|[A-Za-z]+ \d+|(?!([µμumcdk]?m|ft|in|yd|mi)[234]$)[A-Za-z]+\d"  # (T4)
    r"|\d+(\.\d+)? ?[A-Za-z]+"  # Wind speed (10 m)
    r"|(at|as|min) .*|.* (at|as|a|in|am|pm)( .*)?"  # (at 2 m), (mg/L as N)
    r"|(?!m/[shd]|g/[Lld]|U/[Ll]|1/[shdmK]|[NVWAS]/m|[JW]/K|[Ll]/[shd]|J/g|t/[hd])./."  # (m/f)
)
_ELEMENTS = {
    "K": ("potassium", "kalium"),
    "N": ("nitrogen",),
    "P": ("phosph",),
    "S": ("sulfur", "sulphur"),
    "W": ("tungsten",),
}

# A doubtful word is likely a unit beside the name or symbol of what it measures.
_MEASURES = {
    "m in foot": "length height width depth distance diameter radius thickness altitude elevation "
    "position displacement level visibility x y z l h d r s",
    "g stone": "mass weight birthweight dose intake m",
    "s min h hr d y us second minute hour day week month year": "time age duration period stay "
    "delay lag interval wear latency runtime survival follow-up sleep seconds hours days years t",
    "K C F": "temp temperature t",
    "N MN": "force load thrust tension weight drag lift f",
    "V MV": "voltage potential emf signal u v",
    "A": "current i",
    "W MW GW VA": "power load output demand generation capacity p",
    "J MJ GJ": "energy work heat e q",
    "L l": "volume capacity v",
    "PSI": "pressure p",
    "degree": "angle direction",
}


@dataclass(frozen=True)
class HeaderUnit:
    name: str  # the header without its unit
    unit: Unit
    is_sure: bool  # False where the brackets may hold something else
    is_likely: bool  # sure, or else a unit of what the name says: Length (m)


def header_unit(header: str, own: Mapping[str, Unit]) -> HeaderUnit | None:
    """The unit in square or round brackets at a header's end, if there may be one."""
    match = re.fullmatch(r"(.*?)\s*(?:\[([^\[\]]+)\]|\(((?:[^()]|\([^()]*\))+)\))", header, re.S)
    if not match:
        return None
    name, is_round = match[1], bool(match[3])
    written = " ".join((match[2] or match[3]).split())
    if is_round:  # Weight (in kg) is in no inches.
        written = re.sub(r"^in (?!Hg|H2O|lb)", "", written)
    if is_round and _REMARK.fullmatch(written):
        return None
    is_measure = _measures(written, name)
    is_doubtful = written in ("C", "F") or (is_round and bool(_DOUBTFUL.fullmatch(written)))
    is_symbol = len(written) <= 2 and name[:1].lower() == written[:1].lower()  # Area (A)
    if not is_measure and ((is_doubtful and is_symbol) or _is_element(written, name)):
        return None
    try:  # Coulombs and farads are rarer than temperatures.
        unit = parse_unit(f"deg{written}" if written in ("C", "F") else written, own)
    except SpecError:  # Brackets hold other things than units.
        return None
    is_plain = all(named.name in own or is_everyday(named.name) for named, _ in unit.factors)
    is_sure = not is_doubtful and (is_plain or not is_round)
    return HeaderUnit(name, unit, is_sure, is_sure or is_measure)


def _is_element(written: str, name: str) -> bool:
    return any(each in name.lower() for each in _ELEMENTS.get(written, ()))


def _measures(written: str, name: str) -> bool:
    """By the name's head noun: `time` in both "Run time" and "Time to failure"."""
    head = re.split(r"[ _](?:to|of|at|in|on|since|from|per)[ _]", name.lower())[0]
    noun = "".join(re.findall(r"[a-z-]+", head)[-1:])
    return any(
        written in units.split() and noun in nouns.split() for units, nouns in _MEASURES.items()
    )


def pint_unit(units: Any, own: Mapping[str, Unit]) -> Unit:
    """A unit of any Pint registry: in symbols where they mean the same here, else in words."""
    try:
        in_words = parse_unit(format(units, "C"), own)
    except SpecError as error:
        cause = error.diagnostics[0].message
        raise InputError(f"the unit '{units}' of a quantity cannot be read: {cause}") from None
    with suppress(SpecError):
        short = parse_unit(format(units, "~C").replace("Δ", "delta_"), own)
        if short.dimension == in_words.dimension and math.isclose(short.scale, in_words.scale):
            return short
    return in_words
