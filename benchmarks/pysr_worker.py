"""PySR in an environment of its own, for beside_pysr.py. Each line that it reads is a fit."""

import json
import os
import tempfile
import time

# Julia watches standard input for a key, and prints too.
jobs, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

from pysr import PySRRegressor  # noqa: E402

os.chdir(tempfile.mkdtemp())
for line in jobs:
    x, y, new, seconds = json.loads(line)
    start = time.process_time()
    model = PySRRegressor(
        niterations=10**6,
        timeout_in_seconds=seconds,
        binary_operators=["+", "-", "*", "/", "^"],
        unary_operators=["sqrt", "exp", "log", "sin"],
        constraints={"^": (-1, 1)},
        maxsize=30,
        procs=0,
        multithreading=False,
        update=False,
        deterministic=True,
        random_state=0,
        verbosity=0,
        progress=False,
    ).fit(x, y)
    size, spent = int(model.get_best()["complexity"]), time.process_time() - start
    print(json.dumps([model.predict(new).tolist(), size, spent]), file=answers, flush=True)
