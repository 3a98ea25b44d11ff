"""Evolution's fitting loop as an accelerator runs it, here on the CPU."""

import jax
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Number, Role, Variable
from lgo_dsl.fit.tape import encode
from lgo_dsl.search.evolve import fitting
from lgo_dsl.search.evolve.screening import Context, DeviceScreen, device_program

OPERATORS, X = (op.ADD, op.MULTIPLY, op.EXP, op.LOG), Variable("x")
ROWS = np.linspace(0.1, 3, 256, dtype=np.float32)
TARGET = 2 + 3 * np.exp(-1.5 * ROWS) + np.random.default_rng(0).normal(0, 0.02, 256)
ONES = np.ones((1, 256), np.float32)
CONTEXT = Context.of(ONES, TARGET, ONES[0])
DECAYS = [op.EXP(op.MULTIPLY(Number(start, role=Role.REAL), X)) for start in (-0.8, -2.5)]
TAPES = encode([*DECAYS, op.LOG(op.ADD(X, Number(-1.0, role=Role.REAL)))], OPERATORS, [X])
BROOD = TAPES._replace(constants=np.float32(TAPES.constants)), np.zeros((3, 8), bool), CONTEXT


def test_a_device_fits_each_tree_beside_the_other_terms():
    def squares(rate):
        return np.linalg.lstsq(np.c_[ONES[0], np.exp(rate * ROWS.astype(float))], TARGET)[1][0]

    best = minimize_scalar(squares, bounds=(-3, -1))
    points, losses = DeviceScreen(OPERATORS, ROWS[None])(*BROOD)
    assert points[:2, 0] == pytest.approx([best.x] * 2, rel=1e-3)
    # Leaving one row out costs about twice the numbers' share of the rows.
    assert losses == pytest.approx([best.fun * (1 + 2 * 2 / 256)] * 2 + [np.inf], rel=0.01)


def test_the_loop_makes_no_transfers_and_lowers_for_cuda_and_tpu():
    program, on_host = device_program(OPERATORS, None), (*BROOD, ROWS[None, None])
    on_device = jax.device_put(on_host)
    with jax.transfer_guard("disallow"):
        assert [each.shape for each in program(*on_device)] == [(3, 8), (3,)]
        with pytest.raises(jax.errors.JaxRuntimeError, match="Disallowed host-to-device"):
            program(*on_host)
    # The guard lets a CPU read its own buffers, so the program is also searched for a way out.
    module = program.trace(*on_device).lower(lowering_platforms=("cuda", "tpu")).as_text()
    assert "stablehlo.while" in module
    assert not [word for word in ("callback", "outfeed", "stablehlo.send", "f64") if word in module]


def test_evolution_finds_a_law_through_the_devices_loop(user, monkeypatch):
    monkeypatch.setattr(fitting, "screen_for", lambda host, x: DeviceScreen(host.operators, x))
    spec = """
    data random(100)
    input x in 0..3
    target y = 2 + 3 * exp(-1.5 * x)
    model m { search = evolve; operators = +, *, exp; evaluations = 600; seeds = 1; test = 0 }
    """
    assert "exp(-1.5 * x)" in user.output("run", user.write("spec.lgo", spec), "--jobs", 1)
