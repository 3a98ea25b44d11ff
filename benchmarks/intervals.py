"""How often the 95% intervals of a formula's params hold the truth, under several kinds of noise.

python benchmarks/intervals.py [--repeats 200] [--cases groups uneven]
"""

import argparse
import logging
import warnings

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import lgo_dsl

LINE, SATURATION, TRUTH = "a + b*x", "a*x / (b + x)", {"a": -1.0, "b": 0.5}


def line(x):
    return TRUTH["a"] + TRUTH["b"] * x


def even(random, x):
    return LINE, "", "", {"y": line(x) + random.normal(size=len(x))}


def uneven(random, x):
    return LINE, "", "", {"y": line(x) + random.normal(size=len(x)) * (0.1 + x**2 / 8)}


def heavy(random, x):
    return LINE, "", "", {"y": line(x) + random.standard_t(3, len(x))}


def curved(random, x):
    y = TRUTH["a"] * x / (TRUTH["b"] + x) + random.normal(0, 0.3, len(x))
    return SATURATION, "", "", {"y": y}


def groups(random, x):
    group = np.argsort(np.argsort(x)) // 8
    y = line(x) + random.normal(size=len(x)) + random.normal(size=len(x))[group]
    return LINE, 'group = "g"', "", {"y": y, "g": group}


def survey(random, x):
    columns = {"y": line(x) + random.normal(size=len(x)), "w": random.lognormal(5, 1, len(x))}
    return LINE, 'weight = "w"; weight_kind = sampling', "", columns


def binary(random, x):
    return LINE, "", ": binary", {"y": 1 * (random.random(len(x)) < expit(line(x)))}


def counts(random, x):
    return (
        LINE,
        "",
        ": count",
        {"y": random.poisson(np.exp(line(x)) * random.gamma(2, 0.5, len(x)))},
    )


def with_gaps(random, x, draw):
    """A fifth of the inputs' cells are lost, more often where the target is high."""
    z = 0.5 * x + random.normal(size=len(x))
    kind, columns = draw(TRUTH["a"] * z + TRUTH["b"] * x)
    ranks = np.argsort(np.argsort(columns["y"] + 1e-9 * random.random(len(x)))) / len(x)
    lost = random.choice(2, len(x)) + 2 * (random.random(len(x)) > 0.1 + 0.6 * ranks)
    columns |= {"x": np.where(lost == 0, np.nan, x), "z": np.where(lost == 1, np.nan, z)}
    return "a*z + b*x", "", f"{kind}\ninput z", columns


def gaps(random, x):
    return with_gaps(random, x, lambda eta: ("", {"y": random.normal(eta)}))


def censored_gaps(random, x):
    def draw(eta):
        ends, leaves = random.exponential(np.exp(-eta)), random.exponential(size=len(x))
        leaves *= np.quantile(ends / leaves, 0.7)
        columns = {"y": 1 * (ends < leaves), "t": np.minimum(ends, leaves)}
        return ": survival { time = t }\ninput t", columns

    return with_gaps(random, x, draw)


def derived(random, x):
    """Here the two are `let`s of other params."""
    y = 3 * np.exp(-0.5 * x) + random.normal(0, 0.3, len(x))
    lets = "\nparam A\nparam k\nlet a = -A * k / 1.5\nlet b = 1 / (4 * k)"
    return "A * exp(-k * x)", "", lets, {"y": y}


KINDS = even, uneven, heavy, curved, groups, survey, binary, counts, gaps, censored_gaps, derived
CASES = {each.__name__: each for each in KINDS}


def trial(case, random, rows):
    x = random.uniform(0, 5, rows)
    formula, keys, kind, columns = case(random, x)
    model = f"model m {{ formula = {formula}; seeds = 1; test = 0 }}"
    params = "" if case is derived else "param a\nparam b"
    spec = f'data "rows" {{ {keys} }}\ninput x\ntarget y{kind}\n{params}\n{model}'
    fitted, held = lgo_dsl.run(spec, {"x": x} | columns)["m"], []
    found = {each["name"]: each for each in (*fitted.params, *fitted.derived)}
    for name, truth in TRUTH.items():
        low, high = found[name]["interval"] or (np.nan, np.nan)
        held.append((low is None or low <= truth) and (high is None or truth <= high))
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--rows", type=int, default=120)
    arguments = parser.parse_args()
    for name in arguments.cases:
        random = np.random.default_rng(0)
        trials = [trial(CASES[name], random, arguments.rows) for _ in range(arguments.repeats)]
        a, b = np.mean(trials, axis=0)
        print(f"{name:14} a {a:.1%}   b {b:.1%}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
