"""Which errors a measured target has: constant or relative, and which rows are simply wrong."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression, has_levels
from lgo_dsl.families.gaussian import Gamma, Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import refit, slopes_of
from lgo_dsl.select.complexity import complexity
from lgo_dsl.select.criterion import description_length, is_exact, null_loss

Errors = Literal["auto", "constant", "relative", "robust", "likelihood"]

STRONG_EVIDENCE = 5.0  # nats, by which relative errors must beat constant ones
# For `auto` and for `robust`: the most rows that may be outliers, their least distance in standard
# deviations of the rest, and the least ratio of that to the next row's, which a heavy tail lacks.
_OUTLIERS = {"auto": (0.05, 6.0, 1.7), "robust": (0.2, 3.5, 1.0)}
FEWEST_SOUND_ROWS = 8  # beyond the fitted numbers; fewer cannot show another to be wrong
FEW_ROWS, INTRICATE = 100, 20.0  # and the nats of a form in one input that no short law takes
FEWEST_IN_A_STEP, LEVEL = 3, 0.3  # rows, and the share of its height by which they may differ
LEVERAGE_ROWS = 5_000  # Among more, no one row draws a fit to itself.


@dataclass(frozen=True)
class Noise:
    relative: bool = False
    outliers: tuple[int, ...] = ()  # rows that the fit leaves out

    def of(self, problem: Problem) -> Problem:
        family = problem.family
        if self.relative:
            problem = replace(problem, family=Gamma(family.target, family.weights))
        return problem.take(self.kept(problem.rows)) if self.outliers else problem

    def kept(self, rows: int) -> NDArray[np.intp]:
        return np.delete(np.arange(rows), self.outliers)


def first_guesses(problem: Problem, errors: Errors) -> list[Noise]:
    """From linear fits to the target and to its logarithm, before any form is known."""
    if errors not in _OUTLIERS or problem.family.link:
        return [Noise(errors == "relative")]
    family, inputs = problem.family, [problem.columns[name] for name in problem.units]
    lines = _lines(problem)
    columns = np.vstack([lines, *(np.log(each) for each in inputs if each.min() > 0)])
    if 2 * len(columns) > problem.rows or problem.rows * len(columns) ** 2 > 1e9:
        return [Noise()]
    guesses = [Noise()]
    if errors == "auto" and Gamma.may_replace(family):
        logs = Gaussian(np.log(np.abs(family.target)), family.weights)
        plain, relative = (regress(each, columns).deviance for each in (family, logs))
        gain = family.chi_squared(plain, relative) / 2 - logs.weights @ logs.target
        # A logarithm also tames the few rows of a step, whatever their noise.
        guesses = [Noise(bool(gain > STRONG_EVIDENCE) and not rows_of_a_rare_step(problem))]
    # A search on all rows could bend a curve to meet a mistyped cell, and so hide it.
    wrong = _outliers(problem, regress(family, lines).fitted, lines, errors)
    return guesses + [Noise(False, wrong)] * bool(wrong)


def rows_of_a_rare_step(problem: Problem) -> int:
    """How many rows lie together, far from a linear fit and all about as far; or else 0."""
    if problem.family.link or problem.rows * (1 + len(problem.units)) > 20 * LEVERAGE_ROWS:
        return 0
    lines = _lines(problem)
    found, signed = _far_rows(problem, regress(problem.family, lines).fitted, lines, "auto")
    if len(found) < FEWEST_IN_A_STEP or not _lie_together(found, signed, problem):
        return 0
    return len(found) if np.ptp(signed[found]) < LEVEL * np.abs(signed[found]).min() else 0


def _lines(problem: Problem) -> Floats:
    inputs = (problem.columns[name] for name in problem.units)
    return np.array([np.ones(problem.rows), *(each - each.mean() for each in inputs)])


def diagnosed(equation: Expression, fitted_under: Noise, problem: Problem, errors: Errors) -> Noise:
    """The noise that an equation's residuals show, on all the problem's rows."""
    if errors not in _OUTLIERS or problem.family.link or is_exact(equation, problem):
        return Noise(errors == "relative")

    def with_outliers(relative: bool, fitted: Expression) -> Noise:
        whole = Noise(relative).of(problem)
        if has_levels(fitted):  # A wrong row would draw its own level's numbers to itself.
            return Noise(relative)
        few = problem.rows <= LEVERAGE_ROWS
        slopes = slopes_of(fitted, whole) if few else np.empty((0, problem.rows))
        return Noise(relative, _outliers(whole, whole.predict(fitted), slopes, errors))

    if fitted_under.relative and len(problem.columns) == 1 and _is_contrived(equation, problem):
        return Noise()
    noise = with_outliers(fitted_under.relative, equation)
    if errors == "robust" or not Gamma.may_replace(problem.family):
        return noise
    other = replace(noise, relative=not noise.relative)
    fits = {each: refitted(equation, each.of(problem)) for each in (noise, other)}
    if whole_length(fits[noise], noise, problem) <= whole_length(fits[other], other, problem):
        return noise
    return with_outliers(other.relative, fits[other])


def _is_contrived(equation: Expression, problem: Problem) -> bool:
    """Relative errors magnify a curve's faint tails, and few rows cannot settle their shape."""
    return problem.rows < FEW_ROWS and complexity(equation, problem).nats > INTRICATE


