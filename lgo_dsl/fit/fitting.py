"""Levenberg-Marquardt on the learned constants of many trees at once."""

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.evaluator import Evaluator, NormalEquations
from lgo_dsl.fit.tape import Tapes

MAX_DAMPING = 1e10


def fit_constants(
    evaluator: Evaluator,
    tapes: Tapes,
    steps: int,
    lowest: Floats | float = -np.inf,
    highest: Floats | float = np.inf,
    tolerance: float = 1e-12,
) -> tuple[Floats, Floats]:
    """Each tree's fitted constants and their loss, which is infinite where a value is not finite.

    The bounds broadcast against `tapes.constants`. A lower bound of exactly 0 is approached but
    never reached, which keeps a Pos positive. A tree stops once a step gains less than
    `tolerance` of its loss.
    """
    constants = tapes.constants.copy()
    low, high = np.broadcast_to(lowest, constants.shape), np.broadcast_to(highest, constants.shape)
    state = evaluator.normal_equations(tapes)
    damping = np.full(len(constants), 1e-3)
    live = np.flatnonzero(np.isfinite(state.loss) & (tapes.learned > 0))
    for _ in range(steps):
        if not len(live):
            break
        here = NormalEquations._make(part[live] for part in state)
        trial = _step(constants[live], here, damping[live], low[live], high[live])
        there = evaluator.normal_equations(tapes.take(live)._replace(constants=trial))
        better = there.loss < here.loss
        constants[live[better]] = trial[better]
        for kept, new in zip(state, there, strict=True):
            kept[live[better]] = new[better]
        damping[live] = np.maximum(damping[live] * np.where(better, 0.1, 8), 1e-15)
        settled = np.abs(here.loss - there.loss) <= tolerance * here.loss
        live = live[~settled & (damping[live] < MAX_DAMPING)]
    return constants, state.loss


def _step(at: Floats, state: NormalEquations, damping: Floats, low: Floats, high: Floats) -> Floats:
    """One damped step, scaled by the Jacobian's columns so that units do not matter."""
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.diagonal(state.curvature, axis1=1, axis2=2))
        pinned = ((at <= low) & (state.gradient < 0)) | ((at >= high) & (state.gradient > 0))
        scale = np.where((norms > 0) & np.isfinite(norms) & ~pinned, 1 / norms, 0)
        matrix = np.nan_to_num(state.curvature * scale[:, :, None] * scale[:, None, :])
        matrix += damping[:, None, None] * np.eye(at.shape[1])
        pull = np.nan_to_num(state.gradient * scale)
        moved = at + scale * np.linalg.solve(matrix, pull[..., None])[..., 0]
    return np.clip(moved, np.where(low == 0, at / 10, low), high)
