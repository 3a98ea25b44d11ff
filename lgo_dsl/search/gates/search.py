"""A descent on the score: take the best move, settle, and go on until no move pays."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from lgo_dsl.errors import InputError
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.search.gates.arguments import promising_arguments
from lgo_dsl.search.gates.candidates import WIDE, Candidates
from lgo_dsl.search.gates.fit import EXACT, Fit, Fitter
from lgo_dsl.search.gates.moves import moves
from lgo_dsl.search.gates.refine import settle, turn_knobs, without_flukes
from lgo_dsl.search.gates.rules import Rule, rule_column, rule_of, rules_of
from lgo_dsl.search.gates.shrink import shrunken
from lgo_dsl.search.gates.terms import LINEAR, Term, Vocabulary, bases_of
from lgo_dsl.search.gates.writing import write

Only = Literal["curves", "steps"] | None  # the kind of factor to which a descent keeps
SEARCHED_ROWS = 10_000  # the structure is found on a sample; cuts and coefficients on all rows
DEFAULT_FITS = 10_000
SECOND_THOUGHTS = 2_000  # fits that may go to regrowing what looks doubtful
TRIED_MOVES = 8
RELAXATION = 4.0
HOPEFUL = 25  # how much worse a move may look before it is settled, and still be tried
LONG, TERM_ROOM = 150, 25  # nodes
SIZE_SLACK = 1.3  # a sum gets shorter as its junk is pruned and its rules are joined


def gates_apply(problem: Problem) -> bool:
    """A coefficient carries the target's unit, which `constants = dimensionless` may forbid."""
    return not (problem.dimensionless and problem.target_unit.dimension)


def search_gates(problem: Problem) -> Found:
    if not gates_apply(problem):
        raise InputError("search = gates gives its coefficients units; set constants = any")
    with np.errstate(all="ignore"):
        fitter = Fitter(Vocabulary(problem.sample(SEARCHED_ROWS)))
        fit = _Descent(fitter).run()
        fitter, fit = _with_arguments(fitter, fit)
        if fitter.rows < problem.rows:
            fitter = Fitter(Vocabulary(problem, like=fitter.vocabulary))
            fit = settle(fitter, fitter.fit(fit.terms))
        fit = turn_knobs(fitter, without_flukes(fitter, fit), 50, tolerance=1e-12)
        candidates = list(_shorter_and_shorter(fitter, rules_of(fitter, fit)))
        if (dense := shrunken(fitter, fit)) and dense.score < fit.score:
            rules = [rule_of(term, fitter.vocabulary) for term in dense.terms]
            candidates.insert(0, _written(fitter, rules, dense.coefficients))
    best, *others = (each for each in candidates if size(each) <= problem.max_size)
    return Found(best, tuple(others))


def _with_arguments(fitter: Fitter, fit: Fit) -> tuple[Fitter, Fit]:
    """The search once more, if gates on expressions look as though they could do better."""
    vocabulary, problem = fitter.vocabulary, fitter.vocabulary.problem
    if fit.loss < EXACT or problem.out_of_time or not (found := promising_arguments(fitter, fit)):
        return fitter, fit
    wider = Fitter(Vocabulary(problem, like=vocabulary, derived=list(found)))
    read = {index for pair in found.values() for index in pair}
    rest = [term for term in fit.terms if not any(factor.input in read for factor in term)]
    other = _Descent(wider).run(rest)
    return (wider, other) if other.score < fit.score - 1e-3 else (fitter, fit)


