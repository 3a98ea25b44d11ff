"""A paragraph of methods. Each sentence is there only if it is true of this run."""

import math
from collections.abc import Iterator

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.report import inference
from lgo_dsl.report.participants import follow_up_text
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.records import FittedModel, Result
from lgo_dsl.result.wording import first_target, listed, metrics_of, shown_terms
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
    "gradient boosting": "histogram gradient boosting (scikit-learn's defaults)",
    "EBM": "an explainable boosting machine (InterpretML's defaults)",
}
_POINTS = "a points score in the manner of AutoScore (lgo-dsl's implementation, not the R package)"
_PENALISED = "{} (standardised inputs, L2 penalty, C = 1)"


def methods(spec: Spec, model: Model, fitted: FittedModel, result: Result, dataset: Dataset) -> str:
    parts = (
        _rows(spec, dataset),
        _gaps(spec, model, dataset),
        _fit(spec, model, result),
        _knowledge(spec, model),
        inference.likelihood(spec, model, fitted),
        _splits(model, dataset),
        _performance(fitted),
        inference.intervals(spec, model, fitted, dataset),
        inference.thresholds(model, fitted, dataset),
        _comparisons(fitted),
    )
    return " ".join(line for part in parts for line in part)


def _rows(spec: Spec, dataset: Dataset) -> Iterator[str]:
    counts, data = dataset.counts, spec.data
    unmet = ["did not meet the inclusion condition"] * (data.where is not None)
    unmet += ["had a weight of 0"] * (data.weight is not None)
    lost = [f"{counts.unmet:,} that {' or '.join(unmet)}"] * bool(counts.unmet)
    lost += [f"{counts.missing:,} with a missing value"] * bool(counts.missing)
    rows = plural(counts.used, "simulated row" if isinstance(data.source, Generated) else "row")
    seen = None if data.weight else dataset.family.events
    events = "" if seen is None else f", with {seen.sum():,.0f} events"
    yield f"We analysed {rows}{events}" + (f", after leaving out {listed(lost)}." if lost else ".")
    if dataset.grouping:
        yield f"They formed {dataset.grouping}"
    if dataset.times is not None and (follow_up := follow_up_text(spec.target, dataset)):
        yield f"The median follow-up was {follow_up} (reverse Kaplan-Meier)."
    if data.weight and dataset.sampled:
        yield (
            f"Rows carried sampling weights ({data.weight.header}), and inference used Kish's "
            f"effective sample size, {dataset.worths.sum():,.0f}."
        )
    elif data.weight and dataset.precisions is not None:
        yield f"Rows were weighted by {data.weight.header}, taken as inverse variances."
    elif data.weight:
        yield f"Rows carried frequency weights ({data.weight.header})."


def _gaps(spec: Spec, model: Model, dataset: Dataset) -> Iterator[str]:
    if spec.data.missing == "median":
        yield "Any missing input was given the training rows' median or commonest label."
    if imputed := int(dataset.completed.is_imputed.sum()):
        yield (
            f"In {plural(imputed, 'row')} an input was missing. For the "
            f"{'search' if not model.formula or model.formula.holes else 'first fit'} and for "
            "estimates of accuracy, each gap was imputed once from the other inputs, by a Gaussian "
            "copula that was learned from the training rows alone and never saw the outcome."
        )
        if not FAMILIES[dataset.kind].link:
            yield "If imputing more than doubled their squared error, those rows had less weight."


def _fit(spec: Spec, model: Model, result: Result) -> Iterator[str]:
    link, tool = FAMILIES[spec.target.type].link, f"lgo-dsl {result.version}"
    names = listed([each.name for each in spec.targets])
    subject = f"the {LINKS[link].scale} of {names}" if link else names
    offered = plural(len(model.inputs), "candidate input")
    if model.formula and not model.formula.holes:
        yield f"Using {tool}, we modelled {subject} by a formula whose form we gave."
    elif model.formula:
        yield f"We modelled {subject} by a formula, parts of which were searched for by {tool}."
    elif model.search == "points":
        yield (
            f"Using {tool}, we built a score card from {offered}: whole points for at most "
            f"{plural(model.max_terms, 'condition')}, chosen by a beam search and rounded after "
            f"Liu et al. (2022, FasterRisk), with {subject} linear in their total."
        )
    else:
        search = _SEARCHES[model.search]
        search = "the protocol of Deng et al. (arXiv:2510.05178)" if model.protocol else search
        yield f"We modelled {subject} by symbolic regression on {offered} ({tool}, {search})."
        if not model.protocol and any(each.code == "duplicate" for each in result.warnings):
            yield "Of inputs that were copies of one another up to rounding, the finest was kept."
    if result.rows > SAMPLED_ROWS and not model.protocol and not model.formula:
        yield f"Its form was found on a sample of {SAMPLED_ROWS:,} rows, and then fitted to all."
    if link == "logit":
        yield "The classes were not rebalanced."


def _knowledge(spec: Spec, model: Model) -> Iterator[str]:
    if model.keep and not model.formula:
        how = "on the card" if model.search == "points" else "in the equation as main effects"
        yield f"We kept {listed(model.keep)} {how}, whatever the search made of them."
    if required := [each.text for each in spec.requirements]:
        yield f"Over the whole ranges of the inputs, we required that {listed(required)}."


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


def _performance(fitted: FittedModel) -> Iterator[str]:
    link = fitted.equation.link
    if link == "hazard":
        yield (
            "Discrimination is Harrell's C-index. The Brier score is at the horizon, with inverse "
            "weights for censoring; observed risks, for calibration and for net benefit (Vickers "
            "and Elkin 2006), are Kaplan-Meier estimates there."
        )
    if fitted.discrimination and fitted.discrimination.interval:
        yield (
            f"The {next(iter(metrics_of(fitted).values()))} is the mean over the held-out parts, "
            "so it is free of the optimism of the whole search. Its 95% interval adds the "
            "bootstrap variance of that score in this cohort to that of the mean over splits."
        )
    if shown_terms(fitted):
        yield "A term's frequency is the share of those fits that chose a term of the same form."


def _baseline(name: str) -> str:
    return _BASELINES.get(name) or (_PENALISED.format(name) if "regression" in name else _POINTS)


def _comparisons(fitted: FittedModel) -> Iterator[str]:
    names = [
        _baseline(each.name) + (f" on a sample of {each.sample:,} rows" if each.sample else "")
        for each in fitted.baselines
        if any(each.tests)
    ]
    if names:
        models = first_target(fitted) and f", as models{first_target(fitted)}"
        yield f"On the same splits and inputs we fitted {listed(names)}{models}."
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
