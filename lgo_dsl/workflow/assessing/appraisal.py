"""Fitted models beside the baselines and one another, on the same splits, and their self-checks."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from lgo_dsl.audit import checks
from lgo_dsl.audit.comparison import Baseline, Difference, Method, difference
from lgo_dsl.data.dataset import Dataset, with_known_levels
from lgo_dsl.errors import Notice
from lgo_dsl.expression.lowering import evaluate
from lgo_dsl.expression.tree import Expression, operators_in
from lgo_dsl.families.kinds import Scores
from lgo_dsl.result.codec import Decoder, Encoder, Malformed
from lgo_dsl.result.records import FittedModel
from lgo_dsl.spec import Model, Spec
from lgo_dsl.workflow.assessing.baselines import name_of, rows_for, score_baseline
from lgo_dsl.workflow.assessing.resampling import discrimination


def appraise(
    spec: Spec, dataset: Dataset, models: Sequence[FittedModel]
) -> tuple[tuple[FittedModel, ...], list[Notice]]:
    appraiser = _Appraiser(spec, dataset)
    pairs = enumerate(zip(spec.models, models, strict=True))
    done = tuple(appraiser.appraise(model, fitted, models[i + 1 :]) for i, (model, fitted) in pairs)
    return done, appraiser.notices


class _Appraiser:
    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        self._spec, self._dataset = spec, dataset
        self._papers = {model.name for model in spec.models if model.protocol}
        self._known: dict[object, Scores | None] = {}  # Models often share their baselines.
        self.notices: list[Notice] = []

    def appraise(
        self, model: Model, fitted: FittedModel, later: Sequence[FittedModel]
    ) -> FittedModel:
        dataset, inputs = self._dataset, (model.formula or model).inputs
        if model.baselines and not model.test:
            message = f"{model.name}: baselines are compared on held-out rows, and test = 0"
            self.notices.append(Notice("baseline", message))
        is_compared = model.test and not self._spec.target.rate
        kinds = dict.fromkeys(("linear", *model.baselines) if is_compared else ())
        tests: dict[str, list[Scores | None]] = {kind: [] for kind in kinds}
        everything = dataset.completed
        agreements = self._agreements(fitted.equation.tree, (fitted.equation.fit, everything))
        for run in fitted.runs:
            train, test = dataset.split(model.test, run.seed)
            held = with_known_levels(test, run.equation.tree)
            agreements += self._agreements(run.equation.tree, (run.train, train), (run.test, held))
            for kind in kinds:
                if (key := (kind, model.test, run.seed, *inputs)) not in self._known:
                    self._known[key] = self._baseline(kind, train, test, inputs, run.seed)
                tests[kind].append(self._known[key])
        limits = {kind: rows_for(kind, len(inputs)) for kind in kinds}
        baselines = tuple(
            Baseline(
                name_of(kind, dataset),
                tuple(tests[kind]),
                most if most < train.rows else None,
            )
            for kind, most in limits.items()
        )
        pairs = [(run.train, run.test) for run in fitted.runs]
        verdicts = (
            *checks.rmse_at_least_mae([fitted.equation.fit, *(s for pair in pairs for s in pair)]),
            *checks.recomputed(agreements),
            *checks.train_test_gap(pairs),
            *fitted.checks,
        )
        self.notices += [
            Notice("check", f"{model.name}: {c.message}") for c in verdicts if not c.passed
        ]
        comparisons = _comparisons(fitted, baselines, later, self._papers)
        fitted = replace(fitted, discrimination=discrimination(self._spec, fitted, everything))
        return replace(fitted, baselines=baselines, comparisons=comparisons, checks=verdicts)

    def _baseline(
        self, kind: str, train: Dataset, test: Dataset, inputs: Sequence[str], seed: int
    ) -> Scores | None:
        try:
            return score_baseline(kind, train, test, inputs, seed)
        except Exception as error:  # Whatever another library raises, the search's work is kept.
            cause = str(error).partition("\n")[0] or type(error).__name__
            message = f"the baseline {name_of(kind, train)} failed: {cause}"
            self.notices.append(Notice("baseline", message))
            return None

    def _agreements(self, tree: Expression, *claims: tuple[Scores | None, Dataset]) -> list[bool]:
        try:
            saved, units, unit = _as_saved(tree), self._spec.units, self._spec.target.unit
        except Malformed:
            return [False]
        return [
            checks.agrees(scores, on.family.mean(values), on.target, on.weights)
            for scores, on in claims
            if scores and scores.root_mean_square is not None and not self._spec.target.rate
            for values in [evaluate(saved, on.columns, units, unit, on.rows)]
        ]


def _as_saved(tree: Expression) -> Expression:
    """The tree that a reader of result.json gets."""
    encoder = Encoder()
    document = {
        "tree": encoder.encode(tree),
        "units": encoder.units,
        "operators": encoder.operators,
    }
    read = json.loads(json.dumps(document))
    bodiless = {each.name: each for each in operators_in(tree) if each.body is None}
    saved: Expression = Decoder(read, bodiless.__getitem__).decode(Expression, read["tree"], "tree")
    return saved


def _comparisons(
    model: FittedModel,
    baselines: Sequence[Baseline],
    later: Sequence[FittedModel],
    papers: Collection[str],
) -> tuple[Difference, ...]:
    """`papers` names the models that follow the paper's protocol, and so its test."""
    own = {run.seed: run.test for run in model.runs}

    def compared(
        tests: Mapping[int, Scores | None], name: str, is_baseline: bool
    ) -> Difference | None:
        is_papers = model.name in papers and (is_baseline or name in papers)
        method: Method = "Wilcoxon" if is_papers else "corrected t"
        return difference(own, tests, name, is_baseline, model.test, method)

    found = [
        compared(dict(zip(own, each.tests, strict=True)), each.name, True) for each in baselines
    ] + [
        compared({run.seed: run.test for run in each.runs}, each.name, False)
        for each in later
        if each.test == model.test  # A seed's split is the same only then.
    ]
    return tuple(filter(None, found))
