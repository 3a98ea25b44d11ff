"""How far a coefficient's variance exceeds the model's, by groups, weights or uneven noise."""

from typing import NamedTuple

import numpy as np

from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress


class Sandwich(NamedTuple):
    ratio: float  # to the variance that the model states
    freedom: float  # Satterthwaite's: about how many rows or groups the estimate rests on


def sandwich(cohort: Cohort, column: Floats, others: Floats, fitted: Floats) -> Sandwich:
    """Of the coefficient of `column`, in a regression on it and `others` that gave `fitted`.

    Each residual is what it would be with its row or group left out of the fit (MacKinnon and
    White's HC3), because a fit draws near to the few rows that a rare term rests on.
    """
    family = cohort.family
    weights, errors = family.working(fitted)
    root = np.sqrt(weights)
    own = root * (column - regress(Gaussian(column, weights), others).fitted)
    basis = orthonormal(np.vstack([others * root, own]))
    if cohort.groups is None:
        groups, copies = np.arange(cohort.rows), 1.0 if cohort.sampled else family.weights
    else:
        groups, copies = np.unique(cohort.groups, return_inverse=True)[1], 1.0
    sizes = np.bincount(groups, own**2)
    expected = sizes.sum() * family.dispersion(family.deviance(fitted), len(basis))
    if not sizes.any():
        return Sandwich(1.0, 1.0)
    leverages = sum(np.bincount(groups, each * own) ** 2 for each in basis) / (sizes + 1e-300)
    scores = np.bincount(groups, own * root * errors) / np.maximum(1 - leverages / copies, 1e-6)
    shares = sizes / sizes.sum()
    # A term that was searched for uses up about twice its leverage.
    spare = float(np.sum(copies - 2 * leverages))
    freedom = max(min(1 / float(np.sum(shares**2 / copies)) - 1, spare), 1e-3)
    return Sandwich(float(np.sum(scores**2 / copies) / expected) if expected else 1.0, freedom)


def orthonormal(columns: Floats) -> Floats:
    """A basis (rank, rows) for columns of any scales, some of which may be redundant."""
    scaled = columns / (np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300)
    sizes, axes = np.linalg.eigh(scaled @ scaled.T)
    kept = sizes > 1e-12
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ scaled
