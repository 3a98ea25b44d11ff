"""Many weak effects, as small cohorts have: keeping all, shrunken, beats choosing a few."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.regression import regress
from lgo_dsl.search.gates.fit import Fit, Fitter
from lgo_dsl.search.gates.terms import LABEL, LINEAR, Term

RIDGES = np.geomspace(1e-6, 10, 57)
LINEARISATIONS = 3  # of a logistic fit, each about the last
# Standard errors, below which a shrunken coefficient is not worth its nodes: alone; beside rules.
SLIGHT, SLIGHT_BESIDE = 0.5, 1.2


class Shrunken(NamedTuple):
    score: float  # comparable with a Fit's
    terms: tuple[Term, ...]
    coefficients: Floats  # for the scaled target


def shrunken(fitter: Fitter, fit: Fit) -> Shrunken | None:
    """The best ridge regression on all plain terms, with all, some or none of the fit's own."""
    vocabulary = fitter.vocabulary
    plain: list[Term] = [(f,) for f in (*vocabulary.linear_factors(), *vocabulary.label_factors())]
    plain = list(filter(vocabulary.allows, plain))
    others = [term for term in fit.terms if len(term) > 1 or term[0].kind not in (LINEAR, LABEL)]
    gated = [term for term in others if any(map(vocabulary.is_gate, term))]
    choices = dict.fromkeys(map(tuple, (others, gated, [])))
    options = (
        [_ridge(fitter, fitter.fit(kept), plain) for kept in choices] if len(plain) > 2 else []
    )
    return min(options, key=lambda each: each.score, default=None)


def _ridge(fitter: Fitter, kept: Fit, plain: list[Term], sift: bool = True) -> Shrunken:
    """The ridge is the one of the greatest marginal likelihood, which is also the score."""
    family, fitted = fitter.family, kept.fitted
    columns, lengths = fitter.scaled([*kept.terms, *plain], fitter.root)
    columns = np.vstack([np.ones(fitter.rows), columns / fitter.root])
    is_plain = np.arange(len(columns)) > len(kept.terms)
    for _ in range(LINEARISATIONS if family.link else 1):
        weights, errors = family.working(fitted)
        rows = np.vstack([columns, fitted + errors]) * np.sqrt(weights)
        basis, rest = np.linalg.qr(rows[:-1][~is_plain].T)[0], rows[len(kept.terms) + 1 :]
        rest -= (rest @ basis) @ basis.T
        free, aim = rest[:-1], rest[-1]
        spectrum, axes = np.linalg.eigh(free @ free.T)
        spectrum, pull = np.maximum(spectrum, 0), axes.T @ (free @ aim)
        without = family.deviance(fitted) - weights @ errors**2 + aim @ aim
        losses = without - (pull**2 / (spectrum + RIDGES[:, None])).sum(axis=1)
        occam = np.log1p(spectrum / RIDGES[:, None]).sum(axis=1)
        ridge = RIDGES[best := int((fitter.misfit(losses) + occam).argmin())]
        found, fitted, loss = regress(family, columns, ridge * is_plain, fitted)
    loss += ridge * found[is_plain] @ found[is_plain]
    price = kept.score - fitter.misfit(kept.loss) + fitter.number
    score = fitter.misfit(loss) + occam[best] + price
    slight = SLIGHT_BESIDE if kept.terms else SLIGHT
    noise = 1 if family.link else loss / fitter.count
    clear = found[is_plain] ** 2 > slight**2 * noise * (axes**2 @ (1 / (spectrum + ridge)))
    if sift and clear.any():
        return _ridge(fitter, kept, list(compress(plain, clear)), False)._replace(score=score)
    return Shrunken(score, (*kept.terms, *plain), found[1:] / lengths)
