"""A system's solution from a start, by Diffrax. One that blows up ends in NaN, and never hangs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from lgo_dsl.dynamics.trajectories import Variables
from lgo_dsl.expression.compute import Columns, Floats, apply
from lgo_dsl.expression.tree import Expression, Leaf, Number, Variable, fold, freeze
from lgo_dsl.fit.devices import computing, find

CHUNK = 128  # intervals in one call, so that a table's length costs no compilation
MOST_STEPS = 100_000  # between two rows
TOLERANCE = 1e-10
LEAST_STEP = 1e-13  # of an interval. One so short is taken, and so crosses a jump in a rate.


def integrate(
    equations: Sequence[Expression], variables: Variables, start: ArrayLike, columns: Columns
) -> Floats:
    """(rows, states) at the times in `columns`, the first of which is that of `start`."""
    rows = np.arange(len(columns[variables.time]))
    return integrate_over(equations, variables, start, columns, rows)


def integrate_over(
    equations: Sequence[Expression],
    variables: Variables,
    start: ArrayLike,
    columns: Columns,
    rows: np.ndarray,
) -> Floats:
    """The same on some of the rows, which may go back in time."""
    right_sides = variables.right_sides([freeze(each) for each in equations])
    drivers = variables.drivers(right_sides)
    lengths = np.diff(columns[variables.time][rows])
    driven = variables.driven(drivers, columns, rows[:-1], rows[1:]).transpose(2, 0, 1)
    states = np.full((len(rows), len(equations)), np.nan)
    states[0] = start
    solve = _solver(tuple(right_sides), (*map(Variable, variables.states), *drivers))
    with computing(find("cpu"), np.float64):
        for first in range(0, len(lengths), CHUNK):
            part = slice(first, first + CHUNK)
            spare = (0, CHUNK - len(lengths[part]))
            padded = np.pad(lengths[part], spare), np.pad(driven[part], (spare, (0, 0), (0, 0)))
            states[1:][part] = np.asarray(solve(states[first], *padded))[: len(lengths[part])]
    return states


@lru_cache(maxsize=32)
def _solver(right_sides: tuple[Expression, ...], leaves: tuple[Leaf, ...]) -> Callable[..., Array]:
    def rates(share: Any, state: Array, interval: Any) -> Array:
        length, (before, after) = interval
        values = dict(zip(leaves, [*state, *(before + share * (after - before))], strict=True))

        def leaf(node: Leaf) -> Any:
            return float(node.value) if isinstance(node, Number) else values[node]

        found = (fold(e, leaf, lambda o, given: apply(o, given, "jax")) for e in right_sides)
        return length * jnp.array([*found], float)

    def across(state: Array, interval: Any) -> Array:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(rates),
            diffrax.Tsit5(),
            0.0,
            1.0,
            1.0,
            state,
            interval,
            stepsize_controller=diffrax.PIDController(
                TOLERANCE, 1e-300, dtmin=LEAST_STEP, norm=lambda errors: jnp.abs(errors).max()
            ),
            event=diffrax.Event(lambda t, y, args, **_: ~jnp.isfinite(y).all()),
            adjoint=diffrax.ForwardMode(),
            max_steps=MOST_STEPS,
            throw=False,
        )
        end = solution.ys[0]
        is_sound = (solution.result == diffrax.RESULTS.successful) & jnp.isfinite(end).all()
        return jnp.where(is_sound, end, jnp.nan)

    def step(state: Array, interval: Any) -> tuple[Array, Array]:
        moves = (interval[0] != 0) & jnp.isfinite(state).all()
        end = lax.cond(moves, across, lambda state, _: state, state, interval)
        return end, end

    return jax.jit(lambda start, *intervals: lax.scan(step, start, intervals)[1])
