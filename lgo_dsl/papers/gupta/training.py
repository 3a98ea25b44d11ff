"""Gupta's protocol: search at a high temperature, then harden. Each trial has its own phase."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from lgo_dsl.expression.architecture import Network
from lgo_dsl.expression.compute import Floats
from lgo_dsl.papers.gupta.logits import penalty, weights
from lgo_dsl.papers.gupta.ranges import real_levels
from lgo_dsl.papers.gupta.soft import loss_and_slopes

STEPS = 8000  # three quarters to search, and one to harden
LEARNING_RATE, PENALTY = 0.01, 0.02
WARM, COLD = 2.5, 0.01
PATIENCE, PROGRESS, GOOD_LOSS = 4200, 1e-3, 0.01
MAX_FAILURES, MAX_RESTARTS = 50, 100
STRIDE = 100  # steps between looks at the clock and at the gradient
LANES = 64  # XLA leaves shorter loops unvectorised, so fewer trials would cost no less
MAX_ROWS = 1024  # and every table is padded to it, so that one program serves all

_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


class _Trial(NamedTuple):
    logits: Array
    optimiser: Any
    gradient: Array
    best: Array
    best_loss: Array
    budget: Array  # the most steps, in both phases
    steps: Array
    hardened: Array  # steps; -1 during the search
    stalled: Array  # steps since the loss last made progress
    failures: Array  # steps in a row without a finite loss
    restarts: Array

    @property
    def finished(self) -> Array:
        return (self.hardened >= self.budget // 4) | (self.restarts > MAX_RESTARTS)

    @property
    def hardness(self) -> Array:
        return jnp.maximum(self.hardened, 0) / (self.budget // 4)

    @property
    def temperature(self) -> Array:
        return WARM * (COLD / WARM) ** (self.hardness**2)

    def restored(self) -> "_Trial":
        return self._replace(logits=self.best, optimiser=_OPTIMISER.init(self.best))


class Trained(NamedTuple):
    logits: Floats  # (trials, parameters), each trial's best state
    gradients: list[Floats]  # at every STRIDE steps; NaN for a trial that has left its search


def train(
    network: Network, starts: Floats, rows: Floats, steps: int, stop: Callable[[], bool]
) -> Trained:
    """`rows` holds a column for each of the network's terminals, and then the target."""
    ranges = zip(rows.min(axis=0).tolist(), rows.max(axis=0).tolist(), strict=True)
    real = real_levels(network, dict(zip(network.terminals, ranges, strict=False)))
    count, gradients = len(starts), []
    padded = np.pad(starts, ((0, -count % LANES), (0, 0)), mode="edge")
    with jax.enable_x64(False), np.errstate(over="ignore"):
        trials = _start(padded.astype(np.float32), np.full(len(padded), steps, np.int32))
        table = jnp.asarray(np.pad(rows, ((0, MAX_ROWS - len(rows)), (0, 0))).astype(np.float32))
        while True:
            trials, finished = _advance(network, real, trials, table, len(rows))
            searching = np.asarray((trials.hardened < 0) & ~trials.finished)[:count, None]
            if searching.any():
                gradients.append(np.where(searching, np.asarray(trials.gradient)[:count], np.nan))
            if finished or stop():
                return Trained(np.asarray(trials.best, dtype=float)[:count], gradients)


@jax.jit
@jax.vmap
def _start(logits: Array, budget: Array) -> _Trial:
    zero, optimiser = jnp.int32(0), _OPTIMISER.init(logits)
    counters = zero, zero - 1, zero, zero, zero
    return _Trial(logits, optimiser, 0 * logits, logits, jnp.float32(np.inf), budget, *counters)


@partial(jax.jit, static_argnums=(0, 1))
def _advance(
    network: Network, real: int, trials: _Trial, rows: Array, count: Array
) -> tuple[_Trial, Array]:
    def step(_: Array, trials: _Trial) -> _Trial:
        trials = jax.vmap(_change_phase)(trials)
        soften = jax.vmap(partial(weights, network), out_axes=-1)
        levels, pull = jax.vjp(lambda logits: soften(logits, trials.temperature), trials.logits)
        loss, slopes = loss_and_slopes(network, real, levels, rows, count)
        return jax.vmap(partial(_update, network))(trials, loss, *pull(slopes))

    trials = lax.fori_loop(0, STRIDE, step, trials)
    return trials, trials.finished.all()


def _either(condition: Array, chosen: _Trial, otherwise: _Trial) -> _Trial:
    return jax.tree.map(partial(jnp.where, condition), chosen, otherwise)


def _change_phase(trial: _Trial) -> _Trial:
    settled = (trial.stalled >= PATIENCE) & (trial.best_loss < GOOD_LOSS)
    moves_on = (trial.hardened < 0) & (settled | (trial.steps >= trial.budget * 3 // 4))
    return _either(moves_on, trial.restored()._replace(hardened=jnp.int32(0)), trial)


def _update(network: Network, trial: _Trial, loss: Array, gradient: Array) -> _Trial:
    t = trial.hardness
    gradient += PENALTY * t * jax.grad(partial(penalty, network))(trial.logits, trial.temperature)
    # Clipping keeps only a large gradient's direction, and its norm could overflow.
    scaled = gradient / jnp.maximum(abs(gradient).max(), 1)
    direction, optimiser = _OPTIMISER.update(scaled, trial.optimiser)
    logits = trial.logits - LEARNING_RATE * jnp.maximum(0.01, (1 - t) ** 2) * direction
    counted = trial._replace(
        gradient=scaled,
        steps=trial.steps + 1,
        hardened=trial.hardened + (trial.hardened >= 0),
        stalled=trial.stalled + 1,
    )
    stepped = counted._replace(
        logits=logits,
        optimiser=optimiser,
        best=jnp.where(loss < trial.best_loss, logits, trial.best),
        best_loss=jnp.minimum(loss, trial.best_loss),
        stalled=jnp.where(loss < (1 - PROGRESS) * trial.best_loss, 0, counted.stalled),
        failures=jnp.int32(0),
    )
    skipped = _either(
        trial.failures + 1 >= MAX_FAILURES,
        counted.restored()._replace(failures=jnp.int32(0), restarts=trial.restarts + 1),
        counted._replace(failures=trial.failures + 1),
    )
    finite = jnp.isfinite(loss) & jnp.isfinite(gradient).all()
    return _either(trial.finished, trial, _either(finite, stepped, skipped))
