"""What the text between square brackets means."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from lgo_dsl.expression.dimensions import MAX_UNIT_EXPONENT
from lgo_dsl.language.parse import parse_part
from lgo_dsl.language.syntax import Node
from lgo_dsl.units import names
from lgo_dsl.units.registry import UnitNameError, lookup
from lgo_dsl.units.unit import ONE, Unit

VOLUME = (("length", Fraction(3)),)
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", "^*() ")


def parse_unit(text: str, own: Mapping[str, Unit]) -> Unit:
    """A unit that stands outside a spec, as in a header."""
    return read_unit(parse_part(text, "unit_text", "unit"), own)


def read_unit(node: Node | None, own: Mapping[str, Unit]) -> Unit:
    """In a compound unit, such as J/(kg*degC), a degree is a difference."""
    if node is None or node.kind == "no_unit":
        return ONE
    if node.kind == "unit":
        return read_unit(node[0], own)
    if node.kind == "unit_inverse":
        return read_unit(node[1], own).difference ** -1
    if node.kind == "unit_run":
        first, *rest = (_power(each, own) for each in _join_words(node.parts))
        for unit in rest:
            first = first.difference * unit.difference
        return _bounded(first, node)
    left, sign, right = node[0], node[1].token, read_unit(node[2], own).difference
    if sign == "*" and _digits(left) == "10" and _digits(node[2]):
        raise node.fault("10*9 may be a product or a power", "write a power as 10^9")
    if sign != "/":
        return _bounded(read_unit(left, own).difference * right, node)
    letter = left[0][0].token if left.kind == "unit_run" and left[0][1] is None else ""
    if letter in names.CELL_COUNTS and letter not in own and right.dimension == VOLUME:
        return Unit.named("10", 10.0) ** names.CELL_COUNTS[letter] / right
    return _bounded(read_unit(left, own).difference / right, node)


def _digits(node: Node) -> str:
    """The number that a run consists of, if it does."""
    is_lone = node.kind == "unit_run" and len(node.parts) == 1 and node[0][1] is None
    return node[0][0].token if is_lone and node[0][0].kind == "UNIT_NUMBER" else ""


def _join_words(powers: tuple[Node, ...]) -> list[Node]:
    joined = [powers[0]]
    for power in powers[1:]:
        before, after = joined[-1][0].token, power[0].token
        word = before + after if before + after in names.TWO_WORDS else None
        word = word or (names.TEMPERATURE_SCALES.get(after) if before in names.DEGREES else None)
        if word and joined[-1][1] is None:
            joined[-1] = replace(power, parts=(replace(power[0], token=word), power[1]))
        else:
            joined.append(power)
    return joined


def _power(node: Node, own: Mapping[str, Unit]) -> Unit:
    base, exponent = node.parts
    if base.kind == "UNIT_NAME":
        try:
            unit = lookup(base.token, own)
        except UnitNameError as error:
            raise base.fault(str(error), error.hint) from None
    elif base.kind == "UNIT_NUMBER":
        scale = float(base.token)
        if not 0 < scale < math.inf:
            raise base.fault("a number in a unit must be positive and finite")
        if slip := re.fullmatch(r"10[eE]\+?(\d+)|10(3|6|9|12)", base.token):
            hint = f"write 10^{slip[1] or slip[2]} for a power of ten"
            raise base.fault(f"the number {base.token} in a unit is ambiguous", hint)
        unit = ONE if scale == 1 else Unit.named(base.token, scale)
    else:
        unit = read_unit(base, own)
    if exponent is None:
        return unit
    digits = exponent.token.translate(_DIGITS)
    if len(digits) > 8 or (digits.partition("/")[2].strip("0") == "" and "/" in digits):
        raise exponent.fault("this is no exponent for a unit", "write a small number, or (1/3)")
    # In Nm2, Nm3/h and ms-1, the exponent is often that of the last letter alone.
    is_run_on = base.token == "ms" and "-" in digits
    is_run_on |= base.token.endswith("Nm") and ("-" in digits or exponent.token[0] not in "^*")
    if is_run_on and base.token not in own:
        whole, apart = f"({base.token})^{digits}", f"{base.token[:-1]}*{base.token[-1]}^{digits}"
        raise node.fault(
            f"'{base.token}{exponent.token}' is ambiguous", f"write {apart} or {whole}"
        )
    return _bounded(unit.difference ** Fraction(digits), node)


def _bounded(unit: Unit, node: Node) -> Unit:
    if any(abs(power) > MAX_UNIT_EXPONENT for _, power in unit.factors):
        raise node.fault(f"a unit's exponent must lie within ±{MAX_UNIT_EXPONENT}")
    if sum(abs(power * math.log10(named.scale)) for named, power in unit.factors) > 250:
        raise node.fault("this unit is too large or too small to compute with")
    return unit
