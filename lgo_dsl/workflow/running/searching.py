"""From a model and some rows to a problem, and from there to the search that the model names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import fault
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.tree import Expression, Number, freeze
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.formula import fit_formula
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.papers.deng.search import search_published
from lgo_dsl.search.auto import search_auto
from lgo_dsl.search.evolve.search import search_evolve
from lgo_dsl.search.gates.search import search_gates
from lgo_dsl.search.holes.search import fill_holes
from lgo_dsl.search.large import by_sample
from lgo_dsl.search.laws.search import search_laws
from lgo_dsl.search.standins import calibrated, is_plain, on_stand_ins, stand_in, unweighted
from lgo_dsl.select.copies import Duplicate, duplicates
from lgo_dsl.select.criterion import description_length
from lgo_dsl.spec import Formula, Model, Spec

SEARCHES: dict[str, Callable[[Problem], Found]] = {
    "auto": search_auto,
    "gates": search_gates,
    "laws": partial(on_stand_ins, search_laws),
    "evolve": partial(on_stand_ins, search_evolve),
}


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
        dimensionless=model.constants == "dimensionless",
        evaluations=model.evaluations,
    )


@np.errstate(all="ignore")  # Candidates overflow as a matter of course, and lose by their scores.
def search(model: Model, problem: Problem) -> Found:
    formula = model.formula
    if formula is None and not (problem.columns and np.ptp(problem.target)):
        return Found(Number(problem.family.baseline, problem.target_unit))
    if model.protocol:  # The paper's search sees every row.
        return _search(model, problem)
    found = by_sample(partial(_search, model), problem, formula.bounds if formula else None)
    if formula and (failed := int(np.isnan(problem.predict(found.best)).sum())):
        message = f"the formula has no finite real value on {failed:,} of {problem.rows:,} rows"
        raise fault(model.place, message, "leave them out with `where`, or give its params a start")
    return found


def _search(model: Model, problem: Problem) -> Found:
    """A formula keeps the form that its author gave it; what a search finds is simplified."""
    if formula := model.formula:
        if formula.holes:
            return _filled(problem, formula, SEARCHES[model.search])
        return fit_formula(problem, formula.expression, formula.bounds)
    found = _published(problem) if model.protocol else SEARCHES[model.search](problem)
    return replace(found, best=simplified(found.best, problem))


def _published(problem: Problem) -> Found:
    """The paper fits a binary target as a number, so the link is fitted afterwards."""
    found = search_published(
        unweighted(replace(problem, family=Gaussian(problem.target, problem.family.weights)))
    )
    if not problem.family.link:
        return found
    best, *others = (calibrated(each, problem) for each in (found.best, *found.others))
    return replace(found, best=best, others=tuple(others))


def _filled(problem: Problem, formula: Formula, fill: Callable[[Problem], Found]) -> Found:
    rest = formula.expression, formula.bounds, formula.holes, fill
    if is_plain(problem):
        return fill_holes(problem, *rest)
    finds: list[Found] = []
    for _ in range(1 + bool(problem.family.link)):
        found = fill_holes(stand_in(problem, finds[-1].best if finds else None), *rest)
        fitted = fit_formula(problem, found.best, formula.bounds)
        finds.append(replace(fitted, notes=found.notes + fitted.notes))
    return min(finds, key=lambda each: description_length(each.best, problem))


def simplified(expression: Expression, problem: Problem) -> Expression:
    rows = problem.rows
    return simplify(freeze(expression), problem.columns, problem.units, problem.target_unit, rows)
