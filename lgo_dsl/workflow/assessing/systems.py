"""From the outcomes of a model of several equations to its record."""

from collections.abc import Mapping
from dataclasses import replace

from lgo_dsl.audit.anchors import audit
from lgo_dsl.errors import Notice
from lgo_dsl.families.kinds import headline
from lgo_dsl.result.records import FittedModel, Run
from lgo_dsl.workflow.assessing.evidence import profile_on
from lgo_dsl.workflow.assessing.fronts import term_frequencies
from lgo_dsl.workflow.assessing.members import Labels, Members, Targets
from lgo_dsl.workflow.running.posing import problem_of
from lgo_dsl.workflow.running.tasks import Job, Outcome


class SystemAssembler:
    def __init__(self, job: Job, index: int, outcomes: Mapping[int | None, Outcome]) -> None:
        self._job, self._index, self._model = job, index, job.models[index]
        self._spec, self._outcomes, self.notices = job.spec, outcomes, list[Notice]()
        self._members = {seed: self._members_of(seed) for seed in outcomes}

    def model(self) -> FittedModel:
        spec, model, everything = self._spec, self._model, self._job.rows(self._index, None)[1]
        runs = {seed: self._run(seed) for seed in self._outcomes if seed is not None}
        best = max(runs, key=lambda seed: headline(runs[seed].train) or 0)
        source = self._members[None if None in self._outcomes else best]
        equations = source.delivered([*runs.values()])
        self.notices += source.notices
        gates = [[gate for each in run.equations for gate in each.gates] for run in runs.values()]
        whole = problem_of(spec, model, everything, 0)
        whole = replace(whole, columns=everything.columns, units=spec.units)
        terms = [
            replace(term, target=equation.target)
            for at, equation in enumerate(equations)
            for term in term_frequencies(equation, [r.equations[at] for r in runs.values()], whole)
        ]
        return FittedModel(
            model.name,
            "formula" if model.formula else model.search,
            model.test,
            equations[0],
            equations[:1],
            tuple(runs.values()),
            audit(spec.anchors, gates, profile_on(gates, everything, {})),
            terms=() if model.formula and not model.formula.holes else tuple(terms),
            errors=equations[0].errors,
            outliers=sum(len(each.noise.outliers) for each in source.outcomes),
            equations=equations,
        )

    def _members_of(self, seed: int | None) -> Members:
        spec, train, _ = self._job.rows(self._index, seed)
        given = spec, self._model, self._outcomes[seed].members, train
        if spec.target.rate:
            from lgo_dsl.workflow.assessing.rates import Rates  # Diffrax loads slowly.

            return Rates(*given)
        return Labels(*given) if spec.target.type == "category" else Targets(*given)

    def _run(self, seed: int) -> Run:
        members, test = self._members[seed], self._job.rows(self._index, seed)[2]
        equations, seconds = members.described(), self._outcomes[seed].seconds
        tests = members.scores(equations, test) if test.rows else [None] * len(equations)
        first = equations[0]
        return Run(seed, seconds, first.fit, tests[0], first, (), equations, tuple(tests))
