"""A result's figures in words, the same for the terminal and the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from lgo_dsl.audit.anchors import AuditRow
from lgo_dsl.audit.comparison import Difference
from lgo_dsl.audit.gates import Gate
from lgo_dsl.audit.stability import TermFrequency
from lgo_dsl.expression.rounding import within
from lgo_dsl.expression.text import text
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.gaussian import ChiSquaredScores, NumberScores
from lgo_dsl.families.kinds import Scores, headline
from lgo_dsl.result.numerals import figure, plural
from lgo_dsl.result.records import Equation, FittedModel

DIFFERENCE = "difference [95% interval]", "seeds ahead", "p", "Cohen's d"
FRONT_SHOWN, OTHER_TERMS = 5, 6
SURPRISING = 0.01  # a p of chi-squared, at either end
GIVEN_FORM = "The intervals take the equation's form and cuts as given."
FRONT_TEST = "the test score is the mean of the seeds' own best equations within that size"
SHRUNKEN = (
    "The coefficients are shrunken: they were fitted to a reference model's predictions, and so "
    "predict better than the rows' own estimates but are not unbiased effects."
)
_ERRORS: dict[str | None, str] = {
    "constant": "constant (least squares)",
    "relative": "relative (the spread grows with the mean)",
    "robust": "robust (least squares, but for any rows far from the rest)",
    "poisson": "Poisson",
    "negative binomial": "negative binomial (the counts vary more than Poisson's would)",
    "sigma": "known (each row's sigma is its standard deviation, so the intervals are absolute)",
    "cox": "Cox's proportional hazards, with Efron's rule for ties",
    "proportional odds": "proportional odds (cumulative logits)",
    "multinomial": "multinomial (a logit for each label)",
}
NOT_ESTABLISHED = (
    "Where a threshold is not established, a smooth curve fits the rows about as well; "
    "or a kink does for a step, or a step for a kink."
)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def metrics_of(model: FittedModel) -> dict[str, str]:
    """Each field of its scores with its title, the one that comparisons use first."""
    titles = dict((model.equation.fit or NumberScores).titles)
    return titles | {"c_index": "C-index"} if model.equation.link == "ordinal" else titles


def scores_by_target(model: FittedModel) -> dict[str, Sequence[Scores | None]]:
    """Under an empty name, unless there are several targets."""
    if len(model.equations) < 2 or model.equation.link:
        return {"": model.scores}
    return {
        each.target or "": [run.tests[at] for run in model.runs] if model.test else [each.fit]
        for at, each in enumerate(model.equations)
    }


def first_target(model: FittedModel) -> str:
    """To follow the title of a score that, of several targets, is the first one's alone."""
    name = next(iter(scores_by_target(model)))
    return name and f" of {name}"


def discrimination_text(model: FittedModel) -> str:
    if (found := model.discrimination) is None or found.interval is None:
        return ""
    title, (low, high) = next(iter(metrics_of(model).values())), found.interval
    return (
        f"{title} {found.value:.3f}, 95% interval {low:.3f} to {high:.3f}, "
        "on rows that no part of the search or fit saw"
    )


def chi_squared_text(scores: Scores | None) -> str:
    """Empty without `sigma`."""
    if not isinstance(scores, ChiSquaredScores):
        return ""
    freedom = f"{scores.dof:,} degree{'s' * (scores.dof != 1)} of freedom"
    written = f"χ² {figure(scores.chi2, 4)} for {freedom}"
    if scores.dof < 1:
        return written
    p = float(scipy.special.chdtrc(scores.dof, scores.chi2))
    return f"{written} ({p_text(p)})" + (
        ": the equation misses the rows, or sigma is too small; the intervals are too narrow"
        if p < SURPRISING
        else ": the rows scatter less than sigma says; the intervals may be too wide"
        if p > 1 - SURPRISING
        else ""
    )


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {figure(p, 2)}"


def assumptions_of(model: FittedModel) -> list[str]:
    """The verdict on proportional hazards or odds."""
    return [each.message for each in model.checks if each.name == "assumption"]


def owned_gates(equations: Sequence[Equation]) -> list[tuple[str, Gate]]:
    """Each with the name of its equation, if there are several."""
    return [((e.target or "") if equations[1:] else "", g) for e in equations for g in e.gates]


def calibration_of(model: FittedModel) -> dict[str, str]:
    return dict((model.equation.fit or NumberScores).calibration)


def mean_text(scores: Sequence[Scores | None], name: str) -> str:
    """With the standard deviation, where there are several."""
    values: list[Any] = [getattr(each, name, None) for each in scores]
    if None in values:
        return "undefined"
    size = max(map(abs, values)) or 1.0  # Squares of the values themselves could overflow.
    mean = float(np.mean(values))
    spread = size * float(np.std(np.divide(values, size), ddof=len(values) > 1))
    places = 4 if name == "r2" else 2 if name.startswith("calibration") else 3
    if name in ("rmse", "mae") or size > 1000:
        return " ± ".join((figure(mean, 3), figure(spread, 2))[: len(values)])
    return " ± ".join((f"{mean:z.{places}f}", f"{spread:.{places}f}")[: len(values)])


