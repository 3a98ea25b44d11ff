"""Intervals of scores, by the bootstrap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.concordance import concordance
from lgo_dsl.families.family import Family
from lgo_dsl.families.kinds import headline
from lgo_dsl.result.records import Equation, FittedModel, Score
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.running.systems import values_of

RESAMPLES, MOST_ROWS = 200, 5_000


def resamples(rows: Dataset, count: int) -> Iterator[NDArray[np.intp]]:
    """Of the rows, or of their groups."""
    random = np.random.default_rng(0)
    groups = (
        np.arange(rows.rows)
        if rows.groups is None
        else np.unique(rows.groups, return_inverse=True)[1]
    )
    for _ in range(count):
        times = np.bincount(
            random.integers(groups.max() + 1, size=groups.max() + 1), minlength=groups.max() + 1
        )
        yield np.repeat(np.arange(rows.rows), times[groups])


def values_on(equations: Sequence[Equation], spec: Spec, rows: Dataset) -> tuple[Family, Floats]:
    """The first target's rows, with the model's own intercepts, and its values on them."""
    eta = values_of([each.tree for each in equations], spec, rows)
    family = replace(rows.family, intercepts=equations[0].intercepts)
    return family, eta if rows.kind == "category" else eta[0]


def discrimination(spec: Spec, model: FittedModel, rows: Dataset) -> Score | None:
    """The mean held-out AUROC or C-index. Each seed repeated the whole search without those rows.

    Its variance is that of the score on a cohort of this size, plus that of a mean of so few seeds.
    """
    tests = [headline(run.test) for run in model.runs]
    if rows.kind not in ("binary", "survival") or not model.test or None in tests:
        return None
    some = rows.take(np.random.default_rng(0).permutation(rows.rows)[:MOST_ROWS])
    family, eta = values_on(model.system(), spec, some)
    times = -some.target if some.times is None else some.times
    found = [
        concordance(times[at], some.target[at], family.weights[at], eta[at])
        for at in resamples(some, RESAMPLES // 2)
    ]
    scores, count = np.array(tests, float), len(tests)
    own = np.nanvar(np.array(found, float), ddof=1) * some.rows / rows.rows
    between = scores.var(ddof=1) / count if count > 1 else own * (1 / model.test - 1)
    freedom = (count - 1) * (1 + own / between) ** 2 if count > 1 and between else np.inf
    mean, reach = (
        float(scores.mean()),
        float(scipy.special.stdtrit(freedom, 0.975) * np.sqrt(own + between)),
    )
    return Score(mean, (max(mean - reach, 0), min(mean + reach, 1)) if np.isfinite(reach) else None)
