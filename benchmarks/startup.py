"""Whole commands on a small table, beside what a user would otherwise start.

    python benchmarks/startup.py [--repeats 7]

Each figure is the median CPU time of a new process, and the commands take turns. A cold run is the
first with empty caches: of compiled programs, of the parser's and the units' tables, and of fonts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SPEC = """
data "rows.csv"
input s: [mmol/L]
target v: [U]
param top
param half
model m { formula = top * s / (half + s) }
"""
SCRIPT = """
import matplotlib.pyplot as plt, pandas as pd
from scipy.optimize import curve_fit
rows = pd.read_csv("rows.csv")
curve = lambda s, top, half: top * s / (half + s)
found, covariance = curve_fit(curve, rows.s, rows.v)
plt.plot(rows.s, rows.v, "o", rows.s, curve(rows.s, *found))
plt.savefig("fit.pdf")
"""
PEERS = {"import pandas": ["-c", "import pandas"], "a script with curve_fit": ["-c", SCRIPT]}
COMMANDS = {  # each with its peer
    "run spec.lgo --out run --force": "a script with curve_fit",
    "check spec.lgo": "import pandas",
    "predict run rows.csv": "import pandas",
    "export run --format python": "import pandas",
}


def seconds(arguments, folder, cache):
    settings = os.environ | {"XDG_CACHE_HOME": cache, "MPLCONFIGDIR": cache}
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=settings, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=7)
    repeats, s = parser.parse_args().repeats, np.geomspace(0.1, 20, 40)
    v = 12 * s / (2.5 + s) + np.random.default_rng(0).normal(0, 0.2, len(s))
    every = PEERS | {each: ["-m", "lgo_dsl", *each.split()] for each in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.lgo").write_text(SPEC)
        np.savetxt(Path(folder, "rows.csv"), np.c_[s, v], "%.5g", ",", header="s,v", comments="")
        caches = {name: tempfile.mkdtemp(dir=folder) for name in every}
        rounds = [
            {name: seconds(arguments, folder, caches[name]) for name, arguments in every.items()}
            for _ in range(1 + repeats)
        ]
    cold, warm = rounds[0], {name: np.median([each[name] for each in rounds[1:]]) for name in every}
    print("| Command | Peer | CPU s: ours, peer | Ratio | Cold ratio |")
    for command, peer in COMMANDS.items():
        ratios = (f"{each[command] / each[peer]:.1f}" for each in (warm, cold))
        times = f"{warm[command]:.2f}, {warm[peer]:.2f}"
        print(f"| {command.split()[0]} | {peer} | {times} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
