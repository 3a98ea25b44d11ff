"""Models of several equations: of a category's labels, of several targets, or of rates."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, Number
from lgo_dsl.families.multinomial import Multinomial
from lgo_dsl.fit.adjusting import Adjustable
from lgo_dsl.fit.joint import Joint, likeliest_of
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.fit.system import parameterised
from lgo_dsl.search.labels import label_problem, search_labels
from lgo_dsl.select.noise import Noise
from lgo_dsl.spec import Column, Model, Spec
from lgo_dsl.workflow.running.posing import problem_of
from lgo_dsl.workflow.running.searching import search


class Member(NamedTuple):
    """One equation of a system, as a model of its own."""

    spec: Spec
    model: Model
    rows: Dataset


def is_system(spec: Spec) -> bool:
    return len(spec.targets) > 1 or spec.target.type == "category" or bool(spec.target.rate)


def values_of(equations: Sequence[Expression], spec: Spec, rows: Dataset) -> Floats:
    """(equations, rows)."""
    targets = zip(equations, cycle(spec.targets))
    return np.array([evaluate(e, rows.columns, spec.units, t.unit, rows.rows) for e, t in targets])


def parts_of(
    spec: Spec, model: Model, rows: Dataset, equations: Sequence[Expression] = ()
) -> list[Member]:
    """A label's rows are binary, with the other `equations` as an offset."""
    if not isinstance(family := rows.family, Multinomial):
        return [
            Member(
                replace(spec, targets=(target,)),
                replace(model, formula=model.formula and model.formula.part(index)),
                _rows_of(target, rows),
            )
            for index, target in enumerate(spec.targets)
        ]
    eta = (
        values_of(equations, spec, rows) if equations else np.zeros((family.labels - 1, rows.rows))
    )
    return [
        Member(
            replace(spec, targets=(Column(label, kind="binary"),)),
            model,
            replace(
                rows,
                kind="binary",
                levels=(),
                target=1.0 * (rows.target == index + 1),
                offset=family.offset(eta, index),
            ),
        )
        for index, label in enumerate(rows.levels[1:])
    ]


def _rows_of(target: Column, rows: Dataset) -> Dataset:
    """A rate has the values of its state, here with no gaps."""
    own = rows.of_target(target.name)
    return replace(own, target=own.columns[target.rate[0]]) if target.rate else own


def joint_of(
    parts: Sequence[Member], equations: Sequence[Expression], noises: Sequence[Noise], share: bool
) -> Joint:
    adjustables = []
    for (spec, model, rows), equation, noise in zip(parts, equations, noises, strict=True):
        declared = model.formula.system.parameters if model.formula else ()
        system = parameterised(equation, spec.units, declared, spec.taken_names)
        whole = Problem(rows.columns, spec.units, rows.family, spec.target.unit, (), 0, 0)
        adjustables.append(Adjustable.of(system, noise.of(whole)))
    return Joint(adjustables, share)


def search_system(
    spec: Spec, model: Model, train: Dataset, whole: Problem
) -> list[tuple[Found, Noise]]:
    """`whole` is the problem of the first target, with the seed and the deadline."""
    if spec.target.type == "category":
        return [(each, Noise()) for each in _labels(spec, model, train, whole)]
    parts, is_shared = parts_of(spec, model, train), model.shares_params
    problems = [
        replace(
            problem_of(*part, whole.seed),
            deadline=whole.deadline,
            halt=whole.halt,
            cut_short=whole.cut_short,
        )
        for part in parts
    ]
    if spec.target.rate:
        from lgo_dsl.workflow.running.rates import search_rates  # Diffrax loads slowly.

        return search_rates(spec, model, train, problems)
    found = []
    for part, problem in zip(parts, problems, strict=True):
        own = search(part.model, problem, part.spec.target.errors, train.groups)
        # Equations that are fitted as one need the same rows.
        found.append((own[0], replace(own[1], outliers=())) if is_shared else own)
    if not is_shared:
        return found
    noises = [noise for _, noise in found]
    joint = joint_of(parts, [each.best for each, _ in found], noises, share=True)
    systems = joint.systems(joint.fit_independent())
    return [(Found(system.equation), noise) for system, noise in zip(systems, noises, strict=True)]


def _labels(spec: Spec, model: Model, train: Dataset, whole: Problem) -> list[Found]:
    def find(problem: Problem) -> Found:
        return search(replace(model, keep=()), problem, groups=train.groups)[0]

    if not model.formula:
        return search_labels(whole, find)
    eta = np.zeros((len(train.levels) - 1, train.rows))
    equations: list[Expression] = [Number(0.0)] * len(eta)
    for index in [*range(len(eta))] * 2:  # Twice, so that each is found beside fitted others.
        equations[index] = find(label_problem(whole, eta, index)).best
        eta[index] = whole.predict(equations[index])
    joint = joint_of(parts_of(spec, model, train), equations, [Noise()] * len(eta), share=False)
    point = joint.fit(train.family, joint.start)
    return [
        Found(system.equation)
        for system in joint.systems(likeliest_of(joint, train.family, point)[0])
    ]
