"""The terms that are worth trying beside a fit, screened out of all that could be written."""

from itertools import combinations, islice, product

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.search.gates.fit import SumFit, SumFitter
from lgo_dsl.search.gates.scan import Bins, Probe, best_step, gains, probe_of
from lgo_dsl.search.gates.terms import MAX_FACTORS, STEP, Factor, Term, bases_of, term_of

SCANNED = 10  # screened steps that get an exact scan
PRODUCTS = 16
CURVES = 8  # for each input
WIDE = 50  # inputs
MAX_PARENTS = 48
MAX_REWRITES = 300


class Candidates:
    def __init__(self, fitter: SumFitter) -> None:
        self._fitter, self._vocabulary = fitter, fitter.vocabulary
        vocabulary = fitter.vocabulary
        cut = [vocabulary.inputs[index] for index in vocabulary.cuttable if vocabulary.has_steps]
        self._bins = Bins(cut, vocabulary.least_rows) if cut else None
        self._plain = [*vocabulary.label_factors(), *vocabulary.linear_factors()]
        curves = (
            (Factor(index, kind, start),)
            for index in self._curved_inputs()
            for kind, shape in vocabulary.curved_shapes(index)
            for start in shape.starts()
        )
        self._curves = list(filter(vocabulary.allows, curves))
        self._curve_columns = fitter.scaled(self._curves, np.ones(fitter.rows))[0].astype(
            np.float32
        )
        self._curve_squares = self._curve_columns**2

    def _curved_inputs(self) -> list[int]:
        """Of very many, those on which a step gains most, as it must wherever a curve would."""
        inputs, vocabulary = self._vocabulary.cuttable, self._vocabulary
        if len(inputs) <= WIDE:
            return inputs
        bins = Bins([vocabulary.inputs[index] for index in inputs], vocabulary.least_rows)
        merits = bins.screen(vocabulary.column(()), probe_of(self._fitter.fit(()))).max(axis=0)
        return sorted(inputs[at] for at in np.argsort(-merits.round(9), kind="stable")[:WIDE])

    def beside(self, fit: SumFit, new_gates: bool) -> list[Term]:
        probe, parents, known = probe_of(fit), self._parents(fit), bases_of(fit.terms)
        pool = [(factor,) for factor in self._plain] + self.curves(fit)
        pool += self._products(fit, parents, probe) + self._rewrites(fit)
        if new_gates:
            pool += self._steps(fit, parents, probe)
        else:
            is_gate = self._vocabulary.is_gate
            pool = [term for term in pool if all(f.base in known for f in term if is_gate(f))]
        return [term for term in dict.fromkeys(pool) if term not in fit.terms]

    def _parents(self, fit: SumFit) -> list[Term]:
        """What a new factor may multiply, those from the strongest terms first."""
        parents: list[Term] = [()]
        for index in np.argsort(-fit.strengths.round(9), kind="stable"):
            term = fit.terms[index]
            parents += [term, *combinations(term, len(term) - 1)]
            parents += [(f.opposite,) for f in term if self._vocabulary.is_condition(f)]
        parents += [(each,) for f in self._vocabulary.label_factors() for each in (f, f.opposite)]
        parents += [(factor,) for factor in self._vocabulary.linear_factors()]
        return [each for each in dict.fromkeys(parents) if len(each) < MAX_FACTORS][:MAX_PARENTS]

    def _steps(self, fit: SumFit, parents: list[Term], probe: Probe) -> list[Term]:
        if self._bins is None:
            return []
        fitter, inputs = self._fitter, self._vocabulary.cuttable
        columns = map(self._vocabulary.column, parents)
        screened = np.array([self._bins.screen(column, probe) for column in columns])
        screened[0, 1] = 0  # Beside the intercept, a plain step's two sides are one.
        prices = np.array([fitter.prices.term((*parent, Factor(0, STEP))) for parent in parents])
        scores = fitter.prices.misfit(fit.loss - screened) + prices[:, None, None]
        scores += [fitter.prices.base(Factor(index, STEP)) for index in inputs]
        order = np.argsort(scores.round(3), axis=None, kind="stable")
        ranked = zip(*np.unravel_index(order, scores.shape), strict=True)
        possible = (at for at in ranked if self._vocabulary.can_join(parents[at[0]], inputs[at[2]]))
        # The best plain steps are always tried: a product would hide what one of them can say.
        plain = [(0, 0, index) for index in np.argsort(scores[0, 0].round(3), kind="stable")[:3]]
        steps = [
            (
                parents[at],
                best_step(self._vocabulary, parents[at], inputs[index], bool(side), probe),
            )
            for at, side, index in dict.fromkeys([*islice(possible, SCANNED), *plain])
        ]
        return [term_of((*parent, step)) for parent, step in steps if step]

    def curves(self, fit: SumFit) -> list[Term]:
        """For each input and shape, the start that adds most, and that which could replace most."""
        if not self._curves:
            return []
        probe = probe_of(fit)
        sums = (self._curve_columns @ probe.vectors.astype(np.float32)).astype(float)
        squares = (self._curve_squares @ probe.weights.astype(np.float32)).astype(float)
        added = gains(sums, squares * (1 + 1e-5))  # The margin is float32's rounding.
        # An input's present terms, as a whole, are what a better curve would stand in for.
        owned = np.zeros((len(self._vocabulary.inputs), len(fit.terms)))
        for position, term in enumerate(fit.terms):
            owned[term[0].input, position] = fit.weights[position] * (len(term) == 1)
        inputs = [term[0].input for term in self._curves]
        parts = (owned @ (fit.design @ fit.basis.T))[inputs]
        likeness = np.abs(sums[:, 0] + (sums[:, 2:] * parts).sum(axis=1)) * parts.any(axis=1)
        count = CURVES * len(self._vocabulary.inputs)
        return self._best_of_each(added, count) + self._best_of_each(likeness, 10 * count)

    def _best_of_each(self, merits: Floats, count: int) -> list[Term]:
        best: dict[tuple[int, int], Term] = {}
        for index in np.argsort(-merits, kind="stable")[: min(count, np.count_nonzero(merits))]:
            (curve,) = self._curves[index]
            best.setdefault((curve.input, curve.kind), (curve,))
        return list(best.values())

    def _products(self, fit: SumFit, parents: list[Term], probe: Probe) -> list[Term]:
        vocabulary = self._vocabulary
        conditions = filter(vocabulary.is_condition, bases_of(fit.terms))
        both_ways = [each for base in conditions for each in (base, base.opposite)]
        factors = list(dict.fromkeys(self._plain + both_ways))
        if not factors:
            return []
        values = np.array([vocabulary.values(factor) for factor in factors])
        squares = values**2 * probe.weights
        found = [
            gains(values @ (probe.vectors * column[:, None]), squares @ column**2)
            for column in map(vocabulary.column, parents[1:])
        ]
        best = np.argsort(-np.nan_to_num(found).round(12), axis=None, kind="stable")
        pairs = (divmod(at, len(factors)) for at in best[: 4 * PRODUCTS])
        terms = (term_of((*parents[1 + parent], factors[factor])) for parent, factor in pairs)
        return list(islice(filter(vocabulary.allows, terms), PRODUCTS))

    def _rewrites(self, fit: SumFit) -> list[Term]:
        """Other ways to say what the terms say, which may need fewer of them."""
        is_condition, pool = self._vocabulary.is_condition, list[Term]()
        for term in fit.terms:
            options = [((f,), (f.opposite,), ()) if is_condition(f) else ((f,), ()) for f in term]
            pool += [term_of(f for part in parts for f in part) for parts in product(*options)]
        for first, second in combinations(fit.terms, 2):
            if {f.input for f in first} & {f.input for f in second}:
                bases = bases_of([first, second])
                if len(bases) <= MAX_FACTORS and all(map(is_condition, bases)):
                    pool += map(term_of, product(*((base, base.opposite) for base in bases)))
        return list(dict.fromkeys(filter(None, pool)))[:MAX_REWRITES]
