"""From the outcomes of the searches to fitted models and studies. Some may be missing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from lgo_dsl.audit.recovery import CellResult, StudyResult, compare, course
from lgo_dsl.data.dataset import Dataset, with_known_levels
from lgo_dsl.errors import Notice
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import names_in
from lgo_dsl.families.kinds import Scores, score
from lgo_dsl.fit.devices import one_thread
from lgo_dsl.fit.problem import Problem
from lgo_dsl.result.records import Equation, FittedModel, Run
from lgo_dsl.select.noise import whole_length
from lgo_dsl.spec import Spec
from lgo_dsl.workflow.assessing.equations import describe, describe_front
from lgo_dsl.workflow.assessing.evidence import audit_on, deliver, profile_on
from lgo_dsl.workflow.assessing.fronts import held_out_scores, term_frequencies
from lgo_dsl.workflow.assessing.outliers import outlier_notices
from lgo_dsl.workflow.assessing.systems import SystemAssembler
from lgo_dsl.workflow.loading.study import position_of
from lgo_dsl.workflow.running.posing import all_duplicates, constant_inputs
from lgo_dsl.workflow.running.systems import is_system
from lgo_dsl.workflow.running.tasks import Job, Outcome, Task, merged
from lgo_dsl.workflow.running.trees import Truth


class Assembler:
    def __init__(self, job: Job, outcomes: Mapping[Task, Outcome]) -> None:
        self._job, self.notices = job, list[Notice]()
        self._parts: dict[tuple[int, int | None], list[Outcome]] = {}
        for task in sorted(outcomes, key=lambda each: each.part):
            self._parts.setdefault((task.model, task.seed), []).append(outcomes[task])

    def models(self) -> dict[str, FittedModel]:
        """Those for which some seed has an outcome."""
        with one_thread():  # On small products, threads mostly wait for one another.
            return {
                model.name: self._model(index, seeds)
                for index, model in enumerate(self._job.spec.models)
                if (seeds := [seed for seed in model.seeds if (index, seed) in self._parts])
            }

    def studies(self) -> tuple[StudyResult, ...]:
        """Those whose every cell has an outcome for each seed."""
        job, indices, done = self._job, count(len(self._job.spec.models)), []
        for study in job.spec.studies:
            own = [next(indices) for _ in study.cells]
            if all(
                (index, seed) in self._parts for index in own for seed in job.models[index].seeds
            ):
                cells = [self.cell(index) for index in own]
                done.append(StudyResult(study.name, tuple(cells), compare(cells)))
        return tuple(done)

    def cell(self, index: int) -> CellResult:
        job, model = self._job, self._job.models[index]
        parts = [part for seed in model.seeds for part in self._parts[index, seed]]
        if any(part.cut_short for part in parts):
            message = "`time` cut a study's trials short, so its counts may be low"
            self.notices.append(Notice("time", message))
        trials = [trial for part in parts for trial in part.trials]
        recovery = Truth(*job.rows(index, None)[:2]).recovery(model.networks, trials)
        position = position_of(job.cells[index - len(job.spec.models)])
        return CellResult(*position, recovery, course(each.ratios for each in trials))

    def _model(self, index: int, seeds: list[int]) -> FittedModel:
        job, model = self._job, self._job.models[index]
        spec, everything, _ = job.rows(index, None)
        for name in constant_inputs(model, everything):
            self.notices.append(Notice("constant", f"'{name}' never varies, so it is left out"))
        duplicates = all_duplicates(spec, everything)
        for name, (original, line) in duplicates.items():
            how = "is a linear function of" if line else "parts the rows just as"
            how += f" '{original}', but for rounding" if line else f" '{original}' does"
            self.notices.append(Notice("duplicate", f"'{name}' {how}, so it is left out"))
        if is_system(spec):
            sources = [*seeds, *[None] * ((index, None) in self._parts)]
            system = SystemAssembler(
                job, index, {each: self._outcome(index, each) for each in sources}
            )
            fitted = system.model()
            self.notices += system.notices
            return fitted
        runs, outcomes, lengths = zip(*(self._run(index, seed) for seed in seeds), strict=True)
        # Without a search on all rows, the best seed is told by its training rows alone.
        source = None if (index, None) in self._parts else seeds[int(np.argmin(lengths))]
        train = everything if source is None else job.rows(index, source)[1]
        outcome, problem = self._outcome(index, source), job.problem(index, source, spec, train)
        rivals = [outcome] if source is None else outcomes
        gates = [run.equation.gates for run in runs]
        self.notices += outlier_notices(model, outcome.noise, train)
        problem = _as_fitted(outcome, problem)
        train = train.take(outcome.noise.kept(train.rows)) if outcome.noise.outliers else train
        equation, notices = deliver(outcome, gates, problem, train, spec, model)
        self.notices += [replace(n, message=f"{model.name}: {n.message}") for n in notices]
        # A seed may have had an input that is a copy of another on all rows.
        whole = replace(
            problem, columns=everything.columns, units=spec.units, family=everything.family
        )
        # `fit` is the score on all rows, as readers of a result take it.
        fit, errors = _scored(equation, spec, everything), _errors(spec, outcome, problem)
        equation = replace(equation, fit=fit, shrunken=outcome.shrunken, errors=errors)
        others = [e for each in rivals for e in (each.best, *each.others)]
        others = [each for each in others if {*names_in(each)} <= {*problem.columns}]
        front = describe_front(equation, others, problem, spec, model)
        if outcome.noise.outliers:
            front = tuple(replace(each, fit=_scored(each, spec, everything)) for each in front)
        is_searched = not model.formula or model.formula.holes
        recovery = None
        if model.networks and not model.measured and spec.target.definition is not None:
            trials = [trial for each in outcomes for trial in each.trials]
            recovery = Truth(spec, everything).recovery(model.networks, trials)
        return FittedModel(
            model.name,
            "formula" if model.formula else model.search,
            model.test,
            equation,
            front,
            runs,
            audit_on(spec.anchors, gates, everything, profile_on(gates, everything, duplicates)),
            recovery,
            terms=term_frequencies(equation, [r.equation for r in runs], whole)
            if is_searched
            else (),
            front_tests=self._front_tests(index, front, dict(zip(seeds, outcomes, strict=True))),
            checks=equation.checks,
            errors=errors,
            outliers=len(outcome.noise.outliers),
            equations=(equation,),
        )

    def _front_tests(
        self, index: int, front: Sequence[Equation], outcomes: Mapping[int, Outcome]
    ) -> tuple[float | None, ...]:
        if not self._job.models[index].test or len(front) < 2:
            return ()
        sizes, scores = [each.size for each in front], []
        for seed, outcome in outcomes.items():
            spec, train, test = self._job.rows(index, seed)
            problem = _as_fitted(outcome, self._job.problem(index, seed, spec, train))
            scores.append(held_out_scores(sizes, (outcome.best, *outcome.others), problem, test))
        means = np.array(scores, float).mean(axis=0).tolist()
        return tuple(each if np.isfinite(each) else None for each in means)

    def _run(self, index: int, seed: int) -> tuple[Run, Outcome, float]:
        spec, train, test = self._job.rows(index, seed)
        outcome, problem = self._outcome(index, seed), self._job.problem(index, seed, spec, train)
        fitted, model = _as_fitted(outcome, problem), self._job.models[index]
        equation = describe(outcome.best, fitted, spec, model)
        fit = _scored(equation, spec, train)
        equation = replace(equation, fit=fit, shrunken=outcome.shrunken)
        test = with_known_levels(test, equation.tree)
        predicted = evaluate(equation.tree, test.columns, spec.units, spec.target.unit, test.rows)
        if failed := np.isnan(predicted).sum():
            message = f"the equation of seed {seed} has no value on {failed} of its test rows"
            self.notices.append(Notice("undefined", f"{spec.models[index].name}: {message}"))
        tested = score(replace(test.family, intercepts=equation.intercepts), predicted)
        run = Run(seed, outcome.seconds, equation.fit, tested, equation, outcome.pool_gates)
        return run, outcome, whole_length(outcome.best, outcome.noise, problem)

    def _outcome(self, index: int, seed: int | None) -> Outcome:
        model, (outcome, *others) = self._job.models[index], self._parts[index, seed]
        if others:
            problem = self._job.problem(index, seed, *self._job.rows(index, seed)[:2])
            outcome = merged([outcome, *others], model, problem)
        self.notices += [Notice("search", f"{model.name}: {note}") for note in outcome.notes]
        if outcome.cut_short:
            message = "a search reached its share of `time`, so another run may give another result"
            self.notices.append(Notice("time", f"{model.name}: {message}"))
        return outcome


def _as_fitted(outcome: Outcome, problem: Problem) -> Problem:
    """Without its outliers, and in the family that the search chose."""
    posed = outcome.noise.of(problem)
    return replace(posed, family=posed.family.refitted(posed.predict(outcome.best)))


def _errors(spec: Spec, outcome: Outcome, fitted: Problem) -> str:
    is_robust = outcome.noise.outliers or spec.target.errors == "robust"
    return "robust" if is_robust and not outcome.noise.relative else fitted.family.errors


def _scored(equation: Equation, spec: Spec, rows: Dataset) -> Scores | None:
    """On the rows that it was fitted to."""
    eta = evaluate(equation.tree, rows.columns, spec.units, spec.target.unit, rows.rows)
    return score(replace(rows.family, intercepts=equation.intercepts), eta, len(equation.params))
