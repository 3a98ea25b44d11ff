"""A validation in words, the same for the terminal and its report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.numerals import figure, interval_text, plural
from lgo_dsl.result.validation import (
    Bin,
    Cut,
    InputShift,
    Resampled,
    Subgroup,
    TargetScores,
    Validation,
)
from lgo_dsl.spec import Column

# Each with its value for a perfect calibration. F1 and accuracy are no headline.
_SCORES = {
    "c_index": ("C-index", ""),
    "auroc": ("AUROC", ""),
    "auprc": ("AUPRC", ""),
    "r2": ("R²", ""),
    "deviance_explained": ("deviance explained", ""),
    "log_loss_explained": ("log loss explained", ""),
    "loss_explained": ("loss explained", ""),
    "loss": ("mean loss", ""),
    "above": ("share above", ""),
    "log_loss": ("log loss", ""),
    "brier": ("Brier", ""),
    "rmse": ("RMSE", ""),
    "mae": ("MAE", ""),
    "chi2": ("chi²", ""),
    "dof": ("degrees of freedom", ""),
    "calibration_slope": ("calibration slope", "1"),
    "calibration_intercept": ("calibration intercept", "0"),
    "observed_expected": ("observed/expected", "1"),
    "bias": ("predicted less observed", "0"),
}
_OF_SUBGROUPS = "calibration_slope", "observed_expected", "bias", "log_loss", "above"


class Section(NamedTuple):
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def account(found: Validation) -> list[str]:
    """What became of the table's rows."""
    events = "" if found.events is None else f", with {plural(found.events, 'event')}"
    lines = [f"{found.rows:,} of {plural(found.read, 'row')} scored{events}"]
    return lines + [f"{count:,} left out: {why}" for why, count in found.left_out.items()]


def sections(found: Validation, target: Column) -> list[Section]:
    """Without the columns that are empty, or the sections."""
    horizon = f"; of the {risk_title(target)}" if target.horizon else ""
    drawn = "the rows" if found.resampled == "rows" else f"the groups of '{found.resampled}'"
    several = len(found.calibration) > 1
    listed = [
        Section(
            "Scores",
            f"of the frozen equation, with intervals from resampling {drawn}",
            ("target", "score", "value", "95% interval", "ideal"),
            [
                (each.target, title, *_cells(name, each.scores[name]), ideal)
                for each in _targets(found)
                for name, (title, ideal) in _SCORES.items()
                if name in each.scores
            ],
        ),
        _subgroups(found),
        Section(
            "Calibration",
            f"rows with like predictions{horizon}",
            ("of", "rows", "predicted", "observed", "95% interval"),
            [
                (curve.of * several, *_bin(each, curve.is_share))
                for curve in found.calibration
                for each in curve.bins
            ],
        ),
        Section(
            "Inputs",
            "mean ± standard deviation, or the label whose share changed most",
            ("input", "unit", "fitted", "now", "shift", "beyond the fitted", "missing"),
            list(map(_shift, found.shifts)),
        ),
        Section(
            "Cut-points",
            "where these rows would put each; it has moved if the two intervals do not meet",
            ("of", "argument", "unit", "fitted", "95% interval", "now", "95% interval", "", "when"),
            [(cut.target * several, *_cut(cut)) for cut in found.cuts],
        ),
    ]
    return [_without_empty_columns(each) for each in listed if each.rows]


def _without_empty_columns(section: Section) -> Section:
    kept = [at for at in range(len(section.header)) if any(row[at] for row in section.rows)]
    header, *rows = ([row[at] for at in kept] for row in (section.header, *section.rows))
    return section._replace(header=header, rows=rows)


def _targets(found: Validation | Subgroup) -> Sequence[TargetScores]:
    return found.targets or [TargetScores("", found.scores)]


def headline_of(scores: Mapping[str, Resampled]) -> tuple[str, str]:
    """Its name and its title."""
    return next((name, title) for name, (title, _) in _SCORES.items() if name in scores)


def _subgroups(found: Validation) -> Section:
    names = [headline_of(found.scores)[0], *(n for n in _OF_SUBGROUPS if n in found.scores)]
    rows = [
        (
            "(none)" if group.level is None else group.level,
            each.target,
            f"{group.rows:,}",
            "" if group.events is None else f"{group.events:,}",
            *("{} [{}]".format(*_cells(n, each.scores[n])).removesuffix(" []") for n in names),
        )
        for group in found.groups
        for each in _targets(group)
    ]
    header = found.by or "", "target", "rows", "events", *(_SCORES[name][0] for name in names)
    return Section(f"By {found.by}", "each with its 95% interval", header, rows)


def _cells(name: str, estimate: Resampled) -> tuple[str, str]:
    def written(value: float) -> str:
        is_measured = name in ("rmse", "mae", "bias", "chi2", "dof") or abs(value) > 1000
        return figure(value, 12 if name == "dof" else 3) if is_measured else f"{value:z.3f}"

    value = "undefined" if estimate.value is None else written(estimate.value)
    return value, " to ".join(map(written, estimate.interval or ()))


def _bin(each: Bin, is_share: bool) -> Sequence[str]:
    def written(value: float | None) -> str:
        return f"{value:.1%}" if is_share and value is not None else figure(value)

    ends = " to ".join(map(written, each.interval or ()))
    return f"{each.rows:,}", written(each.predicted), written(each.observed), ends


def _shift(each: InputShift) -> Sequence[str]:
    then, now = each.fitted, each.now
    if isinstance(now, dict):
        then = then if isinstance(then, dict) else {}
        label = max({**then, **now}, key=lambda x: abs(now.get(x, 0) - then.get(x, 0)), default="")
        states = [f"{x.get(label, 0):.0%} {label}" if x else "" for x in (then, now)]
        shift = "" if each.shift is None else f"{each.shift:.0%} of rows"
    else:
        states = [
            f"{figure(mean)} ± {figure(deviation, 3)}" if isinstance(mean, float) else ""
            for mean, deviation in ((then, each.fitted_deviation), (now, each.deviation))
        ]
        shift = "" if each.shift is None else f"{each.shift:+z.2f} SD"
    shares = (f"{x:.1%}" if x else "" for x in (each.outside, each.missing))
    return each.input, str(each.unit), *states, shift, *shares


def _cut(cut: Cut) -> Sequence[str]:
    then = figure(cut.threshold), interval_text(cut.interval)
    now = figure(cut.now), interval_text(cut.now_interval)
    return cut.argument, str(cut.unit), *then, *now, cut.verdict, cut.when or ""
