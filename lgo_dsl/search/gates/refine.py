"""Making the best of a structure: move its cuts, turn its knobs, and drop what does not pay."""

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Role
from lgo_dsl.fit.minimise import NormalEquations, minimise
from lgo_dsl.search.gates.fit import SumFit, SumFitter
from lgo_dsl.search.gates.prices import SOLVED
from lgo_dsl.search.gates.scan import best_gap
from lgo_dsl.search.gates.terms import LINEAR, STEP, Factor, assuming, bases_of, exchanged

NOISIER = 1.3  # a ratio of variances that even noise seldom reaches by chance


def settle(fitter: SumFitter, fit: SumFit) -> SumFit:
    for _ in range(12):
        before = fit.score
        fit = prune(fitter, fit_knobs(fitter, move_cuts(fitter, fit), 6))
        if before - fit.score < 0.5:
            break
    return fit


def prune(fitter: SumFitter, fit: SumFit) -> SumFit:
    while fit.terms:
        scores = fitter.prices.misfit(fit.loss + fit.strengths) - savings(fitter, fit)
        weakest = int(np.argmin(scores.round(5)))
        if scores[weakest] > fitter.prices.misfit(fit.loss):
            break
        fit = fitter.fit(fit.terms[:weakest] + fit.terms[weakest + 1 :])
    return fit


def without_noisy_gates(fitter: SumFitter, fit: SumFit) -> SumFit:
    """Drop each gate that pays its price only because the noise is large where it acts.

    Its gain is divided by how much larger that is than elsewhere, as a sandwich estimator does.
    """
    if fit.family.link:  # Its noise follows from its mean.
        return fit
    for gate in filter(fitter.vocabulary.is_gate, bases_of(fit.terms)):
        fits = (fitter.fit(assuming(fit.terms, each)) for each in (gate, gate.opposite))
        plainer = settle(fitter, min(fits, key=lambda each: round(each.score, 3)))
        change = (plainer.residual - fit.residual) ** 2
        noisier = (change @ fit.residual**2) / (change.sum() * np.mean(fit.residual**2))
        gain = fitter.prices.misfit(plainer.loss) - fitter.prices.misfit(fit.loss)
        saving = fitter.prices.total(fit.terms) - fitter.prices.total(plainer.terms)
        if fit.loss > SOLVED and noisier > NOISIER and saving > max(gain / noisier, 0):
            return without_noisy_gates(fitter, plainer)
    return fit


def savings(fitter: SumFitter, fit: SumFit) -> Floats:
    """The price that goes with each term."""
    uses = [factor.base for term in fit.terms for factor in term]
    alone = [[f for f in term if uses.count(f.base) == 1] for term in fit.terms]
    own = [sum(map(fitter.prices.base, factors)) for factors in alone]
    lost = fitter.prices.discount(len(fit.terms)) - fitter.prices.discount(len(fit.terms) - 1)
    prices = np.array(own) + list(map(fitter.prices.term, fit.terms)) - lost
    return np.where([term in fitter.kept for term in fit.terms], -np.inf, prices)


def sensitivity(fitter: SumFitter, fit: SumFit, base: Factor) -> Floats:
    """How each row's prediction answers to one factor's value."""
    slope = np.zeros(fitter.rows)
    for term, coefficient in zip(fit.terms, fit.coefficients, strict=True):
        for factor in (factor for factor in term if factor.base == base):
            rest = fitter.vocabulary.column(tuple(each for each in term if each != factor))
            slope += (-coefficient if factor.negated else coefficient) * rest
    return slope


def move_cuts(fitter: SumFitter, fit: SumFit) -> SumFit:
    """Each step to its best gap among the rows that it matters to, with the coefficients held."""
    vocabulary = fitter.vocabulary
    for step in (factor for factor in bases_of(fit.terms) if factor.kind == STEP):
        slope = sensitivity(fitter, fit, step)
        closed = fit.fitted - slope * vocabulary.values(step)
        order = vocabulary.orders[step.input]
        order = order[np.abs(slope[order]) > 1e-7 * np.abs(slope).max()]
        merits = (fit.family.deviances(closed + slope) - fit.family.deviances(closed))[
            order
        ].cumsum()
        cut = best_gap(vocabulary.inputs[step.input][order], merits, vocabulary.least_rows)
        if cut is not None and cut != step.values[0]:
            moved = fitter.fit(exchanged(fit.terms, {step: step._replace(values=(cut,))}))
            fit = moved if moved.score <= fit.score + 1e-6 else fit
    return fit


def fit_knobs(fitter: SumFitter, fit: SumFit, steps: int, tolerance: float = 0.05) -> SumFit:
    """All knobs together, with the coefficients projected out. `tolerance` is in chi-squared."""
    curves = [factor for factor in bases_of(fit.terms) if factor.kind > LINEAR and factor.values]
    if not curves or fit.loss < SOLVED**2:
        return fit
    vocabulary, best = fitter.vocabulary, fit
    ends, start = (
        np.cumsum([len(each.values) for each in curves]),
        np.concatenate([each.values for each in curves]),
    )

    def measure(points: Floats, _: object) -> NormalEquations:
        nonlocal best
        parts = np.split(points[0], ends[:-1])
        moved = {
            c: c._replace(values=tuple(p.tolist())) for c, p in zip(curves, parts, strict=True)
        }
        is_start = (points[0] == start).all()
        trial = fit if is_start else fitter.fit(exchanged(fit.terms, moved))
        if len(trial.terms) < len(fit.terms):
            return NormalEquations(np.array([np.inf]), 0 * points, 0 * points[:, None] * points.T)
        best = trial if trial.loss < best.loss else best
        slopes = [
            vocabulary.shape(each).slopes(vocabulary.inputs[each.input], each.values)
            * sensitivity(fitter, trial, each)
            for each in moved.values()
        ]
        left = trial.unexplained(np.vstack(slopes))
        return NormalEquations(
            np.array([trial.loss]), (left @ trial.residual)[None], (left @ left.T)[None]
        )

    positive = np.array([k.role is Role.POS for c in curves for k in vocabulary.shape(c).knobs])
    negligible = tolerance * fitter.prices.dispersion(fit.loss) * fitter.prices.strictness
    minimise(measure, start[None], steps, positive=positive, negligible=negligible, damping=1e-3)
    return best
