"""NIST's certified problems of non-linear regression, beside SciPy's curve_fit.

    python benchmarks/nist.py FOLDER_OF_DAT_FILES [--seeds 1] [--problems MGH10 Rat42]

Each problem is fitted with no start, and from NIST's far start. curve_fit needs a start, so its
"none" is its default of 1 for every param. A figure is the number of digits that agree with the
certified ones: in the sum of squares, in the worst param, and in the worst standard error. Params
are compared by size and in rising order, since a formula's signs and like terms can be exchanged.
"""

import argparse
import re
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy
from scipy.optimize import curve_fit
from threadpoolctl import threadpool_limits

import lgo_dsl

NEEDED = 6, 4, 2  # digits of the sum of squares, the params and their standard errors


class Certified(NamedTuple):
    formula: str
    columns: dict
    start: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    squares: float

    @property
    def names(self):
        return [f"b{index + 1}" for index in range(len(self.start))]


def read(path):
    text = path.read_text()
    left, formula = re.search(r"^ +(y|log\[y\]) += (.*?)\+ +e\s*$", text, re.M | re.S).groups()
    formula = " ".join(formula.split()).replace("**", "^").replace("arctan", "atan")
    formula = formula.translate(str.maketrans("[]", "()")).replace("-.5", "-0.5")
    rows = np.array([each.split() for each in re.findall(r"^ +b\d+ = (.*)", text, re.M)], float)
    header, *lines = text.rpartition("Data:")[2].strip().splitlines()
    columns = dict(zip(header.split(), np.loadtxt(lines).T, strict=True))
    columns["y"] = columns["y"] if left == "y" else np.log(columns["y"])
    squares = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
    return Certified(formula, columns, rows[:, 0], rows[:, 2], rows[:, 3], squares)


def ours(problem, has_start, seed):
    hints = (f" {{ start = {value!r} }}" * has_start for value in problem.start.tolist())
    params = "".join(f"param {n}{hint}\n" for n, hint in zip(problem.names, hints, strict=True))
    model = f"model m {{ formula = {problem.formula}; seeds = {seed}; test = 0 }}"
    spec = f'data "rows"\ninput *\ntarget y {{ errors = constant }}\n{params}{model}'
    fitted = lgo_dsl.run(spec, problem.columns)["m"]
    found = {each["name"]: (each["value"], each["error"]) for each in fitted.params}
    return np.array([found[name] for name in problem.names], float).T


def function_of(problem):
    inputs = [name for name in problem.columns if name != "y"]
    function = sympy.lambdify([*inputs, *problem.names], problem.formula.replace("^", "**"))
    return lambda _, *values: function(*map(problem.columns.get, inputs), *values)


def scipys(problem, has_start, _seed):
    start = problem.start if has_start else np.ones(len(problem.start))
    try:
        values, covariance = curve_fit(
            function_of(problem), None, problem.columns["y"], start, maxfev=100_000
        )
    except RuntimeError:
        return np.full((2, len(start)), np.nan)
    return values, np.sqrt(covariance.diagonal())


def digits(problem, values, errors):
    def agreement(found, certified):
        return np.nan_to_num(-np.log10(np.max(np.abs(found / certified - 1)) + 1e-11)).clip(0)

    residual = problem.columns["y"] - function_of(problem)(None, *values)
    # A sum of squares near rounding error, as in Lanczos1, has fewer digits to agree in.
    floor = 1e-21 * problem.columns["y"] @ problem.columns["y"]
    own, theirs = np.argsort(np.abs(values)), np.argsort(np.abs(problem.values))
    return (
        agreement(residual @ residual + floor, problem.squares + floor),
        agreement(np.abs(values[own]), np.abs(problem.values[theirs])),
        agreement(errors[own], problem.errors[theirs]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--problems", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.dat"))
    paths = [path for path in paths if path.stem in (arguments.problems or [path.stem])]
    methods = {
        f"{name}, {start}": (method, start == "far start")
        for name, method in (("lgo-dsl", ours), ("curve_fit", scipys))
        for start in ("no start", "far start")
    }
    solved, seconds = dict.fromkeys(methods, 0), dict.fromkeys(methods, 0.0)
    print(f"{'':10}" + "".join(f"{title:>22}" for title in methods))
    for path in paths:
        problem, cells = read(path), []
        for title, (method, has_start) in methods.items():
            began = time.process_time()
            fits = [method(problem, has_start, seed + 1) for seed in range(arguments.seeds)]
            seconds[title] += (time.process_time() - began) / arguments.seeds
            worst = np.min([digits(problem, *each) for each in fits], axis=0)
            solved[title] += (is_solved := bool((worst >= NEEDED).all()))
            cells.append(" ".join(f"{each:4.1f}" for each in worst) + ("  " if is_solved else " x"))
        print(f"{path.stem:10}" + "".join(f"{cell:>22}" for cell in cells), flush=True)
    print(f"{'solved':10}" + "".join(f"{f'{n} of {len(paths)}':>22}" for n in solved.values()))
    print(f"{'CPU s each':10}" + "".join(f"{s / len(paths):22.2f}" for s in seconds.values()))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
