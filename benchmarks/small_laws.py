"""How many laws the default settings recover from 20 to 60 rows with 2% to 10% noise.

    python benchmarks/small_laws.py [--set tuning|"held out"] [--draws 2] [--only bode]
                                    [--search laws]

Each draw has its own number of rows and level of noise; every second one declares units. Noise is
a share of each value, or of the target's spread. An input that spans a factor over 50 is drawn in
logarithms. A law is recovered if the equation

- has at most a quarter more nodes than the law, and 4 besides, which a unit may take, and
- half a range beyond the rows, errs by at most three times the noise, or three times as much as
  the law itself does when its numbers are fitted to the same rows.
"""

import argparse
import ast
import json
import logging
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

import lgo_dsl

LAWS = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))


class Formula(ast.NodeTransformer):
    """A law as a function of its numbers: those that are not 1, a level or a whole exponent."""

    def __init__(self, text):
        tree, self.numbers = ast.parse(text, mode="eval"), []
        nodes = ast.BinOp, ast.Call, ast.Compare, ast.Constant, ast.Name
        self.size = sum(isinstance(each, nodes) for each in ast.walk(tree)) - sum(
            isinstance(each, ast.Call) for each in ast.walk(tree)
        )
        self._text = ast.unparse(self.visit(tree))

    def visit_Constant(self, node):
        if node.value in range(5):
            return node
        self.numbers.append(node.value)
        return ast.Name(f"number{len(self.numbers) - 1}")

    def __call__(self, columns, factors=1):
        numbers = {f"number{i}": x for i, x in enumerate(np.multiply(self.numbers, factors))}
        return pd.eval(self._text, engine="python", local_dict=numbers | columns)


def inputs_of(law, rows, random, beyond=False):
    """Beyond the rows, a logarithmic range grows at both ends, and another at the top."""
    columns = {}
    for name, (unit, low, high) in law["inputs"].items():
        share = (random.permutation(rows) + random.random(rows)) / rows
        in_logs = low > 0 and high > 50 * low
        if unit == "levels":
            columns[name] = np.floor(high * share)
            continue
        if beyond:
            share = np.where(
                in_logs & (share < 0.5), share - 0.5, 0.5 + share if in_logs else 1 + share / 2
            )
        columns[name] = low * (high / low) ** share if in_logs else low + (high - low) * share
    return columns


class Draw:
    def __init__(self, law, draw):
        random = np.random.default_rng([zlib.crc32(law["id"].encode()), draw])
        self.law, self.formula, self.has_units = law, Formula(law["formula"]), draw % 2
        self.rows, self.noise = int(random.integers(20, 61)), random.uniform(0.02, 0.1)
        self.inputs = inputs_of(law, self.rows, random)
        self.beyond = inputs_of(law, 200, random, beyond=True)
        truth = self.formula(self.inputs)
        is_relative = law["noise"] == "relative"
        self.sigma = self.noise * (
            np.abs(truth) if is_relative else np.full(self.rows, truth.std())
        )
        self.target = truth + self.sigma * random.normal(size=self.rows)

    def table(self, columns):
        levels = [name for name, (unit, *_) in self.law["inputs"].items() if unit == "levels"]
        labels = {name: np.array(list("ABCD"))[columns[name].astype(int)] for name in levels}
        return pd.DataFrame(columns | labels)

    def spec(self):
        def typed(name, unit):
            if unit == "levels":
                return f"{name}: category"
            return f"{name}: [{unit}]" if unit and self.has_units else name

        inputs = [f"input {typed(name, unit)}" for name, (unit, *_) in self.law["inputs"].items()]
        lines = 'data "rows"', *inputs, f"target {typed('y', self.law['unit'])}"
        return "\n".join([*lines, "model m { seeds = 1; test = 0 }"])

    def error(self, predicted):
        """Beyond the rows, in units of the noise there, which is no less than on any row."""
        truth = self.formula(self.beyond)
        noise = np.maximum(self.noise * np.abs(truth), self.sigma.min())
        return float(np.sqrt(np.mean(np.nan_to_num((predicted - truth) / noise, nan=1e9) ** 2)))

    def allowed_error(self):
        def errors(factors):
            return (self.formula(self.inputs, factors) - self.target) / self.sigma

        start = np.ones(len(self.formula.numbers))
        factors = least_squares(errors, start).x if len(start) else start
        return 3 * max(self.error(self.formula(self.beyond, factors)), 1)

    def verdict(self, size, predicted):
        if size > 1.25 * self.formula.size + 4:
            return "LONG"
        return "recovered" if self.error(predicted) <= self.allowed_error() else "STRAYS"


def attempt(draw, search):
    start = time.process_time()
    table = draw.table(draw.inputs).assign(y=draw.target)
    model = lgo_dsl.run(draw.spec(), table, search=search)["m"]
    seconds = time.process_time() - start
    size = model.runs[0]["equation"]["size"]
    return draw.verdict(size, model.predict(draw.table(draw.beyond))), seconds, model


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--set", choices=["tuning", "held out"], help="default: both")
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--only", nargs="+", metavar="ID")
    parser.add_argument("--search", help="in place of the default")
    given = parser.parse_args()
    for name in [given.set] if given.set else ["tuning", "held out"]:
        laws = [w for w in LAWS if w["set"] == name and w["id"] in (given.only or [w["id"]])]
        outcomes = []
        for draw in (Draw(law, index) for law in laws for index in range(given.draws)):
            verdict, seconds, model = attempt(draw, given.search)
            outcomes.append((verdict == "recovered", seconds))
            facts = f"{draw.rows} rows {draw.noise:4.0%} {seconds:5.1f} s"
            print(f"{draw.law['id']:23}{verdict:10}{facts}  {model}", flush=True)
        if outcomes:
            hits, seconds = np.array(outcomes).T
            print(
                f"{name}: {hits.sum():.0f} of {len(hits)} recovered ({hits.mean():.0%}); "
                f"median CPU seconds {np.median(seconds):.1f}"
            )


if __name__ == "__main__":
    logging.getLogger("lgo_dsl").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
