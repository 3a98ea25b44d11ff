"""How many of ODEBench's systems the default settings find from one trajectory, beside PySINDy.

    python benchmarks/dynamics.py ODES.json [--set tuning|"held out"] [--noise 0 0.02]
                                            [--only ID ...] [--draw 0] [--no-peer]

ODEBench is by d'Ascoli et al. (ODEFormer). Each system is integrated from its first start to 512
even times on 0 to 10, and each value is multiplied by 1 + noise * N(0, 1). A fitted system is
`reconstructed` if, integrated from that start, it has a variance-weighted R² over 0.9 against the
clean trajectory, and `generalised` if it has from the second start. A blow-up is a miss.

Every fourth system is held out: nothing in the product was tuned on those. PySINDy's weak form is
run with each of two libraries and nine thresholds, and is quoted at the one setting that does best
over all the systems at each level of noise.
"""

import argparse
import json
import logging
import time
import warnings
from itertools import count, product
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

import lgo_dsl

TIMES = np.linspace(0, 10, 512)
THRESHOLDS = 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5, 1.0
MOST_CALLS = 30_000  # of a peer's right-hand side


class System:
    def __init__(self, record, place):
        self.id, self.starts = record["id"], record["starts"]
        self.set = "held out" if place % 4 == 3 else "tuning"
        self.names = [f"x{index}" for index in range(len(record["rates"]))]
        rates = sympy.lambdify([sympy.symbols(self.names)], sympy.sympify(record["rates"]))
        settings = {"t_eval": TIMES, "method": "DOP853", "rtol": 1e-12, "atol": 1e-14}
        solutions = (solve_ivp(lambda _, x: rates(x), (0, 10), s, **settings) for s in self.starts)
        self.clean = [each.y.T for each in solutions]

    def rows(self, noise, draw):
        random = np.random.default_rng([self.id, draw])
        return self.clean[0] * (1 + noise * random.normal(size=self.clean[0].shape))

    def verdicts(self, solve):
        """Whether it is reconstructed, and whether it is generalised."""
        return [
            found.shape == clean.shape
            and np.abs(found).max() < 1e100
            and r2_score(clean, found, multioutput="variance_weighted") > 0.9
            for clean, found in zip(self.clean, map(solve, self.starts), strict=True)
        ]


def ours(system, rows):
    names, start = system.names, time.process_time()
    lines = [*(f"input {n}" for n in ("t", *names)), *(f"target d({n})/d(t)" for n in names)]
    table = pd.DataFrame(rows, columns=names).assign(t=TIMES)
    try:
        model = lgo_dsl.run("\n".join(['data "rows"', *lines, "model m { }"]), table)["m"]
    except lgo_dsl.InputError as error:
        return [False, False], time.process_time() - start, str(error).partition("\n")[0]
    seconds = time.process_time() - start

    def solve(first):
        given = pd.DataFrame([first], columns=names).reindex(range(len(TIMES))).assign(t=TIMES)
        return model.simulate(given)[names].to_numpy()

    return system.verdicts(solve), seconds, " ; ".join(each["shown"] for each in model.equations)


def pysindy(system, rows):
    """The verdicts and the seconds of each setting."""
    import pysindy as ps

    libraries = {
        "cubic": lambda: ps.PolynomialLibrary(3),
        "cubic and Fourier": lambda: ps.PolynomialLibrary(3) + ps.FourierLibrary(),
    }
    found, verdicts = {}, {}
    for name, library in libraries.items():
        np.random.seed(0)  # It draws its test functions' places from here.
        start = time.process_time()
        weak = ps.WeakPDELibrary(library(), spatiotemporal_grid=TIMES, K=200)
        terms, changes = np.asarray(weak.fit_transform(rows)), weak.convert_u_dot_integral(rows)
        posing, features = time.process_time() - start, library().fit(rows).get_feature_names()
        symbols = [sympy.sympify(each.replace(" ", "*")) for each in features]
        values = sympy.lambdify([sympy.symbols(system.names)], symbols)
        for threshold in THRESHOLDS:
            start = time.process_time()
            weights = ps.STLSQ(threshold, alpha=1e-12).fit(terms, np.asarray(changes)).coef_
            seconds = posing + time.process_time() - start
            if (key := (name, weights.tobytes())) not in verdicts:
                verdicts[key] = system.verdicts(solver_of(weights, values))
            found[f"{name}, {threshold}"] = (*verdicts[key], seconds)
    return found


def solver_of(weights, values):
    def solve(first):
        def rates(_, x):
            if next(calls) > MOST_CALLS or not np.abs(x).max() < 1e8:
                raise OverflowError
            return weights @ values(x)

        calls = count()
        try:
            return solve_ivp(rates, (0, 10), first, "LSODA", TIMES, rtol=1e-9, atol=1e-12).y.T
        except (OverflowError, ValueError):
            return np.empty(0)

    return solve


def summary(title, outcomes):
    reconstructed, generalised, seconds = np.transpose(outcomes)
    print(
        f"  {title:48}reconstructed {reconstructed.mean():6.1%}, generalised "
        f"{generalised.mean():6.1%} of {len(seconds)}; median CPU seconds {np.median(seconds):.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("odes", type=Path)
    parser.add_argument("--set", choices=["tuning", "held out"], help="default: both")
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.02])
    parser.add_argument("--only", type=int, nargs="+", metavar="ID")
    parser.add_argument("--draw", type=int, default=0, help="of the noise")
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    systems = [
        each
        for each in map(System, json.loads(given.odes.read_text("utf-8")), count())
        if given.set in (None, each.set) and each.id in (given.only or [each.id])
    ]
    for noise in given.noise:
        outcomes, peers = {"lgo-dsl": []}, []
        for system in systems:
            verdicts, seconds, text = ours(system, rows := system.rows(noise, given.draw))
            outcomes["lgo-dsl"].append((*verdicts, seconds))
            peers += [] if given.no_peer else [pysindy(system, rows)]
            marks = "".join(mark if hit else "-" for mark, hit in zip("RG", verdicts, strict=True))
            print(f"{system.id:3} {marks} {seconds:5.1f} s  {text}", flush=True)
        if peers:
            best = max(peers[0], key=lambda setting: sum(sum(p[setting][:2]) for p in peers))
            outcomes[f"PySINDy ({best})"] = [each[best] for each in peers]
        print(f"noise {noise:.0%}")
        sets = [given.set] if given.set else ["all", "tuning", "held out"]
        for (method, found), name in product(outcomes.items(), sets):
            if own := [x for x, s in zip(found, systems, strict=True) if name in ("all", s.set)]:
                summary(f"{method}, {name}", own)


if __name__ == "__main__":
    logging.getLogger("lgo_dsl").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
