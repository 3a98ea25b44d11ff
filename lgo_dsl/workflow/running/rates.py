"""A model of rates: from its rows to trajectories, and from there to a fitted system."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.trajectories import trajectories_of
from lgo_dsl.dynamics.choosing import best_of, choose_system
from lgo_dsl.dynamics.fitting import CAREFUL, SystemFit, SystemFitter
from lgo_dsl.dynamics.proposing import RateProposal, proposal_of, sums_of_terms
from lgo_dsl.dynamics.smoothing import Smooth
from lgo_dsl.errors import fault
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.terms import plain_signs
from lgo_dsl.expression.tree import Expression, learned_in
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.system import System, parameterised, with_values
from lgo_dsl.search.auto import METHODS, propose
from lgo_dsl.select.criterion import description_length
from lgo_dsl.select.noise import Noise
from lgo_dsl.spec import Model, Spec
from lgo_dsl.workflow.running.searching import search

SEARCHED_ROWS = 2_000
FEWEST_INTERVALS = 3  # between the rows that have a state
PROPOSALS = 5  # taken from a search on smoothed rates
SHAPE_OPERATORS = op.COS, op.ABS  # for angles and for drag, where a model lists no operators


@np.errstate(all="ignore")  # Candidates overflow as a matter of course, and lose by their scores.
def search_rates(
    spec: Spec, model: Model, train: Dataset, problems: Sequence[Problem]
) -> list[tuple[Found, Noise]]:
    """`problems` has one for each target. Each fitted number gets a name that is its alone."""
    rows, errors = trajectories_of(spec, train), [each.errors for each in spec.targets]
    for state, seen in zip(rows.variables.states, rows.is_seen.T, strict=True):
        if np.count_nonzero(np.diff((own := rows.take(seen)).times)[own.firsts]) < FEWEST_INTERVALS:
            message = f"too few rows follow '{state}' through time to show its rate"
            raise fault(model.place, message, "a trajectory needs rows at several times")
    constraints, some = [each.constraints for each in problems], rows.sample(SEARCHED_ROWS)
    fitter = SystemFitter(Smooth(some, errors), constraints)
    problems = [_on_smoothed_rates(each, fitter.smooth, at) for at, each in enumerate(problems)]
    if model.formula:
        fit = _fitted(spec, model, problems, fitter)
    else:
        proposals = [_proposed(model, fitter.smooth, *each) for each in enumerate(problems)]
        fit = choose_system(proposals, fitter, lambda: problems[0].out_of_time)
    if fit and some is not rows:
        fitter = SystemFitter(Smooth(rows, errors), constraints)
        fit = fitter.fit(fit.system, CAREFUL)
    if fit is None:
        subject = "the formula cannot be" if model.formula else "no system was found that can be"
        message = f"{model.name}: {subject} integrated from row to row"
        hint = "it may blow up, leave its domain or be very stiff; a param may need a start"
        raise fault(model.place, message + " and meet `require`" * any(constraints), hint)
    fit = fitter.settled(fit, errors)
    equations = [e if model.formula else plain_signs(e) for e in fit.system.equations]
    named = _named(equations, spec, model)
    return [(Found(e), Noise(relative)) for e, relative in zip(named, fit.relative, strict=True)]


def _on_smoothed_rates(problem: Problem, smooth: Smooth, state: int) -> Problem:
    """Neighbours share their errors, so a row is worth less than one."""
    precisions = 1 / smooth.variances[:, state]
    precisions = np.minimum(precisions / np.median(precisions), 100)
    worths = np.minimum(1 / smooth.spans[:, state], 1)
    return replace(
        problem,
        columns={name: smooth.columns[name] for name in problem.columns},
        family=Gaussian(smooth.rates[:, state], worths, precisions),
    )


def _proposed(model: Model, smooth: Smooth, state: int, problem: Problem) -> list[RateProposal]:
    """`auto` turns to the law search where no sum of terms explains the rows."""
    found: list[RateProposal] = []
    if model.search == "auto":
        shapes = problem.shape_operators and (*problem.shape_operators, *SHAPE_OPERATORS)
        found, explains = sums_of_terms(smooth, state, replace(problem, shape_operators=shapes))
        if explains or problem.out_of_time or not problem.columns:
            return found
    others = dict.fromkeys(propose(METHODS["laws" if found else model.search], problem))
    ranked = sorted(others, key=lambda each: description_length(each, problem))
    return found + [proposal_of(each, smooth, state, problem) for each in ranked[:PROPOSALS]]


def _fitted(
    spec: Spec, model: Model, problems: Sequence[Problem], fitter: SystemFitter
) -> SystemFit | None:
    """Each equation alone gives a start on the smoothed rates, and its view of what is shared."""
    assert model.formula is not None
    parts = (replace(model, formula=model.formula.part(at)) for at in range(len(problems)))
    found = [search(*each, "constant")[0].best for each in zip(parts, problems, strict=True)]
    equations, declared = _named(found, spec, model), model.formula.system
    views = [{n.name or "": n.value for n in learned_in(each)} for each in equations]
    hints = dict(zip(declared.names, declared.point.tolist(), strict=True))
    views += [{name: value for name, value in hints.items() if not np.isnan(value)}]
    common = {name: value for view in views[:-1] for name, value in view.items()}
    starts = ([with_values(each, common | view) for each in equations] for view in views)
    return best_of([System.of_several(each, declared.parameters) for each in starts], fitter)


def _named(equations: Sequence[Expression], spec: Spec, model: Model) -> list[Expression]:
    taken, named = [*spec.taken_names, *(model.formula.system.names if model.formula else ())], []
    for equation in equations:
        named.append(system := parameterised(equation, spec.units, taken=taken))
        taken += system.names
    return [each.equation for each in named]
