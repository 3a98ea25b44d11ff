"""The 48 cells of Gupta's Tables 2 and 3, beside the counts of his released code.

python benchmarks/recovery.py            # every cell, each printed as it finishes
python benchmarks/recovery.py --cells 6  # the first six, which is enough for the speed
"""

import argparse
import math
import time
from pathlib import Path
from threading import Event

from lgo_dsl.audit.recovery import fisher
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.assessing.assembly import Assembler
from lgo_dsl.workflow.loading.reading import open_spec, read_rows
from lgo_dsl.workflow.running.tasks import Job

SPECS = Path(__file__).parent.parent / "specs" / "trees"
TRIALS = {"eq6": 64, "v16": 256, "hybrid": 256}
# From ChakshuGupta13/lab, math/gupta2026architecture. He inferred V16 on eml's RL(y, x) and
# RR(y, x) by symmetry.
AUTHOR = {
    ("eml", "LR(y, x)"): (64, 43, 1),
    ("eml", "LR(x, y)"): (1, 40, 1),
    ("eml", "RL(x, y)"): (0, 255, 245),
    ("eml", "RL(y, x)"): (0, 255, 244),
    ("eml", "RR(x, y)"): (0, 101, 0),
    ("eml", "RR(y, x)"): (64, 101, 0),
    ("sml", "LR(y, x)"): (0, 216, 2),
    ("sml", "LR(x, y)"): (0, 213, 2),
    ("sml", "RL(x, y)"): (64, 256, 256),
    ("sml", "RL(y, x)"): (0, 256, 256),
    ("sml", "RR(x, y)"): (64, 255, 230),
    ("sml", "RR(y, x)"): (64, 253, 227),
    ("rml", "LR(y, x)"): (0, 5, 3),
    ("rml", "LR(x, y)"): (0, 2, 6),
    ("rml", "RL(x, y)"): (0, 0, 0),
    ("rml", "RL(y, x)"): (0, 0, 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cells", type=int, default=48)
    specs = [open_spec(SPECS / name, Plugins())[0] for name in ("table2.lgo", "table3.lgo")]
    jobs = [Job(spec, read_rows(spec, None)[0]) for spec in specs]
    cells = [(job, unit) for job in jobs for unit in range(len(job.spec.models), len(job.models))]
    cells, agreed = cells[: parser.parse_args().cells], 0
    print("operator  target    architecture  trials  ours  author  p        ratio           CPU s")
    for job, unit in cells:
        start = time.process_time()
        texts = {task: job.perform(task, math.inf, Event()) for task in job.tasks(unit)}
        result = Assembler(job, {t: job.outcome(unit, text) for t, text in texts.items()}).cell(
            unit
        )
        trials, ours = result.recovery.trials, result.recovery.recovered
        seconds = (time.process_time() - start) / trials
        his = dict(zip(TRIALS, AUTHOR[result.operators, result.target], strict=True))
        p = fisher((ours, trials), (his[result.architecture], TRIALS[result.architecture]))
        agreed += p > 0.01
        ratio = f"{result.ratio.mean:.2f} ± {result.ratio.error:.2f}" if result.ratio else ""
        print(
            f"{result.operators:10}{result.target:10}{result.architecture:14}{trials:<8}{ours:<6}"
            f"{his[result.architecture]:<8}{p:<9.2g}{ratio:16}{seconds:.3f}",
            flush=True,
        )
    print(f"{agreed} of {len(cells)} cells agree (Fisher's exact test, p > 0.01)")
    print("The ratio is at step 1,000, and the CPU seconds are for one trial.")
    print("The first cell of each architecture and operator includes its compilation.")


if __name__ == "__main__":
    main()
