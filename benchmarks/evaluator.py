"""The evaluator's rate beside Operon's, on the same trees and one core.

python benchmarks/evaluator.py

The trees are random ones, and then the last offspring that an evolution fitted.
"""

import os
import time
from unittest.mock import patch

import numpy as np
import pyoperon
from random_trees import INPUTS, NODES, OPERATORS, random_tree

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Call, Number, Variable, fold, walk
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.fit.evaluator import Evaluator
from lgo_dsl.fit.problem import Problem
from lgo_dsl.search.evolve.fitting import Fitter
from lgo_dsl.search.evolve.search import Evolution
from lgo_dsl.units.unit import ONE

TREES, REPEATS = 1000, 9
ROWS = (250, 2_000, 20_000, 200_000)
OPERON_NODES = {
    op.ADD: pyoperon.Node.Add,
    op.SUBTRACT: pyoperon.Node.Sub,
    op.MULTIPLY: pyoperon.Node.Mul,
    op.DIVIDE: pyoperon.Node.Div,
    op.EXP: pyoperon.Node.Exp,
    op.LOG: pyoperon.Node.Log,
    op.SQRT: pyoperon.Node.Sqrt,
}


def evolved(random):
    x = random.uniform(0.5, 1.5, (INPUTS, 500))
    y = np.exp(x[0] * x[1]) / (x[2] + x[3] ** 2) + np.sin(3 * x[4] * x[5]) + x[6] ** x[7]
    columns, family = {str(i): each for i, each in enumerate(x)}, Gaussian(y, np.ones(len(y)))
    units, operators = dict.fromkeys(columns, ONE), tuple(OPERATORS)
    evolution = Evolution(
        Problem(columns, units, family, ONE, operators, 100, 1, evaluations=30_000)
    )
    screen, offspring = Fitter.screen, []

    def recorded(*arguments):
        trees, losses = screen(*arguments)
        offspring.extend(trees)
        return trees, losses

    with patch.object(Fitter, "screen", recorded), np.errstate(all="ignore"):
        evolution.run()
    return [evolution.alphabet.expression(each) for each in offspring[-TREES:]]


def operon_tree(tree, hashes):
    def leaf(node):
        if isinstance(node, Number):
            return [pyoperon.Node.Constant(node.value)]
        variable = pyoperon.Node(pyoperon.NodeType.Variable, hashes[int(node.name)])
        variable.Value = 1.0
        return [variable]

    def call(operator, arguments):  # Operon's postfix order puts the first argument last.
        return [*(node for each in reversed(arguments) for node in each), OPERON_NODES[operator]()]

    return pyoperon.Tree(fold(tree, leaf, call)).UpdateNodes()


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure(trees, matrix):
    rows = len(matrix)
    matrix = np.asfortranarray(matrix)  # The data set is a view of this array.
    dataset = pyoperon.Dataset(matrix)
    hashes = [each.Hash for each in sorted(dataset.Variables, key=lambda each: each.Index)]
    theirs, out = [operon_tree(tree, hashes) for tree in trees], np.zeros(TREES * rows, np.float32)
    inputs = {Variable(str(index)): column for index, column in enumerate(matrix.T)}
    evaluator = Evaluator(OPERATORS, inputs, np.zeros(rows))
    tapes, values = evaluator.encode(trees), np.zeros((TREES, rows), np.float32)

    def run_ours():
        evaluator.values(tapes, values)

    def run_theirs():
        pyoperon.EvaluateTrees(theirs, dataset, pyoperon.Range(0, rows), out, 1)

    compiling = seconds(run_ours)
    timings = [(seconds(run_ours), seconds(run_theirs)) for _ in range(REPEATS)]
    nodes = sum(1 for tree in trees for _ in walk(tree))
    ours, operon = nodes * rows / np.median(timings, axis=0) / 1e9
    finite = np.isfinite(values) & np.isfinite(out.reshape(values.shape))
    agree = np.isclose(values[finite], out.reshape(values.shape)[finite], rtol=1e-2).mean()
    print(
        f"{rows:>7,} {ours:>8.2f} {operon:>7.2f} {ours / operon:>6.2f} {agree:>7.1%}"
        f" {compiling:>9.2f} s {seconds(lambda: evaluator.encode(trees)) * 1e3:>6.0f} ms"
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX counts the cores.
    random = np.random.default_rng(0)
    print(f"{TREES} trees, float32; rates in 10^9 node-rows a second")
    for trees in ([random_tree(random, NODES) for _ in range(TREES)], evolved(random)):
        nodes = [node for tree in trees for node in walk(tree)]
        calls = [node for node in nodes if isinstance(node, Call)]
        print(f"{len(nodes) / TREES:.1f} nodes; {len({*calls}) / len(calls):.0%} of calls distinct")
        print("   rows  lgo-dsl  Operon  ratio   agree  first call  encoding")
        for rows in ROWS:
            measure(trees, random.uniform(0.5, 1.5, (rows, INPUTS)).astype(np.float32))
