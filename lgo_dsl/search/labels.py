"""A category's equations: terms found for each label alone, and then fitted and pruned together.

Given the other equations, one label's is a binary problem with an offset. All labels then draw on
all the terms that were found. Each term has a prior variance, estimated as in MacKay (1992), and
the shortest equations near that fit are delivered.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.terms import signed_terms, with_categories_gathered
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Call, Expression, Number, Role, names_in
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.multinomial import Multinomial
from lgo_dsl.fit.minimise import NormalEquations, minimise
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.select.conforming import kept_columns
from lgo_dsl.select.criterion import node_price

ROUNDS = 12  # of estimating the variances
POOLING = 2.0  # the degrees of freedom with which a term's variance is drawn to the common one
TERM_NODES = 4
FOUND_SHARE = 0.3  # of the common variance, for a term that a search chose on these very rows
INDEPENDENT = 1e-6  # the least part of a term that the others must leave unexplained
MOST_VALUES = 40_000_000  # of the slopes; more rows than fit in it are sampled


def label_problem(problem: Problem, eta: Floats, index: int) -> Problem:
    family = problem.family
    assert isinstance(family, Multinomial)
    own = 1.0 * (family.target == index + 1)
    return replace(problem, family=Bernoulli(own, family.weights, offset=family.offset(eta, index)))


def search_labels(problem: Problem, find: Callable[[Problem], Found]) -> list[Found]:
    """One equation for each label but the reference."""
    lines = [each for name in problem.columns for each in kept_columns(name, problem)]
    pilot = _Regression(problem, lines, lines)
    eta = np.array([problem.predict(each) for each in pilot.equations()])
    found = (find(label_problem(problem, eta, index)).best for index in range(len(eta)))
    terms = list(
        dict.fromkeys(
            _bare(term) for each in found for _, term in signed_terms(each) if names_in(term)
        )
    )
    whole = _Regression(problem, _independent([*lines, *terms], problem), lines)
    whole.prune()
    return [Found(with_categories_gathered(each), shrunken=True) for each in whole.equations()]


def _independent(terms: list[Expression], problem: Problem) -> list[Expression]:
    """Without those that earlier ones and an intercept add up to, such as a last label."""
    basis, kept = np.full((1, problem.rows), problem.rows**-0.5), list[Expression]()
    for term in terms:
        left = (values := _values(term, problem)) - basis @ values @ basis
        if (own := np.linalg.norm(left)) > INDEPENDENT * np.linalg.norm(values - values.mean()) > 0:
            basis, kept = np.vstack([basis, left / own]), [*kept, term]
    return kept


def _values(term: Expression, problem: Problem) -> Floats:
    unit = unit_of(term, problem.units).absolute
    return evaluate(term, problem.columns, problem.units, unit, problem.rows)


def _bare(term: Expression) -> Expression:
    """Without its coefficient."""
    match term:
        case Call(op.MULTIPLY, (Number(), rest)):
            return rest
        case Call(op.DIVIDE, (Number(), rest)):
            return op.DIVIDE(Number(1.0), rest)
        case Call(op.MULTIPLY | op.DIVIDE as operator, (first, rest)):
            return operator(_bare(first), rest)
    return term


class _Regression:
    """Multinomial, on standardised terms and an intercept. Coefficients: (equations, columns)."""

    def __init__(self, problem: Problem, terms: list[Expression], lines: list[Expression]) -> None:
        assert isinstance(problem.family, Multinomial)
        count = problem.family.labels - 1
        self._problem = problem = problem.sample(MOST_VALUES // (count**2 * (len(terms) + 1)))
        self._family: Any = problem.family
        self._units = [unit_of(term, problem.units).absolute for term in terms]
        values = np.reshape([_values(t, problem) for t in terms], (len(terms), problem.rows))
        self._terms, self._centres, self._spreads = (
            terms,
            values.mean(axis=1),
            values.std(axis=1) + 1e-300,
        )
        self._columns = np.vstack(
            [np.ones(problem.rows), (values - self._centres[:, None]) / self._spreads[:, None]]
        )
        self._coefficients = np.zeros((count, len(self._columns)))
        self._is_in = np.ones(self._coefficients.shape, bool)
        self._shrink(np.where([term in lines for term in terms], 1, FOUND_SHARE))

    def equations(self) -> list[Expression]:
        equations = []
        for level, *own in np.where(self._is_in, self._coefficients, 0):
            slopes = np.array(own) / self._spreads
            terms = [
                op.MULTIPLY(Number(slope, unit**-1, Role.REAL), term)
                for slope, unit, term in zip(slopes.tolist(), self._units, self._terms, strict=True)
                if slope
            ]
            intercept = Number(float(level - slopes @ self._centres), role=Role.REAL)
            equations.append(op.total(intercept, *terms))
        return equations

    def prune(self) -> None:
        """Drop the coefficients that the others can make up for, and refit to the same odds."""
        eta = self._coefficients @ self._columns
        information = self._information(eta)
        covariance = np.linalg.inv(
            information + 1e-3 * self._penalty + 1e-9 * np.eye(len(information))
        )
        values, is_in = self._coefficients.ravel().copy(), self._is_in.ravel()
        is_kept = [len(n := names_in(t)) == 1 and n[0] in self._problem.kept for t in self._terms]
        prices = node_price(self._family.count) * np.array(
            [TERM_NODES - 1 + size(t) for t in self._terms]
        )
        prices = np.tile(np.r_[-np.inf, np.where(is_kept, -np.inf, prices)], len(eta))
        while True:
            losses = np.where(
                is_in, values**2 / covariance.diagonal().clip(1e-300) - prices, np.inf
            )
            if losses[at := int(losses.argmin())] > 0:
                break
            along = covariance[at] / covariance[at, at]
            values, covariance = (
                values - along * values[at],
                covariance - np.outer(along, covariance[at]),
            )
            is_in[at] = False
        self._coefficients *= self._is_in
        self._fit(self._family.mean(eta), 1e-3 * self._penalty)

    def _shrink(self, shares: Floats) -> None:
        """The prior treats all labels alike, whichever is the reference."""
        count, variances = len(self._coefficients), shares.copy()
        contrasts = np.eye(count) - 1 / (count + 1)
        for _ in range(ROUNDS):
            self._penalty = np.kron(contrasts, np.diag(np.r_[0, 1 / variances]))
            covariance = np.linalg.pinv(
                self._fit(self._family.shares, self._penalty), hermitian=True
            )
            taken = (covariance * self._penalty).sum(axis=1).reshape(count, -1).sum(axis=0)
            freedom = (count - taken[1:]).clip(1e-9)
            squares = np.einsum("kc,kl,lc->c", self._coefficients, contrasts, self._coefficients)[
                1:
            ]
            common = shares * (squares / shares).sum() / max(freedom.sum(), 1e-9)
            variances = ((squares + POOLING * common) / (freedom + POOLING)).clip(1e-8, 1e4)

    def _fit(self, shares: Floats, penalty: Floats) -> Floats:
        """To these probabilities. It gives the penalised information."""
        family, shape = self._family, self._coefficients.shape

        def measure(points: Floats, _: object) -> NormalEquations:
            chances = family.mean(eta := points.reshape(shape) @ self._columns)
            loss = -2 * family.weights @ (shares * np.log(chances + 1e-300)).sum(axis=0)
            pull = ((shares - chances)[1:] * family.weights @ self._columns.T).ravel()
            curvature = self._information(eta) + penalty
            return NormalEquations(
                loss + points @ penalty @ points[0], pull - points @ penalty, curvature[None]
            )

        start = self._coefficients.reshape(1, -1)
        point = minimise(measure, start, 50, held=~self._is_in.ravel(), negligible=1e-4).points
        self._coefficients = point.reshape(shape)
        return np.asarray(measure(point, None).curvature[0])

    def _information(self, eta: Floats) -> Floats:
        chances = self._family.mean(eta)[1:]
        spread = (chances[:, None] * self._columns).reshape(-1, len(self._family.weights))
        own = [(self._columns * self._family.weights * each) @ self._columns.T for each in chances]
        return np.asarray(
            scipy.linalg.block_diag(*own) - (spread * self._family.weights) @ spread.T
        )
