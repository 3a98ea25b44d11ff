"""Whether the audit's intervals cover, and how often it establishes a threshold, by simulation.

    python benchmarks/calibration.py [--sets 200] [--rows 400 4000] [--noises number binary]
                                     [--truths step kink linear] [--models search step kink]

A data set has five inputs: x, log-normal; z, normal and correlated with it, which has a linear
effect; and three decoys. The truth in x is a step or a kink, at a quantile from 20% to 80%, or is
smooth. A step is 1.5 noise SDs, or 1.5 on the scale of a link; any other effect has that SD over
the rows. Each set is fitted and audited as in `lgo-dsl run`: by `search = gates`, and by formulas
that force a step and a kink on it. A threshold of another kind than the truth's is a false one.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import expit

from lgo_dsl.data.preparing import prepare
from lgo_dsl.families.regression import regress
from lgo_dsl.fit.intercepts import without_constant
from lgo_dsl.fit.problem import Found
from lgo_dsl.fit.system import with_values
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.select.noise import Noise
from lgo_dsl.workflow.assessing.evidence import deliver
from lgo_dsl.workflow.loading.reading import open_spec
from lgo_dsl.workflow.running.posing import problem_of
from lgo_dsl.workflow.running.searching import search

EFFECT, VISITS = 1.5, 12
TRUTHS = {
    "step": lambda x, cut: 1.0 * (x > cut),
    "kink": lambda x, cut: np.minimum(x, cut),
    "linear": lambda x, cut: x,
    "logarithmic": lambda x, cut: np.log(x),
    "quadratic": lambda x, cut: (x - 1.5) ** 2,
    "none": lambda x, cut: np.zeros_like(x),
}
# Each draws a target from a generator, the equation's values and x.
NOISES = {
    "number": lambda r, eta, x: r.normal(eta),
    "uneven": lambda r, eta, x: r.normal(eta, x**1.5 / 1.5),
    "heavy": lambda r, eta, x: eta + r.standard_t(2.5, len(x)) / 2,
    "relative": lambda r, eta, x: r.gamma(25, (eta + 8).clip(0.1) / 25),
    "binary": lambda r, eta, x: 1.0 * (r.random(len(x)) < expit(eta - 0.5)),
    "count": lambda r, eta, x: 1.0 * r.poisson(r.gamma(3, np.exp(eta.clip(max=8)) / 3)),
    # A patient's visits share their inputs, and nearly all their noise.
    "groups": lambda r, eta, x: eta + per_patient(r.normal(size=len(x))) + r.normal(0, 0.1, len(x)),
    "binary-groups": lambda r, eta, x: 1.0 * (per_patient(r.random(len(x))) < expit(eta)),
    "survival": lambda r, eta, x: r.exponential(np.exp(-eta)),  # the time; 30% are then censored
}
SPEC = """use lgo
data "rows.csv" {{ {design} }}
input x\ninput z\ninput u\ninput v\ninput w
target y{kind}
param a
param b
param c
param cut
model search {{ search = gates; seeds = 1 }}
model step {{ formula = a + b * z + c * (x > cut); seeds = 1 }}
model kink {{ formula = a + b * z + c * min(x, cut); seeds = 1 }}
"""


def per_patient(values):
    return values[..., np.arange(values.shape[-1]) // VISITS]


def spec_of(noise):
    kind = next((f": {each}" for each in ("binary", "count") if each in noise), "")
    kind += ": survival { time = t }\ninput t" * (noise == "survival")
    design = 'group = "patient"' if "groups" in noise else ""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.csv").write_text("x,z,u,v,w,y,t,patient\n1,1,1,1,1,1,1,1\n")
        text = SPEC.format(kind=kind, design=design)
        (path := Path(folder, "spec.lgo")).write_text(text)
        return open_spec(path, Plugins())[0]


def simulate(truth, rows, noise, seed):
    random = np.random.default_rng([seed, rows, list(NOISES).index(noise)])
    normals = random.standard_normal((5, rows))
    shared, own, u, v, w = per_patient(normals) if "groups" in noise else normals
    x, z = np.exp(0.5 * shared), 0.4 * shared + 0.92 * own
    cut = float(np.quantile(x, random.uniform(0.2, 0.8)) + random.normal(0, 0.01))
    effect = TRUTHS[truth](x, cut)
    effect = EFFECT * (effect - effect.mean()) / (1 if truth == "step" else effect.std() or 1)
    y = NOISES[noise](random, effect + 0.5 * z, x)
    columns = {"x": x, "z": z, "u": u, "v": np.exp(v), "w": w.round(), "y": y}
    if noise == "survival":
        leaves = random.exponential(size=rows)
        leaves *= np.quantile(y / leaves, 0.7)
        columns |= {"t": np.minimum(y, leaves), "y": 1.0 * (y < leaves)}
    return columns, cut


def gates_of(spec, model, columns, noise):
    rows = np.arange(len(columns["y"]))
    patients = {each.name: (rows // VISITS).astype(str) for each in spec.data.design}
    dataset, _ = prepare(spec, columns | patients, "row ", rows)
    problem = problem_of(spec, model, dataset, 1)
    if model.formula:
        chosen = Noise(relative=noise == "relative")
        best = scanned(model, chosen.of(problem))
        best = without_constant(best) if problem.family.has_intercepts else best
    else:
        found, chosen = search(model, problem, groups=dataset.groups)
        best = found.best
    problem, dataset = chosen.of(problem), dataset.take(chosen.kept(dataset.rows))
    problem = replace(problem, family=problem.family.refitted(problem.predict(best)))
    return deliver(Found(best), [()], problem, dataset, spec, model)[0].gates


def scanned(model, problem):
    """A formula at the best of all cuts. A general fit, with its params' errors, is far slower."""
    x, family = problem.columns["x"], problem.family.unpenalised
    levels, others = np.unique(x), np.array([np.ones(len(x)), problem.columns["z"]])
    cuts = (levels[2:] + levels[1:-1]) / 2
    terms, fit = TRUTHS[model.name](x, cuts[:, None]), regress(family, others)
    for _ in range(1 if family.is_least_squares else 3):
        weights, residual = family.working(fit.fitted)
        own = (
            terms
            - np.linalg.solve(others * weights @ others.T, others * weights @ terms.T).T @ others
        )
        best = np.argmax((own @ (weights * (fit.fitted + residual))) ** 2 / (own**2 @ weights))
        fit = regress(family, np.vstack([others, terms[best]]))
        family = family.refitted(fit.fitted) if family.has_intercepts else family
    values = dict(
        zip(("a", "b", "c", "cut"), [*fit.coefficients.tolist(), float(cuts[best])], strict=True)
    )
    return with_values(model.formula.system.equation, values)


