"""A run as separate searches: each seed, island, batch of trials and cell of a study."""

import json
import threading
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import fault
from lgo_dsl.expression.thresholds import count_gates
from lgo_dsl.expression.tree import Expression, Number, Operator, operators_in
from lgo_dsl.fit.devices import one_thread, using
from lgo_dsl.fit.problem import Problem
from lgo_dsl.papers.gupta.trials import Trial, batches, best_tree
from lgo_dsl.result.codec import Decoder, Encoder
from lgo_dsl.select.criterion import choose
from lgo_dsl.select.noise import Noise
from lgo_dsl.spec import Cell, Model, Spec
from lgo_dsl.workflow.loading.study import cell_rows
from lgo_dsl.workflow.running.posing import problem_of
from lgo_dsl.workflow.running.searching import search
from lgo_dsl.workflow.running.systems import is_system, search_system
from lgo_dsl.workflow.running.trees import TREE_SEARCHES, search_trees

ISLAND_SEEDS = 2**32  # apart, so that no island repeats another seed's search


class Task(NamedTuple):
    model: int  # counts the models, and then the studies' cells
    seed: int | None  # None for the search on all rows
    part: int  # a batch of trials; or the islands in turn, and then their second epochs
    migrants: tuple[str, ...] = ()  # for a second epoch, the outcomes of the first


@dataclass(frozen=True)
class Outcome:
    best: Expression
    others: tuple[Expression, ...]
    pool_gates: tuple[int, ...]
    trials: tuple[Trial, ...]
    notes: tuple[str, ...]
    seconds: float
    cut_short: bool
    noise: Noise
    shrunken: bool
    further: "tuple[Outcome, ...]" = ()  # of a system's other equations

    @property
    def members(self) -> "tuple[Outcome, ...]":
        return self, *self.further


@dataclass(frozen=True)
class Job:
    """All that a worker is sent."""

    spec: Spec
    dataset: Dataset
    device: str | None = None

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for study in self.spec.studies for cell in study.cells]

    @cached_property
    def models(self) -> list[Model]:
        """By index. A cell trains on all its rows."""
        return [*self.spec.models, *(replace(cell.model, test=0) for cell in self.cells)]

    def tasks(self, index: int) -> list[Task]:
        model = self.models[index]
        parts = len(batches(model.networks, model.trials)) or model.islands * _epochs(model)
        seeds = [*model.seeds, *[None] * (model.test > 0)]
        return [Task(index, seed, part) for seed in seeds for part in range(parts)]

    def awaited(self, task: Task) -> list[Task]:
        """The tasks whose outcomes are its migrants."""
        islands = self.models[task.model].islands
        is_second = _epochs(self.models[task.model]) > 1 and task.part >= islands
        return [Task(task.model, task.seed, part) for part in range(islands * is_second)]

    def rows(self, index: int, seed: int | None) -> tuple[Spec, Dataset, Dataset]:
        """The spec as a model sees it, and a seed's training rows and test rows."""
        spec, dataset, model = self.spec, self.dataset, self.models[index]
        if index >= len(spec.models):
            spec, dataset = cell_rows(spec, self.cells[index - len(spec.models)], dataset)
        train, test = dataset.split(0 if seed is None else model.test, seed or 0)
        if train.rows < 2 or (train.family.link and not train.family.varies):
            what = "rows" if train.groups is None else "groups"
            message = (
                f"there are too few {what} to hold any out: seed {seed} has none to learn from"
            )
            raise fault(model.place, message, "set test = 0")
        return spec, train, test

    def problem(self, index: int, seed: int | None, spec: Spec, train: Dataset) -> Problem:
        model = self.models[index]
        return problem_of(spec, model, train, model.seeds[0] if seed is None else seed)

    def perform(self, task: Task, seconds: float, halt: threading.Event) -> str:
        """The outcome as JSON, by which it also comes from a worker or a checkpoint."""
        model, start = self.models[task.model], time.monotonic()
        spec, train = self.rows(task.model, task.seed)[:2]
        problem = self.problem(task.model, task.seed, spec, train.for_search)
        problem = replace(problem, deadline=start + seconds, halt=halt)
        with using(self.device), one_thread():
            if model.search in TREE_SEARCHES:
                finds = [(search_trees(model, problem, task.part), Noise())]
            elif is_system(spec):
                finds = search_system(spec, model, train, problem)
            else:
                island = replace(
                    problem,
                    seed=problem.seed + ISLAND_SEEDS * task.part,
                    evaluations=problem.evaluations and -(-problem.evaluations // _epochs(model)),
                )
                migrants = [self.outcome(task.model, each).best for each in task.migrants]
                finds = [search(model, island, spec.target.errors, train.groups, migrants)]
        first, *further = (
            Outcome(
                found.best,
                found.others,
                tuple(map(count_gates, found.pool)),
                getattr(found, "trials", ()),
                found.notes,
                time.monotonic() - start,
                time.monotonic() > problem.deadline or problem.cut_short.is_set(),
                noise,
                found.shrunken,
            )
            for found, noise in finds
        )
        outcome = replace(first, further=tuple(further))
        encoder = Encoder()
        document = encoder.encode(outcome)
        return json.dumps(document | {"units": encoder.units, "operators": encoder.operators})

    def outcome(self, index: int, text: str) -> Outcome:
        model, document = self.models[index], json.loads(text)
        given = model.formula.system.equations if model.formula else ()
        used = [operator for each in given for operator in operators_in(each)]
        used += [each for o in model.operators for each in (*operators_in(o.body or Number(0)), o)]
        used += [each for n in model.networks for t in n.terminals for each in operators_in(t)]
        bodiless: dict[str, Operator] = {each.name: each for each in used if each.body is None}
        outcome: Outcome = Decoder(document, bodiless.__getitem__).decode(Outcome, document, "")
        return outcome


def _epochs(model: Model) -> int:
    """Islands exchange their best once, when all have ended the first: no clock has a say."""
    return 1 if model.islands == 1 or model.networks else 2


def merged(parts: list[Outcome], model: Model, problem: Problem) -> Outcome:
    """One search's islands, or its batches of trials, as one."""
    bests = [each.best for each in parts]
    exact = best_tree(bests, problem) if model.networks and not model.measured else None
    best = exact or choose(bests, parts[0].noise.of(problem))
    return replace(
        parts[bests.index(best) if best in bests else 0],
        others=tuple(dict.fromkeys(e for each in parts for e in (each.best, *each.others))),
        trials=tuple(trial for each in parts for trial in each.trials),
        seconds=sum(each.seconds for each in parts),
        cut_short=any(each.cut_short for each in parts),
    )
