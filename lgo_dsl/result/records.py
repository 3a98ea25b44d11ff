"""What a run found. These records are result.json, field for field."""

from dataclasses import dataclass, field

from lgo_dsl.audit.anchors import AuditRow
from lgo_dsl.audit.checks import Check
from lgo_dsl.audit.comparison import Baseline, Difference
from lgo_dsl.audit.gates import Gate
from lgo_dsl.audit.params import Covariance, FittedParam
from lgo_dsl.audit.profile import Profile
from lgo_dsl.audit.ratios import EffectRatio
from lgo_dsl.audit.recovery import Recovery, StudyResult
from lgo_dsl.audit.stability import TermFrequency
from lgo_dsl.data.dataset import Grouping, RowCounts
from lgo_dsl.errors import InputError, Notice, suggest
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.tree import Expression, Number
from lgo_dsl.families.family import LINKS, LinkName
from lgo_dsl.families.kinds import Scores
from lgo_dsl.result.cards import Card
from lgo_dsl.result.schema import Schema
from lgo_dsl.spec import Anchor, Column, Missing, WeightKind

FORMAT = 1


@dataclass(frozen=True)
class Equation:
    text: str  # a valid formula, at full precision
    shown: str  # the same, with the digits that its accuracy needs
    latex: str
    size: int
    gates: tuple[Gate, ...]
    params: tuple[FittedParam, ...]
    fit: Scores | None  # on the rows that it was fitted to
    tree: Expression
    link: LinkName | None = None  # with it, `text`, `shown` and `tree` give log-odds or a log rate
    exposure: Expression | None = None  # by which a rate is multiplied
    shrunken: bool = False  # whether its numbers were fitted to a reference, and not to the rows
    covariance: Covariance = ()  # of the delivered equation's params; None where one has no error
    sandwich: bool = False  # whether that allows for groups, survey weights or uneven noise
    target: str | None = None  # its name; of a category, the label
    errors: str | None = None
    intercepts: tuple[float, ...] = ()  # of ordered levels; or the log hazard by the horizon
    card: Card | None = None
    # The rest is known for a delivered equation alone.
    form: Expression | None = None  # the tree, with its fitted numbers by name
    derived: tuple[FittedParam, ...] = ()
    ratios: tuple[EffectRatio, ...] = ()
    dispersion: float | None = None  # a variance, its share of the squared mean, or a count's alpha
    freedom: float | None = None  # of the params' variances, where it is finite
    # These two are not saved.
    checks: tuple[Check, ...] = field(default=(), compare=False)
    shown_tree: Expression = field(default=Number(0.0), compare=False)

    @property
    def prediction(self) -> Expression:
        """What `predict` gives for a number or a risk. Labels take more: see `outputs_of`."""
        if self.link == "hazard":
            hazard = op.EXP(op.ADD(Number(self.intercepts[0]), self.tree))
            return op.SUBTRACT(Number(1.0), op.EXP(op.NEGATE(hazard)))
        inverse = LINKS[self.link].inverse if self.link else None
        mean = inverse(self.tree) if inverse else self.tree
        return mean if self.exposure is None else op.MULTIPLY(self.exposure, mean)


@dataclass(frozen=True)
class Run:
    seed: int
    seconds: float
    train: Scores | None
    test: Scores | None
    equation: Equation
    pool_gates: tuple[int, ...] = ()  # how many gates each of the search's top-ranked trees has
    equations: tuple[Equation, ...] = ()  # if the model has several
    tests: tuple[Scores | None, ...] = ()  # of each of those


@dataclass(frozen=True)
class Score:
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class FittedModel:
    name: str
    search: str
    test: float  # the fraction of rows that each run held out
    equation: Equation
    front: tuple[Equation, ...]
    runs: tuple[Run, ...]
    audit: tuple[AuditRow, ...]
    recovery: Recovery | None = None  # of a gradient search on a computed target
    baselines: tuple[Baseline, ...] = ()
    comparisons: tuple[Difference, ...] = ()  # with each baseline, and each later model
    checks: tuple[Check, ...] = ()
    terms: tuple[TermFrequency, ...] = ()
    # For each equation of the front: the mean test R² or AUROC of the seeds' best within its size.
    front_tests: tuple[float | None, ...] = ()
    errors: str | None = None  # what was fitted: constant, relative, robust, bernoulli, ...
    outliers: int = 0  # how many rows the fit left out
    equations: tuple[Equation, ...] = ()  # for each target or label; `equation` is the first
    discrimination: Score | None = (
        None  # the first score, with an interval that allows for the search
    )

    def system(self, size: int | None = None) -> tuple[Equation, ...]:
        if len(self.equations) > 1 and size is not None:
            raise InputError(f"'{self.name}' has several equations, and only one size of each")
        return self.equations if len(self.equations) > 1 else (self.of_size(size),)

    @property
    def scores(self) -> list[Scores | None]:
        """What its accuracy is judged by: the test rows, where any were held out."""
        return [run.test for run in self.runs] if self.test else [self.equation.fit]

    def of_size(self, size: int | None) -> Equation:
        """The delivered equation, or the largest of the front that is no larger than `size`."""
        if size is None:
            return self.equation
        if fitting := [equation for equation in self.front if equation.size <= size]:
            return fitting[-1]
        sizes = ", ".join(str(equation.size) for equation in self.front)
        raise InputError(f"no equation of '{self.name}' is so small; the sizes are: {sizes}")


@dataclass(frozen=True)
class Declarations:
    """What a later audit needs of the spec, to read anchors and rows as the run did."""

    inputs: tuple[Column, ...]  # all of them, whether or not an equation reads them
    target: Column
    anchors: tuple[Anchor, ...]
    offered: tuple[str, ...]  # the inputs that some model may use, so that a gap in one counts
    missing: Missing
    where: Expression | None
    weight: Column | None
    weight_kind: WeightKind | None
    targets: tuple[Column, ...] = ()  # if there are several
    group: Column | None = None


@dataclass(frozen=True)
class Provenance:
    spec_sha256: str
    data_sha256: str  # of the file; where there is none, of the values
    libraries: dict[str, str]  # the version of each
    settings: tuple[str, ...] | None = None  # each KEY=VALUE that overrode the spec


@dataclass(frozen=True)
class Result:
    version: str
    rows: int
    warnings: tuple[Notice, ...]
    models: tuple[FittedModel, ...]
    schema: Schema
    studies: tuple[StudyResult, ...] = ()
    counts: RowCounts | None = None
    provenance: Provenance | None = None
    declarations: Declarations | None = None
    profile: Profile = field(default_factory=Profile)
    partial: bool = False  # whether an interrupt ended the searches early
    spec_copied: bool = True  # whether the run wrote its folder's spec.lgo, or found it there
    grouping: Grouping | None = None

    @property
    def cautions(self) -> list[Notice]:
        """What whoever uses it later should be told again."""
        return [
            Notice("partial", "this is the partial result of an interrupted run")
        ] * self.partial

    def model(self, name: str | None) -> FittedModel:
        names = [model.name for model in self.models]
        if name in names or (name is None and len(names) == 1):
            return self.models[names.index(name) if name else 0]
        hint = f"choose one with --model: {', '.join(names)}"
        if name is None:
            raise InputError(f"this run has {len(names)} models; {hint}")
        raise InputError(f"this run has no model '{name}'; {suggest(name, names, hint)}")