def errors_text(model: FittedModel) -> str:
    """Empty for a binary target, which has but one kind."""
    if model.errors in (None, "bernoulli"):
        return ""
    left_out = f", with {plural(model.outliers, 'row')} left out" if model.outliers else ""
    kinds = {each.target: _ERRORS.get(each.errors, each.errors) for each in model.equations}
    if len(set(kinds.values())) > 1:
        return "; ".join(f"for {name}, {kind}" for name, kind in kinds.items()) + left_out
    return f"{_ERRORS.get(model.errors, model.errors)}{left_out}"


def shrinkage_text(equation: Equation) -> str:
    """To follow an equation where there is room for one line alone."""
    return "  (shrunken coefficients)" if equation.shrunken else ""


def mean_of(target: str, equation: Equation) -> tuple[str, str]:
    """Under a link: the left side, and the right side up to any bracket that `shown` fills."""
    link = LINKS[equation.link or ""]
    if link.inverse is None:
        return link.left.format(target), ""
    exposure = "" if equation.exposure is None else f"({text(equation.exposure)}) * "
    return link.left.format(target), f"{exposure}{link.inverse.name}("


def difference_cells(difference: Difference) -> list[str]:
    """Under the titles of DIFFERENCE."""

    def signed(value: float) -> str:
        return f"{value:+z.4f}" if abs(value) < 1000 else figure(value, 3)

    interval = f" [{', '.join(map(signed, difference.interval))}]" if difference.interval else ""
    p, d = ("" if each is None else figure(each, 2) for each in (difference.p, difference.d))
    return [signed(difference.mean) + interval, f"{difference.wins} of {difference.seeds}", p, d]


def baseline_rows(model: FittedModel) -> list[tuple[str, list[str]]]:
    """Each baseline's name; then its test R² or AUROC, and the cells of its difference."""
    key = next(iter(metrics_of(model)))
    cells = {each.other: difference_cells(each) for each in model.comparisons if each.is_baseline}
    return [
        (
            each.name + (f", on {each.sample:,} rows" if each.sample else ""),
            [mean_text(each.tests, key), *cells.get(each.name, [""] * len(DIFFERENCE))],
        )
        for each in model.baselines
    ]


def front_rows(model: FittedModel, most: int | None = None) -> list[tuple[Equation, str, str]]:
    """Equations with their test and training scores: up to `most`, the delivered among them."""
    front, own = model.front, [each.size for each in model.front].index(model.equation.size)
    spaced = np.linspace(0, len(front) - 1, min(most or len(front), len(front))).round().astype(int)
    spaced[np.abs(spaced - own).argmin()] = own
    tests = model.front_tests or [None] * len(front)

    def cell(score: float | None) -> str:
        return "" if score is None else f"{score:z.3f}" if abs(score) < 1000 else figure(score, 3)

    return [(front[at], cell(tests[at]), cell(headline(front[at].fit))) for at in spaced]


def shown_terms(model: FittedModel) -> list[TermFrequency]:
    """The delivered terms, and the commonest others. One seed says nothing of how common."""
    others = [each for each in model.terms if not each.delivered][:OTHER_TERMS]
    return [each for each in model.terms if each.delivered] + others if len(model.runs) > 1 else []


def model_differences(models: Sequence[FittedModel]) -> list[tuple[str, Difference]]:
    return [
        (f"{model.name} less {each.other}", each)
        for model in models
        for each in model.comparisons
        if not each.is_baseline
    ]


def cut_text(gate: Gate) -> str:
    """Where a gate raises the target, with its cut as the equation shows it."""
    sign = {"above": ">", "below": "<", None: "no switch, at"}[gate.side]
    sign = "bends at" if gate.kind == "kink" else sign
    sign += "=" * (gate.side is not None and gate.tie == gate.side)
    if gate.rounded is not None:
        return f"{sign} {figure(gate.rounded, 15)}"
    slack = min((abs(gate.threshold - each) / 5 for each in gate.observed or ()), default=np.inf)
    return f"{sign} {figure(within(gate.threshold, slack), 15)}"


def cut_title(gates: Sequence[Gate]) -> str:
    """Over their `cut_text`."""
    titles = ("raises the target" if gate.kind != "kink" else "changes slope" for gate in gates)
    return ", or ".join(sorted(set(titles), reverse=True))


def counted(gates: Sequence[Gate]) -> str:
    """What their tallies count."""
    has_events = any(gate.below and gate.below.events is not None for gate in gates)
    return "rows (events)" if has_events else "rows"


def width_text(gate: Gate) -> str:
    if gate.kind == "kink":
        return "kink"
    return "" if gate.width is None else figure(gate.width, 3) if gate.width else "step"


def anchor_text(row: AuditRow) -> str:
    when = f" when {row.when}" if row.when else ""
    return f"{row.argument} {row.relation} {figure(row.anchor, 5)}{when}"


def remarks(row: AuditRow) -> list[str]:
    known = {
        "the gate raises the target on the other side of its cut": row.opposed,
        "fewer than half of the seeds found this gate": 0 < row.incidence < 0.5,
        "the gate parts these whole numbers exactly as the anchor does": row.same_split
        and (row.deviation or 0) > 0.1,
        "the deviation is a share of the range of the middle 95% of rows": row.basis == "spread"
        and row.median is not None,
    }
    return [f"{anchor_text(row)}: {remark}." for remark, applies in known.items() if applies]
