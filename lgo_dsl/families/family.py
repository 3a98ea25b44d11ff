"""What every fit, search and test asks of a distribution."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Operator

LinkName = Literal["logit", "log", "hazard", "ordinal", "category"]


class Link(NamedTuple):
    inverse: Operator | None  # None where the prediction takes more than the one equation
    scale: str  # what an equation gives, in words
    left: str  # what stands before it, or before its inverse
    ratio: str  # what the exponential of an effect is called


LINKS: dict[str, Link] = {
    "logit": Link(op.SIGMOID, "log-odds", "P({})", "odds ratio"),
    "log": Link(op.EXP, "log rate", "E({})", "rate ratio"),
    "hazard": Link(None, "log hazard ratio", "log_HR({})", "hazard ratio"),
    "ordinal": Link(None, "shift in log-odds", "shift({})", "odds ratio"),
    "category": Link(None, "log-odds", "log_odds({})", "odds ratio"),
}


class Working(NamedTuple):
    """The deviance near some values of an equation, as weighted least squares."""

    weights: Floats
    residual: Floats


class InterceptErrors(NamedTuple):
    covariance: Floats  # with the equation's numbers known
    slopes: Floats  # of the intercepts, by those numbers


def departure_tests(pulls: Floats, known: Floats, shared: Floats, own: Floats) -> Floats:
    """The p of a score test for each of some new numbers, beside those that were fitted.

    The three matrices are the information: of the fitted, of the new with those, and of the new.
    """
    scale = 1 / np.sqrt(np.maximum(known.diagonal(), 1e-300))
    inverse = np.linalg.pinv(known * scale * scale[:, None], 1e-10, hermitian=True)
    left = own.diagonal() - ((shared * scale) @ inverse * (shared * scale)).sum(axis=1)
    usable = left > 1e-9 * own.diagonal()
    return np.where(
        usable, scipy.special.erfc(np.abs(pulls) / np.sqrt(2 * np.where(usable, left, 1))), 1.0
    )


@dataclass(frozen=True)
class Family(ABC):
    """A distribution with the rows that it is to describe. `eta` is an equation's value on each.

    With a link, the spread follows from the mean. Without one, `eta` is the mean itself, and the
    dispersion is estimated.
    """

    target: Floats
    weights: Floats  # each row's worth, in independent observations
    intercepts: tuple[float, ...] = field(default=(), kw_only=True)

    link: ClassVar[LinkName | None] = None
    is_least_squares: ClassVar[bool] = False  # whether `working` is exact, and the same everywhere
    is_loss: ClassVar[bool] = False  # whether it is only a loss, and says nothing of the noise
    # Whether `intercepts` are its own parameters, so that only differences in `eta` have meaning.
    has_intercepts: ClassVar[bool] = False
    assumption: ClassVar[str] = ""  # which `departures` tests

    @staticmethod
    def faults(values: Floats) -> dict[str, NDArray[np.bool_]]:
        """The rows that no target of this kind can have, by the reason."""
        return {}

    @staticmethod
    def draw(means: Floats, random: np.random.Generator) -> Floats:
        """A generated target. A measured number has only the noise that its spec adds."""
        return means

    @property
    @abstractmethod
    def errors(self) -> str:
        """Its name in a result."""

    @property
    @abstractmethod
    def baseline(self) -> float:
        """The best `eta` that reads no input."""

    @abstractmethod
    def deviances(self, eta: Floats) -> Floats:
        """Each row's, weighted."""

    @abstractmethod
    def working(self, eta: Floats) -> Working:
        """Weights times residuals are the `gradient`."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The target's expected value on each row."""

    @abstractmethod
    def eta(self, mean: Floats) -> Floats:
        """The inverse of `mean`."""

    @abstractmethod
    def scores(self, eta: Floats) -> Any:
        """A record of how well finite values of `eta` predict the rows."""

    def gradient(self, eta: Floats) -> Floats:
        """The slope of minus half the deviance."""
        return np.multiply(*self.working(eta))

    def curvature(self, eta: Floats) -> Floats:
        """The weights by which a fit descends, where `working` gives others."""
        return self.working(eta).weights

    def information(self, eta: Floats, slopes: Floats) -> Floats:
        """On the numbers whose `slopes` (numbers, rows) are given, at a dispersion of 1."""
        return (slopes * self.curvature(eta)) @ slopes.T

    def refitted(self, eta: Floats) -> Self:
        """With its own parameters, if it has any, estimated about `eta`."""
        return self

    def expecting(self, eta: Floats) -> Self:
        """With what `eta` expects of each row in place of what was seen."""
        return replace(self, target=self.mean(eta))

    def intercept_errors(self, eta: Floats, slopes: Floats) -> InterceptErrors:
        return InterceptErrors(np.empty((0, 0)), np.empty((0, len(slopes))))

    def departures(self, eta: Floats, slopes: Floats) -> Floats:
        """For each fitted number, the p of a test that its term meets the `assumption`."""
        return np.ones(len(slopes))

    def is_separated(self, eta: Floats) -> bool:
        """Whether a multiple of `eta` would fit every row without error."""
        return False

    @property
    def varies(self) -> bool:
        """Whether the rows differ in their outcome, so that there is anything to explain."""
        return bool(np.ptp(self.target))

    @property
    def has_known_dispersion(self) -> bool:
        return self.link is not None

    @property
    def unpenalised(self) -> Self:
        """Without the faint prior that keeps `eta` finite during a search."""
        return self

    @property
    def events(self) -> Floats | None:
        """1 on each row that had the event, if the target is of that kind."""
        return None

    @property
    def informative_count(self) -> float:
        """As many rows of a measured number would say as much."""
        return self.count

    @property
    def prior_weights(self) -> Floats:
        """The weights of least squares, before anything is fitted."""
        return self.weights

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def null_deviance(self) -> float:
        return self.deviance(np.full(len(self.target), self.baseline))

    @cached_property
    def rounding_error(self) -> float:
        """A deviance that cannot be told from 0."""
        return 1e-22 * float(self.prior_weights @ self.target**2) + 1e-300

    def take(self, rows: NDArray[Any]) -> Self:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def average(self, values: Floats) -> Any:
        """Along the last axis."""
        return values @ self.prior_weights / self.prior_weights.sum()

    def deviance(self, eta: Floats) -> float:
        """Infinite if any row has no prediction."""
        with np.errstate(all="ignore"):
            total = float(self.deviances(eta).sum())
        return total if np.isfinite(total) else np.inf

    def dispersion(self, deviance: float, numbers: float = 0) -> float:
        """The deviance that is worth 1 in chi-squared, after a fit of so many numbers."""
        return 1.0 if self.has_known_dispersion else deviance / max(self.count - numbers, 1)

    def chi_squared(self, deviance: Any, least: float, numbers: int = 0) -> Any:
        """Twice the log-likelihood ratio of a fit of `least` deviance and `numbers` to another."""
        if self.has_known_dispersion:
            return deviance - least
        ratio = (np.maximum(deviance, 0) + self.rounding_error) / (least + self.rounding_error)
        return max(self.count - numbers, 1) * np.log(ratio)
