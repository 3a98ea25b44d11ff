"""The loss of a soft tree and its gradient, for every trial at once."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from lgo_dsl.expression.architecture import CHILD, Network, offered
from lgo_dsl.expression.elementary import ELEMENTARY
from lgo_dsl.expression.tree import Expression, Number, operators_in
from lgo_dsl.fit.interpreter import compiled
from lgo_dsl.papers.gupta.arithmetic import MAX_VALUE, Value, clamped, operate, weighted_sum
from lgo_dsl.papers.gupta.logits import Weights
from lgo_dsl.papers.gupta.ranges import body_of


def squared_error(network: Network, real_levels: int, levels: list[Weights], row: Array) -> Array:
    """Each trial's error on one row, which holds the value of each terminal and then the target."""
    known: dict[Expression, Value] = {
        each: Value(1.0 if each == Number(1.0) else row[index])
        for index, each in enumerate(network.terminals)
    }
    clamp = partial(clamped, limit=min(network.architecture.clamp, MAX_VALUE))
    for level, (options, mixed) in enumerate(levels):
        inputs = weighted_sum(options, [known[each] for each in offered(network.levels[level])])
        halves = [(None, None) if part is None else jnp.split(part, 2) for part in inputs]
        sides = [Value(*side) for side in zip(*halves, strict=True)]
        values = [operate(o, sides, level < real_levels).map(clamp) for o in network.operators]
        known[CHILD] = weighted_sum(mixed, values) if mixed else values[0]
    real, imaginary = known[CHILD].map(lambda part: part[0])
    return (real - row[-1]) ** 2 + (0 if imaginary is None else imaginary**2)


def loss_and_slopes(
    network: Network, real_levels: int, levels: list[Weights], rows: Array, count: Array
) -> tuple[Array, list[Weights]]:
    """Over the first `count` rows. Trials lie along the vector lanes, so nothing is reduced."""

    def total(levels: list[Weights], rows: Array, count: Array) -> Any:
        def add(index: Array, sums: Any) -> Any:
            row = lax.dynamic_index_in_dim(rows, index.astype(jnp.uint32), keepdims=False)
            error, pull = jax.vjp(lambda w: squared_error(network, real_levels, w, row), levels)
            return jax.tree.map(jnp.add, sums, (error, *pull(jnp.ones_like(error))))

        zeros = jax.tree.map(jnp.zeros_like, (levels[0].options[0][0], levels))
        return lax.fori_loop(jnp.int32(0), count, add, zeros)

    # A plugin's own JAX function may hold what cannot be compiled into one loop.
    called = {each for operator in network.operators for each in operators_in(body_of(operator))}
    run = compiled(total) if called <= set(ELEMENTARY.values()) else total
    return jax.tree.map(lambda part: part / count, run(levels, rows, count))
