"""Pairs of units with one dimension whose conversion would not be what the user means."""

import math
from fractions import Fraction

from lgo_dsl.units.registry import stem_of
from lgo_dsl.units.unit import Unit

FREQUENCY = (("time", Fraction(-1)),)
_TURNS = {"RPM", "rev", "revs", "turn", "revolutions_per_minute", "revolutions_per_second"}
_ANGLES = _TURNS | {"radian", "degree", "°"}
_CYCLES = {"hertz", "bpm", "BPM", "cpm", "cycle", "cycles", "beats", "breaths"}


def counts_turns(unit: Unit) -> bool:
    return bool(_stems(unit) & _TURNS)


def misleading(first: Unit, second: Unit) -> str:
    """Why a value in one unit must not be converted to the other; empty where it may."""
    for one, other in ((first, second), (second, first)):
        if one.offset and other.is_difference:
            return (
                f"[{one}] is a temperature and [{other}] a difference of temperatures; "
                f"write a difference in [{one.difference}]"
            )
        if str(one) == "mmol/mol" and str(other) in ("%", "percent"):
            return (
                "HbA1c in [mmol/mol] and in [%] are two clinical scales that no factor converts "
                "(48 mmol/mol is 6.5 %); use one of them throughout"
            )
        if one.dimension == FREQUENCY and counts_turns(one) and not _stems(other) & _ANGLES:
            return (
                f"[{one}] counts 2π radians a turn, which [{other}] does not; "
                "write both in [rpm], [rps] or [rad/s]"
            )
    return ""


def lacks_two_pi(first: Unit, second: Unit) -> str:
    """The same for rad/s and Hz, or mm/rev and mm, between which a formula may put the 2π."""
    for one, other in ((first, second), (second, first)):
        if one.dimension != other.dimension or _stems(other) & _ANGLES:
            continue
        is_per_turn = counts_turns(Unit(tuple(each for each in one.factors if each[1] < 0)))
        if is_per_turn or (_stems(one) & _ANGLES and _stems(other) & _CYCLES):
            return (
                f"[{one}] counts 2π radians a turn, which [{other}] does not; "
                f"write both in [{one}] or both in [{other}]"
            )
    return ""


def in_cycles_or_turns(value: float, source: Unit, target: Unit) -> float | None:
    """A stated rate between hertz and rpm or rad/s, a cycle being a turn; None for other units."""
    for angular, cyclic, factor in ((source, target, 1 / math.tau), (target, source, math.tau)):
        is_rate = source.dimension == target.dimension == FREQUENCY
        if is_rate and _stems(angular) & _ANGLES and _stems(cyclic) & _CYCLES:
            return float(f"{value * source.scale / target.scale * factor:.15g}")
    return None


def _stems(unit: Unit) -> set[str]:
    return {each for named, _ in unit.factors for each in (named.name, stem_of(named.name))}
