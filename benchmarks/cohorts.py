"""How often the gate search finds the true cuts and no others, on generated cohorts.

python benchmarks/cohorts.py [--cohorts 20] [--rows 2000] [--noise 0.5] [--case NAME]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows
from lgo_dsl.workflow.run import run_spec

SPEC = """
use lgo
data "cohort.csv"
input *
target y
model cuts { seeds = 1; test = 0 }
"""
# A found cut is the true one if at most this share of the rows lies between the two.
TOLERANCE = {"step": 0.02, "gate": 0.05}


class Cohort:
    """Ten inputs, correlated by up to 0.7, half of them skewed. A case leaves most as decoys."""

    def __init__(self, seed, rows):
        self.random = random = np.random.default_rng(seed)
        links = 0.7 ** np.abs(np.subtract.outer(range(10), range(10)))
        normal = random.multivariate_normal(np.zeros(10), links, rows, method="cholesky").T
        columns = [np.exp(0.6 * z) * 50 if i % 2 else 100 + 15 * z for i, z in enumerate(normal)]
        self.x = [columns[index].round(2) for index in random.permutation(10)]
        self.group = random.choice(["a", "b"], rows)
        self.cuts = []

    def _cut(self, index, kind, low, high):
        cut = np.quantile(self.x[index], self.random.uniform(low, high))
        self.cuts.append((f"x{index}", cut, kind))
        return cut

    def above(self, index, low=0.55, high=0.8):
        return self.x[index] > self._cut(index, "step", low, high)

    def below(self, index, low=0.2, high=0.45):
        return ~self.above(index, low, high)

    def gate(self, index):
        width = self.x[index].std() * self.random.uniform(0.4, 1.0)
        return expit(4 * (self.x[index] - self._cut(index, "gate", 0.35, 0.7)) / width)

    def z(self, index):
        return (self.x[index] - self.x[index].mean()) / self.x[index].std()


CASES = {
    "points": lambda c: 1.0 * c.above(0) + 2 * c.below(1) + 1.5 * c.above(2) + 1.0 * c.above(3),
    "and, or": lambda c: (
        2.0 * (c.above(0, 0.4, 0.6) & c.above(1, 0.4, 0.6)) + 1.5 * (c.above(2) | c.below(3))
    ),
    "three-way": lambda c: (
        2.0 * (c.above(0, 0.7, 0.85) | c.above(1, 0.7, 0.85) | c.below(2))
        + 2.0 * ((c.above(3) | c.above(4)) & c.above(5, 0.3, 0.5))
    ),
    "two cuts": lambda c: (
        1.0 * c.above(0, 0.3, 0.45)
        + 1.5 * c.above(0, 0.7, 0.85)
        + 1.5 * (c.below(1, 0.15, 0.3) | c.above(1, 0.7, 0.85))
    ),
    "subgroups": lambda c: (
        1.5 * np.where(c.group == "a", c.above(0, 0.3, 0.45), c.above(0, 0.6, 0.8))
        + 1.0 * c.below(1)
    ),
    "finite width": lambda c: 3 * c.gate(0) - 2 * c.gate(1) + 1.0 * c.above(2),
    "beside smooth": lambda c: (
        1.5 * c.above(0)
        + 0.6 * c.z(0)
        + 1.5 * np.log(c.x[1])
        + 0.3 * c.z(2) ** 2
        + 1.0 * c.below(3)
    ),
    "all at once": lambda c: (
        2 * c.gate(0)
        + 2.0 * (c.above(1, 0.4, 0.6) & c.below(2, 0.4, 0.6))
        + 1.5 * (c.below(3, 0.15, 0.3) | c.above(3, 0.7, 0.85))
        + 0.5 * c.z(4)
        + 0.4 * np.sqrt(c.x[5])
    ),
    "smooth alone": lambda c: (
        c.z(0) + 2 * np.log(c.x[1]) + 0.4 * c.z(2) ** 2 + 0.5 * c.z(3) * c.z(4)
    ),
    "heavy tails": lambda c: 1.5 * c.above(0) + c.z(1) + 0.5 * c.random.standard_t(3, len(c.group)),
    "uneven noise": lambda c: (
        1.5 * c.above(0) + c.z(1) + c.x[2] / c.x[2].mean() * c.random.normal(0, 1, len(c.group))
    ),
    "noise alone": lambda c: 0 * c.z(0),
}


def fitted_equation(cohort, target, folder, search):
    columns = {f"x{index}": x for index, x in enumerate(cohort.x)} | {
        "g": cohort.group,
        "y": target,
    }
    rows = (",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])
    (folder / "cohort.csv").write_text("\n".join(rows))
    (folder / "cohort.lgo").write_text(SPEC)
    spec, table = open_spec(folder / "cohort.lgo", Plugins(), overrides=[f"search={search}"])
    return run_spec(spec, *read_rows(spec, table)).models[0].equation


def missed_and_false(cohort, gates):
    left, missed = list(gates), 0
    for name, cut, kind in cohort.cuts:
        x = cohort.x[int(name[1:])]
        near = [
            gate
            for gate in left
            if gate.argument == name
            and np.mean((x > cut) != (x > gate.threshold)) <= TOLERANCE[kind]
        ]
        left.remove(near[0]) if near else (missed := missed + 1)
    return missed, len(left)


def trial(case, seed, rows, noise, folder, search="gates"):
    cohort = Cohort(seed, rows)
    target = CASES[case](cohort) + noise * cohort.random.standard_normal(rows)
    equation = fitted_equation(cohort, target, folder, search)
    return cohort, equation, *missed_and_false(cohort, equation.gates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--noise", type=float, default=0.5, help="its standard deviation")
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--search", choices=("gates", "auto"), default="gates")
    parser.add_argument("--show", action="store_true", help="print each equation that is wrong")
    options = parser.parse_args()
    print(f"{'case':15} exactly right  cuts  missed  false")
    for case in options.case or CASES:
        outcomes = []
        for seed in range(options.first_seed, options.first_seed + options.cohorts):
            with tempfile.TemporaryDirectory() as folder:
                cohort, equation, *errors = trial(
                    case, seed, options.rows, options.noise, Path(folder), options.search
                )
            outcomes.append((not any(errors), len(cohort.cuts), *errors))
            if options.show and any(errors):
                print(f"  seed {seed}: {[(n, round(float(cut), 2)) for n, cut, _ in cohort.cuts]}")
                print(f"    {equation.shown}")
        right, cuts, missed, false = np.sum(outcomes, axis=0)
        print(
            f"{case:15} {right:7} of {options.cohorts:<3} {cuts:4} {missed:7} {false:6}", flush=True
        )


if __name__ == "__main__":
    main()
