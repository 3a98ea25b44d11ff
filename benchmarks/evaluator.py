"""The evaluator's rate beside Operon's, on the same random trees and one core.

python benchmarks/evaluator.py
"""

import os
import time

import numpy as np
import pyoperon
from random_trees import INPUTS, NODES, OPERATORS, random_tree

from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Number, Variable, fold
from lgo_dsl.fit.evaluator import Evaluator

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
    ours, operon = TREES * NODES * rows / np.median(timings, axis=0) / 1e9
    finite = np.isfinite(values) & np.isfinite(out.reshape(values.shape))
    agree = np.isclose(values[finite], out.reshape(values.shape)[finite], rtol=1e-2).mean()
    print(
        f"{rows:>7,} {ours:>8.2f} {operon:>7.2f} {ours / operon:>6.2f} {agree:>7.1%}"
        f" {compiling:>9.2f} s {seconds(lambda: evaluator.encode(trees)) * 1e3:>6.0f} ms"
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX counts the cores.
    random = np.random.default_rng(0)
    trees = [random_tree(random, NODES) for _ in range(TREES)]
    print(f"{TREES} trees of {NODES} nodes, float32; rates in 10^9 node-rows a second")
    print("   rows  lgo-dsl  Operon  ratio   agree  first call  encoding")
    for rows in ROWS:
        measure(trees, random.uniform(0.5, 1.5, (rows, INPUTS)).astype(np.float32))
