"""Growing one hole's filling step by step, with each step fitted through the whole formula.

This needs no inverse, so it also serves a hole under a sine or a gate, or in a comparison.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.dimensions import UnitClash, unit_of
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Call,
    Expression,
    Hole,
    Number,
    Operator,
    Role,
    Variable,
    map_numbers,
    replace_nodes,
    substitute,
)
from lgo_dsl.fit.cuts import softened
from lgo_dsl.fit.problem import Problem
from lgo_dsl.fit.system import with_values
from lgo_dsl.search.holes.drafts import Draft, as_filling
from lgo_dsl.search.holes.edits import rewrites
from lgo_dsl.search.holes.targets import problem_of_hole
from lgo_dsl.search.holes.trials import fit_trials
from lgo_dsl.search.scaling import Scaling
from lgo_dsl.select.complexity import complexity
from lgo_dsl.select.criterion import total_length
from lgo_dsl.units.unit import Unit

ROWS, BEAM, FIT_STEPS, ROUNDS = 256, 3, 12, 8
FIRST_FACTORS = (1.0, -1.0, 0.3, 2.0, 3.0, 5.0, 8.0, 12.0)  # for a frame that is periodic or flat
_PLAIN = Number(1.0)


class _Sprout(NamedTuple):
    length: float
    tree: Expression  # over scaled inputs
    values: dict[str, float]  # of every learned number in the whole formula


class Growth:
    def __init__(self, draft: Draft, hole: Hole, problem: Problem) -> None:
        self._draft, self._hole, problem = draft, hole, problem.sample(ROWS)
        self._problem = problem = problem.linearised(problem.predict(draft.whole))
        columns, units, unit = problem.columns, problem.units, hole.unit.absolute
        now = evaluate(draft.fillings[hole.name], columns, units, hole.unit, problem.rows)
        self._scaling = scaling = Scaling(problem_of_hole(problem, hole, np.nan_to_num(now, nan=1)))
        self._operators = [scaling.operator(each) for each in problem.operators]
        self._leaves = [Variable(ANONYMOUS + each.name) for each in scaling.variables]
        self._columns = {**columns, **{ANONYMOUS + n: v for n, v in scaling.columns.items()}}
        scale = evaluate(scaling.to_user(_PLAIN), columns, units, unit, problem.rows)[0]
        place = Variable(hole.name)
        opened = lower(
            draft.filled(hole.name, place).whole, {**units, hole.name: unit}, problem.target_unit
        )
        # While the factor is a learned one, comparisons with the hole are softened too.
        marked = op.MULTIPLY(Number(float(scale), role=Role.REAL), place)
        soft = softened(substitute(opened, {hole.name: marked}), columns, 0.1)
        self._context = replace_nodes(soft, {marked: op.MULTIPLY(Number(float(scale)), place)})

    def drafts(self, fits: int) -> list[Draft]:
        """The best of each round of a beam search, which tries about this many fillings."""
        trials: list[tuple[Expression, dict[str, float]]] = [
            (op.MULTIPLY(_free(factor), leaf), {})
            for leaf in self._leaves
            for factor in FIRST_FACTORS
        ]
        best, kept, random = np.inf, list[_Sprout](), np.random.default_rng(self._problem.seed)
        for done in range(ROUNDS):
            if not trials or self._problem.out_of_time:
                break
            ranked = self._fitted(trials)
            fits -= len(trials)
            allowed = next((each for each in ranked if self._is_allowed(each.tree)), None)
            kept += [allowed] if allowed else []
            if fits <= 0 or not ranked or (done > 2 and ranked[0].length > best - 1):
                break
            best = min(best, ranked[0].length)
            beam = ranked[:BEAM] + [each for each in kept[-1:] if each not in ranked[:BEAM]]
            trials = [(tree, s.values) for s in beam for tree in rewrites(s.tree, self._grown)]
            share = np.sort(random.permutation(len(trials))[: max(fits // 2, 20)])
            trials = [trials[index] for index in share]
        return [self._as_draft(each) for each in kept]

    def _fitted(self, trials: list[tuple[Expression, dict[str, float]]]) -> list[_Sprout]:
        """From the best down, with one for each distinct loss."""
        problem, name = self._problem, self._hole.name
        contexts = {id(v): v for _, v in trials}
        frames = {key: with_values(self._context, v) for key, v in contexts.items()}
        trees = [_named(tree, name) for tree, _ in trials]
        wholes = [
            substitute(frames[id(v)], {name: t}) for t, (_, v) in zip(trees, trials, strict=True)
        ]
        rows = replace(problem, columns=self._columns, operators=tuple(self._operators))
        fitted, losses = fit_trials(wholes, rows, self._draft.declared, FIT_STEPS)
        shares = losses / (problem.family.null_deviance or 1)
        distinct: dict[str, _Sprout] = {}
        for index in np.argsort(shares, kind="stable")[: 30 * BEAM]:
            values = fitted[index]
            tree = with_values(trees[index], values)
            cost = complexity(tree, problem)
            length = round(total_length(shares[index], cost, problem.rows), 3)
            key = f"{shares[index] + 1e-12:.3e}"
            if length < (distinct[key].length if key in distinct else np.inf):
                distinct[key] = _Sprout(length, tree, values)
        return sorted(distinct.values(), key=lambda sprout: sprout.length)

    def _grown(self, node: Expression) -> Iterator[Expression]:
        """Each way to put one more operator over this subtree."""
        if isinstance(node, Number):
            return
        for operator in self._operators:
            features = operator.roles.count(Role.FEAT)
            if operator == op.ADD:  # A small term starts from the fit that there is.
                yield op.ADD(node, _free(0.01))
                yield from (op.ADD(node, op.MULTIPLY(_free(0.01), x)) for x in self._leaves)
            elif operator == op.POWER:
                yield from (op.POWER(node, each) for each in (Number(2.0), _free(1.1)))
            elif operator == op.SUBTRACT:
                yield from (op.SUBTRACT(node, x) for x in self._leaves if x != node)
            elif features == 1:
                yield self._call(operator, [node])
                yield self._call(operator, [op.MULTIPLY(_free(0.9), node)])
            elif features == 2:
                yield from (self._call(operator, [node, x]) for x in self._leaves)
                if operator != op.MULTIPLY:
                    firsts: list[Expression] = [_free(1.0), *self._leaves]
                    yield from (self._call(operator, [x, node]) for x in firsts)

    def _call(self, operator: Operator, features: list[Expression]) -> Expression:
        """A threshold starts in the middle of its argument."""
        if len(features) == len(operator.roles):
            return operator(*features)
        values, given = compute(features[0], self._columns), iter(features)
        starts = {Role.THR: float(np.median(values)), Role.POS: 2 / (float(np.std(values)) or 1)}
        return operator(
            *(
                next(given) if role is Role.FEAT else Number(starts.get(role, 1.0), role=role)
                for role in operator.roles
            )
        )

    def _is_allowed(self, tree: Expression) -> bool:
        """Inconsistent trees may be steps on the way, but one that is kept must need no unit."""
        if not self._problem.dimensionless:
            return True
        dimensions = zip(self._leaves, self._scaling.dimensions, strict=True)
        units = {leaf.name: Unit.named(str(each), 1.0, each) for leaf, each in dimensions}
        try:
            return unit_of(tree, units).dimension == self._scaling.target_dimension
        except UnitClash:
            return False

    def _as_draft(self, sprout: _Sprout) -> Draft:
        names = {x.name: v for x, v in zip(self._leaves, self._scaling.variables, strict=True)}
        unnamed = map_numbers(sprout.tree, lambda n: replace(n, name=None) if n.role else n)
        filling = self._scaling.to_user(substitute(unnamed, names))
        moved = self._draft.filled(self._hole.name, _PLAIN).with_values(sprout.values)
        return moved.filled(self._hole.name, as_filling(filling, self._hole.name, self._problem))


def _free(value: float) -> Number:
    return Number(value, role=Role.REAL)


def _named(tree: Expression, prefix: str) -> Expression:
    """Each learned number named by its path, so that a body that repeats it still fits it once."""
    if isinstance(tree, Call):
        return tree.operator(*(_named(x, f"{prefix}.{i}") for i, x in enumerate(tree.arguments)))
    return replace(tree, name=prefix) if isinstance(tree, Number) and tree.role else tree
