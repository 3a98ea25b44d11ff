"""The default search on small, noisy public tables, beside four peers on the same folds.

    python benchmarks/tables.py DATA_FOLDER [--tables Auto OJ] [--methods ours ebm] [--show]
    python benchmarks/tables.py DATA_FOLDER --halves

The target is `y`. Fold k holds out the rows whose position is k modulo 4: three folds under 500
rows, two under 1,500, and otherwise one. The score is R², or AUROC, over the pooled predictions.
With --halves, each method is fitted to the even and to the odd rows, and the figure is the
correlation between the two fits' predictions on all rows.
"""

import argparse
import logging
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import lgo_dsl

SPEC = 'use lgo\ndata "rows"\ninput *\ntarget y{kind}\nmodel m {{ seeds = 1; test = 0 }}\n'
PEERS = "linear", "forest", "boosting", "ebm"


def ours(table, train, test, binary):
    model = lgo_dsl.run(SPEC.format(kind=": binary" * binary), table[train])["m"]
    # A row with a label that the fit never saw has no prediction, and is scored at the mean.
    predicted = np.nan_to_num(model.predict(table[test]), nan=table.y[train].mean())
    return predicted, model.runs[0]["equation"]["size"], str(model)


def peer(name, binary):
    if name == "linear":
        plain = linear_model.RidgeCV(np.geomspace(1e-4, 1e4, 33))
        logistic = linear_model.LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
        return make_pipeline(StandardScaler(), logistic if binary else plain)
    kind = "Classifier" if binary else "Regressor"
    if name == "forest":
        return getattr(ensemble, f"RandomForest{kind}")(150, random_state=0)
    if name == "boosting":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0)
    from interpret import glassbox

    return getattr(glassbox, f"ExplainableBoosting{kind}")(outer_bags=2, n_jobs=1, random_state=0)


def fit(method, table, train, test):
    """The predictions for the test rows, the equation's size and text, and the CPU seconds."""
    binary, start = set(table.y) == {0, 1}, time.process_time()
    if method == "ours":
        return *ours(table, train, test, binary), time.process_time() - start
    inputs = table.drop(columns="y")
    inputs = inputs if method == "ebm" else pd.get_dummies(inputs, dtype=float)
    model = peer(method, binary).fit(inputs[train], table.y[train])
    predicted = model.predict_proba(inputs[test])[:, 1] if binary else model.predict(inputs[test])
    return predicted, 0, "", time.process_time() - start


def cross_validated(method, table):
    places = np.arange(len(table)) % 4
    tests = [places == k for k in range(3 if len(table) < 500 else 2 if len(table) < 1500 else 1)]
    predicted, *rest = zip(*(fit(method, table, ~test, test) for test in tests), strict=True)
    metric = roc_auc_score if set(table.y) == {0, 1} else r2_score
    return metric(np.concatenate([table.y[t] for t in tests]), np.concatenate(predicted)), *rest


def agreement(method, table):
    even, every = np.arange(len(table)) % 2 == 0, np.ones(len(table), bool)
    predicted, *rest = zip(*(fit(method, table, h, every) for h in (even, ~even)), strict=True)
    return np.corrcoef(predicted)[0, 1], *rest


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--methods", nargs="+", choices=("ours", *PEERS))
    parser.add_argument("--halves", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each equation")
    options = parser.parse_args()
    methods = options.methods or (["ours", "ebm"] if options.halves else ["ours", *PEERS])
    paths = sorted((options.folder / "tables").glob("*.csv"), key=lambda each: each.stem.lower())
    print(f"| Table | {' | '.join(methods)} | Size | CPU s |")
    rows = []
    for path in (each for each in paths if each.stem in (options.tables or [each.stem])):
        table = pd.read_csv(path)
        found = [(agreement if options.halves else cross_validated)(m, table) for m in methods]
        _, sizes, texts, seconds = found[0]
        rows.append([*(each[0] for each in found), np.median(sizes), np.median(seconds)])
        print(f"| {path.stem} | {cells(rows[-1])} |", flush=True)
        for text in texts if options.show else ():
            print(f"    {text}", flush=True)
    scores, costs = np.split(np.array(rows), [len(methods)], axis=1)
    print(f"| Mean; median | {cells([*scores.mean(axis=0), *np.median(costs, axis=0)])} |")
    if len(methods) > 1:
        print(f"Mean of each table's best peer: {scores[:, 1:].max(axis=1).mean():.4f}")


def cells(row):
    return " | ".join([*(f"{score:.3f}" for score in row[:-2]), f"{row[-2]:g}", f"{row[-1]:.1f}"])


if __name__ == "__main__":
    logging.getLogger("lgo_dsl").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
