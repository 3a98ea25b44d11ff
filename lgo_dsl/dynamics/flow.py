"""Where a system carries each row's states by the next row, and how that depends on them and on its
numbers. Diffrax integrates the variational equations of many intervals side by side.

The right-hand sides run as tapes, so one compiled program serves every candidate of a search.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lgo_dsl.dynamics.trajectories import Trajectories
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Leaf,
    Number,
    Operator,
    Variable,
    operators_in,
    walk,
)
from lgo_dsl.fit.devices import computing, find
from lgo_dsl.fit.interpreter import Interpreter, compiled
from lgo_dsl.fit.tape import Program, Tapes, assemble, padded

LANES = 64  # intervals that share their steps
MOST_STEPS = 400  # between two rows
TOLERANCE = 1e-8
# These are always in the table, so that few systems need a program of their own.
_USUAL = (
    *(op.ADD, op.SUBTRACT, op.MULTIPLY, op.DIVIDE, op.POWER, op.NEGATE, op.SQRT, op.EXP, op.LOG),
    *(op.SIN, op.COS, op.TAN, op.SIGMOID, op.ABS, op.MAX),
)


class Carried(NamedTuple):
    ends: Floats  # (intervals, states)
    by_start: Floats  # (intervals, states, states)
    by_number: Floats  # (intervals, states, numbers)


class Flow:
    """Of lowered right-hand sides, whose learned numbers are `names`."""

    def __init__(
        self, right_sides: Sequence[Expression], names: Sequence[str], rows: Trajectories
    ) -> None:
        variables, self._firsts, self._count = rows.variables, rows.firsts, len(names)
        drivers, states = variables.drivers(right_sides), len(right_sides)
        used = (operator for each in right_sides for operator in operators_in(each))
        operators = tuple(dict.fromkeys((*_USUAL, *used)))
        room, spare = padded(len(names), 8 * padded(states, 1)), padded(len(drivers), 2)
        leaves = [*map(Variable, variables.states), *drivers]
        programs = [_program(each, operators, leaves, states, names, room) for each in right_sides]
        arities = [len(each.parameters) for each in operators]
        self._tapes = assemble(programs, arities, states + spare, (64, states + room + 12))
        self._carry = _carrier(operators, room, tuple(each.kernel for each in operators))
        driven = variables.driven(drivers, rows.columns, self._firsts, self._firsts + 1)
        self._driven = _tiled(np.pad(driven, ((0, 0), (0, spare - len(drivers)), (0, 0))))
        self._lengths = _tiled(np.diff(rows.times)[self._firsts])

    def __call__(self, point: Floats, states: Floats, sizes: Floats) -> Carried | None:
        """None if any interval fails. `sizes` are those against which a state's error counts."""
        count, constants = states.shape[1], self._tapes.constants.copy()
        constants[:, count : count + self._count] = point
        tapes, parts = self._tapes._replace(constants=constants), []
        starts, floors = (_tiled(each[self._firsts].T) for each in (states, sizes))
        with computing(find("cpu"), np.float64):
            for tile in zip(starts, floors, self._lengths, self._driven, strict=True):
                parts.append(np.asarray(self._carry(tapes, *tile))[:, : 1 + count + self._count])
                if not np.isfinite(parts[-1]).all():
                    return None
        whole = np.concatenate(parts, axis=-1)[..., : len(self._firsts)].transpose(2, 0, 1)
        return Carried(whole[..., 0], whole[..., 1 : 1 + count], whole[..., 1 + count :])


def _tiled(values: Floats) -> Floats:
    """The last axis cut into tiles, which come first."""
    count = values.shape[-1]
    lanes = np.arange(count + -count % LANES).clip(max=count - 1).reshape(-1, LANES)
    return np.ascontiguousarray(np.moveaxis(values[..., lanes], -2, 0))


def _program(
    right_side: Expression,
    operators: Sequence[Operator],
    leaves: Sequence[Leaf],
    states: int,
    names: Sequence[str],
    room: int,
) -> Program:
    """The constants are a 0 that is added to each state, whose slope is then that by the state;
    then the system's numbers; then the fixed ones.
    """
    codes, constants = list[int](), [0.0] * (states + room)
    for node in walk(right_side):
        if isinstance(node, Call):
            codes.append(operators.index(node.operator))
        elif isinstance(node, Number) and node.role:
            codes.append(-1 - states - names.index(node.name or ""))
        elif isinstance(node, Number):
            constants.append(node.value)
            codes.append(-len(constants))
        elif (index := leaves.index(node)) < states:
            codes += [operators.index(op.ADD), len(operators) + index, -1 - index]
        else:
            codes.append(len(operators) + index)
    return Program(codes, constants, states + room)


@lru_cache(maxsize=16)
def _carrier(operators: tuple[Operator, ...], room: int, _kernels: object) -> Callable[..., Array]:
    """What is integrated is (states, 1 + states + room, lanes): each state, and then its slopes."""
    slopes = compiled(Interpreter(operators).slopes)

    def carry(tapes: Tapes, starts: Array, sizes: Array, lengths: Array, driven: Array) -> Array:
        count = len(starts)

        def rates(share: Any, carried: Array, _: object) -> Array:
            inputs = jnp.concatenate([carried[:, 0], driven[0] + share * (driven[1] - driven[0])])
            own = slopes(tapes, jnp.int32(count), inputs[None])[:, : 1 + count + room, 0]
            through_states = sum(own[:, 1 + k, None] * carried[k] for k in range(count))
            place = jnp.arange(1 + count + room)[:, None]
            direct = jnp.where((place == 0) | (place > count), own, 0)
            return lengths * (direct + jnp.where(place > 0, through_states, 0))

        def norm(errors: Array) -> Array:
            return jnp.abs(errors[:, 0] / (sizes + jnp.abs(starts))).max()

        first = jnp.eye(count, 1 + count + room, 1)[..., None] + jnp.zeros(LANES)
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(rates),
            diffrax.Tsit5(),
            0.0,
            1.0,
            1.0,
            first.at[:, 0].set(starts),
            stepsize_controller=diffrax.PIDController(
                0.0, TOLERANCE, norm=norm, dtmin=TOLERANCE / 100, force_dtmin=False
            ),
            adjoint=diffrax.ForwardMode(),
            max_steps=MOST_STEPS,
            throw=False,
        )
        return jnp.where(solution.result == diffrax.RESULTS.successful, solution.ys[0], jnp.nan)

    return jax.jit(carry)
