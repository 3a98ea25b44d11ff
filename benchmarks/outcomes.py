"""Survival, count, ordinal and category targets on public tables, beside linear models.

    python benchmarks/outcomes.py DATA_FOLDER [--tables pbc fgl] [--show]

The folds are those of tables.py. The score is the mean over folds of Harrell's C, or of the share
of the Poisson deviance or of the log loss that is explained. The linear models come from lifelines,
statsmodels and scikit-learn. Both sides predict a held-out gap from the training rows' median.
"""

import argparse
import logging
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from statsmodels.miscmodels.ordinal_model import OrderedModel
from threadpoolctl import threadpool_limits

import lgo_dsl

KINDS = {
    "survival": ("rotterdam", "gbsg", "pbc", "veteran"),
    "count": ("NMES1988", "bioChemists"),
    "ordinal": ("WVS",),
    "category": ("fgl", "penguins"),
}
SPEC = 'use lgo\ndata "rows"\ninput *\n{target}\nmodel m {{ seeds = 1; test = 0 }}\n'


def filled(rows, train):
    return rows.fillna(train.median(numeric_only=True)).fillna(train.mode().iloc[0])


def ours(kind, train, test):
    survival = "input days\ntarget event: survival { time = days }"
    target = survival if kind == "survival" else f"target y: {kind}"
    model = lgo_dsl.run(SPEC.format(target=target), train)["m"]
    if kind in ("survival", "count"):
        return model.predict(filled(test, train)), model
    chances = model.predict_all(filled(test, train))
    return chances[[f"p_{each}" for each in np.unique(train.y)]].to_numpy(), model


def linear(kind, train, test):
    outcome = ["days", "event"] if kind == "survival" else ["y"]
    both = filled(pd.concat([train, test]), train).drop(columns=outcome)
    both = pd.get_dummies(both, drop_first=True, dtype=float)
    both = (both - both.loc[train.index].mean()) / both.loc[train.index].std()
    known, new = both.loc[train.index], both.loc[test.index]
    if kind == "survival":
        cox = CoxPHFitter(penalizer=0.01).fit(known.join(train[outcome]), *outcome)
        return cox.predict_partial_hazard(new).to_numpy()
    if kind == "count":
        return PoissonRegressor(alpha=1e-4, max_iter=1000).fit(known, train.y).predict(new)
    if kind == "ordinal":
        fit = OrderedModel(train.y, known, distr="logit").fit(method="bfgs", disp=False)
        return fit.predict(new).to_numpy()
    return LogisticRegression(max_iter=1000).fit(known, train.y).predict_proba(new)


def score(kind, train, test, predicted):
    if kind == "survival":
        return concordance_index(test.days, -predicted, test.event)
    if kind == "count":
        null = mean_poisson_deviance(test.y, np.full(len(test), train.y.mean()))
        return 1 - mean_poisson_deviance(test.y, predicted) / null
    labels, counts = np.unique(train.y, return_counts=True)
    seen = np.searchsorted(labels, test.y)
    null = np.log(counts / counts.sum())[seen].mean()
    return 1 - np.log(predicted[np.arange(len(test)), seen]).mean() / null


def folds(table):
    places = np.arange(len(table)) % 4
    count = 3 if len(table) < 500 else 2 if len(table) < 1500 else 1
    return [(table[places != k], table[places == k]) for k in range(count)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--show", action="store_true", help="print each equation")
    options, means = parser.parse_args(), []
    print("| Table | Kind | lgo-dsl | Linear | CPU s |")
    for kind, name in ((kind, name) for kind, names in KINDS.items() for name in names):
        if name not in (options.tables or [name]):
            continue
        rows = []
        for train, test in folds(pd.read_csv(options.folder / "outcomes" / f"{name}.csv")):
            start = time.process_time()
            predicted, model = ours(kind, train, test)
            seconds, both = time.process_time() - start, (predicted, linear(kind, train, test))
            rows.append([*(score(kind, train, test, each) for each in both), seconds])
            if options.show:
                print(f"    {np.round(rows[-1], 3)} {model}", flush=True)
        means.append(mean := np.mean(rows, axis=0))
        print(f"| {name} | {kind} | {mean[0]:.3f} | {mean[1]:.3f} | {mean[2]:.1f} |", flush=True)
    print("| Mean | | {:.3f} | {:.3f} | {:.1f} |".format(*np.mean(means, axis=0)))


if __name__ == "__main__":
    logging.getLogger("lgo_dsl").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
