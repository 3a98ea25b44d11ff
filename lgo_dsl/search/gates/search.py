"""A descent on the score: take the best move, settle, and go on until no move pays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy

from lgo_dsl.errors import InputError
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.gates.arguments import promising_arguments
from lgo_dsl.search.gates.candidates import WIDE, Candidates
from lgo_dsl.search.gates.fit import SumFit, SumFitter
from lgo_dsl.search.gates.moves import moves
from lgo_dsl.search.gates.prices import RELAXATION, SOLVED, Prices, ReaderPrices
from lgo_dsl.search.gates.refine import fit_knobs, settle, without_noisy_gates
from lgo_dsl.search.gates.rules import Rule, rule_column, rules_of
from lgo_dsl.search.gates.terms import LINEAR, Factor, Term, Vocabulary, bases_of
from lgo_dsl.search.gates.writing import write
from lgo_dsl.select.reference import Reference

Only = Literal["curves", "steps"] | None  # the kind of factor to which a descent keeps
SEARCHED_ROWS = 10_000  # the structure is found on a sample; cuts and coefficients on all rows
DEFAULT_FITS, PROJECTION_FITS = 10_000, 4_000
REGROWTH_FITS = 2_000  # fits that may go to regrowing what looks doubtful
TRIED_MOVES, TRIED_SHAPES, LONE_CURVES = 8, 4, 5
HOPEFUL = 25  # how much worse a move may look before it is settled, and still be tried
LONG, TERM_ROOM = 150, 25  # nodes
UNEVEN = 20.0  # the chi-squared at which the size of residuals plainly follows an input
SIZE_SLACK = 1.3  # a sum gets shorter as its junk is pruned and its rules are joined


def gates_apply(problem: Problem) -> bool:
    """A coefficient carries the target's unit, which `constants = dimensionless` may forbid."""
    return not (problem.dimensionless and problem.target_unit.dimension)


def search_gates(problem: Problem, tame: bool = False) -> list[Expression]:
    """The sum that the rows support, and ever shorter ones. The family is Gaussian, or linked."""
    if not gates_apply(problem):
        raise InputError("search = gates gives its coefficients units; set constants = any")
    fitter = _fitter(Vocabulary(problem.sample(SEARCHED_ROWS), tame=tame))
    fitter, fit = _with_arguments(fitter, _Descent(fitter).run())
    if fitter.rows < problem.rows:
        fitter = _fitter(Vocabulary(problem, like=fitter.vocabulary))
        fit = settle(fitter, fitter.fit(fit.terms))
    fit = without_noisy_gates(fitter, _pruned_under_uneven_noise(fitter, fit))
    fit = fit_knobs(fitter, fit, 50, tolerance=1e-12)
    return list(_shorter_and_shorter(fitter, rules_of(fitter, fit)))


def lone_curves(problem: Problem) -> list[Expression]:
    """The shapes that fit best alone, which a few rows might not pay for by the prices of a sum."""
    fitter = _fitter(vocabulary := Vocabulary(problem))
    fits = []
    for index in vocabulary.cuttable:
        for kind, shape in vocabulary.curved_shapes(index):
            starts = (fitter.fit([(Factor(index, kind, each),)]) for each in shape.starts())
            fits.append(fit_knobs(fitter, min(starts, key=lambda each: each.loss), 20))
    fits = sorted((each for each in fits if each.terms), key=lambda each: round(each.score, 3))
    return [next(_shorter_and_shorter(fitter, rules_of(fitter, e))) for e in fits[:LONE_CURVES]]


def project(reference: Reference) -> list[Expression]:
    """The same, where the target is the reference's prediction, or its logarithm."""
    problem = reference.problem
    budget = min(problem.evaluations or PROJECTION_FITS, PROJECTION_FITS)
    vocabulary = Vocabulary(replace(problem, evaluations=budget), tame=True)
    fitter = SumFitter(vocabulary, ReaderPrices(vocabulary, reference))
    fit = fit_knobs(fitter, _Descent(fitter).relax(()), 20, tolerance=1e-3)
    return list(_shorter_and_shorter(fitter, rules_of(fitter, fit)))


def _fitter(vocabulary: Vocabulary) -> SumFitter:
    return SumFitter(vocabulary, Prices(vocabulary))


