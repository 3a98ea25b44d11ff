"""The sentences of the Methods on estimates, intervals and tests."""

from collections.abc import Iterator

from lgo_dsl.audit.uncertainty import QUADRATIC_ROWS
from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import PerLevel, has_levels, names_in, walk
from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.records import FittedModel
from lgo_dsl.result.statement import ratio_name
from lgo_dsl.result.wording import assumptions_of, errors_text, listed
from lgo_dsl.spec import Model, Spec

_TESTS = {
    "hazard": "Proportional hazards were tested for each coefficient by Grambsch and Therneau's "
    "score test, on Kaplan-Meier time",
    "ordinal": "Proportional odds were tested for each coefficient by a score test of a trend "
    "across the levels",
}


def likelihood(spec: Spec, model: Model, fitted: FittedModel) -> Iterator[str]:
    target, equations = spec.target, fitted.system()
    if target.rate:
        start = (
            "smoothed rates gave starting values"
            if model.formula
            else "candidate terms were screened in the weak form, which differentiates no row"
        )
        yield (
            f"The system was fitted to the trajectories by multiple shooting, after {start}. Each "
            "trajectory's initial state was fitted too, and the scores are those of the solutions."
        )
    if target.type == "survival":
        yield (
            "The likelihood was Cox's partial likelihood, with Efron's rule for ties. The "
            f"{risk_title(target)} follows from the baseline cumulative hazard, estimated in "
            "Breslow's manner with the same rule."
        )
    elif target.type == "ordinal":
        yield (
            "The likelihood was that of proportional odds (cumulative logits), with the levels in "
            f"the order {', '.join(target.levels)}."
        )
    elif target.type == "category":
        yield (
            "The likelihood was multinomial, with one equation for each label against the "
            f"commonest, {target.levels[0]}."
        )
    elif sigmas := [f"{text(each.sigma)} for {each.name}" for each in spec.targets if each.sigma]:
        yield (
            f"Each row's standard deviation was taken as known ({listed(sigmas)}): the fit "
            "minimised χ², and standard errors were not rescaled by it."
        )
    elif errors := errors_text(fitted):
        is_chosen = target.errors == "auto" and not model.protocol and not model.depth
        how = ", chosen from the residuals," if is_chosen else ""
        yield f"The model of the errors{how} was {errors}."
    if target.exposure is not None:
        yield f"The rate was per unit of {text(target.exposure)}, whose logarithm was an offset."
    tables = (node for each in equations for node in walk(each.tree) if isinstance(node, PerLevel))
    for table in {each.label: each for each in tables}.values():
        levels = plural(len(table.values), "level")
        yield f"{table.label} had a fixed effect for each of {levels} of {table.name}."
    if model.shares_params and not target.rate:
        yield "The equations share parameters, and were fitted together."
    if fitted.outliers:
        yield "Accuracy was measured on all rows, outliers included."
    if any(each.shrunken for each in equations):
        reference = (
            "a penalised multinomial regression on the terms found for any label"
            if target.type == "category"
            else "a stack of penalised and flexible regressions"
        )
        yield (
            "The equation's form and coefficients were fitted to the predictions of a reference "
            f"model, {reference} (projection). The coefficients "
            "are therefore shrunken, and are not maximum-likelihood estimates."
        )


def intervals(spec: Spec, model: Model, fitted: FittedModel, dataset: Dataset) -> Iterator[str]:
    equations, target = fitted.system(), spec.target
    is_levelled = any(has_levels(each.tree) for each in equations)
    read = needed_by([name for each in equations for name in names_in(each.tree)], spec.inputs)
    has_gaps = any(each.name in dataset.completed.gaps for each in read)
    is_pooled = has_gaps and not (is_levelled or target.rate or model.shares_params)
    if any(gate.interval for each in equations for gate in each.gates) and not target.rate:
        rows = ", on the rows where their arguments were not imputed" if has_gaps else ""
        yield f"The 95% intervals of thresholds are by profile likelihood{rows}."
    if not any(param.error is not None for each in equations for param in each.params):
        return
    is_joint = model.shares_params or target.type == "category" or target.rate
    has_profile = (
        model.formula and not fitted.equation.intercepts and dataset.rows <= QUADRATIC_ROWS
    )
    if is_pooled:
        is_averaged = not fitted.equation.shrunken and model.search != "points"
        pooled = "coefficients and their" if is_averaged else "coefficients'"
        yield (
            f"The delivered equation's {pooled} 95% intervals come from multiple imputation "
            "compatible with that equation, which therefore uses the outcome (Bartlett et al. "
            "2015), pooled by Rubin's rules with Barnard and Rubin's degrees of freedom."
        )
    elif has_profile and not is_joint and not is_levelled:
        yield "The 95% intervals of parameters are by profile likelihood."
    else:
        yield "The 95% intervals of parameters are Wald's, from the information matrix."
    if has_gaps and not is_pooled:
        yield "They do not allow for the imputation."
    if not model.formula or model.formula.holes:
        yield "They take the equation's form as given, and do not allow for its choice."
    if (dataset.sampled or dataset.groups is not None) and not target.rate:
        yield (
            "They treat the rows as independent."
            if is_levelled
            else "A sandwich estimate of variance allowed for the design of the sample."
        )
    elif any(each.sandwich for each in equations) and not is_joint:
        yield "The noise was uneven, so a sandwich estimate gave the parameters' variances."
    if any(each.derived for each in equations):
        yield "Errors of derived values are by the delta method."
    if any(each.ratios for each in equations):
        name = ratio_name(fitted.equation).partition(" of ")[0]
        yield f"Intervals of {name}s are by the delta method, with any threshold taken as known."
    if assumptions_of(fitted):
        has_held = all(each.passed for each in fitted.checks if each.name == "assumption")
        verdict = "none" if has_held else "at least one"
        test = _TESTS[fitted.equation.link or ""]
        yield f"{test}; with Bonferroni's correction, {verdict} departed at the 5% level."


def thresholds(model: Model, fitted: FittedModel, dataset: Dataset) -> Iterator[str]:
    gates = [gate for each in fitted.system() for gate in each.gates]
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
        elif dataset.kind not in ("binary", "survival", "category"):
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
