"""The table of the kinds of target."""

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.bernoulli import Bernoulli, BinaryScores
from lgo_dsl.families.counts import Counts, CountScores
from lgo_dsl.families.family import Family
from lgo_dsl.families.gaussian import Gaussian, NumberScores

FAMILIES: dict[str, type[Family]] = {"number": Gaussian, "binary": Bernoulli, "count": Counts}

# Each has `titles` for its fields, the first being the `headline` that comparisons use; titles for
# those of `calibration`; and the `widest_gap` between training and test that raises no alarm.
Scores = NumberScores | BinaryScores | CountScores


def score(family: Family, eta: Floats) -> Scores | None:
    """None unless each row has a value: a failed row is not left out."""
    return family.scores(eta) if len(eta) and np.isfinite(eta).all() else None


def headline(scores: Scores | None) -> float | None:
    return scores.headline if scores else None