def _pruned_under_uneven_noise(fitter: SumFitter, fit: SumFit) -> SumFit:
    """Where the noise grows with some input, gates must pay with each row weighed by its own."""
    vocabulary, family = fitter.vocabulary, fitter.vocabulary.problem.family
    if family.link or fit.loss < SOLVED or not any(map(vocabulary.is_gate, bases_of(fit.terms))):
        return fit
    sizes = np.log(fit.residual**2 + 0.01 * np.mean(fit.residual**2))
    ranks = scipy.stats.rankdata(
        [vocabulary.inputs[index] for index in vocabulary.cuttable], axis=1
    )
    rank = max(ranks / fitter.rows - 0.5, key=lambda each: abs(each @ (sizes - sizes.mean())))
    if np.corrcoef(rank, sizes)[0, 1] ** 2 * family.count < UNEVEN:
        return fit
    columns = np.array([np.ones(fitter.rows), rank, rank**2, rank**3])
    variances = np.exp(regress(Gaussian(sizes, family.weights), columns).fitted)
    even = Gaussian(
        family.target, family.weights, family.prior_weights / family.weights / variances
    )
    weighed = _fitter(Vocabulary(replace(vocabulary.problem, family=even), like=vocabulary))
    kept = without_noisy_gates(weighed, settle(weighed, weighed.fit(fit.terms))).terms
    has_fewer = sum(map(vocabulary.is_gate, bases_of(kept))) < sum(
        map(vocabulary.is_gate, bases_of(fit.terms))
    )
    return fitter.fit(kept) if has_fewer else fit


def _with_arguments(fitter: SumFitter, fit: SumFit) -> tuple[SumFitter, SumFit]:
    """The search once more, if gates on expressions look as though they could do better."""
    vocabulary, problem = fitter.vocabulary, fitter.vocabulary.problem
    if fit.loss < SOLVED or problem.out_of_time or not (found := promising_arguments(fitter, fit)):
        return fitter, fit
    wider = _fitter(Vocabulary(problem, like=vocabulary, derived=list(found)))
    read = {index for pair in found.values() for index in pair}
    rest = [term for term in fit.terms if not any(factor.input in read for factor in term)]
    other = _Descent(wider).run(rest)
    return (wider, other) if other.score < fit.score - 1e-3 else (fitter, fit)


