"""The self-checks of Deng et al., on the figures that a run is about to report."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.gaussian import NumberScores
from lgo_dsl.families.kinds import Scores, headline

AGREEMENT, LEVEL = 1e-6, 0.05


@dataclass(frozen=True)
class Check:
    name: Literal["rmse_mae", "recomputed", "gap", "assumption"]
    passed: bool
    message: str


def rmse_at_least_mae(scores: Iterable[Scores | None]) -> list[Check]:
    numeric = [each for each in scores if isinstance(each, NumberScores)]
    wrong = sum(each.rmse < each.mae * (1 - AGREEMENT) for each in numeric)
    message = (
        f"RMSE is under MAE in {wrong} of {len(numeric)} sets of scores, which cannot be"
        if wrong
        else f"RMSE is at least MAE in all {len(numeric)} sets of scores"
    )
    return [Check("rmse_mae", not wrong, message)] if numeric else []


def agrees(stored: Scores, means: Floats, target: Floats, weights: Floats) -> bool:
    """Whether the RMSE or Brier score is that of these predictions, by arithmetic of its own."""
    claimed, errors = stored.root_mean_square or 0.0, means - target
    size = np.abs(errors).max() or 1.0
    actual = size * math.sqrt(np.average((errors / size) ** 2, weights=weights))
    return math.isclose(claimed, actual, rel_tol=AGREEMENT, abs_tol=1e-10 * np.abs(target).max())


def recomputed(agreements: Sequence[bool]) -> list[Check]:
    wrong, count = agreements.count(False), len(agreements)
    message = (
        f"{wrong} of {count} stored scores differ from those of the saved equations"
        if wrong
        else f"all {count} stored scores agree with those of the saved equations"
    )
    return [Check("recomputed", not wrong, message)] if count else []


def assumption(name: str, p_values: Mapping[str, float]) -> list[Check]:
    """From the test of each term. Bonferroni's bound allows for their number."""
    if not name or not p_values:
        return []
    adjusted = {term: min(p * len(p_values), 1) for term, p in p_values.items()}
    if failing := [f"{term} (p = {p:.2g})" for term, p in adjusted.items() if p < LEVEL]:
        over = "time" if "hazards" in name else "the levels"
        message = f"{name} fails for {', '.join(failing)}: that effect is an average over {over}"
        return [Check("assumption", False, message)]
    return [
        Check(
            "assumption",
            True,
            f"{name} holds for each term (least p = {min(adjusted.values()):.2g})",
        )
    ]


def train_test_gap(pairs: Sequence[tuple[Scores | None, Scores | None]]) -> list[Check]:
    both = [(headline(train), headline(test)) for train, test in pairs]
    gaps = [train - test for train, test in both if train is not None and test is not None]
    if not gaps:
        return []
    kind = next(train for train, _ in pairs if train)
    metric, gap = next(iter(kind.titles.values())), sum(gaps) / len(gaps)
    passed = gap <= kind.widest_gap
    size = f"{gap:z.3f}" if abs(gap) < 1000 else f"{gap:.2g}"
    verdict = "within" if passed else "a sign of overfitting or of few test rows, being over"
    message = f"training {metric} less test {metric} is {size}, {verdict} {kind.widest_gap}"
    return [Check("gap", passed, message)]
