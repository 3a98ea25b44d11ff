"""Binary targets: test AUROC beside logistic regression and EBM, on the same stratified splits.

python benchmarks/classification.py DATA_FOLDER [--cases ctg nhanes] [--seeds 10] [--ebm-seeds 3]

The small cohorts have 300 rows: Cleveland, draws from the other public tables, and simulations.
UCI's heart-failure cohort is added if the folder has it.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes

from lgo_dsl.api.fitted import table_source
from lgo_dsl.expression import elementary as op
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.assessing.baselines import score_baseline
from lgo_dsl.workflow.loading.reading import open_text, read_rows
from lgo_dsl.workflow.run import run_spec

SPEC = 'use lgo\ndata "rows"\ninput *\ntarget y: binary\nmodel m {{ seeds = 1..{seeds} }}\n'


def simulated(effects):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, len(effects))) + 0.5 * random.normal(size=(300, 1))
    return pd.DataFrame(x).add_prefix("x").assign(y=random.random(300) < expit(x @ effects - 0.7))


def cases(folder):
    def read(name, outcome, *leaks):
        table = pd.read_csv(folder / f"{name}.csv")
        return table.drop(columns=list(leaks)).assign(y=table.eval(outcome))

    ctg = read("ctg", "NSP > 1", "NSP", "NSP_bin")
    diabetes, cancer = load_diabetes(as_frame=True, scaled=False), load_breast_cancer(as_frame=True)
    tables = {
        "ctg": ctg,
        "nhanes": read("nhanes", "metabolic_score >= 2", "metabolic_score"),
        "cleveland": read("cleveland", "num > 0", "num"),
        "ctg-300": ctg.sample(300, random_state=0),
        "diabetes-300": diabetes.data.assign(y=diabetes.target > 140).sample(300, random_state=0),
        "cancer-300": cancer.data.assign(y=cancer.target).sample(300, random_state=0),
        "weak-300": simulated([0.3, -0.3] * 6),
        "sparse-300": simulated([1, -0.6, 0.4] + [0] * 9),
    }
    if (folder / "heart_failure.csv").exists():
        cohort = read("heart_failure", "DEATH_EVENT > 0", "DEATH_EVENT")
        tables["heart-failure"] = cohort.drop(columns="time", errors="ignore")  # of follow-up
    return tables


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--ebm-seeds", type=int, default=3, help="for the two large tables")
    options = parser.parse_args()
    tables, text = cases(options.folder), SPEC.format(seeds=options.seeds)
    print("| Table | lgo-dsl | Logistic | Terms: median, most | First seeds: lgo-dsl, EBM |")
    for name in options.cases or tables:
        spec, table = open_text(text, Path("spec.lgo"), Plugins(), table_source(tables[name]), ())
        dataset, _ = read_rows(spec, table)
        (model,) = run_spec(spec, dataset, []).models
        ours, logistic = (
            [each.auroc for each in s] for s in (model.scores, model.baselines[0].tests)
        )
        equations = [model.equation, *(run.equation for run in model.runs)]
        terms = [len(op.operands(each.tree, op.ADD, op.SUBTRACT)) - 1 for each in equations]
        ebm = [
            score_baseline("ebm", *dataset.split(0.2, seed), spec.models[0].inputs, seed).auroc
            for seed in range(1, options.ebm_seeds + 1)
            if dataset.rows > 1000
        ]
        beside = f"{np.mean(ours[: len(ebm)]):.4f}, {np.mean(ebm):.4f}" if ebm else ""
        cells = (
            f"{np.mean(ours):.4f} | {np.mean(logistic):.4f} | {np.median(terms):g}, {max(terms)}"
        )
        print(f"| {name} | {cells} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
