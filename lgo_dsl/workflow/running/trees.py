"""The searches over trees of fixed depth, and their trials held against a computed target."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from lgo_dsl.audit.recovery import Recovery, recovery_of
from lgo_dsl.data.dataset import Dataset, complete
from lgo_dsl.errors import InputError, fault
from lgo_dsl.expression.architecture import Network
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, names_in
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.devices import computing, device_for
from lgo_dsl.fit.problem import Found, Problem
from lgo_dsl.papers.gupta.trials import Trial, batches
from lgo_dsl.search.enumerate.enumeration import search_enumerate
from lgo_dsl.search.enumerate.matching import EXACT, slack
from lgo_dsl.search.enumerate.representable import Verdict, judge
from lgo_dsl.spec import Model, Spec

TREE_SEARCHES = ("gradient", "enumerate")
FRESH_POINTS = 500
OWN_POINTS = 2000


def search_trees(model: Model, problem: Problem, batch: int) -> Found:
    """What is found is not simplified: it stays a tree of the model's operators."""
    if model.search == "enumerate":
        try:
            return search_enumerate(problem, model.depth)
        except InputError as error:
            message, _, hint = str(error).partition("; ")
            raise fault(model.place, message, hint) from None
    from lgo_dsl.papers.gupta.gradient import search_gradient  # JAX loads slowly.
    from lgo_dsl.workflow.running.measured_trees import search_measured

    for terminal in (each for network in model.networks for each in network.terminals):
        if constant := set(names_in(terminal)) - set(problem.columns):
            message = f"'{min(constant)}' never varies, and an architecture selects it"
            raise fault(model.place, message, "remove it from the architecture")
    network, trials = batches(model.networks, model.trials)[batch]
    each = problem.evaluations and problem.evaluations // model.trials
    with computing(device_for(np.float32), np.float32):
        if model.measured:
            return search_measured(problem, network, trials, each)
        return search_gradient(problem, network, trials, each, adaptive=model.protocol is None)


class Truth:
    """A computed target without its noise, on the data's rows and on fresh ones among them."""

    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        assert spec.target.definition is not None
        self._definition, units, unit = spec.target.definition, spec.units, spec.target.unit
        random, dataset = np.random.default_rng(0), dataset.completed
        own, read = dataset.take(random.permutation(dataset.rows)[:OWN_POINTS]), {}
        for column in (each for each in spec.inputs if each.definition is None):
            values = own.columns[column.name]
            fresh = random.choice(values, FRESH_POINTS)
            if column.kind == "number":
                fresh += random.random(FRESH_POINTS) * (random.permutation(fresh) - fresh)
            read[column.name] = np.concatenate([values, fresh])
        rows = own.rows + FRESH_POINTS
        columns = complete(spec.inputs, read, rows, {})
        target = evaluate(self._definition, columns, units, unit, rows)
        real = ~np.isnan(target)
        columns = {name: values[real] for name, values in columns.items()}
        self._problem = Problem(
            columns,
            units,
            Gaussian(target[real], np.ones(real.sum())),
            unit,
            (),
            max_size=0,
            seed=0,
        )

    def is_exact(self, tree: Expression) -> bool:
        target = self._problem.target
        return bool((abs(self._problem.predict(tree) - target) <= slack(target, EXACT)).all())

    def verdict(self, network: Network) -> Verdict:
        return judge(network, self._definition, replace(self._problem, operators=network.operators))

    def recovery(self, networks: tuple[Network, ...], trials: list[Trial]) -> Recovery:
        is_exact, parts = cache(self.is_exact), {}
        for network in networks:
            name = network.architecture.name
            outcomes = [is_exact(trial.tree) for trial in trials if trial.architecture == name]
            parts[name] = recovery_of(
                outcomes, any(outcomes) or self.verdict(network).representable
            )
        representable = any_of(part.representable for part in parts.values())
        whole = recovery_of([is_exact(trial.tree) for trial in trials], representable)
        return replace(whole, architectures=parts if len(parts) > 1 else {})


def any_of(verdicts: Iterable[bool | None]) -> bool | None:
    """An ensemble can represent what any of its members can."""
    given = set(verdicts)
    return True if True in given else None if None in given else False
