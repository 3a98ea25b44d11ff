"""What kind of thing an operator is, found by trying it, so that no search needs its name."""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats, apply
from lgo_dsl.expression.elementary import ELEMENTARY, GREATER, LESS
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import Call, Operator, Role


class Step(NamedTuple):
    """The limit of a gate as it steepens: 1, or its argument, on one side of its Thr; else 0."""

    side: Literal["above", "below"]
    keeps_magnitude: bool
    steep: float  # a value of its Pos arguments at which it is that step


def _probe(operator: Operator, feature: object, threshold: object, positive: float) -> Floats:
    values = {Role.FEAT: feature, Role.THR: threshold, Role.POS: positive, Role.REAL: 1.0}
    with np.errstate(all="ignore"):
        arguments = [np.asarray(values[role], dtype=float) for role in operator.roles]
        return np.asarray(apply(operator, arguments, "numpy"))


@lru_cache(maxsize=512)
def step_limit(operator: Operator) -> Step | None:
    roles = operator.roles
    if roles.count(Role.FEAT) != 1 or roles.count(Role.THR) != 1 or Role.REAL in roles:
        return None
    x = np.array([0.5, 2.0, 2.99, 3.01, 4.0, 50.0])
    for steep in (1e9, 1e-9):  # A Pos may be a steepness or a width.
        values = _probe(operator, x, 3.0, steep)
        for step in (Step(s, k, steep) for s in ("above", "below") for k in (False, True)):
            limit = ((x > 3) == (step.side == "above")) * (x if step.keeps_magnitude else 1)
            if np.allclose(values, limit, atol=1e-5):
                return step
    return None


def step_of(gate: Call) -> Call:
    """The comparison that holds where a gate with a step limit is open."""
    limit, (argument, index) = step_limit(gate.operator), next(thresholds_of(gate))
    return (GREATER if limit and limit.side == "above" else LESS)(argument, gate.arguments[index])


@lru_cache(maxsize=512)
def is_switch(operator: Operator) -> bool:
    """Whether moving the Thr takes the value one way between two levels, unlike a peak or bend."""
    with np.errstate(all="ignore"):
        up = _probe(operator, 1e3, 1e3 * np.geomspace(1e-4, 1e4, 81), 2.0)
        down = _probe(operator, 1e3, np.array([-1e6, -1e7]), 2.0)
        rise, steps = abs(up[-1] - up[0]), np.diff(up)
        monotone = (steps >= -1e-9 * rise).all() or (steps <= 1e-9 * rise).all()
        levels_off = (
            abs(up[-1] - up[-10]) < 0.01 * rise and not abs(down[1] - down[0]) > 0.01 * rise
        )
    return bool(rise > 0 and monotone and levels_off)


@lru_cache(maxsize=512)
def connective(operator: Operator) -> Literal["and", "or"] | None:
    """The logic that an operator follows on gates.

    A plugin's is tried on half-open gates too: sqrt(p * q) agrees with `and` on 0 and 1 alone.
    """
    if operator.roles != (Role.FEAT, Role.FEAT):
        return None
    levels = [0.0, 1.0] if operator in ELEMENTARY.values() else [0.0, 0.3, 0.8, 1.0]
    p, q = (each.ravel() for each in np.meshgrid(levels, levels))
    with np.errstate(all="ignore"):
        values = np.asarray(apply(operator, [p, q], "numpy"))
    if any(np.allclose(values, each) for each in (p * q, np.minimum(p, q))):
        return "and"
    return "or" if any(np.allclose(values, e) for e in (p + q - p * q, np.maximum(p, q))) else None


def joins_gates(operator: Operator) -> bool:
    """Whether it is a plugin's `and` or `or`, which `*` and `min` are only by the way."""
    return operator.body is not None and connective(operator) is not None