def figures(truth, cases, runs):
    found, false = [], []
    for (columns, cut), gates in zip(cases, runs, strict=True):
        true = [gate for gate in gates if (gate.argument, gate.kind) == ("x", truth)]
        nearest = min(true, key=lambda each: abs(each.threshold - cut), default=None)
        false.append(any(gate.established for gate in gates if gate is not nearest))
        if nearest and nearest.interval:
            low, high = nearest.interval
            width = (high - low) / columns["x"].std()
            found.append((low <= cut <= high, width, nearest.established))
    words = f"a false threshold established in {np.mean(false):.1%}"
    if not found:
        return words
    covers, widths, established = np.array(found, float).T
    return (
        f"{words}; the true one found in {len(found)}, covered {covers.mean():.1%}, "
        f"median width {np.median(widths):.3f} SD, "
        f"established in {established.sum() / len(cases):.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 4000])
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=list(NOISES))
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    parser.add_argument("--models", nargs="+", default=["search", "step", "kink"])
    options = parser.parse_args()
    for rows, noise, truth in product(options.rows, options.noises, options.truths):
        spec = spec_of(noise)
        cases = [simulate(truth, rows, noise, seed) for seed in range(options.sets)]
        for model in (each for each in spec.models if each.name in options.models):
            runs = [gates_of(spec, model, columns, noise) for columns, _ in cases]
            label = f"{rows} rows, {noise}, truth {truth}, model {model.name}"
            print(f"{label}: {figures(truth, cases, runs)}", flush=True)


if __name__ == "__main__":
    main()
