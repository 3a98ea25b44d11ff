"""Time and memory of the gate search on large Parquet files, as whole commands on one process.

    python benchmarks/scale.py [--shapes 100000x20 10000000x20] [--kinds number survival]
                               [--labels 100]

The rows are generated: five rules with six cuts, two smooth terms, noise, and decoys for the other
inputs. A further rule, with two cuts, holds on 0.05% of the rows. `--labels` adds a category with
an effect. Each run has one seed that holds out 20%, then the search on all rows, the audit and the
report.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

CUTS = {"x0": 0.31, "x1": 0.72, "x2": 0.55, "x3": 0.18, "x4": 0.9, "x5": 0.43}
RARE_CUTS = {"x8": 0.98, "x9": 0.025}
ROW_GROUP = 100_000


def survival(random, eta):
    ends, leaves = random.exponential(np.exp(-eta)), random.exponential(3, len(eta))
    return {"y": 1 * (ends < leaves), "t": np.minimum(ends, leaves)}


def category(random, eta):
    return {"y": np.argmax(np.outer(eta, [0, 1, -0.5]) + random.gumbel(size=(len(eta), 3)), axis=1)}


KINDS = {  # each with its type in the spec, and its columns
    "number": ("", lambda random, eta: {"y": random.normal(eta, 0.3)}),
    "binary": (": binary", lambda random, eta: {"y": 1 * (random.random(len(eta)) < expit(eta))}),
    "count": (": count", lambda random, eta: {"y": random.poisson(np.exp(eta / 3))}),
    "survival": (": survival { time = t }", survival),
    "ordinal": (": ordinal", lambda random, eta: {"y": np.digitize(random.logistic(eta), [-1, 1])}),
    "category": (": category", category),
}


def row_group(random, rows, inputs, kind, labels):
    x = {f"x{index}": random.random(rows) for index in range(inputs)}
    over = [1.0 * (x[name] > cut) for name, cut in (CUTS | RARE_CUTS).items()]
    eta = 2 * over[0] - over[1] + 1.5 * over[2] * over[3] + 3 * over[4] - over[5] - 3.5
    eta += 2 * x["x6"] + 3 * x["x7"] ** 2 + 3 * over[6] * (1 - over[7])
    if labels:
        site = random.integers(labels, size=rows)
        eta, x["site"] = eta + np.sin(site), np.char.add("site ", site.astype(str))
    return pa.table(x | KINDS[kind][1](random, eta))


def write(path, rows, *design):
    random = np.random.default_rng(0)
    with pq.ParquetWriter(path, row_group(random, 1, *design).schema) as writer:
        for start in range(0, rows, ROW_GROUP):
            writer.write_table(row_group(random, min(ROW_GROUP, rows - start), *design))


def measure(rows, inputs, kind, labels):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "rows.parquet"), rows, inputs, kind, labels)
        (spec := Path(folder, "scale.lgo")).write_text(
            f'use lgo\ndata "rows.parquet"\ninput *\ntarget y{KINDS[kind][0]}\n'
            "model m { search = gates; seeds = 1 }"
        )
        command = [sys.executable, "-m", "lgo_dsl", "run", spec, "--out", folder, "--jobs", "1"]
        start, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
        (model,) = json.loads(Path(folder, "result.json").read_text())["models"]
    gates = [gate for equation in model["equations"] for gate in equation["gates"]]
    found = [
        sum(
            any(g["argument"] == name and abs(g["threshold"] - cut) < 0.01 for g in gates)
            for name, cut in cuts.items()
        )
        for cuts in (CUTS, RARE_CUTS)
    ]
    print(
        f"| {kind} | {rows:,} | {inputs} | {model['runs'][0]['seconds']:.1f} | {seconds:.1f} "
        f"| {usage.ru_maxrss / 1e6:.2f} | {found[0]} of 6 | {found[1]} of 2 |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shapes", nargs="+", default=["100000x20", "1000000x20", "100000x200"])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["number"])
    parser.add_argument("--labels", type=int, default=0)
    options = parser.parse_args()
    print("| Target | Rows | Inputs | One search, s | Command, s | Peak GB | Cuts | Rare cuts |")
    for kind, shape in product(options.kinds, options.shapes):
        measure(*map(int, shape.split("x")), kind, options.labels)
