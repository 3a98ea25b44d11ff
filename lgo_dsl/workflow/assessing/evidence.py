"""What the rows say of the delivered equation: its intervals, and its gates against the anchors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lgo_dsl.audit.anchors import AuditRow, Discrimination, audit
from lgo_dsl.audit.checks import assumption
from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.examining import Examiner
from lgo_dsl.audit.gates import Gate
from lgo_dsl.audit.levels import level_estimates
from lgo_dsl.audit.params import cautions
from lgo_dsl.audit.profile import Profile, profile_of
from lgo_dsl.audit.ratios import ratios_of
from lgo_dsl.audit.stability import incidences
from lgo_dsl.audit.uncertainty import Uncertainty
from lgo_dsl.audit.wald import derived_from
from lgo_dsl.data.dataset import Dataset, needed_by
from lgo_dsl.errors import Notice
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.elementary import ELEMENTARY
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Number, Variable, has_levels, names_in
from lgo_dsl.fit.constrained import meets_requirements
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import System
from lgo_dsl.result.records import Equation
from lgo_dsl.select.copies import Duplicate
from lgo_dsl.spec import Anchor, Model, Spec, units_of
from lgo_dsl.units.unit import ONE
from lgo_dsl.workflow.assessing.equations import describe, gate_finder, system_of
from lgo_dsl.workflow.assessing.imputing import pooled, refit_of
from lgo_dsl.workflow.running.tasks import Outcome


def deliver(
    outcome: Outcome,
    runs: Sequence[Sequence[Gate]],
    problem: Problem,
    dataset: Dataset,
    spec: Spec,
    model: Model,
) -> tuple[Equation, list[Notice]]:
    """`problem` has the rows of `dataset`, and `runs` the gates that each seed found."""
    formula, system = model.formula, system_of(outcome.best, spec, model)
    design = dataset.sampled, dataset.groups, spec.target.errors in ("constant", "relative")
    cohort = Cohort(problem.columns, problem.units, problem.target_unit, problem.family, *design)
    imputed = None
    if system.parameters and not has_levels(system.equation):
        imputed = pooled(dataset, names_in(system.equation), partial(refit_of, system, cohort))
    if imputed and not outcome.shrunken and model.search != "points":
        averaged = system.at(imputed.point[: len(system.names)])
        system = averaged if meets_requirements(averaged.equation, problem) else system
    equation = replace(describe(system.equation, problem, spec, model), form=system.equation)
    if not equation.gates and not equation.params:
        return equation, []
    has_numbers = system.parameters or problem.family.has_intercepts
    uncertainty = Uncertainty(system, cohort, bool(formula)) if has_numbers else None
    if uncertainty and formula:
        cohort = uncertainty.cohort
    examiner = _examiner(equation, system, uncertainty, cohort, dataset, model)
    sites, gates = gate_finder(problem, spec, model).sites(system.equation), []
    shares = incidences(equation.gates, runs, profile_on([equation.gates], dataset, {}))
    with np.errstate(all="ignore"):
        for gate, share in zip(equation.gates, shares, strict=True):
            # The reported gate is the same but for rounding in its last digits.
            site = min(sites, key=lambda each: _distance(each.gate, gate))
            gates.append(replace(examiner.gate(site._replace(gate=gate)), incidence=share))
    equation, functions = replace(equation, gates=tuple(gates)), formula.derived if formula else ()
    if has_levels(system.equation):
        found = level_estimates(
            system, problem, formula.system.parameters if formula else (), functions
        )
        notices = list(cautions(found.params, (), False)) if formula else []
        return _completed(replace(equation, **found._asdict()), problem), notices
    if not uncertainty:
        return equation, []
    params, covariance, notices = uncertainty.estimates(equation.params, examiner.cuts, imputed)
    freedom = float(np.nanmin((imputed or uncertainty.estimate).freedom, initial=math.inf))
    own = len(system.names)
    matrix = np.array(covariance, float)[:own, :own]
    equation = replace(
        equation,
        params=params,
        covariance=covariance,
        sandwich=uncertainty.is_sandwich,
        derived=tuple(
            filter(None, (derived_from(f, params[:own], matrix, freedom) for f in functions))
        ),
        dispersion=getattr(uncertainty.cohort.family, "alpha", uncertainty.dispersion),
        freedom=freedom,
    )
    terms = ["the total" if equation.card else each.term or each.name for each in params[:own]]
    tests = {
        t: p
        for t, p, x in zip(terms, uncertainty.departures().tolist(), params, strict=False)
        if x.error
    }
    checks = assumption(problem.family.assumption, tests)
    return replace(_completed(equation, problem), checks=tuple(checks)), notices


def _examiner(
    equation: Equation,
    system: System,
    uncertainty: Uncertainty | None,
    cohort: Cohort,
    dataset: Dataset,
    model: Model,
) -> Examiner:
    """An imputed value says nothing of where a cut lies, so such rows have no part in its audit."""
    searched = 0 if model.formula and not model.formula.holes else len(cohort.units)
    read = needed_by(
        [n for gate in equation.gates for n in names_in(gate.argument_tree)], dataset.inputs
    )
    if gaps := [dataset.gaps[each.name] for each in read if each.name in dataset.gaps]:
        cohort = cohort.take(np.flatnonzero(~np.any(gaps, axis=0)))
        uncertainty = uncertainty and Uncertainty(system, cohort, bool(model.formula))
    return Examiner(uncertainty, cohort, searched)


def _completed(equation: Equation, problem: Problem) -> Equation:
    assert equation.form is not None
    has_ratios = problem.family.link and equation.covariance and not has_levels(equation.form)
    own = len(equation.params) - len(equation.intercepts)
    covariance = tuple(row[:own] for row in equation.covariance[:own])
    ratios = (
        ratios_of(equation.form, equation.params[:own], covariance, problem)
        if has_ratios and own and not equation.card
        else ()
    )
    freedom = equation.freedom if equation.freedom and 0 < equation.freedom < math.inf else None
    return replace(equation, ratios=ratios, freedom=freedom)


def _distance(one: Gate, other: Gate) -> tuple[bool, bool, float]:
    apart = abs(one.threshold - other.threshold)
    return apart > 1e-9 * abs(other.threshold), one.argument != other.argument, apart


def audit_on(
    anchors: Sequence[Anchor], runs: Sequence[Sequence[Gate]], dataset: Dataset, profile: Profile
) -> tuple[AuditRow, ...]:
    rows = audit(anchors, runs, profile)
    if dataset.kind != "binary":
        return rows
    return tuple(
        replace(
            row,
            at_cut=_discrimination(anchor, row.median, row.opposed, dataset),
            at_anchor=_discrimination(anchor, anchor.value, row.opposed, dataset),
        )
        for anchor, row in zip(anchors, rows, strict=True)
    )


def profile_on(
    runs: Sequence[Sequence[Gate]], dataset: Dataset, duplicates: Mapping[str, Duplicate]
) -> Profile:
    gates = [gate for run in runs for gate in run]
    return profile_of(gates, dataset.columns, dataset.inputs, dataset.rows, duplicates)


def _discrimination(
    anchor: Anchor, cut: float | None, opposed: bool, dataset: Dataset
) -> Discrimination | None:
    """Among the rows that meet the anchor's condition, with events called on the riskier side."""
    if cut is None:
        return None
    columns, units = dataset.columns, units_of(dataset.inputs)
    values = evaluate(anchor.argument, columns, units, anchor.unit, dataset.rows)
    beyond = compute(ELEMENTARY[anchor.relation](Variable(""), Number(cut)), {"": values})
    applies = evaluate(anchor.when or Number(1.0), columns, units, ONE, dataset.rows) == 1
    weights, called = dataset.weights * (applies & np.isfinite(values)), (beyond == 1) != opposed
    events, others = weights * (dataset.target == 1), weights * (dataset.target == 0)
    if not events.any() or not others.any():
        return None
    rates = float(events @ called / events.sum()), float(others @ ~called / others.sum())
    return Discrimination(*rates, sum(rates) / 2)
