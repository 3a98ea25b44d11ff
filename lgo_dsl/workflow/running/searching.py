"""From a model and some rows to a problem, and from there to the search that the model names."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import fault
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, Role
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.formula import fit_formula
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import settled
from lgo_dsl.fit.system import System
from lgo_dsl.papers.deng.search import search_published
from lgo_dsl.search.auto import METHODS, Method, propose
from lgo_dsl.search.finding import find, is_settled, with_noise
from lgo_dsl.search.holes.search import fill_holes
from lgo_dsl.search.large import SAMPLED_ROWS, on_all_rows
from lgo_dsl.search.linear import search_linear
from lgo_dsl.select.clustering import design_effect
from lgo_dsl.select.copies import Duplicate, duplicates
from lgo_dsl.select.criterion import choose
from lgo_dsl.select.noise import Errors, Noise, diagnosed
from lgo_dsl.spec import Formula, Model, Spec


def constant_inputs(model: Model, dataset: Dataset) -> list[str]:
    names = () if model.formula else model.inputs
    return [name for name in names if (dataset.columns[name] == dataset.columns[name][0]).all()]


def duplicate_inputs(model: Model, dataset: Dataset) -> dict[str, Duplicate]:
    """None where a formula or a paper says what is read, or where a copy's unit may be needed."""
    if model.formula or model.protocol or model.depth or model.constants == "dimensionless":
        return {}
    return duplicates({name: dataset.columns[name] for name in model.inputs})


def all_duplicates(spec: Spec, dataset: Dataset) -> dict[str, Duplicate]:
    found = (duplicate_inputs(model, dataset) for model in spec.models)
    return {name: duplicate for each in found for name, duplicate in each.items()}


def problem_of(spec: Spec, model: Model, train: Dataset, seed: int) -> Problem:
    names = model.formula.inputs if model.formula else model.inputs
    left_out = {*constant_inputs(model, train), *duplicate_inputs(model, train)}
    columns = {name: train.columns[name] for name in names if name not in left_out}
    return Problem(
        columns=columns,
        units={name: unit for name, unit in spec.units.items() if name in columns},
        family=train.family,
        target_unit=spec.target.unit,
        operators=model.operators,
        max_size=model.max_size,
        seed=seed,
        constants=spec.constants,
        shape_operators=model.shape_operators,
        dimensionless=model.constants == "dimensionless",
        evaluations=model.evaluations,
    )


@np.errstate(all="ignore")  # Candidates overflow as a matter of course, and lose by their scores.
def search(
    model: Model, problem: Problem, errors: Errors = "auto", groups: NDArray[Any] | None = None
) -> tuple[Found, Noise]:
    formula, sample = model.formula, problem.sample(SAMPLED_ROWS)
    if formula is None and not (problem.columns and np.ptp(problem.target)):
        return Found(Number(problem.family.baseline, problem.target_unit, Role.REAL)), Noise()
    if model.protocol:  # The paper's search sees every row.
        return _published(problem), Noise()
    if groups is not None and not (formula and not formula.holes):
        sample = _counted_by_groups(problem, groups).sample(SAMPLED_ROWS)
    if formula:
        found, noise = with_noise(partial(_fitted, formula, METHODS[model.search]), sample, errors)
    else:
        found, noise = find(METHODS[model.search], sample, errors)
    if sample.rows < problem.rows:
        noise = diagnosed(found.best, noise, problem, errors)
        found = on_all_rows(
            found, noise.of(problem), formula.system.parameters if formula else None
        )
    if formula and (failed := int(np.isnan(problem.predict(found.best)).sum())):
        message = f"the formula has no finite real value on {failed:,} of {problem.rows:,} rows"
        raise fault(model.place, message, "leave them out with `where`, or give its params a start")
    return found, noise


def _counted_by_groups(problem: Problem, groups: NDArray[Any]) -> Problem:
    def deflated(rows_each: float) -> Problem:
        family = problem.family
        return replace(problem, family=replace(family, weights=family.weights / rows_each))

    # The pilot counts each group once, lest it fit the groups' errors away.
    pilot = deflated(problem.rows / len(np.unique(groups)))
    residual = pilot.family.working(pilot.predict(choose(search_linear(pilot), pilot))).residual
    return deflated(design_effect(problem, residual, groups))


def _fitted(formula: Formula, method: Method, problem: Problem, earlier: Found | None) -> Found:
    if not formula.holes:
        return Found(fit_formula(problem, formula.system).equation)
    if earlier:
        known = settled(System.of(earlier.best, formula.system.parameters), problem).equation
        if is_settled(known, problem):
            return replace(earlier, best=known)
    whole = fill_holes(problem, formula.system, formula.holes, partial(propose, method)).equation
    note = f"with its holes filled, the formula has size {size(whole)}, over max_size"
    return Found(whole, notes=(note,) if size(whole) > problem.max_size else ())


def _published(problem: Problem) -> Found:
    """The paper knows neither weights nor links, so a line in its score is fitted afterwards."""
    family = problem.family
    found = search_published(
        replace(problem, family=Gaussian(family.target, np.ones(problem.rows)))
    )

    def calibrated(score: Expression) -> Expression:
        if not family.link and not np.ptp(family.weights):
            return score
        columns = np.array([np.ones(problem.rows), np.nan_to_num(problem.predict(score))])
        intercept, slope = regress(family, columns).coefficients.tolist()
        scaled = op.MULTIPLY(Number(slope, role=Role.REAL), score)
        return op.ADD(Number(intercept, problem.target_unit.difference, Role.REAL), scaled)

    rows = problem.columns, problem.units, problem.target_unit, problem.rows
    best = simplify(calibrated(found.best), *rows)
    return replace(found, best=best, others=tuple(map(calibrated, found.others)))
