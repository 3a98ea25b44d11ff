"""From a problem to its equation, by the search or the formula that the model names."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.errors import fault
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.simplify import simplify
from lgo_dsl.expression.terms import signed_terms
from lgo_dsl.expression.thresholds import size
from lgo_dsl.expression.tree import Expression, Number, Role, has_levels, names_in
from lgo_dsl.families.gaussian import Gaussian, KnownErrors, linearised
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.constrained import constrained, meets_requirements
from lgo_dsl.fit.formula import fit_formula, fit_per_level
from lgo_dsl.fit.intercepts import on_own_scales, with_shift, without_constant
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.refit import settled, with_numbers_of, with_steps_placed
from lgo_dsl.fit.system import System, parameterised
from lgo_dsl.search.auto import METHODS, Method, after_migration, propose
from lgo_dsl.search.finding import find, is_settled, with_noise
from lgo_dsl.search.large import SAMPLED_ROWS, on_all_rows
from lgo_dsl.search.levels import specimen_categories
from lgo_dsl.search.linear import search_linear
from lgo_dsl.search.points import search_points
from lgo_dsl.search.rare import with_rare_rules
from lgo_dsl.select.clustering import design_effect
from lgo_dsl.select.criterion import choose
from lgo_dsl.select.noise import Errors, Noise, diagnosed
from lgo_dsl.spec import Formula, Model


@np.errstate(all="ignore")  # Candidates overflow as a matter of course, and lose by their scores.
def search(
    model: Model,
    problem: Problem,
    errors: Errors = "auto",
    groups: NDArray[Any] | None = None,
    migrants: Sequence[Expression] = (),
) -> tuple[Found, Noise]:
    if isinstance(
        family := problem.family, KnownErrors
    ):  # A search weighs forms by their own misfit.
        problem = replace(problem, family=linearised(family, family.target))
    if family.has_intercepts and model.formula:
        shifted = replace(model.formula, system=with_shift(model.formula.system))
        model = replace(model, formula=shifted)
    found, noise = _search(model, problem, errors, groups, migrants)
    if family.has_intercepts:
        found = _without_constants(found, problem, model)
    if problem.constraints and not meets_requirements(found.best, problem):
        found = _held_to_requirements(found, noise.of(problem), model)
    return found, noise


def _without_constants(found: Found, problem: Problem, model: Model) -> Found:
    """Refitted with the family's own intercepts, which then take the constant's place."""
    best, notes = found.best, found.notes
    problem = replace(problem, family=problem.family.refitted(problem.predict(best)))
    if model.formula:
        system = with_steps_placed(System.of(best, model.formula.system.parameters), problem)
        best = settled(system, problem).equation
        stated = (term for _, term in signed_terms(model.formula.expression)[:-1])
        if not all(map(names_in, stated)):
            notes += (
                "the formula's constant is left out, as this target has a baseline of its own",
            )
    elif not found.shrunken and model.search != "points":
        best = with_numbers_of(settled(parameterised(best, problem.units), problem, 30), best)
    every = [e if model.formula else on_own_scales(e, problem.units) for e in (best, *found.others)]
    best, *others = map(without_constant, every)
    return replace(found, best=best, others=tuple(others), notes=notes)


def _held_to_requirements(found: Found, problem: Problem, model: Model) -> Found:
    declared = model.formula.system.parameters if model.formula else ()
    system = parameterised(found.best, problem.units, declared)
    if problem.family.has_intercepts:
        fitted = replace(problem, family=problem.family.refitted(problem.predict(found.best)))
        best = without_constant(constrained(with_shift(system), fitted).equation)
    else:
        best = constrained(system, problem).equation
    for constraint in problem.constraints:
        if probes := constraint.breaches(best):
            requirement, place = constraint.requirement, constraint.place(probes, best)
            subject = (
                "the formula cannot be fitted to meet"
                if model.formula
                else "no equation was found that meets"
            )
            message = f"{model.name}: {subject} `{requirement.text}`"
            where = f"at {place}" if place else "everywhere, being a constant"
            raise fault(requirement.place, message, f"the nearest fails {where}")
    note = (
        "`require` holds the numbers away from their best fit, about which their errors are taken"
    )
    return replace(found, best=best, notes=(*found.notes, note))


def _search(
    model: Model,
    problem: Problem,
    errors: Errors,
    groups: NDArray[Any] | None,
    migrants: Sequence[Expression],
) -> tuple[Found, Noise]:
    formula, sample = model.formula, problem.sample(SAMPLED_ROWS)
    if formula and any(each.per for each in formula.system.parameters):
        return _per_level(formula.system, problem, errors)
    if formula is None and not (problem.columns and problem.family.varies):
        return Found(Number(problem.family.baseline, problem.target_unit, Role.REAL)), Noise()
    if model.protocol:  # The paper's search sees every row.
        return _published(problem), Noise()
    method = after_migration(METHODS.get(model.search, METHODS["auto"]), migrants)
    if (
        groups is not None
        and model.search == "auto"
        and not formula
        and _names_groups(problem, groups)
    ):
        found, noise = find(method, sample, errors)
        if has_levels(found.best) and sample is problem:  # Those numbers are the groups' effects.
            return found, noise
    if groups is not None and not (formula and not formula.holes):
        sample = _counted_by_groups(problem, groups).sample(SAMPLED_ROWS)
    if model.search == "points":
        return search_points(sample, model.max_terms), Noise()
    if formula:
        found, noise = with_noise(partial(_fitted, formula, method), sample, errors)
    else:
        found, noise = find(method, sample, errors)
    if sample.rows < problem.rows:
        gc.collect()  # The search's caches refer to one another, and all rows need their room.
        noise = diagnosed(found.best, noise, problem, errors)
        found = on_all_rows(
            found, noise.of(problem), formula.system.parameters if formula else None
        )
    if not formula and model.search in ("auto", "gates"):
        best = with_rare_rules(found.best, replace(noise, outliers=()).of(problem), groups)
        if best is not found.best:
            found, noise = replace(found, best=best), diagnosed(best, noise, problem, errors)
    if formula and (failed := int(np.isnan(problem.predict(found.best)).sum())):
        message = f"the formula has no finite real value on {failed:,} of {problem.rows:,} rows"
        raise fault(model.place, message, "leave them out with `where`, or give its params a start")
    return found, noise


def _names_groups(problem: Problem, groups: NDArray[Any]) -> bool:
    """Whether each group could have a number of its own."""
    firsts, places = np.unique(groups, return_index=True, return_inverse=True)[1:]
    labelled = (problem.columns[name] for name in specimen_categories(problem))
    return any((labels == labels[firsts][places]).all() for labels in labelled)


def _per_level(formula: System, problem: Problem, errors: Errors) -> tuple[Found, Noise]:
    def fit(posed: Problem, _: Found | None) -> Found:
        return Found(fit_per_level(posed, formula))

    return with_noise(fit, problem, errors)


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
    from lgo_dsl.search.holes.search import fill_holes  # JAX loads slowly.

    if earlier:
        known = settled(System.of(earlier.best, formula.system.parameters), problem).equation
        if is_settled(known, problem):
            return replace(earlier, best=known)
    whole = fill_holes(problem, formula.system, formula.holes, partial(propose, method)).equation
    note = f"with its holes filled, the formula has size {size(whole)}, over max_size"
    return Found(whole, notes=(note,) if size(whole) > problem.max_size else ())


def _published(problem: Problem) -> Found:
    """The paper knows neither weights nor links, so a line in its score is fitted afterwards."""
    from lgo_dsl.papers.deng.search import search_published  # JAX loads slowly.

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
