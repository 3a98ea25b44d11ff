"""A whole run: its searches wherever there are workers, and then one result from their outcomes."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.data.outcomes import settled_targets
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.result.codec import Malformed
from lgo_dsl.result.records import Provenance, Result
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.assessing.appraisal import appraise
from lgo_dsl.workflow.assessing.assembly import Assembler
from lgo_dsl.workflow.assessing.baselines import require_baselines
from lgo_dsl.workflow.assessing.recording import provenance_of, record
from lgo_dsl.workflow.loading.leaks import leaks
from lgo_dsl.workflow.running.checkpoints import Checkpoints
from lgo_dsl.workflow.running.gaps import with_gaps_weighed
from lgo_dsl.workflow.running.parallel import Workers, perform_all
from lgo_dsl.workflow.running.tasks import Job, Outcome, Task

Progress = Callable[[str, int, int], None]  # the latest model, and searches done and in all


def run_spec(
    spec: Spec,
    dataset: Dataset,
    notices: list[Notice],
    progress: Progress = lambda *_: None,
    warn: Callable[[list[Notice]], None] = lambda _: None,
    workers: Workers | None = None,
    device: str | None = None,
    checkpoints: Checkpoints | None = None,
    provenance: Provenance | None = None,
) -> Result:
    """`warn` is told of each warning beyond `notices`, before the searches if it is known then.

    If the workers are halted, the result is partial; if too soon for any, KeyboardInterrupt.
    """
    require_baselines(spec.models)
    spec = settled_targets(spec, dataset)
    provenance = provenance or provenance_of(spec, dataset)
    dataset, of_gaps = with_gaps_weighed(spec, dataset)
    warn(early := [*of_gaps, *leaks(spec, dataset)])
    job, workers = Job(spec, dataset, device), workers or Workers()
    searches = _Searches(job, workers, checkpoints, progress)
    assembler = Assembler(job, searches.run())
    if not (fitted := assembler.models()):
        raise KeyboardInterrupt
    begun = replace(spec, models=tuple(each for each in spec.models if each.name in fitted))
    models, late = appraise(begun, dataset, list(fitted.values()))
    studies = assembler.studies()
    if searches.whole < searches.count:
        done = f"{searches.whole} of {searches.count} searches had finished"
        late.append(
            Notice("partial", f"the run was interrupted when {done}; this is its best so far")
        )
    warn(late := list(dict.fromkeys([*assembler.notices, *late])))
    result = record(spec, dataset, (*notices, *early, *late), models, studies, provenance)
    return replace(result, partial=searches.whole < searches.count)


class _Searches:
    def __init__(
        self, job: Job, workers: Workers, checkpoints: Checkpoints | None, progress: Progress
    ) -> None:
        self._job, self._workers, self._checkpoints = job, workers, checkpoints
        self._tasks = [task for index in range(len(job.models)) for task in job.tasks(index)]
        self._progress, self._outcomes = progress, dict[Task, Outcome]()
        self._left, self._ends = Counter[int](), dict[int, float]()
        self._texts, self._blocked = dict[Task, str](), dict[tuple[int, int | None], list[Task]]()
        self.count, self.whole = len(self._tasks), 0  # A halted search has an outcome all the same.

    def run(self) -> dict[Task, Outcome]:
        for task in self._tasks:
            if self._checkpoints and (text := self._checkpoints.read(_name(task))):
                try:
                    self._keep(task, text)
                except (ValueError, LookupError, AttributeError, RecursionError, Malformed):
                    raise InputError(
                        f"the checkpoint {_name(task)} is damaged; delete it"
                    ) from None
        self.whole = len(self._outcomes)
        self._progress(self._job.models[0].name, self.whole, self.count)
        to_do = [task for task in self._tasks if task not in self._outcomes]
        self._left.update(task.model for task in to_do)
        perform_all(self._job, self._ready(to_do), self._workers, self._seconds, self._done)
        return self._outcomes

    def _ready(self, tasks: list[Task]) -> list[Task]:
        """With their migrants. The others are set aside until theirs are known."""
        ready = []
        for task in tasks:
            if all(each in self._texts for each in self._job.awaited(task)):
                migrants = tuple(self._texts[each] for each in self._job.awaited(task))
                ready.append(task._replace(migrants=migrants))
            else:
                self._blocked.setdefault((task.model, task.seed), []).append(task)
        return ready

    def _keep(self, task: Task, text: str) -> None:
        self._outcomes[task], self._texts[task] = self._job.outcome(task.model, text), text

    def _seconds(self, task: Task, at_once: int) -> float:
        """An equal share of what is left of the model's `time`."""
        now, limit = time.monotonic(), self._job.models[task.model].time or math.inf
        rounds = math.ceil(max(self._left[task.model], 1) / max(at_once, 1))
        rounds = max(rounds, 1 + ((task.model, task.seed) in self._blocked))
        self._left[task.model] -= 1
        return (self._ends.setdefault(task.model, now + limit) - now) / rounds

    def _done(self, task: Task, text: str) -> list[Task]:
        self._keep(task, text)
        if not self._workers.halt.is_set():
            if self._checkpoints:
                self._checkpoints.write(_name(task), text)
            self.whole += 1
        self._progress(self._job.models[task.model].name, self.whole, self.count)
        return self._ready(self._blocked.pop((task.model, task.seed), []))


def _name(task: Task) -> str:
    return f"{task.model + 1}-{'all' if task.seed is None else task.seed}-{task.part + 1}"
