"""A sum of terms, fitted by least squares or under a link."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from lgo_dsl.expression.compute import Floats, compute
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.requirements import TOLERANCE, Constraint
from lgo_dsl.search.gates.prices import Prices
from lgo_dsl.search.gates.terms import LABEL, Term, Vocabulary, bases_of
from lgo_dsl.select.criterion import CANCELLING_NATS, swing_nats

BREACH = 1e9  # the price of breaking a requirement
COLLINEAR = 1e-9  # a term must have at least this share of its variance to itself


@dataclass(frozen=True)
class SumFit:
    """Each term is centred and has length 1, as a numeric target has, so nothing here has a unit.

    Rows are multiplied by `root`, which makes a weighted or logistic fit ordinary least squares.
    """

    family: Family
    terms: tuple[Term, ...]
    root: Floats  # of each row's weight
    design: Floats  # (terms, rows)
    lengths: Floats  # of each term before it was scaled
    whitener: Floats  # takes the design to orthonormal rows
    weights: Floats
    fitted: Floats  # the predictions, without `root`
    residual: Floats
    loss: float
    score: float  # twice the negative log-likelihood, plus the price; lower is better

    @cached_property
    def basis(self) -> Floats:
        return self.whitener @ self.design

    @cached_property
    def inverse(self) -> Floats:
        """Of the design's Gram matrix."""
        return self.whitener.T @ self.whitener

    @cached_property
    def strengths(self) -> Floats:
        """How much the loss would rise without each term."""
        if not self.family.link:
            return self.weights**2 / np.diag(self.inverse)
        # Where classes separate, the curvature alone says that no term matters.
        changes = (self.inverse * (self.weights / np.diag(self.inverse))).T @ self.design
        return self.family.deviances(self.fitted - changes / self.root).sum(axis=1) - self.loss

    @property
    def coefficients(self) -> Floats:
        """Of the terms as they are, for the scaled target."""
        return self.weights / self.lengths

    def unexplained(self, columns: Floats) -> Floats:
        """What is left of each row of `columns` when the intercept and the terms are taken out."""
        centred = _centred(columns, self.root)
        return centred - (centred @ self.basis.T) @ self.basis


def _centred(columns: Floats, root: Floats) -> Floats:
    weights = root**2
    centred = columns - (columns @ weights)[:, None] / weights.sum()
    centred *= root
    return centred


class SumFitter:
    def __init__(self, vocabulary: Vocabulary, prices: Prices) -> None:
        self.vocabulary, self.prices, self.rows, self.fits = vocabulary, prices, vocabulary.rows, 0
        self.family, self.scale = vocabulary.problem.family, 1.0
        self.root = np.sqrt(self.family.prior_weights)
        if not self.family.link:
            centred = self.family.target - self.family.baseline
            self.scale = float(np.linalg.norm(centred * self.root)) or 1.0
            self.family = replace(self.family, target=centred / self.scale)
        self._latest: Floats | None = None  # predictions, from which a fit with a link starts
        self.kept = vocabulary.kept_terms()
        constraints = vocabulary.problem.constraints
        self._directions = [
            (each, _on_probes(vocabulary, each))
            for each in constraints
            if each.requirement.is_of_direction and each.probes.count
        ]

    def scaled(self, terms: Sequence[Term], root: Floats) -> tuple[Floats, Floats]:
        """The terms' columns, centred and of length 1, and the lengths that they had."""
        columns = np.array([self.vocabulary.column(term) for term in terms]).reshape(-1, self.rows)
        columns = _centred(columns, root)
        lengths = np.sqrt(np.einsum("ij,ij->i", columns, columns))
        columns /= lengths[:, None]
        return columns, lengths

    def regress(self, columns: Sequence[Floats]) -> tuple[Floats, float]:
        """The coefficients of any columns beside an intercept, and their loss."""
        centred = (each - self.family.average(each) for each in columns)
        found = regress(self.family, np.array([np.ones(self.rows), *centred]), near=self._latest)
        return found.coefficients[1:], found.deviance

    def fit(self, terms: Sequence[Term]) -> SumFit:
        """Terms that are not allowed, or that earlier ones make up, are left out."""
        return self._fit([*self.kept, *terms])

    def _turns_back(self, terms: Sequence[Term], coefficients: Floats) -> bool:
        """Whether a sum falls where it is required to rise, or the reverse."""
        for constraint, probed in self._directions if terms else ():
            values = self.scale * coefficients @ np.array([probed.column(term) for term in terms])
            margins = constraint.margins(constraint.probes, values)[0]
            if ((np.abs(margins) if constraint.is_equality else -margins) > TOLERANCE).any():
                return True
        return False

    def _fit(self, terms: Sequence[Term]) -> SumFit:
        self.fits += 1
        terms = list(filter(self.vocabulary.allows, dict.fromkeys(terms)))[: self.rows // 2]
        family, root, prior = self.family, self.root, 0.0
        design, lengths = self.scaled(terms, root)
        whitener = np.empty((0, 0))
        if terms:
            lower, failed = scipy.linalg.lapack.dpotrf(design @ design.T, lower=True)
            own = np.diag(lower)[: failed - 1 if failed else None] ** 2
            if failed or own.min() < COLLINEAR:
                redundant = int(np.argmax(np.r_[own < COLLINEAR, True]))
                return self._fit(terms[:redundant] + terms[redundant + 1 :])
            whitener = scipy.linalg.lapack.dtrtri(lower, lower=True)[0]
        if family.link:
            columns = np.vstack([np.ones(self.rows), design / root])
            found, fitted, loss = regress(family, columns, near=self._latest, tolerance=1e-3)
            self._latest, (curvature, errors) = fitted, family.working(fitted)
            swings = np.ptp(columns[1:], axis=1) * found[1:]
            prior = 2 * swing_nats(swings)
            coefficients, root = found[1:] / lengths, np.sqrt(curvature)
            design, lengths = self.scaled(terms, root)
            whitener = _whitener(design)
            weights, residual = coefficients * lengths, root * errors
        else:
            weights = whitener.T @ (whitener @ (design @ (root * family.target)))
            fitted = weights @ design / root
            residual = root * (family.target - fitted)
            loss = float(residual @ residual)
            if self.vocabulary.tame:  # Terms that outgrow the target cancel one another.
                prior = 2 * CANCELLING_NATS * float(np.log(np.maximum(np.abs(weights), 1)).sum())
        numbers = len(terms) + sum(len(f.values) for f in bases_of(terms) if f.kind != LABEL)
        prices = self.prices
        score = float(prices.misfit(loss)) + prices.total(terms) + prices.crowding(numbers) + prior
        score += BREACH * self._turns_back(terms, weights / lengths)
        parts = root, design, lengths, whitener, weights, fitted, residual, loss, score
        return SumFit(family, tuple(terms), *parts)


def _on_probes(vocabulary: Vocabulary, constraint: Constraint) -> Vocabulary:
    probes, blank = constraint.probes.columns, np.zeros(2 * constraint.probes.count)
    lets = {name: compute(each, probes) for name, each in constraint.domain.lets.items()}
    rows = replace(
        vocabulary.problem, columns={**probes, **lets}, family=Gaussian(blank, blank + 1)
    )
    return Vocabulary(rows, like=vocabulary)


def _whitener(design: Floats) -> Floats:
    gram = design @ design.T + 1e-3 * COLLINEAR * np.eye(len(design))
    return np.linalg.inv(np.linalg.cholesky(gram))
