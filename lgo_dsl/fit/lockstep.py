"""The interpreter for accelerators: every tree takes its next instruction at once.

An accelerator cannot branch cheaply, but has arithmetic to spare. So each step computes every
operator on arrays of (trees, rows), and each tree keeps the one that it asked for.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from lgo_dsl.expression.tree import Operator
from lgo_dsl.fit.interpreter import functions_of
from lgo_dsl.fit.minimise import LEAST_FALL, NormalEquations, damped_step, next_dampings
from lgo_dsl.fit.tape import Tapes


class Lockstep:
    """It has the programs of `Interpreter`, with the same arguments and results."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        self._functions = functions_of(operators)

    def values(self, tapes: Tapes, count: Array, inputs: Array) -> Array:
        return _by_tile(lambda tile: _last(tapes, self._forward(tapes, tile)), inputs)

    def jacobians(self, tapes: Tapes, count: Array, inputs: Array) -> Array:
        return _by_tile(lambda tile: self._slopes(tapes, tile, finite=False)[:, 1:], inputs)

    def slopes(self, tapes: Tapes, count: Array, inputs: Array) -> Array:
        return _by_tile(partial(self._slopes, tapes, finite=True), inputs)

    def normal_equations(
        self, tapes: Tapes, count: Array, inputs: Array, target: Array, root_weights: Array
    ) -> Array:
        width = 1 + tapes.constants.shape[1]
        learned = jnp.arange(width) <= tapes.learned[:, None]

        def add(total: Array, rows: tuple[Array, Array, Array]) -> tuple[Array, None]:
            tile, wanted, weights = rows
            slopes = self._slopes(tapes, tile, finite=True)
            slopes = slopes.at[:, 0].set(wanted - slopes[:, 0])
            slopes = jnp.where(learned[:, :, None] & (weights > 0), slopes * weights, 0)
            # A GPU's default product of matrices keeps only three digits.
            return total + jnp.matmul(slopes, slopes.mT, precision="highest"), None

        zeros = jnp.zeros((len(learned), width, width), inputs.dtype)
        return jnp.tril(lax.scan(add, zeros, (inputs, target, root_weights))[0])[..., None]

    def _forward(self, tapes: Tapes, tile: Array) -> Array:
        """Each instruction's result: (instructions, trees, rows)."""

        def step(index: Array, results: Array) -> Array:
            operands = _operands(tapes, index, tile, results)
            options = [function(*operands[:arity]) for function, arity in self._functions]
            return results.at[index].set(_chosen(tapes.codes[:, index], options))

        results = jnp.zeros((*tapes.codes.shape[::-1], tile.shape[1]), tile.dtype)
        return lax.fori_loop(jnp.int32(0), tapes.lengths.max(), step, results)

    def _slopes(self, tapes: Tapes, tile: Array, finite: bool) -> Array:
        """(trees, 1 + constants, rows), by a reverse sweep.

        The adjoints' rows: constants, one for all inputs, then results.
        """
        results, longest = self._forward(tapes, tile), tapes.lengths.max()
        trees, width = jnp.arange(len(tapes.lengths)), tapes.constants.shape[1]

        def step(done: Array, adjoints: Array) -> Array:
            index = longest - 1 - done
            operands, pulled = _operands(tapes, index, tile, results), []
            for function, arity in self._functions:
                parts = jax.vjp(function, *operands[:arity])[1](adjoints[width + 1 + index])
                pulled.append([*parts, *[jnp.zeros_like(parts[0])] * (len(operands) - arity)])
            for source, options in zip(
                tapes.operands[:, index].T, zip(*pulled, strict=True), strict=True
            ):
                row = jnp.where(source < 0, -1 - source, width + (source - len(tile) + 1).clip(0))
                adjoints = adjoints.at[row, trees].add(_chosen(tapes.codes[:, index], options))
            return adjoints

        adjoints = jnp.zeros((width + 1 + len(results), *results.shape[1:]), tile.dtype)
        adjoints = adjoints.at[width + tapes.lengths, trees].set(1)
        slopes = lax.fori_loop(jnp.int32(0), longest, step, adjoints)[:width]
        slopes = jnp.where(jnp.isfinite(slopes), slopes, 0) if finite else slopes
        return jnp.concatenate([_last(tapes, results)[None], slopes]).swapaxes(0, 1)


def minimise_in_lockstep(
    measure: Callable[[Array], NormalEquations],
    starts: Array,
    steps: int,
    positive: Array,
    damping: float,
) -> tuple[Array, Array]:
    """The points and losses after `minimise`'s steps, which here every member takes, under jit."""

    def step(index: Array, state: Any) -> Any:
        points, here, dampings, failures = state
        move, promised = damped_step(here.gradient, here.curvature, True, dampings)
        trial = jnp.where(positive, jnp.maximum(points + move, LEAST_FALL * points), points + move)
        there = measure(trial)
        delivered = (here.loss - there.loss) / promised
        better = (delivered > 0) & jnp.isfinite(here.loss + there.loss)
        points, here = jax.tree.map(
            partial(jax.vmap(jnp.where), better), (trial, there), (points, here)
        )
        failures = jnp.where(better, 0, failures + 1)
        return points, here, next_dampings(dampings, delivered, failures), failures

    zeros = jnp.zeros(len(starts), starts.dtype)
    points, last, *_ = lax.fori_loop(
        0, steps, step, (starts, measure(starts), zeros + damping, zeros)
    )
    return points, last.loss


def _operands(tapes: Tapes, index: Array, tile: Array, results: Array) -> list[Array]:
    trees = jnp.arange(len(tapes.lengths))

    def read(source: Array) -> Array:
        constant = tapes.constants[trees, (-1 - source).clip(0)][:, None]
        given = tile[source.clip(0, len(tile) - 1)]
        computed = results[(source - len(tile)).clip(0), trees]
        return jnp.select(
            [source[:, None] < 0, source[:, None] < len(tile)], [constant, given], computed
        )

    return [read(source) for source in tapes.operands[:, index].T]


def _chosen(codes: Any, options: Sequence[Array]) -> Array:
    return lax.select_n(jnp.broadcast_to(codes[:, None], options[0].shape), *options)


def _last(tapes: Tapes, results: Array) -> Array:
    return results[tapes.lengths - 1, jnp.arange(len(tapes.lengths))]


def _by_tile(program: Callable[[Array], Array], inputs: Array) -> Array:
    return jnp.moveaxis(lax.map(program, inputs), 0, -2)
