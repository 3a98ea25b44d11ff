"""On a GPU or TPU: whether its evaluator agrees with the CPU's, and how fast it is.

python benchmarks/accelerator.py [--device gpu] [--rows 2000 20000 200000]

The rate is that of trees already on the device, whose values stay there, as EvoGP reports its own.
With `--device cpu` the same programs run on the CPU, which checks this script and nothing more.
"""

import argparse
import time

import jax
import numpy as np
from random_trees import INPUTS, NODES, OPERATORS, random_tree

from lgo_dsl.expression.tree import Variable
from lgo_dsl.fit.devices import computing, find, using
from lgo_dsl.fit.evaluator import ACCELERATOR, Evaluator
from lgo_dsl.fit.lockstep import Lockstep


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "gpu", "tpu"], default="gpu")
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 20_000, 200_000])
    parser.add_argument("--trees", type=int, default=1000)
    options, random = parser.parse_args(), np.random.default_rng(0)
    trees = [random_tree(random, NODES) for _ in range(options.trees)]
    columns = random.uniform(0.5, 1.5, (INPUTS, 2000))
    inputs, values = {Variable(str(i)): each for i, each in enumerate(columns)}, []
    for device, lockstep in (("cpu", False), (options.device, True)):
        with using(device):
            evaluator = Evaluator(OPERATORS, inputs, columns[0], lockstep=lockstep)
            values.append(evaluator.values(tapes := evaluator.encode(trees)))
    agree = np.isclose(*values, rtol=1e-3, atol=1e-5, equal_nan=True).mean()
    print(f"{agree:.2%} of the values agree with the CPU's to three digits")
    with computing(find(options.device), np.float32):
        program = jax.jit(Lockstep(OPERATORS).values)
        tapes = jax.device_put(tapes._replace(constants=np.float32(tapes.constants)))
        for rows in options.rows:
            tiles, tile = -(-rows // ACCELERATOR.tile), min(rows, ACCELERATOR.tile)
            matrix = jax.device_put(np.float32(random.uniform(0.5, 1.5, (tiles, INPUTS, tile))))
            seconds = []
            for _ in range(6):
                start = time.perf_counter()
                program(tapes, len(trees), matrix).block_until_ready()
                seconds.append(time.perf_counter() - start)
            rate = len(trees) * NODES * tiles * tile / np.median(seconds[1:])
            print(f"{tiles * tile:>8,} rows: {rate:.2e} node-rows a second")
    return 0 if agree > 0.99 else 1


if __name__ == "__main__":
    raise SystemExit(main())
