"""A plugin's loss: an operator of the observation, the prediction and some fixed numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.expression.derivatives import differentiate
from lgo_dsl.expression.tree import Call, Expression, Number, Operator, Variable

OBSERVED, PREDICTED = Variable("observed"), Variable("predicted")
_OBSERVATIONS = np.array([-1e6, -30, -0.3, 0.3, 2, 30, 1e3, 1e6])[:, None]
_SHARES = np.array([1e-3, 0.03, 0.3, 0.9, 3, 100])  # of an observation, by which it is missed


@dataclass(frozen=True)
class Likelihood:
    operator: Operator
    defaults: Mapping[str, float] = field(default_factory=dict, hash=False)

    @property
    def name(self) -> str:
        return self.operator.name

    @property
    def settings(self) -> list[str]:
        """The names of the fixed numbers."""
        return [name for name, _ in self.operator.parameters[2:]]

    @property
    def usage(self) -> str:
        listed = (
            n + (f" = {self.defaults[n]:g}" if n in self.defaults else "") for n in self.settings
        )
        return f"{self.name}({', '.join(listed)})" if self.settings else self.name

    def at(self, *settings: Number) -> Call:
        """The loss of one row."""
        return self.operator(OBSERVED, PREDICTED, *settings)


def loss_of(loss: Expression, observed: Any, predicted: Any) -> Floats:
    return np.asarray(compute(loss, {OBSERVED.name: observed, PREDICTED.name: predicted}))


def pull_of(loss: Expression, observed: Any, predicted: Any) -> Floats:
    """Minus the slope by the prediction: an M-estimator's psi."""
    values = {OBSERVED.name: observed, PREDICTED.name: predicted}
    value, slopes = differentiate(loss, values, [PREDICTED.name])
    return np.asarray(np.where(np.isfinite(value), -slopes[PREDICTED.name], np.nan))


def least_of(loss: Expression, observed: Floats) -> Floats:
    """That of a perfect prediction, as a limit where it is 0 * log(0)."""
    least = loss_of(loss, observed, observed)
    return np.where(np.isnan(least), loss_of(loss, observed, observed + 1e-300), least)


@np.errstate(all="ignore")
def flaw_of(loss: Expression) -> str | None:
    """Why nothing could be fitted by it, as far as trying some values shows."""
    least = least_of(loss, _OBSERVATIONS)
    if not np.isfinite(least).any():
        return "it has no finite value where the prediction equals the observation"
    for side, word in ((-1, "low"), (1, "high")):
        predicted = _OBSERVATIONS + side * _SHARES * np.abs(_OBSERVATIONS)
        if (loss_of(loss, _OBSERVATIONS, predicted) < least - 1e-9 * np.abs(least)).any():
            return f"a prediction that is too {word} has less loss than a perfect one"
        if not (side * pull_of(loss, _OBSERVATIONS, predicted) < 0).any():
            return f"it has no slope toward the observation where the prediction is too {word}"
    return None
