"""How often the intervals of `predict --interval` cover the true mean, and a new observation.

    python benchmarks/predictions.py [TABLES]

Each simulated table is fitted with its true formula, and judged on 50 new rows.
"""

import logging
import sys

import numpy as np
from scipy.special import expit

import lgo_dsl

NEW_ROWS = 50


def line(x, random):
    return 1 + 2 * x, {"y": 1 + 2 * x + random.normal(0, 0.5, len(x))}


def saturating(x, random):
    return 5 * x / (0.5 + x), {"y": 5 * x / (0.5 + x) + random.normal(0, 0.2, len(x))}


def relative(x, random):
    return 2 * np.exp(x), {"y": 2 * np.exp(x) * random.gamma(25, 1 / 25, len(x))}


def error_bars(x, random):
    bars = random.uniform(0.1, 1, len(x))
    return 1 + 2 * x, {"y": 1 + 2 * x + random.normal(0, bars), "w": bars}


def counts(x, random):
    return np.exp(3 + x), {"y": random.poisson(np.exp(3 + x) * random.gamma(5, 1 / 5, len(x)))}


def binary(x, random):
    return expit(2 * x - 2), {"y": 1 * (random.random(len(x)) < expit(2 * x - 2))}


def survival(x, random):
    rate = 0.2 * np.exp(x)
    event, left = random.exponential(1 / rate), random.exponential(4, len(x))
    return -np.expm1(-2 * rate), {"y": 1 * (event < left), "w": np.minimum(event, left)}


CASES = {
    line: (15, "y { errors = constant }", "a + b * x"),
    saturating: (25, "y { errors = constant }", "a * x / (b + x)"),
    relative: (40, "y { errors = relative }", "a * exp(b * x)"),
    error_bars: (15, "y { sigma = w }", "a + b * x"),
    counts: (100, "y: count", "a + b * x"),
    binary: (150, "y: binary", "a + b * x"),
    survival: (150, "y: survival { time = w; horizon = 2 }", "b * x"),
}


def coverage(simulate, random):
    """Of the mean, and of a new observation, for one table."""
    rows, target, formula = CASES[simulate]
    x, new_x = random.uniform(0.1, 2, rows), random.uniform(0.1, 2, NEW_ROWS)
    table = {"x": x, "w": x, **simulate(x, random)[1]}
    params = "".join(f"param {name}\n" for name in "ab" if name in formula)
    spec = f'data "table"\ninput x\ninput w\n{params}target {target}\nmodel m {{ test = 0 }}'
    model = lgo_dsl.run(spec, table, formula=formula, seeds=1)["m"]
    means, new = simulate(new_x, random)
    found = model.predict({"x": new_x, **new}, interval=True)
    of_means = np.mean((found.low <= means) & (means <= found.high))
    if "new_low" not in found:
        return of_means, np.nan
    return of_means, np.mean((found.new_low <= new["y"]) & (new["y"] <= found.new_high))


if __name__ == "__main__":
    logging.disable()
    tables = int(sys.argv[1]) if sys.argv[1:] else 250
    print("case         rows  mean          new observation   (% ± standard error)")
    for simulate, (rows, *_) in CASES.items():
        random = np.random.default_rng(0)
        found = 100 * np.array([coverage(simulate, random) for _ in range(tables)])
        pairs = zip(found.mean(axis=0), found.std(axis=0) / np.sqrt(tables), strict=True)
        cells = ("" if np.isnan(mean) else f"{mean:.1f} ± {error:.1f}" for mean, error in pairs)
        print(f"{simulate.__name__:12} {rows:4}  {'    '.join(cells)}", flush=True)
