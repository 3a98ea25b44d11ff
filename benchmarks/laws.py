"""How many known laws a search recovers from 1,000 rows with units.

    python benchmarks/laws.py DATA_FOLDER [--search laws|auto] [--noise 0.01] [--set feynman]
                              [--only I.6.2 otto] [--shard 1/4] [--constants any]

Each law becomes a spec, which runs through the same workflow as `lgo-dsl run`.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from lgo_dsl.expression.compute import compute
from lgo_dsl.expression.elementary import POWER
from lgo_dsl.expression.lowering import lower
from lgo_dsl.expression.tree import Call, Number, Variable
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows
from lgo_dsl.workflow.run import run_spec

OPERATORS = "+, -, *, /, ^, sqrt, exp, log, sin, cos, tan, tanh, asin, acos"
ROWS = 1_000


def spec_text(law, noise, seed, keys):
    def unit(entry):
        return "" if entry["unit"] == "dimensionless" else f"[{entry['unit']}]"

    def typed(entry):
        return f"{entry['name']}: {unit(entry)}" if unit(entry) else entry["name"]

    lines = [f"data random({ROWS}) {{ noise = {noise}; seed = {seed} }}"]
    lines += [f"input {typed(each)} in {each['low']}..{each['high']}" for each in law["variables"]]
    lines += [f"const {c['name']} = {c['value']} {unit(c)}" for c in law.get("constants", [])]
    lines += [
        f"target {typed(law['target'] | {'name': 'answer'})} = {law['formula'].replace('**', '^')}"
    ]
    lines += [f"model law {{ operators = {OPERATORS}; seeds = 1; test = 0; {keys} }}"]
    return "\n".join(lines) + "\n"


def load(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "law.lgo").write_text(text, encoding="utf-8")
        spec, table = open_spec(path, Plugins())
    return spec, read_rows(spec, table)[0]


def is_recovered(expression, spec, clean):
    """Whether an equation is the law behind noise-free rows, but for its fitted constants.

    Its numbers are refitted, and must then give every row to nine digits, which no approximation
    does. None may move by over a quarter, so a spurious term cannot be fitted away. An exponent
    may not become a whole number or a half: the search had to find that.
    """
    starts, exponents = [], []

    def loosened(node, is_exponent=False):
        if is_exponent and isinstance(node, Number) and node.value % 0.5 == 0:
            return node
        if isinstance(node, Number):
            starts.append(node.value)
            exponents.append(is_exponent)
            return Variable(str(len(starts) - 1))
        if not isinstance(node, Call):
            return node
        arguments = enumerate(node.arguments)
        return node.operator(
            *(loosened(a, node.operator == POWER and i == 1) for i, a in arguments)
        )

    form = loosened(lower(expression, spec.units, spec.target.unit))
    scale = np.abs(clean.target) + 1e-3 * clean.target.std()

    def errors(moves):
        numbers = {
            str(i): start * (1 + move)
            for i, (start, move) in enumerate(zip(starts, moves, strict=True))
        }
        values = compute(form, {**clean.columns, **numbers})
        return np.nan_to_num((values - clean.target) / scale, nan=1e3, posinf=1e3, neginf=-1e3)

    moves = np.zeros(len(starts))
    if starts and np.abs(errors(moves)).max() > 1e-9:
        # The faint pull toward the start fixes the numbers that only count in a product.
        moves = least_squares(
            lambda m: np.append(errors(m), 1e-7 * m),
            moves,
            method="lm",
            xtol=1e-15,
            ftol=1e-15,
            gtol=1e-15,
            max_nfev=60 * (len(starts) + 1),
        ).x
    ends = (np.array(starts) * (1 + moves))[np.array(exponents, bool)]
    missed_snap = (np.abs(ends - np.round(2 * ends) / 2) < 1e-6).any()
    return bool(
        np.abs(errors(moves)).max() < 1e-9 and (np.abs(moves) < 0.25).all() and not missed_snap
    )


def attempt(law, noise, keys):
    spec, dataset = load(spec_text(law, noise, 1, keys))
    start = time.process_time()
    equation = run_spec(spec, dataset, []).models[0].equation
    seconds = time.process_time() - start
    _, clean = load(spec_text(law, 0, 2, keys))
    return is_recovered(equation.tree, spec, clean), seconds, equation.shown


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds feynman.json")
    parser.add_argument("--search", choices=["laws", "auto"], default="laws")
    parser.add_argument("--constants", choices=["dimensionless", "any"], default="dimensionless")
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--set", choices=["feynman", "everyday", "unseen"], help="default: all")
    parser.add_argument("--only", nargs="+", metavar="ID")
    parser.add_argument("--shard", default="1/1", metavar="K/N", help="every Nth law from the Kth")
    given = parser.parse_args()
    first, step = map(int, given.shard.split("/"))
    keys = f"search = {given.search}; constants = {given.constants}"
    files = {
        "feynman": given.data / "feynman.json",
        "everyday": Path(__file__).with_name("everyday_laws.json"),
        "unseen": Path(__file__).with_name("unseen_laws.json"),
    }
    for name in [given.set] if given.set else files:
        laws = json.loads(files[name].read_text("utf-8"))
        laws = [law for law in laws if not given.only or law["id"] in given.only][first - 1 :: step]
        outcomes = []
        for law in laws:
            recovered, seconds, shown = attempt(law, given.noise, keys)
            outcomes.append((recovered, seconds))
            verdict = "recovered" if recovered else "MISSED"
            print(f"{law['id']:15}{verdict:10}{seconds:5.1f} s  {shown}", flush=True)
        if outcomes:
            hits, seconds = np.array(outcomes).T
            print(
                f"{name}, noise {given.noise:g}: {hits.sum():.0f} of {len(laws)} recovered "
                f"({hits.mean():.0%}); CPU seconds a law: median {np.median(seconds):.1f}, "
                f"mean {seconds.mean():.1f}, most {seconds.max():.1f}"
            )


if __name__ == "__main__":
    main()
