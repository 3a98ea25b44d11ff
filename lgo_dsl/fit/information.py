"""What the rows say of each number near a fit, to second order."""

from collections.abc import Collection, Iterator

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.curve import ALL
from lgo_dsl.fit.projection import REDUNDANT

INVOLVED = 1e-5  # a number's least share in a change that moves no prediction


class Information:
    """The covariance at a dispersion of 1 is `root @ root.T`, with the held numbers known.

    It comes from a QR factorisation, since the normal equations lose an input such as Unix time.
    """

    @np.errstate(all="ignore")
    def __init__(self, adjustable: Adjustable, point: Floats, held: Collection[str] = ()) -> None:
        self._adjustable, self._point = adjustable, point
        family, eta = adjustable.family, adjustable.values(point)
        roots, free = np.sqrt(family.working(eta).weights), ~np.isin(adjustable.names, list(held))
        upper = np.zeros((len(point), len(point)))
        for rows in adjustable.tiles():
            slopes = np.nan_to_num(adjustable.slopes(point, rows) * roots[rows])
            upper = np.asarray(np.linalg.qr(np.r_[upper, slopes.T], mode="r"))
        sizes = np.nan_to_num(np.abs(upper).max(axis=0), posinf=0)
        self.moves = sizes > 1e-290  # whether any prediction has a slope by the number
        scale = np.where(self.moves & free, 1 / sizes, 0)
        _, singular, right = np.linalg.svd(np.nan_to_num(upper * scale))
        kept = singular > REDUNDANT * singular[0]
        self.rank = int(kept.sum())
        loose = np.linalg.norm(right[~kept], axis=0) > INVOLVED
        self.redundant = loose & self.moves & free  # whether others can make up for the number
        self.root = scale[:, None] * right[kept].T / singular[kept]
        observed, pull = np.zeros((self.rank, self.rank)), np.zeros(self.rank)
        gradient, parts = (
            family.gradient(eta),
            zip(adjustable.tiles(), self.whitened(), strict=True),
        )
        # Intercepts tie all rows together.
        for rows, slopes in (
            [(ALL, np.hstack([*self.whitened()]))] if family.has_intercepts else parts
        ):
            observed += family.take(np.arange(len(eta))[rows]).information(eta[rows], slopes)
            pull += slopes @ gradient[rows]
        self.gain = float(pull @ pull)  # in deviance, that one more step promises
        if self.rank and np.isfinite(observed).all():
            values, vectors = np.linalg.eigh(observed)
            self.root = self.root @ vectors / np.sqrt(np.maximum(values, REDUNDANT))

    @property
    def errors(self) -> Floats:
        return np.asarray(np.hypot.reduce(self.root, axis=1, initial=0))

    def whitened(self) -> Iterator[Floats]:
        """For each tile of rows, the slopes along directions whose information is 1."""
        slopes = (self._adjustable.slopes(self._point, rows) for rows in self._adjustable.tiles())
        return (self.root.T @ each for each in slopes)
