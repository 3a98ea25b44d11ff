"""A sum of terms fitted by least squares or logistic regression, and the price of its structure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import lapack

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.family import Family
from lgo_dsl.families.regression import regress
from lgo_dsl.search.gates.terms import LABEL, LINEAR, STEP, Factor, Term, Vocabulary, bases_of

EXACT = 1e-13  # a share of the variance below which a fit cannot be bettered
# The log-odds that a term spans, as the scale of a Cauchy prior. Without one, a steep slope would
# stand in for any rule that separates the classes.
USUAL_SWING = 10.0
COLLINEAR = 1e-9  # a term must have at least this share of its variance to itself


@dataclass(frozen=True)
class Fit:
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
    def noise(self) -> float:
        """The loss that is worth 1 in chi-squared."""
        return 1.0 if self.family.link else self.loss / self.family.count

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


class Fitter:
    """Prices are in units of chi-squared, and say what a part must gain to be believed.

    A number costs log(rows), as in BIC. A factor pays for the choice among the inputs, and a
    threshold for the choice among all cuts.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.rows, self.fits = vocabulary, vocabulary.rows, 0
        self.family, self.scale = vocabulary.problem.family, 1.0
        self.count, self.root = self.family.count, np.sqrt(self.family.prior_weights)
        if not self.family.link:
            centred = self.family.target - self.family.baseline
            self.scale = float(np.linalg.norm(centred * self.root)) or 1.0
            self.family = replace(self.family, target=centred / self.scale)
        self._latest: Floats | None = None  # predictions, from which a logistic fit starts
        self.strictness = 1.0  # how many times its price a part must gain
        self.number = max(math.log(self.count), 3)
        self._choice = 1 + 2 * math.log(max(len(vocabulary.names), 1))
        self.pairing = self._choice + 4  # for a second input and an operator, under a gate
        self.term_price, self.base_price = (
            lru_cache(4096)(self._term_price),
            lru_cache(4096)(self._base_price),
        )

    def _term_price(self, term: Term) -> float:
        curves = sum(not self.vocabulary.is_condition(factor) for factor in term)
        labels = sum(factor.kind == LABEL for factor in term)
        joins = 2 * (len(term) - 1) + self.number * min(curves, len(term) - 1)
        return self.number + self._choice * len(term) + joins - 0.5 * labels

    def _base_price(self, factor: Factor) -> float:
        """Paid once, however many terms hold the factor."""
        threshold = max(self.number, 7) + 2
        if factor.kind <= LINEAR:
            return threshold if factor.kind == STEP else 0
        shape = self.vocabulary.shape(factor)
        return 2 + self.number * len(shape.knobs) + shape.has_threshold * (threshold - self.number)

    def price(self, terms: Sequence[Term]) -> float:
        bases = bases_of(terms)
        derived = {base.input for base in bases if self.vocabulary.is_derived(base)}
        own = sum(map(self.term_price, terms)) + sum(map(self.base_price, bases))
        return own + self.pairing * len(derived) - self.discount(len(terms))

    def discount(self, terms: int) -> float:
        """Many terms could be named in any order, so later ones are cheaper, as under an FDR.

        A binary target needs that, because each of its rows says so little.
        """
        return 2 * math.lgamma(max(terms - 1, 1)) if self.family.link else 0.0

    def misfit(self, loss: Floats | float) -> Floats:
        if self.family.link:
            return np.divide(loss, self.strictness)
        return self.count / self.strictness * np.log(np.maximum(loss, 0) + EXACT)

    def size(self, term: Term) -> int:
        """The nodes that a term adds, with its coefficient, before rules are joined."""
        sizes = {LABEL: 3, STEP: 5}
        own = sum(1 + (sizes.get(f.kind) or self.vocabulary.shape(f).size) for f in term)
        return 2 + own + 2 * sum(map(self.vocabulary.is_derived, term))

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

    def fit(self, terms: Sequence[Term]) -> Fit:
        """Terms that are not allowed, or that earlier ones make up, are left out."""
        self.fits += 1
        terms = list(filter(self.vocabulary.allows, dict.fromkeys(terms)))[: self.rows // 2]
        family, root, boldness = self.family, self.root, 0.0
        design, lengths = self.scaled(terms, root)
        whitener = np.empty((0, 0))
        if terms:
            lower, failed = lapack.dpotrf(design @ design.T, lower=True)
            own = np.diag(lower)[: failed - 1 if failed else None] ** 2
            if failed or own.min() < COLLINEAR:
                redundant = int(np.argmax(np.r_[own < COLLINEAR, True]))
                return self.fit(terms[:redundant] + terms[redundant + 1 :])
            whitener = lapack.dtrtri(lower, lower=True)[0]
        if family.link:
            columns = np.vstack([np.ones(self.rows), design / root])
            found, fitted, loss = regress(family, columns, near=self._latest, tolerance=1e-3)
            self._latest, (curvature, errors) = fitted, family.working(fitted)
            swings = np.ptp(columns[1:], axis=1) * found[1:]
            boldness = 2 * float(np.log1p((swings / USUAL_SWING) ** 2).sum())
            coefficients, root = found[1:] / lengths, np.sqrt(curvature)
            design, lengths = self.scaled(terms, root)
            whitener = _whitener(design)
            weights, residual = coefficients * lengths, root * errors
        else:
            weights = whitener.T @ (whitener @ (design @ (root * family.target)))
            fitted = weights @ design / root
            residual = root * (family.target - fitted)
            loss = float(residual @ residual)
        # With few rows to spare, the residual understates the noise (as in corrected AIC).
        numbers = len(terms) + sum(len(f.values) for f in bases_of(terms) if f.kind != LABEL)
        crowding = 2 * numbers * (numbers + 1) / max(self.count - numbers - 2, 0.1)
        score = float(self.misfit(loss)) + self.price(terms) + crowding + boldness
        parts = root, design, lengths, whitener, weights, fitted, residual, loss, score
        return Fit(family, tuple(terms), *parts)


def _whitener(design: Floats) -> Floats:
    gram = design @ design.T + 1e-3 * COLLINEAR * np.eye(len(design))
    return np.linalg.inv(np.linalg.cholesky(gram))
