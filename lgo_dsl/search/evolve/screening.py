"""A whole brood, each tree fitted as the next term of a sum: on the host, or all on a device."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Operator
from lgo_dsl.fit.devices import computing, device_for
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.lockstep import Lockstep, minimise_in_lockstep
from lgo_dsl.fit.minimise import Members, NormalEquations, minimise
from lgo_dsl.fit.tape import Tapes, padded

Values = NDArray[np.floating]
SURVIVORS = (1.0, 0.6, 0.25, 0.1, 0.05)  # the share of a brood that takes each further step
DAMPING = 0.1
DISTINCT = 1e-9  # A term must have this share of its square left once the others are taken out.


class Context(NamedTuple):
    """The other terms of a sum, as what is left of the rows once they are projected out."""

    root_weights: Values
    residual: Values
    freedom: Values  # 1 less each row's leverage
    basis: Values  # (rows, terms), orthonormal

    @classmethod
    def of(cls, others: Values, target: Floats, root_weights: Values) -> "Context":
        basis = np.linalg.qr(others.T.astype(float))[0]
        parts = root_weights, target - basis @ (basis.T @ target), 1 - (basis**2).sum(axis=1), basis
        return cls._make(each.astype(root_weights.dtype) for each in parts)

    def measure(self, slopes: Any, numbers: int) -> NormalEquations:
        """For each tree, its leave-one-out loss and the normal equations of its numbers.

        `slopes` is NumPy's, and is then overwritten, or JAX's.
        """
        xp, (trees, width, rows) = slopes.__array_namespace__(), slopes.shape
        slopes *= self.root_weights
        whole = xp.einsum("tr,tr->t", slopes[:, 0], slopes[:, 0])
        flat = slopes.reshape(-1, rows)
        flat -= (flat @ self.basis) @ self.basis.T
        slopes, unused = flat.reshape(trees, width, rows), (0, 1 + numbers - width)
        gram = (slopes @ slopes.swapaxes(1, 2)).astype(float)
        pull = (flat @ self.residual).reshape(trees, width).astype(float)
        unit = slopes[:, 0] / xp.sqrt(gram[:, :1, 0]).astype(slopes.dtype)
        errors = self.residual - unit * (unit @ self.residual)[:, None]
        errors /= xp.maximum(self.freedom - unit * unit, 0.02)
        losses = xp.einsum("tr,tr->t", errors, errors).astype(float)
        usable = xp.isfinite(losses) & (gram[:, 0, 0] > DISTINCT * whole)
        # The coefficient is solved for, which leaves the equations of the other numbers.
        shared = gram[:, 1:, 0] / gram[:, :1, 0]
        coefficient = pull[:, :1] / gram[:, :1, 0]
        gradient = coefficient * (pull[:, 1:] - shared * pull[:, :1])
        curvature = gram[:, 1:, 1:] - shared[:, :, None] * gram[:, :1, 1:]
        curvature *= coefficient[:, None] ** 2
        return NormalEquations(
            xp.where(usable, losses, np.inf),
            xp.pad(gradient, ((0, 0), unused)),
            xp.pad(curvature, ((0, 0), unused, unused)),
        )


# From the tapes, which of their numbers are positive, and the context: the numbers and the losses.
Screen = Callable[[Tapes, NDArray[np.bool_], Context], tuple[Floats, Floats]]


def screen_for(evaluator: Evaluator, inputs: Values) -> Screen:
    """`inputs` are the evaluator's, which is the host's."""
    if device_for(inputs.dtype).platform == "cpu":
        return partial(_on_host, evaluator)
    return DeviceScreen(evaluator.operators, inputs)


def _on_host(
    evaluator: Evaluator, tapes: Tapes, positive: NDArray[np.bool_], context: Context
) -> tuple[Floats, Floats]:
    def measure(constants: Floats, members: Members) -> NormalEquations:
        moved = tapes.take(members)._replace(constants=constants)
        return context.measure(evaluator.slopes(moved), constants.shape[1])

    points, losses, _ = minimise(
        measure,
        tapes.constants,
        len(SURVIVORS),
        positive=positive,
        tolerance=1e-4,
        damping=DAMPING,
        survivors=SURVIVORS,
    )
    return points, losses


class DeviceScreen:
    """The rows stay on the device. A brood's tapes go there, and its numbers and losses return."""

    def __init__(self, operators: tuple[Operator, ...], inputs: Values) -> None:
        self._program = device_program(operators, tuple(each.kernel for each in operators))
        self._dtype, self._device = inputs.dtype, device_for(inputs.dtype)
        with computing(self._device, self._dtype):
            self._inputs = jax.device_put(inputs[None], self._device)

    def __call__(
        self, tapes: Tapes, positive: NDArray[np.bool_], context: Context
    ) -> tuple[Floats, Floats]:
        # Padded, so that few shapes are compiled.
        count, terms = len(positive), context.basis.shape[1]
        trees = np.arange(padded(count, 128)) % count
        tapes = tapes._replace(constants=tapes.constants.astype(self._dtype)).take(trees)
        basis = np.pad(context.basis, ((0, 0), (0, padded(terms, 16) - terms)))
        brood = tapes, positive[trees], context._replace(basis=basis)
        with computing(self._device, self._dtype), jax.transfer_guard("disallow"):
            fitted = self._program(*jax.device_put(brood, self._device), self._inputs)
            points, losses = (each[:count].astype(float) for each in jax.device_get(fitted))
        return points, losses


@lru_cache(maxsize=64)
def device_program(operators: tuple[Operator, ...], _kernels: object) -> Any:
    def program(tapes: Any, positive: Any, context: Context, inputs: Any) -> Any:
        def measure(constants: Any) -> NormalEquations:
            moved = tapes._replace(constants=constants)
            slopes = Lockstep(operators).slopes(moved, tapes.lengths, inputs)[:, :, 0]
            return context.measure(slopes, constants.shape[1])

        # A GPU's default product of matrices keeps only three digits.
        with jax.default_matmul_precision("highest"):
            steps = len(SURVIVORS)
            return minimise_in_lockstep(measure, tapes.constants, steps, positive, DAMPING)

    return jax.jit(program)
