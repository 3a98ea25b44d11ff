"""A paragraph of methods. Each sentence is there only if it is true of this run."""

import math
from collections.abc import Iterator, Sequence

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.text import text
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.records import FittedModel, Result
from lgo_dsl.result.wording import errors_text, metrics_of, shown_terms
from lgo_dsl.search.large import SAMPLED_ROWS
from lgo_dsl.spec import Generated, Model, Spec

_SEARCHES = {
    "auto": "automatic search",
    "gates": "search for sums of gated and smooth terms",
    "laws": "search for dimensionally consistent laws",
    "evolve": "genetic programming",
    "gradient": "gradient training of expression trees",
    "enumerate": "enumeration of expression trees",
}
_BASELINES = {
    "linear regression": "least-squares linear regression",
    "logistic regression": "logistic regression (standardised inputs, L2 penalty, C = 1)",
    "Poisson regression": "Poisson regression (standardised inputs, L2 penalty, C = 1)",
    "gradient boosting": "histogram gradient boosting (scikit-learn's defaults)",
    "EBM": "an explainable boosting machine (InterpretML's defaults)",
}
_POINTS = "a points score in the manner of AutoScore (lgo-dsl's implementation, not the R package)"


def methods(spec: Spec, model: Model, fitted: FittedModel, result: Result, dataset: Dataset) -> str:
    fit = _rows(spec, dataset), _fit(spec, model, result), _estimation(spec, model, fitted)
    audit = (
        _splits(model, dataset),
        _stability(fitted),
        _gates(model, fitted, dataset),
        _comparisons(fitted),
    )
    return " ".join(line for part in (*fit, *audit) for line in part)


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _rows(spec: Spec, dataset: Dataset) -> Iterator[str]:
    counts, data = dataset.counts, spec.data
    unmet = ["did not meet the inclusion condition"] * (data.where is not None)
    unmet += ["had a weight of 0"] * (data.weight is not None)
    lost = [f"{counts.unmet:,} that {' or '.join(unmet)}"] * bool(counts.unmet)
    lost += [f"{counts.missing:,} with a missing value"] * bool(counts.missing)
    rows = plural(counts.used, "simulated row" if isinstance(data.source, Generated) else "row")
    seen = None if data.weight else dataset.family.events
    events = "" if seen is None else f", with {seen.sum():,.0f} events"
    yield f"We analysed {rows}{events}" + (f", after leaving out {_listed(lost)}." if lost else ".")
    if dataset.grouping:
        yield f"They formed {dataset.grouping}"
    if data.missing == "median":
        yield "Any missing input was given the training rows' median or commonest label."
    if data.weight and dataset.sampled:
        yield (
            f"Rows carried sampling weights ({data.weight.header}), and inference used Kish's "
            f"effective sample size, {dataset.worths.sum():,.0f}."
        )
    elif data.weight and dataset.precisions is not None:
        yield f"Rows were weighted by {data.weight.header}, taken as inverse variances."
    elif data.weight:
        yield f"Rows carried frequency weights ({data.weight.header})."


def _fit(spec: Spec, model: Model, result: Result) -> Iterator[str]:
    link, tool = FAMILIES[spec.target.type].link, f"lgo-dsl {result.version}"
    subject = f"the {LINKS[link].scale} of {spec.target.name}" if link else spec.target.name
    if model.formula and not model.formula.holes:
        yield f"Using {tool}, we modelled {subject} by a formula whose form we gave."
    elif model.formula:
        yield f"We modelled {subject} by a formula, parts of which were searched for by {tool}."
    else:
        search = _SEARCHES[model.search]
        search = "the protocol of Deng et al. (arXiv:2510.05178)" if model.protocol else search
        offered = plural(len(model.inputs), "candidate input")
        yield f"We modelled {subject} by symbolic regression on {offered} ({tool}, {search})."
        if not model.protocol and any(each.code == "duplicate" for each in result.warnings):
            yield "Of inputs that were copies of one another up to rounding, the finest was kept."
    if result.rows > SAMPLED_ROWS and not model.protocol and not model.formula:
        yield f"Its form was found on a sample of {SAMPLED_ROWS:,} rows, and then fitted to all."
    if link == "logit":
        yield "The classes were not rebalanced."


def _estimation(spec: Spec, model: Model, fitted: FittedModel) -> Iterator[str]:
    target = spec.target
    if errors := errors_text(fitted):
        is_chosen = target.errors == "auto" and not model.protocol and not model.depth
        how = ", chosen from the residuals," if is_chosen else ""
        yield f"The model of the errors{how} was {errors}."
    if target.exposure is not None:
        yield f"The rate was per unit of {text(target.exposure)}, whose logarithm was an offset."
    if fitted.outliers:
        yield "Accuracy was measured on all rows, outliers included."
    if fitted.equation.shrunken:
        yield (
            "The equation's form and coefficients were fitted to the predictions of a reference "
            "model, a stack of penalised and flexible regressions (projection). The coefficients "
            "are therefore shrunken, and are not maximum-likelihood estimates."
        )


