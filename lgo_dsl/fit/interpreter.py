"""The programs that run tapes on a CPU: one loop over trees, instructions and tiles of rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

from lgo_dsl.expression.compute import apply
from lgo_dsl.expression.tree import Operator
from lgo_dsl.fit.tape import Tapes

LANES = 16
_Function = tuple[Callable[..., Array], int]  # and its arity
_Source = tuple[Array, Array, Array]  # whether it is a constant, the constant, the register


class Interpreter:
    """Programs for one operator table. `inputs` has the shape (tiles, inputs, rows of a tile)."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        self._functions = functions_of(operators)

    def values(self, tapes: Tapes, count: Array, inputs: Array) -> Array:
        """The first `count` trees' values: (trees, tiles, rows of a tile)."""

        def visit(tree: Array, tile: Array, registers: Array, out: Array) -> Array:
            value = _result(_at(tapes, tree), registers, inputs.shape[1])
            return lax.dynamic_update_slice(out, value[None, None], _indices(tree, tile, 0))

        out = jnp.zeros((len(tapes.lengths), len(inputs), inputs.shape[2]), inputs.dtype)
        return self._each(tapes, count, inputs, visit, out)

    def jacobians(self, tapes: Tapes, count: Array, inputs: Array) -> Array:
        """Derivatives by each constant: (trees, constants, tiles, rows of a tile)."""
        width = tapes.constants.shape[1]

        def visit(tree: Array, tile: Array, registers: Array, out: Array) -> Array:
            rows = self._backward(_at(tapes, tree), registers, inputs.shape[1])[:width]
            return lax.dynamic_update_slice(out, rows[None, :, None], _indices(tree, 0, tile, 0))

        out = jnp.zeros((len(tapes.lengths), width, len(inputs), inputs.shape[2]), inputs.dtype)
        return self._each(tapes, count, inputs, visit, out)

    def slopes(self, tapes: Tapes, count: Array, inputs: Array) -> Array:
        """Values, then finite derivatives by each constant: (trees, 1 + constants, tiles, rows)."""
        width = tapes.constants.shape[1]

        def visit(tree: Array, tile: Array, registers: Array, out: Array) -> Array:
            tape = _at(tapes, tree)
            rows = self._backward(tape, registers, inputs.shape[1])[:width]
            rows = jnp.where(jnp.isfinite(rows), rows, 0)
            value = _result(tape, registers, inputs.shape[1])
            out = lax.dynamic_update_slice(out, value[None, None, None], _indices(tree, 0, tile, 0))
            return lax.dynamic_update_slice(out, rows[None, :, None], _indices(tree, 1, tile, 0))

        out = jnp.zeros((len(tapes.lengths), 1 + width, len(inputs), inputs.shape[2]), inputs.dtype)
        return self._each(tapes, count, inputs, visit, out)

    def normal_equations(
        self, tapes: Tapes, count: Array, inputs: Array, target: Array, root_weights: Array
    ) -> Array:
        """The lower triangle of A'A for A = [residual, Jacobian], with weighted rows."""
        width = tapes.constants.shape[1]

        def visit(tree: Array, tile: Array, registers: Array, out: Array) -> Array:
            tape, weights = _at(tapes, tree), _row(root_weights, tile)
            residual = _row(target, tile) - _result(tape, registers, inputs.shape[1])
            residual = jnp.where(weights > 0, residual * weights, 0)
            adjoints = self._backward(tape, registers, inputs.shape[1], weights)

            def column(index: Array) -> Array:
                # Where a value is finite and its slope is not, as at sqrt(0), the row has no say.
                slope = _row(adjoints, jnp.maximum(index - 1, 0))
                return jnp.where(index == 0, residual, jnp.where(jnp.isfinite(slope), slope, 0))

            def add_row(i: Array, out: Array) -> Array:
                def add_entry(j: Array, out: Array) -> Array:
                    at = _indices(tree, i, j, 0)
                    entry = lax.dynamic_slice(out, at, (1, 1, 1, LANES))
                    return lax.dynamic_update_slice(out, entry + _lanes(column(i) * column(j)), at)

                return lax.fori_loop(jnp.int32(0), i + 1, add_entry, out)

            return lax.fori_loop(jnp.int32(0), tape.learned + 1, add_row, out)

        out = jnp.zeros((len(tapes.lengths), width + 1, width + 1, LANES), inputs.dtype)
        return self._each(tapes, count, inputs, visit, out)

    def _each(
        self, tapes: Tapes, count: Array, inputs: Array, visit: Callable[..., Array], out: Array
    ) -> Array:
        """Run every tree on every tile, and hand the registers to `visit`."""
        blank = jnp.zeros((tapes.codes.shape[1], inputs.shape[2]), inputs.dtype)

        def on_tile(tile: Array, out: Array) -> Array:
            def on_tree(tree: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
                registers = self._forward(_at(tapes, tree), state[0], inputs.shape[1])
                return registers, visit(tree, tile, registers, state[1])

            registers = jnp.concatenate([_row(inputs, tile), blank])
            return lax.fori_loop(jnp.int32(0), count, on_tree, (registers, out))[1]

        return lax.fori_loop(jnp.int32(0), jnp.int32(len(inputs)), on_tile, out)

    def _forward(self, tape: Tapes, registers: Array, inputs: int) -> Array:
        def step(index: Array, registers: Array) -> Array:
            sources = _decode(tape, index)

            def run(function: _Function, registers: Array) -> Array:
                return function[0](*_read(sources[: function[1]], registers))

            branches = [partial(run, function) for function in self._functions]
            value = lax.switch(_row(tape.codes, index), branches, registers)
            return _put(registers, inputs + index, value)

        return lax.fori_loop(jnp.int32(0), tape.lengths, step, registers)

    def _backward(self, tape: Tapes, registers: Array, inputs: int, seed: Any = 1) -> Array:
        """A reverse sweep. The adjoints' rows: constants, one for all inputs, then results."""
        width, arity = len(tape.constants), tape.operands.shape[1]

        def step(done: Array, adjoints: Array) -> Array:
            index = tape.lengths - 1 - done
            sources = _decode(tape, index)

            def pull(function: _Function, adjoint: Array) -> tuple[Array, ...]:
                operands = _read(sources[: function[1]], registers)
                pulled = jax.vjp(function[0], *operands)[1](adjoint)
                return (*pulled, *[jnp.zeros_like(adjoint)] * (arity - len(pulled)))

            branches = [partial(pull, function) for function in self._functions]
            adjoint = _row(adjoints, width + 1 + index)
            for position, part in enumerate(lax.switch(_row(tape.codes, index), branches, adjoint)):
                source = _row(tape.operands, index)[position]
                row = jnp.where(
                    source < 0, -1 - source, width + jnp.maximum(source - inputs + 1, 0)
                )
                # A result has one user, so only a constant's adjoint is a sum.
                adjoints = _put(adjoints, row, jnp.where(source < 0, _row(adjoints, row), 0) + part)
            return adjoints

        adjoints = jnp.zeros((width + 1 + len(tape.codes), registers.shape[1]), registers.dtype)
        adjoints = _put(adjoints, width + tape.lengths, adjoints[0] + seed)
        return lax.fori_loop(jnp.int32(0), tape.lengths, step, adjoints)


def compiled(program: Callable[..., Array]) -> Callable[..., Array]:
    """The program under jit, with a hint that its loops be compiled as one function.

    Without it, JAX 0.10 on a CPU dispatches each instruction by itself, at several times the cost.
    """

    def using_every_argument(*arguments: Any) -> tuple[Array, list[Array]]:
        # XLA aborts on such a function if it has an argument that nothing reads.
        return program(*arguments), [each.ravel()[0] for each in jax.tree.leaves(arguments)]

    def hinted(*arguments: Any) -> Any:
        out = jax.jit(using_every_argument)(*arguments)
        return set_xla_metadata(out, xla_cpu_small_call="true", inlineable="false")

    if jax.__version_info__ >= (0, 11):
        return jax.jit(program)
    run = jax.jit(hinted)
    return lambda *arguments: run(*arguments)[0]


def functions_of(operators: Sequence[Operator]) -> list[_Function]:
    """For each code of a tape."""
    return [(lambda x: x, 1), *((partial(_call, o), len(o.parameters)) for o in operators)]


def _call(operator: Operator, *arguments: Array) -> Array:
    value = apply(operator, list(arguments), "jax")
    return jnp.broadcast_to(value, arguments[0].shape).astype(arguments[0].dtype)


def _decode(tape: Tapes, index: Any) -> list[_Source]:
    """Outside the switch, so that this is done once and not for each row."""
    return [
        (each < 0, _row(tape.constants, jnp.maximum(-1 - each, 0)), jnp.maximum(each, 0))
        for each in _row(tape.operands, index)
    ]


def _read(sources: list[_Source], registers: Array) -> list[Array]:
    return [jnp.where(fixed, value, _row(registers, row)) for fixed, value, row in sources]


def _result(tape: Tapes, registers: Array, inputs: int) -> Array:
    return _row(registers, inputs + tape.lengths - 1)


def _at(tapes: Tapes, tree: Array) -> Tapes:
    return Tapes._make(_row(part, tree) for part in tapes)


def _indices(*indices: Any) -> list[Array]:
    """Unsigned, which spares the test for a negative index."""
    return [jnp.asarray(index).astype(jnp.uint32) for index in indices]


def _row(array: Any, index: Any) -> Array:
    return lax.dynamic_index_in_dim(array, _indices(index)[0], keepdims=False)


def _put(array: Array, index: Any, row: Array) -> Array:
    return lax.dynamic_update_index_in_dim(array, row, _indices(index)[0], 0)


def _lanes(row: Array) -> Array:
    """Partial sums, one for each vector lane."""
    return row.reshape(-1, LANES).sum(axis=0)
