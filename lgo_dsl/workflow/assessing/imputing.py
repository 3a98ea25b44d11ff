"""Multiple imputation that agrees with the fitted equation, pooled by Rubin's rules.

Each gap is drawn from what the other inputs allow, weighted by how well the equation then explains
that row's target (Bartlett et al. 2015, Statistical Methods in Medical Research 24: 462).
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.uncertainty import Uncertainty
from lgo_dsl.audit.wald import Estimate
from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.fit.system import System

BURN_IN, IMPUTATIONS = 6, 25
MANY_ROWS, FEW_IMPUTATIONS = 20_000, 5
CANDIDATES = 16  # for each gap


class Refit(NamedTuple):
    estimate: Estimate
    # From numbers, to a function that gives -2 log-likelihood for some rows with other inputs.
    misfits: Callable[[Floats], Callable[[Columns, NDArray[np.intp]], Floats]]


def pooled(
    rows: Dataset, read: Collection[str], refit: Callable[[Dataset], Refit]
) -> Estimate | None:
    """None where no input that is `read` was imputed."""
    sources = [column.name for column in needed_by(read, rows.inputs)]
    if not any(name in rows.gaps for name in sources):
        return None
    random, current, estimates = np.random.default_rng(0), rows, list[Estimate]()
    count = IMPUTATIONS if rows.rows <= MANY_ROWS else FEW_IMPUTATIONS
    for _ in range(BURN_IN + count):
        estimate, misfits = refit(current)
        estimates.append(estimate)
        misfit = misfits(_drawn(estimate, random))
        for name, gap in rows.gaps.items():
            at, values = np.flatnonzero(gap), current.columns[name].copy()
            drawn = rows.imputer.draws(current.columns, rows.weights, name, gap, CANDIDATES, random)
            options, tried = np.vstack([values[at], drawn]), np.tile(at, CANDIDATES + 1)
            trial = current.take(tried).with_inputs({name: options.ravel()})
            merits = np.nan_to_num(-misfit(trial.columns, tried) / 2, nan=-np.inf).reshape(
                options.shape
            )
            values[at] = options[
                (merits + random.gumbel(size=merits.shape)).argmax(axis=0), range(len(at))
            ]
            current = current.with_inputs({name: values})
    points, covariances, freedoms = map(np.array, zip(*estimates[BURN_IN:], strict=True))
    between = (1 + 1 / count) * np.atleast_2d(np.cov(points, rowvar=False))
    total = covariances.mean(axis=0) + between
    with np.errstate(all="ignore"):  # Barnard and Rubin's (1999) degrees of freedom.
        lost = between.diagonal() / total.diagonal()
        freedom = 1 / (lost**2 / (count - 1) + 1 / (freedoms.mean(axis=0) * (1 - lost)))
    return Estimate(points.mean(axis=0), total, freedom)


def _drawn(estimate: Estimate, random: np.random.Generator) -> Floats:
    covariance = np.nan_to_num(estimate.covariance)
    errors = np.sqrt(covariance.diagonal()) + 1e-300
    sizes, axes = np.linalg.eigh(covariance / errors / errors[:, None])
    root = axes * np.sqrt(sizes.clip(0)) @ axes.T  # Symmetric, as rounding can flip an axis.
    return np.asarray(estimate.point + errors * (root @ random.standard_normal(len(sizes))))


def refit_of(system: System, cohort: Cohort, rows: Dataset) -> Refit:
    """Of one equation. `cohort` has the same rows, and the family that was chosen for them."""
    cohort = replace(cohort, columns=rows.columns)
    uncertainty = Uncertainty(system, cohort, is_formula=False)

    def misfits(point: Floats) -> Callable[[Columns, NDArray[np.intp]], Floats]:
        equation = system.at(point[: len(system.names)]).equation
        family = uncertainty.cohort.family.refitted(cohort.values(equation, cohort.unit))

        def misfit(columns: Columns, at: NDArray[np.intp]) -> Floats:
            eta, some = (
                evaluate(equation, columns, cohort.units, cohort.unit, len(at)),
                family.take(at),
            )
            return some.deviances(eta) / some.weights / uncertainty.dispersion

        return misfit

    return Refit(uncertainty.estimate, misfits)
