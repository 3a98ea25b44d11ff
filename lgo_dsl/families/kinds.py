"""The table of the kinds of target."""

from dataclasses import replace

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.bernoulli import Bernoulli, BinaryScores
from lgo_dsl.families.counts import Counts, CountScores
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import ChiSquaredScores, Gaussian, NumberScores
from lgo_dsl.families.losses import LossScores
from lgo_dsl.families.multinomial import LabelScores, Multinomial
from lgo_dsl.families.ordinal import Ordinal
from lgo_dsl.families.survival import Survival, SurvivalScores

FAMILIES: dict[str, type[Family]] = {
    "number": Gaussian,
    "binary": Bernoulli,
    "count": Counts,
    "survival": Survival,
    "ordinal": Ordinal,
    "category": Multinomial,
}

# Each has `titles` for its fields, the first being the `headline` that comparisons use; titles for
# those of `calibration`; and the `widest_gap` between training and test that raises no alarm.
Scores = (
    NumberScores
    | ChiSquaredScores
    | BinaryScores
    | CountScores
    | SurvivalScores
    | LabelScores
    | LossScores
)


def score(family: Family, eta: Floats, numbers: int = 0) -> Scores | None:
    """None unless each row has a value: a failed row is not left out.

    `numbers` were fitted to these very rows.
    """
    scores = family.scores(eta) if eta.size and np.isfinite(eta).all() else None
    if isinstance(scores, ChiSquaredScores):
        return replace(scores, dof=scores.dof - numbers)
    return scores


def held_out(train: Family, fitted: Floats, test: Family) -> Family:
    """The test rows, with the intercepts that the training rows give an equation's values."""
    if not train.has_intercepts or not np.isfinite(fitted).all():
        return test
    return replace(test, intercepts=train.unpenalised.refitted(fitted).intercepts)


def headline(scores: Scores | None) -> float | None:
    return scores.headline if scores else None
