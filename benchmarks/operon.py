"""The whole `lgo-dsl run` beside Operon's fit and linear regression, on one core.

python benchmarks/operon.py DATA_FOLDER [--data hydraulic tables/Auto] [--seeds 5] [--race 5]

Each figure is the median over the seeds' splits: of test R², or of AUROC for CTG. Size is the
number of nodes as the equation is written, for both: one of Operon's weighted variables is three
nodes, and each of our gates counts two more.

Our time is the CPU time of a new process with a warm cache, from its imports to its report.
Operon's is that of its fit alone. The race, on the first seeds, doubles the model's `time` until
our median reaches Operon's final one. There is none where Operon does not beat a linear fit.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

import lgo_dsl
from lgo_dsl.data.splits import split

DATA = ("nhanes", "cleveland", "hydraulic", "nikuradse", "ctg")  # The target is the last column.
LEAKS = ["NSP"]
SPEC = """use lgo
data "rows.csv"
input *
target y{kind}
model m {{ seeds = {seed}; test = 0{limit} }}
"""


class Split:
    def __init__(self, table, seed):
        name = "y" if "y" in table else table.columns[-1]
        target, inputs = table[name].to_numpy(float), table.drop(columns=name)
        self.seed, self.binary = seed, set(target) == {0, 1}
        train, test = split(len(table), 0.2, seed, target if self.binary else None)
        inputs = inputs.fillna(inputs.iloc[train].median(numeric_only=True))
        self.x, self.held_out = inputs.iloc[train], inputs.iloc[test]
        numbers = pd.get_dummies(inputs, drop_first=True, dtype=float)
        self.numbers, self.held_out_numbers = numbers.iloc[train], numbers.iloc[test]
        self.y, self._wanted = target[train], target[test]

    def measure(self, method, **options):
        """The test score, size and CPU seconds. No value on some test row is a failure."""
        predicted, *costs = method(self, **options)
        metric = roc_auc_score if self.binary else r2_score
        return metric(self._wanted, predicted) if np.isfinite(predicted).all() else -1, *costs


def ours(rows, seconds=None):
    limit = f"; time = {seconds} [s]" if seconds else ""
    with tempfile.TemporaryDirectory() as folder:
        rows.x.assign(y=rows.y).to_csv(Path(folder, "rows.csv"), index=False)
        spec = SPEC.format(kind=": binary" * rows.binary, seed=rows.seed, limit=limit)
        Path(folder, "spec.lgo").write_text(spec)
        command = [sys.executable, "-m", "lgo_dsl", "run", "spec.lgo", "--out", "run"]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, **quiet).pid, 0)
        assert status == 0
        model = lgo_dsl.load(Path(folder, "run"))["m"]
    size = model.runs[0]["equation"]["size"]
    return model.predict(rows.held_out), size, usage.ru_utime + usage.ru_stime


def operon(rows):
    from pyoperon.sklearn import SymbolicRegressor

    scaler, start = StandardScaler().fit(rows.numbers), time.process_time()
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,exp,log,square,constant,variable",
        max_evaluations=500_000,
        population_size=1_000,
        max_length=50,
        optimizer_iterations=5,
        n_threads=1,
        random_state=rows.seed,
    ).fit(scaler.transform(rows.numbers), rows.y)
    seconds = time.process_time() - start
    nodes = sum(3 if node.IsVariable and node.Value != 1 else 1 for node in model.model_.Nodes)
    return model.predict(scaler.transform(rows.held_out_numbers)), nodes, seconds


def linear(rows):
    model = LinearRegression().fit(rows.numbers, rows.y)
    return model.predict(rows.held_out_numbers), 4 * rows.numbers.shape[1] + 1, 0


def race(splits, goal, unlimited):
    """Our score and seconds with the least `time` that reaches the goal, or else with none."""
    for seconds in 2 ** np.arange(6):
        if seconds > unlimited[1] / 3:
            break
        score, _, spent = np.median([each.measure(ours, seconds=seconds) for each in splits], 0)
        if score >= goal:
            return score, spent
    return unlimited


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", default=DATA)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--race", type=int, default=5, help="on how many seeds; 0 for no race")
    options = parser.parse_args()
    for data in options.data:
        table = pd.read_csv(options.folder / f"{data}.csv").drop(columns=LEAKS, errors="ignore")
        splits = [Split(table, seed) for seed in range(1, options.seeds + 1)]
        figures = {}
        for method in (ours, linear, operon):
            figures[method] = runs = np.array([each.measure(method) for each in splits])
            score, nodes, seconds = np.median(runs, axis=0)
            cells = f"{score:.4f} | {runs[:, 0].min():.4f} | {nodes:g} | {seconds:.1f}"
            print(f"| {data} | {method.__name__} | {cells} |", flush=True)
        if not options.race:
            continue
        first = {each: np.median(runs[: options.race], 0)[::2] for each, runs in figures.items()}
        goal, seconds = first[operon]
        if goal > first[linear][0]:
            score, spent = race(splits[: options.race], goal, first[ours])
            verdict = f"{seconds / spent:.1f} times sooner" if score >= goal else "NOT REACHED"
            ends = f"Operon {goal:.4f} in {seconds:.1f} s, ours {score:.4f} in {spent:.1f} s"
            print(f"{data}: {ends}: {verdict}", flush=True)


if __name__ == "__main__":
    logging.disable()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX counts the cores.
    main()
