"""The sums of a library's terms that best meet one weak form, by a floating beam search.

The best few sums of each length gain a term and lose one, until none of them is new.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from lgo_dsl.dynamics.terms import RateLibrary, RateTerm
from lgo_dsl.dynamics.weak import WeakForm
from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.minimise import NormalEquations, minimise

MOST_TERMS = 8
GENERATIONS = 14
PLAIN_WIDTH, WIDTH = 5, 3  # of the beam at each length: without inner numbers, and with them
ADDED, ADDED_INNER = 5, 3  # the terms that are tried on each sum
SWAPPED = 2  # the best sums, each of whose terms is exchanged
LEAST_VARIANCE = 0.01  # of a whitened equation: a closer fit is one to the quadrature's errors
CANCELLING_NATS = 1.5  # for each factor of e by which terms outgrow their sum
INDEPENDENT = 1e-7  # the least part of a term that the others must leave unexplained

Draft = Mapping[RateTerm, Floats]  # each term's inner numbers


class Sum(NamedTuple):
    draft: Draft
    coefficients: Floats
    nats: float  # of its form and numbers
    length: float  # those, and the errors'
    residual: Floats
    basis: Floats  # of all that its numbers can change


class Subsets:
    def __init__(self, library: RateLibrary, weak: WeakForm, is_late: Callable[[], bool]) -> None:
        self._library, self._weak, self._is_late = library, weak, is_late
        self._most = min(MOST_TERMS, max(len(weak.target) // 3, 1))
        entries = weak.integrals(library.entries())
        self._entries = entries / np.linalg.norm(entries, axis=0).clip(1e-300)
        self._prices = np.array([library.nats(term) for term in library.terms])
        self._is_plain = np.array([not len(point) for point in library.points], bool)
        self._sums: dict[frozenset[RateTerm], Sum | None] = {}
        self._plain: dict[RateTerm, tuple[Floats, Floats]] = {}
        self._inner_fits = 0

    @property
    def ranked(self) -> list[Sum]:
        found = (each for each in self._sums.values() if each and len(each.draft) <= self._most)
        return sorted(found, key=lambda each: each.length)

    def search_plain(self) -> None:
        """Among terms without inner numbers. Some help only together, so it also works backward."""
        self.fit({})
        for terms in map(self._library.polynomial, (1, 2, 3)):
            while 0 < len(terms) <= min(len(self._weak.target) // 2, 60):
                self.fit(dict.fromkeys(terms, np.empty(0)))
                terms.pop(self._least_needed(terms))
        self._grow(np.flatnonzero(self._is_plain), PLAIN_WIDTH, math.inf)

    def search_all(self, fits: int) -> None:
        """With at most so many fits of inner numbers."""
        self._grow(np.arange(len(self._prices)), WIDTH, fits)

    def _grow(self, among: np.ndarray, width: int, fits: float) -> None:
        entries, grown = self._entries[:, among], set[frozenset[RateTerm]]()
        for _ in range(GENERATIONS):
            beam = {frozenset(each.draft): each for each in self._beam(width)}
            if not (new := [each for key, each in beam.items() if key not in grown]):
                return
            grown |= beam.keys()
            # One product serves the whole generation, as the entries far outgrow any cache.
            stacks = [np.c_[each.residual, each.basis] for each in new]
            ends = np.cumsum([each.shape[1] for each in stacks])[:-1]
            for each, products in zip(
                new, np.split(np.hstack(stacks).T @ entries, ends), strict=True
            ):
                if self._is_late() or self._inner_fits > fits:
                    return
                self._shorter(each)
                for index in self._additions(each, products, among):
                    self.fit(
                        {**each.draft, self._library.terms[index]: self._library.points[index]}
                    )

    def _beam(self, width: int) -> Iterator[Sum]:
        ranked, counts = self.ranked, np.zeros(self._most + 1)
        for each in ranked[:SWAPPED]:
            yield from self._shorter(each)
        for each in ranked:
            counts[size := len(each.draft)] += 1
            if counts[size] <= width and size <= len(ranked[0].draft) + 1:
                yield each

    def _shorter(self, whole: Sum) -> list[Sum]:
        drafts = ({t: x for t, x in whole.draft.items() if t != term} for term in whole.draft)
        return [*filter(None, map(self.fit, drafts))]

    def _additions(self, whole: Sum, products: Floats, among: np.ndarray) -> list[int]:
        """`products` are the entries' with the residual, and then with the basis."""
        if len(whole.draft) >= self._most:
            return []
        free = 1 - np.einsum("be,be->e", products[1:], products[1:])
        gains = np.where(free > INDEPENDENT**2, products[0] ** 2 / free.clip(1e-300), 0)
        lengths = self._misfit(whole.residual @ whole.residual - gains) + self._prices[among]
        chosen, terms = dict[RateTerm, int](), self._library.terms
        order = among[np.argsort(lengths, kind="stable")]
        for is_plain, most in ((True, ADDED), (False, ADDED_INNER)):
            most += len(chosen)
            for index in order[self._is_plain[order] == is_plain]:
                if len(chosen) == most:
                    break
                if terms[index] not in whole.draft:
                    chosen.setdefault(terms[index], index)
        return [*chosen.values()]

    def _misfit(self, squares: Floats | float) -> Floats:
        count = len(self._weak.target)
        return count / 2 * np.log(np.maximum(squares, 0) / count + LEAST_VARIANCE)

    def _least_needed(self, terms: Sequence[RateTerm]) -> int:
        columns = np.transpose([self._columns(term, np.empty(0))[1][:, 0] for term in terms])
        inverse = np.linalg.pinv(columns / np.linalg.norm(columns, axis=0).clip(1e-300), 1e-13)
        losses = (inverse @ self._weak.target) ** 2 / (inverse**2).sum(axis=1).clip(1e-300)
        return int(losses.argmin())

    def fit(self, draft: Draft) -> Sum | None:
        if (key := frozenset(draft)) not in self._sums:
            draft = dict(sorted(draft.items(), key=lambda pair: pair[0][::-1]))
            self._sums[key] = (
                self._refined(draft) if any(map(len, draft.values())) else self._solved(draft)[0]
            )
        return self._sums[key]

    def _refined(self, draft: Draft) -> Sum | None:
        """With the coefficients projected out."""
        self._inner_fits += 1
        ends, tried = np.cumsum([*map(len, draft.values())])[:-1], list[Sum]()

        def measure(points: Floats, _: object) -> NormalEquations:
            found, slopes = self._solved(dict(zip(draft, np.split(points[0], ends), strict=True)))
            if found is None:
                return NormalEquations(np.array([np.inf]), 0 * points, np.diagflat(points)[None])
            tried.append(found)
            loss, gradient = found.residual @ found.residual, found.residual @ slopes
            return NormalEquations(np.array([loss]), gradient[None], (slopes.T @ slopes)[None])

        low, high = np.transpose([each for term in draft for each in self._library.bounds(term)])
        start, count = np.concatenate([*draft.values()])[None], len(self._weak.target)
        limits: Any = {"tolerance": 0.5 / count, "negligible": 0.5 * LEAST_VARIANCE}
        minimise(measure, start, 8, low=low, high=high, positive=low > 0, **limits)
        return min(tried, key=lambda each: each.residual @ each.residual, default=None)

    def _solved(self, draft: Draft) -> tuple[Sum | None, Floats]:
        """With the fit's slopes by the inner numbers, less what the coefficients can make up."""
        target, count = self._weak.target, len(draft)
        if not draft:
            nothing = np.empty((len(target), 0))
            return Sum(
                draft, np.empty(0), 0, float(self._misfit(target @ target)), target, nothing
            ), nothing
        values, parts = zip(*map(self._columns, draft, draft.values()), strict=True)
        matrix = np.hstack([*(each[:, :1] for each in parts), *(each[:, 1:] for each in parts)])
        if not np.isfinite(matrix).all() or matrix.shape[1] >= len(target):
            return None, matrix
        basis, upper = np.linalg.qr(matrix)
        if not (abs(upper.diagonal()) > INDEPENDENT * np.linalg.norm(upper, axis=0))[:count].all():
            return None, matrix
        along = target @ basis[:, :count]
        coefficients = solve_triangular(upper[:count, :count], along, check_finite=False)
        residual, terms = target - basis[:, :count] @ along, coefficients[:, None] * values
        sizes = np.linalg.norm(terms, axis=1).sum(), np.linalg.norm(terms.sum(axis=0))
        nats = sum(map(self._library.nats, draft))
        nats += CANCELLING_NATS * math.log((sizes[0] + 1e-300) / (sizes[1] + 1e-300))
        length = nats + float(self._misfit(residual @ residual))
        slopes = basis[:, count:] @ upper[count:, count:]
        slopes *= np.repeat(coefficients, [*map(len, draft.values())])
        return Sum(draft, coefficients, nats, length, residual, basis), slopes

    def _columns(self, term: RateTerm, point: Floats) -> tuple[Floats, Floats]:
        """Its values at the nodes; and their integrals, followed by those of its slopes."""
        if term in self._plain:
            return self._plain[term]
        values, slopes = self._library.slopes(term, point)
        found = values, self._weak.integrals(np.vstack([values, slopes]).T)
        if not len(point):
            self._plain[term] = found
        return found
