"""The evaluator as searches use it: NumPy in, NumPy out, and padding kept out of sight."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression, Leaf, Operator, Variable
from lgo_dsl.fit.devices import computing, device_for
from lgo_dsl.fit.interpreter import LANES, Interpreter, compiled
from lgo_dsl.fit.lockstep import Lockstep
from lgo_dsl.fit.minimise import NormalEquations
from lgo_dsl.fit.tape import Tapes, encode, padded

TILE = 512  # rows at a time for derivatives, whose registers then stay in the fastest cache
BLOCK = 8  # tiles in one call for values, so that many trees share each tile that is read
MAX_BATCH = 1024  # trees at a time
PROGRAMS = "values", "jacobians", "slopes", "normal_equations"


class Tiling(NamedTuple):
    tile: int  # rows
    batch: int  # values of output


# On a CPU a larger output is fresh memory each time, which is slower than computing it.
CPU, ACCELERATOR = Tiling(2 * TILE, 2**18), Tiling(4096, 2**24)


@lru_cache(maxsize=64)
def _programs(
    operators: tuple[Operator, ...], _kernels: object, lockstep: bool
) -> dict[str, Callable[..., Any]]:
    interpreter, jit = (Lockstep, jax.jit) if lockstep else (Interpreter, compiled)
    return {name: jit(getattr(interpreter(operators), name)) for name in PROGRAMS}


class Evaluator:
    """Runs any trees over one operator table on one set of rows, on the chosen device.

    Programs are compiled for the table and a few padded shapes, and are shared among evaluators.
    """

    def __init__(
        self,
        operators: Sequence[Operator],
        inputs: dict[Leaf, Floats],
        target: Floats,
        weights: Floats | None = None,
        dtype: DTypeLike = np.float32,
        lockstep: bool | None = None,
    ) -> None:
        """`lockstep` chooses the accelerators' interpreter; by default the device does."""
        inputs = inputs or {Variable(""): target}  # A register must exist to be padding.
        self.operators, self.inputs = tuple(operators), list(inputs)
        self.rows, self._dtype = len(target), np.dtype(dtype)
        self._device = device_for(self._dtype)
        lockstep = self._device.platform != "cpu" if lockstep is None else lockstep
        self._tiling = ACCELERATOR if lockstep else CPU
        self._programs = _programs(self.operators, tuple(o.kernel for o in operators), lockstep)
        matrix = np.array(list(inputs.values()))
        root_weights = np.ones(self.rows) if weights is None else np.sqrt(weights)
        with computing(self._device, self._dtype):
            self._matrix = jax.device_put(self._tiled(matrix, "edge").swapaxes(0, 1))
            self._target = jax.device_put(self._tiled(target[None], "edge")[0])
            self._root_weights = jax.device_put(self._tiled(root_weights[None], "constant")[0])

    def encode(self, expressions: Sequence[Expression]) -> Tapes:
        return encode(expressions, self.operators, self.inputs)

    def values(self, tapes: Tapes, out: NDArray[np.floating] | None = None) -> NDArray[np.floating]:
        """(trees, rows), written to `out` if it is given."""
        out = np.empty((len(tapes.lengths), self.rows), self._dtype) if out is None else out
        tiles, _, tile = self._matrix.shape
        for first in range(0, tiles, BLOCK):
            with computing(self._device, self._dtype):
                block = self._matrix[first : first + BLOCK] if tiles > BLOCK else self._matrix
            rows = out[:, first * tile : (first + BLOCK) * tile]
            for trees, part in self._run("values", tapes, rows.shape[1], block):
                rows[trees] = part.reshape(len(part), -1)[:, : rows.shape[1]]
        return out

    def jacobians(self, tapes: Tapes) -> NDArray[np.floating]:
        """The derivative of each value by each constant: (trees, constants, rows)."""
        batches = self._run("jacobians", tapes, self.rows * tapes.constants.shape[1], self._matrix)
        out = np.concatenate([part for _, part in batches])
        return out.reshape(*out.shape[:2], -1)[:, :, : self.rows]

    def slopes(self, tapes: Tapes) -> NDArray[np.floating]:
        """(trees, 1 + constants, rows): the value, then each derivative where finite, else 0."""
        width = 1 + int(tapes.learned.max())
        out = np.empty((len(tapes.lengths), width, self.rows), self._dtype)
        each = TILE * (1 + tapes.constants.shape[1])
        for trees, part in self._run("slopes", tapes, each, self._matrix):
            out[trees] = part.reshape(*part.shape[:2], -1)[:, :width, : self.rows]
        return out

    def normal_equations(self, tapes: Tapes) -> NormalEquations:
        """The least-squares problem in each tree's learned constants, linearised where they are."""
        each = LANES * (tapes.constants.shape[1] + 1) ** 2
        rows = self._matrix, self._target, self._root_weights
        batches = self._run("normal_equations", tapes, each, *rows)
        with np.errstate(all="ignore"):
            lower = np.concatenate([lanes @ np.ones(lanes.shape[-1]) for _, lanes in batches])
            square = lower + np.tril(lower, -1).swapaxes(1, 2)
        loss = np.where(np.isfinite(square[:, 0, 0]), square[:, 0, 0], np.inf)
        return NormalEquations(loss, square[:, 1:, 0], square[:, 1:, 1:])

    def _run(
        self, program: str, tapes: Tapes, values_each: int, *rows: jax.Array
    ) -> Iterator[tuple[slice, NDArray[np.floating]]]:
        """The program's output for each batch of trees. A batch's size is fixed by the shapes."""
        total, batch = len(tapes.lengths), padded(self._tiling.batch // values_each + 1, 2) // 2
        # In lockstep the padding is computed too.
        batch = min(batch, padded(total, 64) if self._tiling is ACCELERATOR else batch, MAX_BATCH)
        with np.errstate(over="ignore"):
            tapes = tapes._replace(constants=tapes.constants.astype(self._dtype))
        for start in range(0, total, batch):
            count = min(batch, total - start)
            some = tapes.take(np.minimum(np.arange(start, start + batch), total - 1))
            with computing(self._device, self._dtype):
                out = self._programs[program](some, np.int32(count), *rows)
                part = np.asarray(out)[:count]
            yield slice(start, start + count), part

    def _tiled(self, matrix: Floats, padding: Any) -> NDArray[np.floating]:
        even = ceil(self.rows / ceil(self.rows / self._tiling.tile))
        tile = max(even + -even % 128, TILE // 2)
        filled = np.pad(matrix, ((0, 0), (0, -self.rows % tile)), padding)
        return filled.reshape(len(matrix), -1, tile).astype(self._dtype)