def hinges_on(equation: Expression, rows: Sequence[int], problem: Problem) -> bool:
    """Whether some of its numbers rest on these rows more than on all the others."""
    if problem.rows > LEVERAGE_ROWS:
        return False
    slopes = np.nan_to_num(slopes_of(equation, problem) * np.sqrt(problem.family.prior_weights))
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
    return bool(np.einsum("ij,ji->i", np.linalg.pinv(slopes), slopes)[list(rows)].sum() > 0.3)


def refitted(equation: Expression, problem: Problem) -> Expression:
    """Under relative errors a value of the wrong sign has no deviance, so get near first."""
    if not math.isfinite(problem.loss(equation)) and not problem.family.link:
        equation = refit(equation, problem.linearised(problem.target))
    return refit(equation, problem)


def whole_length(equation: Expression, noise: Noise, problem: Problem) -> float:
    """The description length of all the rows, comparable from one kind of noise to another."""
    kept = noise.of(problem)
    family, length = kept.family, description_length(equation, kept)
    length += family.count / 2 * math.log(2 * math.pi * math.e * null_loss(kept))
    if noise.relative:
        length += STRONG_EVIDENCE + float(family.weights @ np.log(np.abs(family.target)))
    errors = (problem.target - problem.predict(equation))[list(noise.outliers)]
    sizes = np.fmax(np.abs(errors), kept.target.std())
    return float(length + np.sum(np.log(problem.rows * sizes) + 2))


def _outliers(problem: Problem, eta: Floats, slopes: Floats, errors: Errors) -> tuple[int, ...]:
    """The rows that lie far from the fit to the others, unless they lie together."""
    found, signed = _far_rows(problem, eta, slopes, errors)
    return () if _lie_together(found, signed, problem) else tuple(sorted(found.tolist()))


def _far_rows(
    problem: Problem, eta: Floats, slopes: Floats, errors: Errors
) -> tuple[np.ndarray, Floats]:
    """With each row's residual from the fit to the others."""
    family, (share, distance, gap) = problem.family, _OUTLIERS[errors]
    most = max(int(share * problem.rows), 1)
    if (spare := problem.rows - most - len(slopes)) < FEWEST_SOUND_ROWS:
        return np.arange(0), np.zeros(problem.rows)
    squares = np.nan_to_num(family.deviances(eta) / family.weights, nan=1e200, posinf=1e200)
    residual = np.sign(family.target - eta) * np.sqrt(np.abs(squares))
    slopes = np.nan_to_num(slopes * np.sqrt(family.working(eta).weights / family.weights))
    kept: NDArray[np.bool_] = np.ones(problem.rows, bool)
    # A few at a time, lest the worst hide the others.
    for count in (1, (most + 1) // 2, most) if len(slopes) else ():
        sizes = np.abs(_deleted_residuals(residual, slopes, kept))
        kept = np.argsort(np.argsort(-sizes)) >= count
    # The fit without suspects only exposes rows; each is then measured from a fit to all the sound.
    found = _beyond(_deleted_residuals(residual, slopes, kept), most, spare, distance, gap)
    signed = _deleted_residuals(residual, slopes, ~np.isin(np.arange(problem.rows), found))
    found = _beyond(signed, most, spare, distance, gap)
    if len(found) and abs(signed[found]).min() ** 2 * family.count < 1e-9 * family.null_deviance:
        return found[:0], signed  # They are rounding errors.
    return found, signed


def _beyond(residual: Floats, most: int, spare: int, distance: float, gap: float) -> np.ndarray:
    order, others = np.split(np.argpartition(-np.abs(residual), most), [most + 1])
    order = order[np.argsort(-np.abs(residual[order]), kind="stable")]
    sizes = np.abs(residual[order])
    squares = np.sum(residual[others] ** 2) + np.cumsum(sizes[::-1] ** 2)[::-1]
    rest = np.sqrt(squares / (len(residual) - np.arange(most + 1)))[1:]
    distance *= scipy.special.stdtrit(spare, 0.9999) / scipy.special.stdtrit(
        1e6, 0.9999
    )  # Few rows tell the spread roughly.
    is_far = (sizes[:most] > distance * rest) & (sizes[:most] >= gap * sizes[1 : most + 1])
    return order[: np.flatnonzero(is_far).max(initial=-1) + 1]


def _deleted_residuals(residual: Floats, slopes: Floats, kept: np.ndarray) -> Floats:
    """Each row's error under a refit to the other kept rows, scaled to a common variance."""
    if not len(slopes):
        return residual
    slopes = slopes / (np.linalg.norm(slopes[:, kept], axis=1, keepdims=True) + 1e-300)
    influence = np.linalg.pinv(slopes[:, kept] @ slopes[:, kept].T, 1e-12, hermitian=True) @ slopes
    leverages = np.einsum("ij,ij->j", influence, slopes)
    left = residual - (slopes[:, kept] @ residual[kept]) @ influence
    return left / np.sqrt(np.where(kept, np.maximum(1 - leverages, 1e-6), 1 + leverages))


def _lie_together(rows: np.ndarray, residual: Floats, problem: Problem) -> bool:
    """Whether a rule could explain them: they err one way, and are neighbours in some input."""
    if len(rows) < 2 or np.ptp(np.sign(residual[rows])):
        return False
    for name, values in problem.columns.items():
        own = values[rows]
        among = (
            (own.min() <= values) & (values <= own.max())
            if name in problem.units
            else np.isin(values, own)
        )
        if (among.mean() ** (len(rows) - 1)) * len(
            problem.columns
        ) < 0.05 and among.sum() <= 2 * len(rows):
            return True
    return False
