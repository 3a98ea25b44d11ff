"""Single unit names, read through Pint. The grammar, not Pint, parses compound units."""

import re
import shutil
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

from lgo_dsl.cache import place_for
from lgo_dsl.errors import InputError, suggest
from lgo_dsl.units import names
from lgo_dsl.units.prefixes import PREFIXED_ONLY, PREFIXES_IN_USE
from lgo_dsl.units.unit import ONE, Unit

if TYPE_CHECKING:
    import pint

COMMON = (
    *("m", "kg", "g", "mg", "L", "mL", "dL", "mol", "mmol", "mmHg", "Pa", "kPa", "Hz", "kW"),
    *("degC", "degF", "second", "minute", "hour", "day", "week", "year", "meter", "litre"),
    *("percent", "bpm", "rpm", "mEq"),
)
DERIVED = ("m", "kg", "s", "N", "Pa", "J", "W", "V", "A", "ohm")


class UnitNameError(InputError):
    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


def lookup(name: str, own: Mapping[str, Unit]) -> Unit:
    """The unit that a name stands for. A spec's own units come first."""
    name = names.SPELLINGS.get(name, name)
    if name in own:
        return own[name]
    for meant in (name, *[name.removesuffix("s")] * (len(name) > 3)):
        if meant in names.AMBIGUOUS:
            raise UnitNameError(f"the unit '{name}' is ambiguous", names.AMBIGUOUS[meant])
    if re.fullmatch(r"[kmµμu]?([A-Z]|Pa|Nm)s", name):
        # Pint would read the s as a plural.
        raise UnitNameError(
            f"the unit '{name}' is ambiguous", f"write {name[:-1]}*s or {name[:-1]}"
        )
    if (unit := _known(name)) is not None:
        return unit
    if name.startswith("delta_") and (scale := lookup(name.removeprefix("delta_"), own)).offset:
        return scale.difference
    hint = suggest(name, [*own, *COMMON], f"declare a unit of your own with: unit {name}")
    if (parts := _parts(name)) and parts[0]:
        hint += f" (if {''.join(parts)} is meant, write that in full)"
    raise UnitNameError(f"unknown unit '{name}'", hint)


def is_everyday(name: str) -> bool:
    """False for the likes of hand, link and Ba, which Pint knows and few tables mean."""
    prefix, stem = _parts(name) or ("", "")
    is_ours = name in names.ALIASES or name in names.COUNTS or name in names.OWN_DIMENSIONS
    return is_ours or not stem or bool(prefix) or stem in PREFIXES_IN_USE


def stem_of(name: str) -> str:
    """Pint's name for the unit, without a prefix: hertz for kHz."""
    return (_parts(name) or ("", name))[1]


def tidy(unit: Unit) -> Unit:
    """W for N*m*rpm. N*m stays, since it is as likely a torque as an energy."""
    named = (lookup(name, {}) for name in DERIVED if len(unit.factors) > 1 + (name == "J"))
    return next((each for each in named if each.dimension == unit.dimension), unit)


def _known(name: str) -> Unit | None:
    if name == "dimensionless":
        return ONE
    if name in names.COUNTS:
        return Unit.named(name)
    if name in names.OWN_DIMENSIONS:
        return Unit.base(name, names.OWN_DIMENSIONS[name])
    if name in names.ALIASES:
        scale, powers = names.ALIASES[name]
        product = ONE
        for part, power in powers.items():
            product *= lookup(part, {}) ** power
        return Unit.named(name, scale * product.scale, product.dimension)
    for prefix, scale in names.PREFIXES.items():
        if name.startswith(prefix) and name[len(prefix) :] in names.TAKES_PREFIX:
            stem = lookup(name[len(prefix) :], {})
            return Unit.named(name, scale * stem.scale, stem.dimension)
    return _from_pint(name)


def _from_pint(name: str) -> Unit | None:
    from pint import PintError

    registry, parts = _registry(), _parts(name)
    if parts is None or not _is_written_so(name, *parts):
        return None
    try:
        canonical = "".join(parts)
        zero, one, two = (registry.Quantity(v, canonical).to_base_units() for v in (0.0, 1.0, 2.0))
    except PintError:
        return None
    if abs(two.m - 2 * one.m + zero.m) > 1e-9 * abs(one.m):
        return Unit.base(name, canonical)  # A logarithmic scale: no factor converts it.
    dimension = tuple(
        (base.strip("[]"), Fraction(float(power)).limit_denominator(12))  # type: ignore[arg-type]
        for base, power in sorted(one.dimensionality.items())
    )
    scale = registry.Quantity(1.0, f"delta_{canonical}").to_base_units().m if zero.m else one.m
    return Unit.named(name, float(f"{scale:.15g}"), dimension, float(zero.m))


@cache
def _parts(name: str) -> tuple[str, str] | None:
    """The prefix and the unit, in Pint's words."""
    readings = _registry().parse_unit_name(name)
    return min(((prefix, stem) for prefix, stem, _ in readings), key=_has_prefix, default=None)


def _has_prefix(parts: tuple[str, str]) -> bool:
    return bool(parts[0])


def _is_written_so(name: str, prefix: str, stem: str) -> bool:
    """Whether people put this prefix, and any plural s, on this unit."""
    is_plural = name.endswith("s") and _parts(name[:-1]) == (prefix, stem)
    if is_plural and len(name) <= 3 and name not in names.SHORT_PLURALS:
        return False
    if not prefix or name.startswith(prefix):
        return True
    symbols = [*PREFIXES_IN_USE.get(stem, ()), *PREFIXED_ONLY.get(stem, ())]
    return any(_parts(f"{symbol}second") == (prefix, "second") for symbol in symbols)


@cache
def _registry() -> "pint.UnitRegistry":
    """Built once because that is slow, and never changed afterwards."""
    import pint

    if folder := place_for("units"):
        try:
            return pint.UnitRegistry(cache_folder=folder)
        except Exception:  # Pint never replaces a torn file, and unpickling one may raise anything.
            shutil.rmtree(folder, ignore_errors=True)
    return pint.UnitRegistry()