class _Descent:
    def __init__(self, fitter: SumFitter) -> None:
        self._fitter, self._problem = fitter, fitter.vocabulary.problem
        self._candidates = Candidates(fitter)

    @property
    def _spent(self) -> bool:
        budget = self._problem.evaluations or DEFAULT_FITS
        return self._fitter.fits >= budget or self._problem.out_of_time

    def _is_full(self, fit: SumFit) -> bool:
        """A sum so long only approximates, and is not worth rearranging."""
        nodes = sum(map(self._fitter.vocabulary.size, fit.terms))
        return nodes > max(SIZE_SLACK * self._problem.max_size - TERM_ROOM, LONG)

    def run(self, terms: Sequence[Term] = ()) -> SumFit:
        fit = self.relax(terms)
        if self._fitter.family.link and self._fitter.vocabulary.has_steps:
            # The link makes a near step of any steep curve, which leaves a rule nothing to gain.
            fit = min(fit, self.relax(terms, first="steps"), key=lambda each: round(each.score, 3))
        tried: set[int] = set()
        last = self._fitter.fits + REGROWTH_FITS
        while self._fitter.fits < last and not self._spent and not self._is_full(fit):
            doubtful = [index for index in self._doubtful(fit) if index not in tried]
            if not doubtful:
                break
            tried.add(doubtful[0])
            # Steps that mimic a curve, or each other, prop one another up: so take all away.
            rest = [term for term in fit.terms if all(f.input != doubtful[0] for f in term)]
            if (other := self.relax(rest, first="curves")).score < fit.score - 1e-3:
                fit = other
        knobs = Counter(f.input for f in bases_of(fit.terms) if f.kind > LINEAR for _ in f.values)
        for index in (each for each in knobs if knobs[each] > 1 and not self._spent):
            fit = min(fit, *self._bent_lines(fit, index), key=lambda each: round(each.score, 3))
        return fit

    def _bent_lines(self, fit: SumFit, index: int) -> Iterator[SumFit]:
        """An input as a line and one shape. Greed misses that where another shape alone is near."""
        fitter, line = self._fitter, (Factor(index, LINEAR),)
        rest = [term for term in fit.terms if len(term) > 1 or term[0].input != index]
        yield (straight := fitter.fit([*rest, line]))
        curves = [each for each in self._candidates.curves(straight) if each[0].input == index]
        for curve in curves[:TRIED_SHAPES]:
            yield settle(fitter, fitter.fit([*straight.terms, curve]))

    def _doubtful(self, fit: SumFit) -> list[int]:
        """Inputs with a weak gate, or a gate beside other factors; those with the most first."""
        vocabulary, bases = self._fitter.vocabulary, bases_of(fit.terms)
        gains = fit.strengths / self._fitter.prices.dispersion(fit.loss)
        weak = bases_of(term for term, gain in zip(fit.terms, gains, strict=True) if gain < 60)
        counts = Counter(base.input for base in bases)
        shaped = (
            {base.input for base in bases if base.kind > LINEAR} if fit.loss < SOLVED else counts
        )
        gates = [g for g in bases if vocabulary.is_gate(g) and g.input in shaped]
        inputs = [gate.input for gate in gates if gate in weak or counts[gate.input] > 1]
        inputs += [index for index, count in counts.items() if count > 2 and index in shaped]
        return sorted(dict.fromkeys(inputs), key=lambda index: -counts[index])

    def relax(self, terms: Sequence[Term], first: Only = None) -> SumFit:
        """Descend with prices many times too high, and lower them by stages.

        While much is unexplained, any tangled product gains more than its price. High prices
        make the search take what gains most for its price, and drop stopgaps early.
        """
        fitter = self._fitter
        stages = fitter.prices.stages
        for stage in range(stages, -1, -1):
            fitter.prices.strictness = RELAXATION**stage
            fit = fitter.fit(terms)
            if first == "curves" and stage == stages:
                fit = self._descend(fit, first)
            only = first if first == "steps" else None
            terms = (fit := self._descend(settle(fitter, fit), only)).terms
        return self._descend(fit) if first == "steps" else fit

    def _descend(self, fit: SumFit, only: Only = None) -> SumFit:
        while not self._spent and not self._is_full(fit) and (better := self._improve(fit, only)):
            fit = better
        return fit

    def _improve(self, fit: SumFit, only: Only) -> SumFit | None:
        fitter, tried = self._fitter, 0
        fitter.fits += 3 * min(len(fitter.vocabulary.names), WIDE)  # the cost of ranking moves
        known = set(bases_of(fit.terms))

        def is_open(terms: Sequence[Term]) -> bool:
            return only != "steps" or all(f.kind < LINEAR or f in known for f in bases_of(terms))

        pool = [t for t in self._candidates.beside(fit, only != "curves") if is_open([t])]
        for change, terms in (move for move in moves(fitter, fit, pool) if is_open(move[1])):
            if change > HOPEFUL / fitter.prices.strictness or tried == TRIED_MOVES:
                break
            fits = (
                1 + sum(map(fitter.vocabulary.size, terms)) <= SIZE_SLACK * self._problem.max_size
            )
            if fits and terms != fit.terms and all(map(fitter.vocabulary.allows, terms)):
                tried += 1
                if (settled := settle(fitter, fitter.fit(terms))).score < fit.score - 0.1:
                    return settled
        return None


def _shorter_and_shorter(fitter: SumFitter, rules: list[Rule]) -> Iterator[Expression]:
    """The sum of the rules, then without its weakest, and so on down to the intercept."""
    columns = [rule_column(rule, fitter.vocabulary) for rule in rules]
    while True:
        coefficients, _ = fitter.regress(columns)
        yield _written(fitter, rules, coefficients)
        if not rules:
            return
        precision = np.diag(np.linalg.pinv(np.nan_to_num(np.atleast_2d(np.corrcoef(columns)))))
        weakest = np.argmin(((coefficients * np.std(columns, axis=1)) ** 2 / precision).round(14))
        del rules[weakest], columns[weakest]


def _written(fitter: SumFitter, rules: list[Rule], coefficients: Floats) -> Expression:
    return write(rules, coefficients * fitter.scale, fitter.vocabulary)
