"""One state's equation in the weak form, which takes no derivative of any row.

Between two of its rows, a state changes by the integral of its rate. The integrals are taken along
the smoothed states, and the equations are then whitened: neighbours share a row, and the rate is
computed from states that have errors of their own. That is the same as integrating against the test
functions that suit the noise best (Bortz, Messenger and Dukic's WENDy).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from lgo_dsl.dynamics.noise import PRECISION
from lgo_dsl.dynamics.smoothing import Smooth
from lgo_dsl.expression.compute import Floats

GAUSS = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2  # shares of an interval
ROUGH = 9.0  # variances, beyond which the smoothed curve's misses are its own and no noise
DOUBT = 0.1  # the share of a guessed error that stays once a rate's slopes are known


def nodes_of(smooth: Smooth) -> dict[str, NDArray[Any]]:
    """Every input at the nodes of the quadrature, two to an interval."""
    rows, variables = smooth.rows, smooth.rows.variables
    firsts, shares = rows.firsts.repeat(len(GAUSS)), np.tile(GAUSS, len(rows.firsts))
    columns = {
        name: x[firsts] if variables.is_held(name) else x[firsts] + shares * np.diff(x)[firsts]
        for name, x in rows.columns.items()
    }
    states = smooth.at(firsts, columns[variables.time])[0]
    return variables.with_lets(columns | dict(zip(variables.states, states.T, strict=True)))


class WeakForm:
    """`target` is `integrals(rate at the nodes)`, but for independent errors of variance 1.

    `slopes` are the rate's by each state, (rows, states), as far as they are known.
    """

    def __init__(self, smooth: Smooth, state: int, slopes: Floats | None = None) -> None:
        rows, count = smooth.rows, len(smooth.states)
        seen, firsts = np.flatnonzero(rows.is_seen[:, state]), rows.firsts
        pairs = np.flatnonzero(np.diff(rows.numbers[seen]) == 0)
        begins, ends = seen[pairs], seen[pairs + 1]
        span = np.searchsorted(begins, firsts, "right") - 1  # in which each interval lies
        lengths = np.diff(rows.times)[firsts] * ((span >= 0) & (firsts < ends[span]))

        def summed(values: Floats, at: NDArray[np.intp], size: int) -> Any:
            places = span.clip(0).repeat(2), at.ravel()
            return sparse.csr_array((values.repeat(2), places), (len(begins), size))

        self._quadrature = summed(lengths / 2, np.arange(2 * len(firsts)), 2 * len(firsts))
        trapezoid = summed(lengths / 2, np.transpose([firsts, firsts + 1]), count)
        every = sparse.eye_array(count, format="csr")
        difference = every[ends] - every[begins]
        errors = np.nan_to_num(rows.observed - smooth.states)
        changes = difference @ np.nan_to_num(rows.observed[:, state])
        doubt = _guessed_errors(smooth, state, trapezoid) * (1 if slopes is None else DOUBT)
        covariance = sparse.diags_array(doubt + _curve_errors(smooth, state, abs(difference)))
        slopes = np.zeros(errors.shape) if slopes is None else slopes
        for other, variances in enumerate(smooth.variances.T):
            effect = difference * (other == state) - trapezoid * slopes[:, other]
            covariance = covariance + (effect * variances) @ effect.T
        bands = [covariance.diagonal(), np.append(covariance.diagonal(-1), 0)]
        self._root = cholesky_banded(bands, lower=True)
        self.target = self._whitened(changes - trapezoid @ (slopes * errors).sum(axis=1))

    def integrals(self, values: Floats) -> Floats:
        """From (nodes, terms) to (equations, terms)."""
        return self._whitened(self._quadrature @ values)

    def _whitened(self, values: Floats) -> Floats:
        return np.asarray(dtbtrs(self._root, values, "L")[0])


def _guessed_errors(smooth: Smooth, state: int, trapezoid: Any) -> Floats:
    """The variance of an integral, if the rate went through its range as each state does."""
    spreads = np.maximum(smooth.states.std(axis=0), PRECISION * smooth.rows.scales)
    steepness = np.mean(smooth.rates[:, state] ** 2) / spreads**2
    return np.asarray(2 * trapezoid**2 @ (smooth.variances @ steepness))


def _curve_errors(smooth: Smooth, state: int, at_ends: Any) -> Floats:
    """Where the rows are too far apart to follow a state, its integrals say little."""
    excess = smooth.roughness[:, state] - ROUGH * smooth.variances[:, state]
    return np.asarray(at_ends @ excess.clip(0))