def _splits(model: Model, dataset: Dataset) -> Iterator[str]:
    seeds = len(model.seeds)
    if not model.test:
        best = f"the best of {seeds} seeds' fits" if seeds > 1 else "from one fit"
        yield f"No rows were held out: the equation is {best}, and its accuracy is on those rows."
        return
    held, events = math.ceil(model.test * dataset.rows), dataset.target.sum()
    stratified = (
        dataset.family.events is not None
        and min(events, dataset.rows - events, held, dataset.rows - held) > 1
    )
    what = "rows" if dataset.groups is None else "groups"
    how = " (stratified by outcome)" if stratified and what == "rows" else ""
    yield (
        f"Accuracy was estimated on {plural(seeds, 'random split')}{how}, holding out "
        f"{model.test * 100:g}% of the {what} and repeating the whole fit on the rest. "
        "The equation reported comes from one more fit, on all rows."
    )


def _stability(fitted: FittedModel) -> Iterator[str]:
    if shown_terms(fitted):
        yield "A term's frequency is the share of those fits that chose a term of the same form."


def _gates(model: Model, fitted: FittedModel, dataset: Dataset) -> Iterator[str]:
    gates, params = fitted.equation.gates, fitted.equation.params
    bounded = [
        name
        for name, items in (("thresholds", gates), ("parameters", params))
        if any(each.interval for each in items)
    ]
    if bounded:
        yield f"The 95% intervals of {_listed(bounded)} are by profile likelihood."
        if dataset.sampled or dataset.groups is not None:
            yield "A sandwich estimate of variance allowed for the design of the sample."
        elif fitted.equation.sandwich:
            yield "The noise was uneven, so a sandwich estimate gave the parameters' variances."
    if any(gate.established is not None for gate in gates):
        given = model.formula and not model.formula.holes
        search = "the choice of any fitted cut" if given else "the search over cuts and inputs"
        yield (
            "A threshold was called established if a likelihood-ratio test of it against a smooth "
            f"curve in the same argument, allowing for {search}, was significant at 5%."
        )
        if any(gate.kind in ("step", "ramp") for gate in gates):
            yield "A switch had also to improve on a kink, a change of slope without a jump."
        if any(gate.kind == "kink" for gate in gates):
            yield "A kink, a change of slope without a jump, had also to improve on a step."
        sandwich = "test had also to hold under a sandwich estimate of variance (HC3)"
        if dataset.sampled or dataset.groups is not None:
            yield f"The {sandwich}, which allowed for the design."
        elif dataset.family.events is None:
            yield f"Where noise was uneven or few rows bore on a threshold, the {sandwich}."
    if fitted.audit:
        spread = any(row.basis == "spread" for row in fitted.audit)
        yield (
            f"Thresholds were held against {plural(len(fitted.audit), 'reference cut-point')}, "
            "which the search did not see: the median across seeds was graded green within 10% of "
            "the reference, yellow within 20% and otherwise red (Deng et al., arXiv:2510.05178)."
        )
        if spread:
            yield (
                "Where a reference was zero or on a scale with no true zero, those shares were of "
                "the range of the middle 95% of rows."
            )
        if any(row.same_split for row in fitted.audit):
            yield "A cut that parts whole numbers just as the reference does was graded green."


def _comparisons(fitted: FittedModel) -> Iterator[str]:
    names = [
        _BASELINES.get(each.name, _POINTS)
        + (f" on a sample of {each.sample:,} rows" if each.sample else "")
        for each in fitted.baselines
        if any(each.tests)
    ]
    if names:
        yield f"On the same splits and inputs we fitted {_listed(names)}."
    metric = next(iter(metrics_of(fitted).values()))
    tests = {each.method for each in fitted.comparisons if each.p is not None}
    if "corrected t" in tests:
        yield (
            f"Test {metric} was compared by Nadeau and Bengio's corrected resampled t-test, whose "
            "p and 95% interval allow for the overlap of the splits."
        )
    if "Wilcoxon" in tests:
        yield (
            f"Following the protocol, test {metric} was compared by the paired Wilcoxon "
            "signed-rank test, with a percentile bootstrap interval over splits and Cohen's d for "
            "pairs. The splits share rows, so these overstate the certainty of a difference."
        )
