"""`protocol = paper` on NHANES, beside Tables 4, 8 and 9 of Deng et al. (arXiv 2510.05178).

python benchmarks/protocol.py DATA_FOLDER [--seeds N] [--sets base soft hard]
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows
from lgo_dsl.workflow.run import run_spec

SEEDS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89)
# Mean test R², its deviation, its median, its interquartile range, and the median count of gates.
PUBLISHED = {
    "base": (0.65, 0.05, 0.652, 0.081, 0),
    "soft": (0.47, 0.15, 0.512, 0.269, 14),
    "hard": (0.71, 0.08, 0.712, 0.131, 5),
}
COLUMNS = 'use lgo\ndata "nhanes.csv"\ninput *\ntarget score from "metabolic_score"\n'


def nhanes_spec(folder):
    """The operator sets and models of specs/ablation.lgo, on all eleven columns as numbers."""
    lines = (Path(__file__).parent.parent / "specs/ablation.lgo").read_text("utf-8").splitlines()
    models = [line for line in lines if line.startswith(("primitive", "operators", "model"))]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "nhanes.lgo")
        path.write_text(COLUMNS + "\n".join(models) + "\n", "utf-8")
        return open_spec(path, Plugins(), folder / "nhanes.csv")


def row(name, mean, deviation, median, spread, gates, rest=""):
    print(f"{name:<12} {mean:.2f} ± {deviation:.2f}  {median:.3f} ({spread:.3f}) {gates:>6g}{rest}")


def report(model):
    scores = [np.nan if run.test is None else run.test.r2 for run in model.runs]
    gates = np.array([count for run in model.runs for count in run.pool_gates])
    q1, median, q3 = np.quantile(scores, (0.25, 0.5, 0.75))
    size, seconds = np.median([(run.equation.size, run.seconds) for run in model.runs], axis=0)
    rest = f" {np.mean(gates > 0):>6.0%} {size:>5.0f} {seconds:>8.1f}"
    deviation = np.std(scores, ddof=len(scores) > 1)
    row(model.name, np.mean(scores), deviation, median, q3 - q1, np.median(gates), rest)
    row("  published", *PUBLISHED[model.name])
    print("  each seed ", *(f"{score:.2f}" for score in scores), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--sets", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Before JAX counts the cores.
    spec, source = nhanes_spec(options.folder)
    dataset, _ = read_rows(spec, source)
    print("set          test R²      median (IQR)   gates  usage  size  s a seed")
    for model in (each for each in spec.models if each.name in options.sets):
        one = replace(spec, models=(replace(model, seeds=SEEDS[: options.seeds]),))
        result = run_spec(one, dataset, [])
        report(result.models[0])
        for warning in result.warnings:
            print(f"  warning: {warning.message}")
