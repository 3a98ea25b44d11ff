"""lgo-dsl beside Operon and linear regression, on the same splits and one core.

python benchmarks/operon.py DATA_FOLDER [--data hydraulic nikuradse] [--seeds 10] [--race 5]

Each figure is the median over the seeds: of test R², or of AUROC for CTG. Size is the number of
nodes as the equation is written, for both: one of Operon's weighted variables is three nodes, and
each of our gates counts two more.

The race, on the first seeds, doubles our budget until our median reaches Operon's final one.
Start-up is the CPU time of a new process that imports the searches and compiles the evaluator.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from lgo_dsl.data.splits import split
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.thresholds import size
from lgo_dsl.families.bernoulli import Bernoulli
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.problem import Problem
from lgo_dsl.language.models import SHAPE_OPERATORS
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.search.auto import METHODS
from lgo_dsl.search.finding import find
from lgo_dsl.spec import Model
from lgo_dsl.units.unit import ONE

DATA = ("nhanes", "cleveland", "hydraulic", "nikuradse", "ctg")  # The target is the last column.
CATEGORIES, LEAKS = ["gender_std"], ["NSP"]
BUDGETS = {
    "auto": [{"seconds": 2.0**power} for power in range(-1, 5)] + [{}],
    "evolve": [{"evaluations": 5000 * 2**power} for power in range(6)],
}


def default_operators():
    """Those of a spec that says `use lgo` and names none."""
    known = [each for name in ("core", "lgo") for each in Plugins().load(name).operators]
    defaults = [each for each in known if each.default]
    return (*defaults, *(each for each in known if each.twin in {d.name for d in defaults}))


class Split:
    def __init__(self, table, seed):
        target = table.iloc[:, -1].to_numpy(float)
        self.seed, self.binary = seed, set(target) == {0, 1}
        train, test = split(len(table), 0.2, seed, target if self.binary else None)
        inputs = table.iloc[:, :-1].fillna(table.iloc[train, :-1].median())
        self.x, self.held_out = inputs.iloc[train], inputs.iloc[test]
        self.y, self._wanted = target[train], target[test]

    def measure(self, method, **options):
        """The test score, size and CPU seconds. No value on some test row is a failure."""
        start = time.process_time()
        predicted, nodes = method(self, **options)
        seconds, metric = time.process_time() - start, roc_auc_score if self.binary else r2_score
        return (
            metric(self._wanted, predicted) if np.isfinite(predicted).all() else -1,
            nodes,
            seconds,
        )


def ours(rows, search="auto", seconds=np.inf, evaluations=None):
    def columns(frame):
        return {name: np.array(frame[name], str if name in CATEGORIES else float) for name in frame}

    units = {name: ONE for name in rows.x if name not in CATEGORIES}
    family = (Bernoulli if rows.binary else Gaussian)(rows.y, np.ones(len(rows.y)))
    problem = Problem(
        columns(rows.x), units, family, ONE, default_operators(), Model.max_size, rows.seed
    )
    limits = {"deadline": time.monotonic() + seconds, "evaluations": evaluations}
    problem = replace(problem, shape_operators=SHAPE_OPERATORS, **limits)
    with np.errstate(all="ignore"):
        best = find(METHODS[search], problem, "auto")[0].best
    return evaluate(best, columns(rows.held_out), units, ONE, len(rows.held_out)), size(best)


def operon(rows):
    from pyoperon.sklearn import SymbolicRegressor

    scaler = StandardScaler().fit(rows.x)
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,exp,log,square,constant,variable",
        max_evaluations=500_000,
        population_size=1_000,
        max_length=50,
        optimizer_iterations=5,
        n_threads=1,
        random_state=rows.seed,
    ).fit(scaler.transform(rows.x), rows.y)
    nodes = sum(3 if node.IsVariable and node.Value != 1 else 1 for node in model.model_.Nodes)
    return model.predict(scaler.transform(rows.held_out)), nodes


def linear(rows):
    return LinearRegression().fit(rows.x, rows.y).predict(rows.held_out), 4 * rows.x.shape[1] + 1


def race(data, splits, goal, seconds, start_up):
    print(f"{data}: Operon ends at {goal:.4f} after {seconds:.1f} s")
    for search, budgets in BUDGETS.items():
        for budget in budgets:
            runs = [each.measure(ours, search=search, **budget) for each in splits]
            score, _, spent = np.median(runs, axis=0)
            if score >= goal or spent > seconds / 2:
                break
        verdict = (
            f"{seconds / spent:.1f} times sooner, {seconds / (spent + start_up):.1f} with start-up"
        )
        print(
            f"  {search}: {score:.4f} after {spent:.1f} s:",
            verdict if score >= goal else "NOT REACHED",
            flush=True,
        )


def start_up_seconds(*arguments):
    process = subprocess.Popen([sys.executable, __file__, *arguments, "--start-up"])
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--race", type=int, default=5, help="on how many seeds; 0 for no race")
    parser.add_argument("--start-up", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for data in options.data:
        table = pd.read_csv(options.folder / f"{data}.csv").drop(columns=LEAKS, errors="ignore")
        splits = [Split(table, seed) for seed in range(1, options.seeds + 1)]
        if options.start_up:
            ours(splits[0], "evolve", evaluations=200)
            return
        figures = {}
        for method in (ours, linear, operon):
            figures[method] = runs = np.array([each.measure(method) for each in splits])
            score, nodes, seconds = np.median(runs, axis=0)
            cells = f"{score:.4f} | {runs[:, 0].min():.4f} | {nodes:g} | {seconds:.1f}"
            print(f"| {data} | {method.__name__} | {cells} |", flush=True)
        if options.race:
            goal, _, seconds = np.median(figures[operon][: options.race], axis=0)
            start_up = start_up_seconds(options.folder, "--data", data)
            print(f"start-up takes {start_up:.1f} s")
            race(data, splits[: options.race], goal, seconds, start_up)


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX counts the cores.
    main()
