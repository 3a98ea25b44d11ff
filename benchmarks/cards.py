"""Score cards of six conditions on the binary public tables, beside FasterRisk's.

    pip install requests "numpy<2.3" && pip install --no-deps fasterrisk
    python benchmarks/cards.py DATA_FOLDER [--tables OJ biopsy]

The folds and the pooled AUROC are those of tables.py. FasterRisk chooses among the indicators of
each label and of each input's twentieths, with points from -5 to 5, and its first model is taken.
"""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer
from outcomes import folds
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import lgo_dsl

CONDITIONS = 6
SPEC = f"""
data "rows"
input *
target y: binary
model m {{ search = points; max_terms = {CONDITIONS}; seeds = 1; test = 0 }}
"""


def ours(train, test):
    return np.nan_to_num(lgo_dsl.run(SPEC, train)["m"].predict(test), nan=train.y.mean())


def faster_risk(train, test):
    def indicators(rows):
        columns = []
        for name, seen in train.drop(columns="y").items():
            if pd.api.types.is_numeric_dtype(seen):
                cuts = np.unique(np.quantile(seen, np.arange(1, 20) / 20, method="lower"))
                columns += [rows[name] <= cut for cut in cuts[cuts < seen.max()]]
            else:
                columns += [rows[name] == label for label in seen.unique()]
        return np.array(columns, float).T

    optimizer = RiskScoreOptimizer(indicators(train), 2.0 * train.y.to_numpy() - 1, CONDITIONS)
    optimizer.optimize()
    first = (each[0] for each in optimizer.get_models())
    return RiskScoreClassifier(*first).predict_prob(indicators(test))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    options, scores = parser.parse_args(), []
    print("| Table | lgo-dsl | FasterRisk |")
    for path in sorted((options.folder / "tables").glob("*.csv")):
        table = pd.read_csv(path)
        if set(table.y) == {0, 1} and path.stem in (options.tables or [path.stem]):
            seen = np.concatenate([test.y for _, test in folds(table)])
            both = ([fit(*each) for each in folds(table)] for fit in (ours, faster_risk))
            scores.append([roc_auc_score(seen, np.concatenate(each)) for each in both])
            print("| {} | {:.3f} | {:.3f} |".format(path.stem, *scores[-1]), flush=True)
    print("| Mean | {:.3f} | {:.3f} |".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    logging.getLogger("lgo_dsl").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
