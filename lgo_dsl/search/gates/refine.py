"""Making the best of a structure: move its cuts, turn its knobs, and drop what does not pay."""

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Role
from lgo_dsl.search.gates.fit import EXACT, Fit, Fitter
from lgo_dsl.search.gates.scan import best_gap
from lgo_dsl.search.gates.terms import LINEAR, STEP, Factor, assuming, bases_of, exchanged

NUDGE = 1e-6
NOISIER = 1.3  # a ratio of variances that even noise seldom reaches by chance


def settle(fitter: Fitter, fit: Fit) -> Fit:
    for _ in range(12):
        before = fit.score
        fit = prune(fitter, turn_knobs(fitter, move_cuts(fitter, fit), 4))
        if before - fit.score < 0.5:
            break
    return fit


def prune(fitter: Fitter, fit: Fit) -> Fit:
    while fit.terms:
        scores = fitter.misfit(fit.loss + fit.strengths) - savings(fitter, fit)
        weakest = int(np.argmin(scores.round(5)))
        if scores[weakest] > fitter.misfit(fit.loss):
            break
        fit = fitter.fit(fit.terms[:weakest] + fit.terms[weakest + 1 :])
    return fit


def without_flukes(fitter: Fitter, fit: Fit) -> Fit:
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
        gain = fitter.misfit(plainer.loss) - fitter.misfit(fit.loss)
        saving = fitter.price(fit.terms) - fitter.price(plainer.terms)
        if fit.loss > EXACT and noisier > NOISIER and saving > max(gain / noisier, 0):
            return without_flukes(fitter, plainer)
    return fit


def savings(fitter: Fitter, fit: Fit) -> Floats:
    """The price that goes with each term."""
    uses = [factor.base for term in fit.terms for factor in term]
    alone = [[f for f in term if uses.count(f.base) == 1] for term in fit.terms]
    own = [sum(map(fitter.base_price, factors)) for factors in alone]
    lost = fitter.discount(len(fit.terms)) - fitter.discount(len(fit.terms) - 1)
    return np.array(own) + list(map(fitter.term_price, fit.terms)) - lost


def leverage_of(fitter: Fitter, fit: Fit, base: Factor) -> Floats:
    """How each row's prediction answers to one factor's value."""
    slope = np.zeros(fitter.rows)
    for term, coefficient in zip(fit.terms, fit.coefficients, strict=True):
        for factor in (factor for factor in term if factor.base == base):
            rest = fitter.vocabulary.column(tuple(each for each in term if each != factor))
            slope += (-coefficient if factor.negated else coefficient) * rest
    return slope


def move_cuts(fitter: Fitter, fit: Fit) -> Fit:
    """Each step to its best gap among the rows that it matters to, with the coefficients held."""
    vocabulary = fitter.vocabulary
    for step in (factor for factor in bases_of(fit.terms) if factor.kind == STEP):
        slope = leverage_of(fitter, fit, step)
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


def turn_knobs(fitter: Fitter, fit: Fit, steps: int, tolerance: float = 0.05) -> Fit:
    """Damped Gauss-Newton on all knobs together, the coefficients projected out."""
    damping = 1e-6
    for _ in range(steps):
        curves = [
            factor for factor in bases_of(fit.terms) if factor.kind > LINEAR and factor.values
        ]
        if not curves or fit.loss < EXACT**2:
            break
        slopes = fit.unexplained(np.vstack([_slopes(fitter, fit, curve) for curve in curves]))
        lengths = np.linalg.norm(slopes, axis=1) + 1e-12
        slopes = np.nan_to_num(slopes / lengths[:, None])
        gram, pull = slopes @ slopes.T, slopes @ fit.residual
        for _ in range(4):
            move = np.linalg.solve(gram + damping * np.eye(len(pull)), pull)
            if move @ pull < tolerance * fit.noise * fitter.strictness:
                return fit
            parts = np.split(move / lengths, np.cumsum([len(each.values) for each in curves]))
            changes = {c: _turned(fitter, c, part) for c, part in zip(curves, parts, strict=False)}
            trial = fitter.fit(exchanged(fit.terms, changes))
            if trial.loss < fit.loss and len(trial.terms) == len(fit.terms):
                fit, damping = trial, damping / 30
                break
            damping = max(damping * 10, 0.05)
        else:
            break
    return fit


def _slopes(fitter: Fitter, fit: Fit, curve: Factor) -> Floats:
    shape, column = fitter.vocabulary.shape(curve), fitter.vocabulary.inputs[curve.input]
    nudged = [
        [shape.values(column, _turned(fitter, curve, sign * nudge).values) for sign in (1, -1)]
        for nudge in NUDGE * np.eye(len(curve.values))
    ]
    return (
        np.array([up - down for up, down in nudged]) * leverage_of(fitter, fit, curve) / (2 * NUDGE)
    )


def _turned(fitter: Fitter, curve: Factor, move: Floats) -> Factor:
    """A Pos moves by a factor, so that it stays positive."""
    knobs = fitter.vocabulary.shape(curve).knobs
    values = (
        value * np.exp(np.clip(by, -1, 1)) if knob.role is Role.POS else value + by * knob.scale
        for knob, value, by in zip(knobs, curve.values, move, strict=True)
    )
    return curve._replace(values=tuple(map(float, values)))
