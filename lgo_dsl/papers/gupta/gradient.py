"""`search = gradient`: train each network many times, snap each trial, and keep the best tree."""

import numpy as np

from lgo_dsl.expression.architecture import Network
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Number
from lgo_dsl.fit.problem import Problem
from lgo_dsl.papers.gupta.logits import initial, leaf_positions, snap
from lgo_dsl.papers.gupta.routing import adapt
from lgo_dsl.papers.gupta.training import MAX_ROWS, STEPS, STRIDE, train
from lgo_dsl.papers.gupta.trials import FoundByTrials, Trial, best_tree
from lgo_dsl.units.unit import ONE


def search_gradient(
    problem: Problem, network: Network, trials: range, steps: int | None, adaptive: bool
) -> FoundByTrials:
    """Trials are dealt among the network's inits in turn, and each has its own random stream."""
    sample, steps = problem.sample(MAX_ROWS), STEPS if steps is None else min(max(steps, 4), STEPS)
    done = tuple(_trials(sample, network, trials, steps, adaptive))
    notes = [f"training saw {MAX_ROWS:,} of the {problem.rows:,} rows"] * (sample is not problem)
    trees = tuple(dict.fromkeys(trial.tree for trial in done))
    if (best := best_tree(trees, problem)) is None:
        notes.append("no trial gave a tree within max_size that is real on every row")
        best = Number(float(problem.target.mean()), problem.target_unit)
    return FoundByTrials(best, trees, notes=tuple(notes), trials=done)


def _trials(
    problem: Problem, network: Network, trials: range, steps: int, adaptive: bool
) -> list[Trial]:
    inits = network.architecture.init
    starts = [
        initial(network, inits[trial % len(inits)], np.random.default_rng([problem.seed, trial]))
        for trial in trials
    ]
    columns = [
        evaluate(each, problem.columns, problem.units, ONE, problem.rows)
        for each in network.terminals
    ]
    rows = np.column_stack([*columns, problem.target * problem.target_unit.scale])
    trained = train(network, np.array(starts), rows, steps, lambda: problem.out_of_time)
    trees = [snap(network, logits) for logits in trained.logits]
    if adaptive:
        trees = adapt(network, trees, rows, lambda: problem.out_of_time)
    name = network.architecture.name
    ratios = _ratios(network, trained.gradients, len(trials))
    return [Trial(name, tree, course) for tree, course in zip(trees, ratios, strict=True)]


def _ratios(network: Network, gradients: list[Floats], count: int) -> list[dict[int, float]]:
    positions = list(leaf_positions(network).values())
    if len(positions) < 2 or not gradients:
        return [{} for _ in range(count)]
    history = np.array(gradients, dtype=float)
    with np.errstate(all="ignore"):
        first, second = (np.linalg.norm(history[:, :, each], axis=2) for each in positions[:2])
        courses = (first / second).T.tolist()
    return [
        {STRIDE * look: ratio for look, ratio in enumerate(course, 1) if np.isfinite(ratio)}
        for course in courses
    ]
