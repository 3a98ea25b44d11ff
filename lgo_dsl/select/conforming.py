"""Making a search's proposals into equations that the user's `keep` and `require` allow."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.dimensions import unit_of
from lgo_dsl.expression.terms import signed_terms, sum_of
from lgo_dsl.expression.tree import Expression, Level, Number, Role, Variable, names_in
from lgo_dsl.fit.constrained import constrained, meets_requirements
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.refit import with_numbers_of
from lgo_dsl.fit.system import parameterised
from lgo_dsl.select.criterion import description_length
from lgo_dsl.select.noise import refitted

MENDED = 6  # of the best proposals that break a requirement


def conformed(candidates: Sequence[Expression], problem: Problem) -> list[Expression]:
    if not problem.kept and not problem.constraints:
        return list(candidates)
    found = list(dict.fromkeys(_with_kept(each, problem) for each in dict.fromkeys(candidates)))
    if not problem.constraints:
        return found
    ranked = sorted(found, key=lambda each: description_length(each, problem))
    breaking = takewhile(lambda each: not meets_requirements(each, problem), ranked)
    mended = (new for each in islice(breaking, MENDED) for new in _mended(each, problem))
    return [*found, *(each for each in mended if not _absent(each, problem))]


def kept_columns(name: str, problem: Problem) -> list[Expression]:
    """An input's main effect: itself, or each of its labels but the commonest."""
    if (unit := problem.units.get(name)) is not None:
        return [op.SUBTRACT(Variable(name), Number(0.0, unit)) if unit.offset else Variable(name)]
    labels, counts = np.unique(problem.columns[name], return_counts=True)
    return [Level(name, str(label)) for label in np.delete(labels, counts.argmax())]


def _absent(equation: Expression, problem: Problem) -> list[str]:
    """The kept inputs that have no term, or no factor of a lone product, to themselves."""
    terms = [term for _, term in signed_terms(equation) if names_in(term)]
    if len(terms) == 1 and not problem.family.link:
        factors = op.operands(terms[0], op.MULTIPLY, op.DIVIDE, op.EXP)
        terms = [term for factor in factors for _, term in signed_terms(factor)]
    return [name for name in problem.kept if [name] not in map(names_in, terms)]


def _with_kept(equation: Expression, problem: Problem) -> Expression:
    """A sum also gets an intercept, lest a kept input's effect stand in for one."""
    whole = equation
    for column in (c for name in _absent(equation, problem) for c in kept_columns(name, problem)):
        unit = problem.target_unit.difference / unit_of(column, problem.units)
        whole = op.ADD(whole, op.MULTIPLY(Number(0.0, unit, Role.REAL), column))
    terms = [term for _, term in signed_terms(whole)]
    if problem.kept and len(terms) > 1 and all(map(names_in, terms)):
        whole = op.ADD(Number(0.0, problem.target_unit.difference, Role.REAL), whole)
    return equation if whole is equation else refitted(whole, problem)


def _mended(equation: Expression, problem: Problem) -> Iterator[Expression]:
    """Refitted under the requirements, and again without the terms that this leaves idle."""
    held = refit_constrained(equation, problem)
    yield held
    terms = signed_terms(held)
    sizes = [np.abs(problem.predict(term)).max() for _, term in terms] if len(terms) > 1 else [1]
    needed = [term for term, size in zip(terms, sizes, strict=True) if size > 1e-4 * max(sizes)]
    if 0 < len(needed) < len(terms) and not problem.target_unit.offset:
        shorter = refitted(sum_of(needed), problem)
        yield (
            shorter if meets_requirements(shorter, problem) else refit_constrained(shorter, problem)
        )


def refit_constrained(equation: Expression, problem: Problem) -> Expression:
    return with_numbers_of(constrained(parameterised(equation, problem.units), problem), equation)
