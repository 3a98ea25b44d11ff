"""Default searches on tables whose right answer is known. A reader judges the equations.

python benchmarks/user_cases.py DATA_FOLDER [--cases nottem kink]
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd

import lgo_dsl


def generated():
    random = np.random.default_rng(0)
    (x, z), noise = random.uniform(0, 10, (2, 200)), random.normal(size=200)
    step, wrong = 2 * x + 5 * (z > 4) + 0.3 * noise, np.arange(200) == 17
    wide, s = 10 ** random.uniform(-2, 3, 200), np.geomspace(0.2, 100, 40)
    tables = {
        "tenfold": {"x": x, "z": z, "y": np.where(wrong, 10 * step, step)},
        "9999": {"x": x, "z": z, "y": np.where(wrong, 9999, step)},
        "power": {"x": wide, "y": 3 * wide**1.7 * (1 + 0.1 * noise)},
        "kink": {"x": x, "y": 1 + 0.5 * x + 2 * np.maximum(x - 6.3, 0) + 0.2 * noise},
        "inhibition": {"S": s, "y": 10 * s / (2 + s + s**2 / 30) * (1 + 0.04 * noise[:40])},
    }
    cases = {name: (columns, "input *\ntarget y", "") for name, columns in tables.items()}
    copies = {"c": 4 * x, "f": (7.2 * x + 32).round(), "y": 3 * (4 * x > 25) + 0.3 * noise}
    spec = "input c: [degC]\ninput f: [degF]\ntarget y\nanchor f > 77 [degF]"
    return cases | {"copies": (copies, spec, "")}


def measured(folder):
    def lab(name, x, y):
        return folder / "lab" / f"{name}.csv", f"input {x}\ntarget {y}", ""

    saved = folder / "as-saved"
    wtloss = pd.read_csv(folder / "lab" / "wtloss.csv")
    wtloss.loc[wtloss.Days == 95, "Weight"] = 46.1
    rotterdam = pd.read_csv(saved / "rotterdam.csv").query("recur == 1 or rtime >= 1826")
    rotterdam = rotterdam.loc[:, "age":"chemo"].assign(y=1 * (rotterdam.rtime < 1826))
    return {
        "wtloss": (wtloss, "input Days\ntarget Weight", ""),
        "mammals": lab("mammals", "body", "brain"),
        "steam": lab("steam", "Temp: [degC]", "Press"),
        "pressure": lab("pressure", "temperature: [degC]", "pressure"),
        "Puromycin": lab("Puromycin", "*", "rate"),
        "Rat42": lab("Rat42", "x", "y"),
        "Eckerle4": lab("Eckerle4", "x", "y"),
        "nottem": lab("nottem", "time", "value"),
        "Algeria": (
            saved / "Algerian_forest_fires_dataset_UPDATE.csv",
            'input *\ntarget Classes: binary { positive = "fire" }',
            "",
        ),
        "Seoul": (saved / "SeoulBikeData.csv", 'input *\nignore "Date"\ntarget y', "search = laws"),
        "plant": (saved / "Folds5x2_pp.xlsx", "input *\ntarget PE", "max_size = 5"),
        "rotterdam": (rotterdam, "input *\ntarget y: binary", ""),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+")
    options = parser.parse_args()
    cases = generated() | measured(options.folder)
    for name in options.cases or cases:
        rows, columns, keys = cases[name]
        spec = f'use lgo\ndata "rows"\n{columns}\nmodel m {{\nseeds = 1\n{keys}\n}}\n'
        print(f"{name}:", flush=True)
        print(f"    {lgo_dsl.run(spec, rows)['m']}", flush=True)


if __name__ == "__main__":
    logging.basicConfig(format="    %(message).150s")
    main()