class _Descent:
    def __init__(self, fitter: Fitter) -> None:
        self._fitter, self._problem = fitter, fitter.vocabulary.problem
        self._candidates = Candidates(fitter)

    @property
    def _spent(self) -> bool:
        budget = self._problem.evaluations or DEFAULT_FITS
        return self._fitter.fits >= budget or self._problem.out_of_time

    def _is_full(self, fit: Fit) -> bool:
        """A sum so long only approximates, and is not worth rearranging."""
        nodes = sum(map(self._fitter.size, fit.terms))
        return nodes > max(SIZE_SLACK * self._problem.max_size - TERM_ROOM, LONG)

    def run(self, terms: Sequence[Term] = ()) -> Fit:
        fit = self._relax(terms)
        if self._fitter.family.link and self._fitter.vocabulary.has_steps:
            # The link makes a near step of any steep curve, which leaves a rule nothing to gain.
            fit = min(fit, self._relax(terms, first="steps"), key=lambda each: round(each.score, 3))
        tried: set[int] = set()
        last = self._fitter.fits + SECOND_THOUGHTS
        while self._fitter.fits < last and not self._spent and not self._is_full(fit):
            doubtful = [index for index in self._doubtful(fit) if index not in tried]
            if not doubtful:
                break
            tried.add(doubtful[0])
            # Steps that mimic a curve, or each other, prop one another up: so take all away.
            rest = [term for term in fit.terms if all(f.input != doubtful[0] for f in term)]
            if (other := self._relax(rest, first="curves")).score < fit.score - 1e-3:
                fit = other
        return fit

    def _doubtful(self, fit: Fit) -> list[int]:
        """Inputs with a weak gate, or a gate beside other factors; those with the most first."""
        vocabulary, bases = self._fitter.vocabulary, bases_of(fit.terms)
        gains = fit.strengths / fit.noise
        weak = bases_of(term for term, gain in zip(fit.terms, gains, strict=True) if gain < 60)
        counts = Counter(base.input for base in bases)
        shaped = (
            {base.input for base in bases if base.kind > LINEAR} if fit.loss < EXACT else counts
        )
        gates = [g for g in bases if vocabulary.is_gate(g) and g.input in shaped]
        inputs = [gate.input for gate in gates if gate in weak or counts[gate.input] > 1]
        inputs += [index for index, count in counts.items() if count > 2 and index in shaped]
        return sorted(dict.fromkeys(inputs), key=lambda index: -counts[index])

    def _relax(self, terms: Sequence[Term], first: Only = None) -> Fit:
        """Descend with prices many times too high, and lower them by stages.

        While much is unexplained, any tangled product gains more than its price. High prices
        make the search take what gains most for its price, and drop stopgaps early.
        """
        fitter = self._fitter
        stages = max(0, round(math.log(fitter.family.informative_count / 100, RELAXATION)))
        for stage in range(stages, -1, -1):
            fitter.strictness = RELAXATION**stage
            fit = fitter.fit(terms)
            if first == "curves" and stage == stages:
                fit = self._descend(fit, first)
            only = first if first == "steps" else None
            terms = (fit := self._descend(settle(fitter, fit), only)).terms
        return self._descend(fit) if first == "steps" else fit

    def _descend(self, fit: Fit, only: Only = None) -> Fit:
        while not self._spent and not self._is_full(fit) and (better := self._improve(fit, only)):
            fit = better
        return fit

    def _improve(self, fit: Fit, only: Only) -> Fit | None:
        fitter, tried = self._fitter, 0
        fitter.fits += 3 * min(
            len(fitter.vocabulary.names), WIDE
        )  # About what ranking the moves costs.
        known = set(bases_of(fit.terms))

        def is_open(terms: Sequence[Term]) -> bool:
            return only != "steps" or all(f.kind < LINEAR or f in known for f in bases_of(terms))

        pool = [t for t in self._candidates.beside(fit, only != "curves") if is_open([t])]
        for change, terms in (move for move in moves(fitter, fit, pool) if is_open(move[1])):
            if change > HOPEFUL / fitter.strictness or tried == TRIED_MOVES:
                break
            fits = 1 + sum(map(fitter.size, terms)) <= SIZE_SLACK * self._problem.max_size
            if fits and terms != fit.terms and all(map(fitter.vocabulary.allows, terms)):
                tried += 1
                if (settled := settle(fitter, fitter.fit(terms))).score < fit.score - 0.1:
                    return settled
        return None


def _shorter_and_shorter(fitter: Fitter, rules: list[Rule]) -> Iterator[Expression]:
    """The sum of the rules, then without its weakest, and so on down to the intercept."""
    columns = [rule_column(rule, fitter.vocabulary) for rule in rules]
    while True:
        coefficients, _ = fitter.regress(columns)
        yield _written(fitter, rules, coefficients)
        if not rules:
            return
        precision = np.diag(np.linalg.pinv(np.atleast_2d(np.corrcoef(columns))))
        weakest = np.argmin(((coefficients * np.std(columns, axis=1)) ** 2 / precision).round(14))
        del rules[weakest], columns[weakest]


def _written(fitter: Fitter, rules: list[Rule], coefficients: Floats) -> Expression:
    return write(rules, coefficients * fitter.scale, fitter.vocabulary)
