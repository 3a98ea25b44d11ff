"""Whether the audit's intervals cover, and how often it establishes a switch, by simulation.

    python benchmarks/calibration.py [--sets 200] [--rows 400 4000] [--targets number binary]

A data set has five inputs: x, log-normal; z, normal and correlated with it, which has a linear
effect; and three decoys. The truth in x is a step, at a quantile from 20% to 80%, or is smooth.
A step is 1.5 noise SDs, or 1.5 in log-odds; a smooth effect has that SD over the rows. Each set
goes through `search = gates` and the audit, as in `lgo-dsl run`. The interval of the step is also
measured with the gate given in a `formula`, where every set has one.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from lgo_dsl.data.preparing import prepare
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.assessing.evidence import deliver
from lgo_dsl.workflow.loading.reading import open_spec
from lgo_dsl.workflow.running.searching import problem_of, search

EFFECT = 1.5
SMOOTH = {
    "linear": lambda x: x,
    "logarithmic": np.log,
    "quadratic": lambda x: (x - 1.5) ** 2,
    "none": np.zeros_like,
}
SPEC = """use lgo
data "rows.csv"
input *
target y{kind}
param a {{ start = 0.3 }}
param b {{ start = 0.3 }}
param c {{ start = 0.3 }}
param cut {{ start = 1 }}
model found {{ search = gates }}
model given {{ formula = a + b * z + c * (x > cut) }}
"""


def spec_of(binary):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.csv").write_text("x,z,u,v,w,y\n1,1,1,1,1,1\n")
        (path := Path(folder, "spec.lgo")).write_text(SPEC.format(kind=": binary" * binary))
        return open_spec(path, Plugins())[0]


def simulate(truth, rows, binary, seed):
    random = np.random.default_rng([seed, rows, binary])
    shared, own, u, v, w = random.standard_normal((5, rows))
    x, z = np.exp(0.5 * shared), 0.4 * shared + 0.92 * own
    cut = float(np.quantile(x, random.uniform(0.2, 0.8)) + random.normal(0, 0.01))
    effect = 1.0 * (x > cut) if truth == "step" else SMOOTH[truth](x)
    effect = EFFECT * (effect - effect.mean()) / (1 if truth == "step" else effect.std() or 1)
    mean = effect + 0.5 * z
    y = random.random(rows) < expit(mean - 0.5) if binary else random.normal(mean)
    return {"x": x, "z": z, "u": u, "v": np.exp(v), "w": w.round(), "y": 1.0 * y}, cut


def gates_of(spec, model, columns):
    dataset, _ = prepare(spec, columns, "row ", range(len(columns["y"])))
    problem = problem_of(spec, model, dataset, 1)
    return deliver(search(model, problem)[0], [()], problem, dataset, spec, model).gates


def step_figures(spec, model, cases):
    found = []
    for columns, cut in cases:
        gates = [gate for gate in gates_of(spec, model, columns) if gate.argument == "x"]
        if gate := min(gates, key=lambda each: abs(each.threshold - cut), default=None):
            low, high = gate.interval
            found.append((low <= cut <= high, (high - low) / columns["x"].std(), gate.established))
    covers, widths, established = np.array(found or [(np.nan, np.nan, 0)], float).T
    return (
        f"a gate in {len(found)}; covered {covers.mean():.1%}; "
        f"median width {np.median(widths):.3f} SD; "
        f"established in {established.sum() / len(cases):.1%} of all"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 4000])
    parser.add_argument("--targets", nargs="+", default=["number", "binary"])
    parser.add_argument("--truths", nargs="+", default=["step", *SMOOTH])
    options = parser.parse_args()
    for rows in options.rows:
        for target in options.targets:
            spec = spec_of(binary := target == "binary")
            searched, given = (replace(model, seeds=(1,)) for model in spec.models)
            for truth in options.truths:
                cases = [simulate(truth, rows, binary, seed) for seed in range(options.sets)]
                label = f"{rows} rows, {target}, {truth}"
                if truth == "step":
                    print(f"{label}, searched: {step_figures(spec, searched, cases)}")
                    print(f"{label}, given: {step_figures(spec, given, cases)}", flush=True)
                    continue
                runs = [gates_of(spec, searched, columns) for columns, _ in cases]
                forced = [gates_of(spec, given, columns)[0].established for columns, _ in cases]
                print(
                    f"{label}: a gate in {np.mean([bool(gates) for gates in runs]):.1%}; "
                    f"established in {np.mean([any(g.established for g in r) for r in runs]):.1%}; "
                    f"a step forced by a formula, in {np.mean(forced):.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
