"""The default search beside PySR, which is given as much CPU time, or a multiple of it.

    micromamba create -n pysr -c conda-forge pysr=0.16.8 julia=1.9.4 python=3.11 \\
        "scikit-learn<1.6" "numpy<2" "pandas<2.3"
    python benchmarks/beside_pysr.py DATA_FOLDER --python "micromamba run -n pysr python"

The tables are those of operon.py, and those of tables.py with a measured target, on their first
fold. The laws are the held-out ones of small_laws.py, on their first draw. PySR's
compiling is left out, by first fits that do not count.
"""

import argparse
import json
import logging
import shlex
import subprocess
import warnings
from pathlib import Path

import numpy as np
import operon
import pandas as pd
import small_laws
import tables
from sklearn.metrics import r2_score, roc_auc_score
from threadpoolctl import threadpool_limits


def pysr(worker, x, y, new, seconds):
    """The predictions for the new rows, the size, and the CPU seconds."""
    both = pd.get_dummies(pd.concat([x, new]), dtype=float).to_numpy().tolist()
    job = both[: len(x)], list(map(float, y)), both[len(x) :], seconds
    print(json.dumps(job), file=worker.stdin, flush=True)
    predicted, size, spent = json.loads(worker.stdout.readline())
    return np.nan_to_num(predicted, nan=np.mean(y), posinf=np.mean(y)), size, spent


def on_table(worker, table, multiple):
    test, inputs = np.arange(len(table)) % 4 == 0, table.drop(columns="y")
    predicted, size, _, seconds = tables.fit("ours", table, ~test, test)
    rows = inputs[~test], table.y[~test], inputs[test]
    fits = (predicted, size, seconds), pysr(worker, *rows, multiple * seconds)
    metric = roc_auc_score if set(table.y) == {0, 1} else r2_score
    return [(metric(table.y[test], values), *costs) for values, *costs in fits]


def on_law(worker, draw, multiple):
    verdict, seconds, model = small_laws.attempt(draw, None)
    ours = verdict == "recovered", model.runs[0]["equation"]["size"], seconds
    rows = draw.table(draw.inputs), draw.target, draw.table(draw.beyond)
    predicted, size, spent = pysr(worker, *rows, multiple * seconds)
    return ours, (draw.verdict(size, predicted) == "recovered", size, spent)


def tables_in(folder):
    for name in operon.DATA:
        table = pd.read_csv(folder / f"{name}.csv").drop(columns=operon.LEAKS, errors="ignore")
        table = table.rename(columns={table.columns[-1]: "y"})
        yield name, table.fillna(table.median(numeric_only=True))
    for path in sorted((folder / "tables").glob("*.csv")):
        if (table := pd.read_csv(path)).y.nunique() > 2:
            yield path.stem, table


def report(title, cases):
    """Each cell has the score, the size and the CPU seconds."""
    print(f"| {title} | lgo-dsl | PySR |")

    def show(name, fits):
        cells = (f"{score:.3f}, {size:g}, {seconds:.1f}" for score, size, seconds in fits)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    every = []
    for name, fits in cases:
        show(name, fits)
        every.append(fits)
    show("Mean", np.mean(every, axis=0).round(3))
    show("Median", np.median(every, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", required=True, help="the command of PySR's Python")
    parser.add_argument("--multiple", type=float, default=1, help="of our time, for PySR")
    options = parser.parse_args()
    command = [*shlex.split(options.python), Path(__file__).with_name("pysr_worker.py")]
    every, multiple = tables_in(options.folder), options.multiple
    laws = [small_laws.Draw(law, 0) for law in small_laws.LAWS if law["set"] == "held out"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as worker:
        first = laws[0].table(laws[0].inputs)
        for _ in range(2):  # Its first fit ends while it is still compiling.
            pysr(worker, first, laws[0].target, first, 5)
        report("Test score", ((name, on_table(worker, table, multiple)) for name, table in every))
        report("Recovered", ((each.law["id"], on_law(worker, each, multiple)) for each in laws))


if __name__ == "__main__":
    logging.getLogger("lgo_dsl").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
