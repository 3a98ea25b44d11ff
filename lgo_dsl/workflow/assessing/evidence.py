"""What the rows say of the delivered equation: its intervals, and its gates against the anchors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.audit.anchors import AuditRow, Discrimination, audit
from lgo_dsl.audit.cohort import Cohort
from lgo_dsl.audit.examining import Examiner
from lgo_dsl.audit.gates import Gate
from lgo_dsl.audit.profile import Profile, profile_of
from lgo_dsl.audit.stability import incidences
from lgo_dsl.audit.uncertainty import Uncertainty
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.elementary import ELEMENTARY
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, Number, Variable
from lgo_dsl.fit.problem import Problem
from lgo_dsl.result.records import Equation
from lgo_dsl.select.copies import Duplicate
from lgo_dsl.spec import Anchor, Model, Spec, units_of
from lgo_dsl.units.unit import ONE
from lgo_dsl.workflow.assessing.equations import describe, gate_finder, system_of


def deliver(
    best: Expression,
    runs: Sequence[Sequence[Gate]],
    problem: Problem,
    dataset: Dataset,
    spec: Spec,
    model: Model,
) -> tuple[Equation, list[Notice]]:
    """`problem` has the rows of `dataset`, and `runs` the gates that each seed found."""
    equation = describe(best, problem, spec, model)
    if not equation.gates and not equation.params:
        return equation, []
    formula, system = model.formula, system_of(best, spec, model)
    design = dataset.sampled, dataset.groups, spec.target.errors in ("constant", "relative")
    cohort = Cohort(problem.columns, problem.units, problem.target_unit, problem.family, *design)
    uncertainty = Uncertainty(system, cohort, bool(formula)) if system.parameters else None
    if uncertainty and formula:
        cohort = uncertainty.cohort
    searched = 0 if formula and not formula.holes else len(problem.units)
    examiner = Examiner(uncertainty, cohort, searched)
    sites, gates = gate_finder(problem, spec, model).sites(system.equation), []
    shares = incidences(equation.gates, runs, profile_on([equation.gates], dataset, {}))
    with np.errstate(all="ignore"):
        for gate, share in zip(equation.gates, shares, strict=True):
            # The reported gate is the same but for rounding in its last digits.
            site = min(sites, key=lambda each: _distance(each.gate, gate))
            gates.append(replace(examiner.gate(site._replace(gate=gate)), incidence=share))
    equation = replace(equation, gates=tuple(gates))
    if not uncertainty:
        return equation, []
    params, covariance, notices = uncertainty.estimates(equation.params, examiner.cuts)
    sandwich = uncertainty.is_sandwich
    return replace(equation, params=params, covariance=covariance, sandwich=sandwich), notices


def _distance(one: Gate, other: Gate) -> tuple[bool, bool, float]:
    apart = abs(one.threshold - other.threshold)
    return apart > 1e-9 * abs(other.threshold), one.argument != other.argument, apart


def audit_on(
    anchors: Sequence[Anchor], runs: Sequence[Sequence[Gate]], dataset: Dataset, profile: Profile
) -> tuple[AuditRow, ...]:
    rows = audit(anchors, runs, profile)
    if dataset.family.events is None:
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
