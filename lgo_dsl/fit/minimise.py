"""Damped Gauss-Newton from many points at once. Every fit of non-linear numbers runs on it."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats

Members = NDArray[np.intp]
Mask = NDArray[np.bool_] | bool
LEAST_DAMPING = 1e-14  # which keeps redundant numbers solvable in double precision
LEAST_FALL = 0.1  # the share of a positive number that a step must leave


class NormalEquations(NamedTuple):
    """For each member, a step d is expected to give: loss - 2 d'gradient + d'curvature d.

    For least squares they are r'r, J'r and J'J. A number with no curvature is not moved.
    """

    loss: Floats  # (members,)
    gradient: Floats  # (members, numbers)
    curvature: Floats  # (members, numbers, numbers)


class Status(IntEnum):
    CONVERGED = 0  # An undamped step promises no gain worth having.
    STALLED = 1  # It promises one, and no step delivers: a kink, a domain's edge, or rounding.
    OUT_OF_STEPS = 2
    DROPPED = 3  # It was not among the `survivors`.
    NOT_FINITE = 4  # Its start has no loss.


class Minima(NamedTuple):
    points: Floats
    losses: Floats  # infinite where the status is NOT_FINITE
    statuses: NDArray[np.int_]


@np.errstate(all="ignore")  # A step that overflows has no finite loss, and is not taken.
def minimise(
    measure: Callable[[Floats, Members], NormalEquations],
    starts: Floats,
    steps: int,
    *,
    low: Floats | float = -np.inf,
    high: Floats | float = np.inf,
    positive: Mask = False,
    held: Mask = False,
    tolerance: float = 1e-12,
    negligible: float = 0.0,
    damping: float = 1e-4,
    survivors: Sequence[float] = (),
) -> Minima:
    """`measure(points, members)` is given some rows of `starts`, moved, and their indices.

    It is called once, and then once for each step. Bounds and masks broadcast against `starts`.
    A positive number falls at most tenfold in a step. A member stops once it can gain no more than
    `negligible` plus `tolerance` of its loss. `survivors` holds, for each of the first steps, the
    share of all members that take it, the lowest losses first.
    """
    points, zeros = np.array(starts, float), np.zeros(np.shape(starts))
    low, high = np.where(held, points, low + zeros), np.where(held, points, high + zeros)
    fall = np.where(positive, LEAST_FALL, np.nan) + zeros
    state = NormalEquations._make(np.array(x, float) for x in measure(points, np.arange(len(low))))
    losses, gradients, curvatures = state
    losses[~np.isfinite(losses)] = np.inf
    statuses = np.where(losses < np.inf, Status.OUT_OF_STEPS, Status.NOT_FINITE)
    dampings, failures = np.full(len(points), damping), np.zeros(len(points))
    live = np.flatnonzero(losses < np.inf)
    for step in range(steps):
        if step < len(survivors):
            ranks = np.argsort(np.argsort(losses, kind="stable"))
            is_dropped = ranks[live] > survivors[step] * len(points)
            statuses[live[is_dropped]], live = Status.DROPPED, live[~is_dropped]
        here, gradient, curvature = points[live], gradients[live], curvatures[live]
        free = np.where(gradient < 0, here > low[live], here < high[live])
        move, promised = damped_step(gradient, curvature, free, dampings[live])
        least_gain = tolerance * losses[live] + negligible
        if (slow := ~(promised > least_gain)).any():  # Only the damping may be to blame.
            move[slow], promised[slow] = damped_step(
                gradient[slow], curvature[slow], free[slow], np.array([LEAST_DAMPING])
            )
            dampings[live[slow]] = LEAST_DAMPING
            converged = ~(promised > least_gain)
            done = converged | (slow & (failures[live] > 0))
            statuses[live[done]] = np.where(converged[done], Status.CONVERGED, Status.STALLED)
            live, here, move, promised = live[~done], here[~done], move[~done], promised[~done]
        if not len(live):
            break
        trial = np.fmax(here + move, fall[live] * here).clip(low[live], high[live])
        there = measure(trial, live)
        delivered = (losses[live] - there.loss) / promised
        better = (delivered > 0) & np.isfinite(there.loss)
        for kept, new in zip((points, *state), (trial, *there), strict=True):
            kept[live[better]] = new[better]
        failures[live] = np.where(better, 0, failures[live] + 1)
        dampings[live] = next_dampings(dampings[live], delivered, failures[live])
    return Minima(points, losses, statuses)


def next_dampings(dampings: Any, delivered: Any, failures: Any) -> Any:
    """`delivered` is the share of its promise that a step kept; `failures` are those in a row."""
    xp = dampings.__array_namespace__()
    eased = xp.where(delivered > 0.75, 0.1, xp.where(delivered > 0.25, 0.5, 2))
    factors = xp.where(failures > 0, 5**failures, eased)
    return xp.maximum(dampings * factors, LEAST_DAMPING)


def damped_step(
    gradient: Floats, curvature: Floats, free: Mask, damping: Floats
) -> tuple[Floats, Floats]:
    """The step and the gain that it promises. Each number is scaled, so units do not matter.

    The arrays are NumPy's or JAX's.
    """
    xp: Any = gradient.__array_namespace__()
    scale = curvature.diagonal(0, 1, 2) ** -0.5
    scale = xp.where(free & xp.isfinite(scale + gradient), scale, 0)
    matrix = curvature * scale[:, :, None] * scale[:, None, :]
    pull, is_diagonal = xp.where(scale > 0, gradient * scale, 0), np.eye(scale.shape[1], dtype=bool)
    matrix = xp.where(xp.isfinite(matrix), matrix, 0)
    matrix = xp.where(is_diagonal, 1 + damping[:, None, None], matrix)
    try:
        move = xp.linalg.solve(matrix, pull[..., None])[..., 0]
    except np.linalg.LinAlgError:  # Sums in single precision can cancel the damping exactly.
        move = (np.linalg.pinv(matrix) @ pull[..., None])[..., 0]
    # Such sums can also be indefinite. The step then fails, and more damping mends it.
    return scale * move, abs((move * (pull + damping[:, None] * move)).sum(axis=1))
