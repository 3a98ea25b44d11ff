"""The accelerators' interpreter: against the CPU's, and lowered for devices that are not here."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest

from lgo_dsl.expression.tree import Number, Role, Variable
from lgo_dsl.fit import devices
from lgo_dsl.fit.evaluator import PROGRAMS, Evaluator
from lgo_dsl.fit.lockstep import Lockstep
from lgo_dsl.operators.plugins import Plugins

OPERATORS = [each for name in ("core", "lgo", "eml") for each in Plugins().load(name).operators]
RANDOM = np.random.default_rng(0)
INPUTS = {Variable(name): RANDOM.uniform(0.2, 0.9, 5000) for name in "xyz"}


def tree(operator, depth):
    def argument(role):
        if role is not Role.FEAT or RANDOM.random() < 0.3:
            return Number(RANDOM.uniform(0.2, 0.9), role=[Role.REAL, None][RANDOM.random() < 0.2])
        if depth and RANDOM.random() < 0.7:
            return tree(RANDOM.choice(OPERATORS), depth - 1)
        return RANDOM.choice(list(INPUTS))

    return operator(*map(argument, operator.roles))


TREES = [Variable("y"), Number(2.0, role=Role.REAL), *(tree(each, 1) for each in OPERATORS)]


def evaluator(lockstep):
    target, weights = np.linspace(0, 1, 5000), np.arange(5000.0) % 3
    return Evaluator(OPERATORS, INPUTS, target, weights, np.float64, lockstep)


@pytest.mark.parametrize("program", ["values", "slopes", "normal_equations"])
def test_both_interpreters_agree(program):
    tapes = evaluator(False).encode(TREES)
    found, expected = (getattr(evaluator(each), program)(tapes) for each in (True, False))
    if program == "normal_equations":
        finite = np.isfinite(expected.loss)
        assert (np.isfinite(found.loss) == finite).all()
        found, expected = (np.hstack([p[finite].ravel() for p in e]) for e in (found, expected))
    assert np.isfinite(expected).mean() > 0.7
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_programs_lower_for_cuda_and_tpu(program):
    tapes = evaluator(True).encode(TREES)
    tapes, rows = tapes._replace(constants=np.float32(tapes.constants)), np.ones((2, 256), "f")
    extra = (rows, rows) if program == "normal_equations" else ()
    function = jax.jit(getattr(Lockstep(OPERATORS), program))
    exported = jax.export.export(function, platforms=("cuda", "tpu"))
    module = exported(tapes, np.int32(1), np.ones((2, 3, 256), "f"), *extra).mlir_module()
    assert "stablehlo.while" in module
    assert "f64" not in module


def test_float64_goes_to_the_cpu_where_a_device_lacks_it(monkeypatch):
    tpu, (cpu, *_) = SimpleNamespace(platform="tpu"), jax.devices("cpu")
    monkeypatch.setattr(devices, "find", lambda kind: cpu if kind == "cpu" else tpu)
    assert devices.device_for(np.dtype(np.float32)) is tpu
    assert devices.device_for(np.dtype(np.float64)) is cpu
