"""A target that changes smoothly in time, and so may follow a rate equation."""

import re
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.data.dataset import is_missing
from lgo_dsl.data.trajectories import rows_of_each
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.text import name_text
from lgo_dsl.spec import Column, is_time
from lgo_dsl.workflow.proposing.error_bars import error_bars
from lgo_dsl.workflow.proposing.proposal import Offered, TargetProposal

SHORTEST = 5  # rows of a trajectory
DISTINCT = 0.9  # of its times
MOST_STATES, MOST_ROWS, ROWS_A_TERM = 6, 20_000, 5
# The mean squared step over the variance: 2 for noise, and near 0 for a curve in many steps.
SMOOTH = 1.0
# A rate law must leave at most this share of the variance, and of what a plain law leaves.
UNEXPLAINED, OF_A_PLAIN_LAW = 0.02, 0.1

_TIME = re.compile(r"(?i)t|(elapsed_?)?(time(_\w+)?|sec|second|minute|hour|day|week|month|year)s?")

Trajectories = list[NDArray[np.intp]]


def of_series(found: Offered) -> list[TargetProposal]:
    numbers = [each for each in found.inputs if each.kind == "number"]
    numbers = [each for each in numbers if each not in error_bars(found)]
    target = found.values[found.target.name]
    for time in (each for each in numbers if is_time(each.unit) or _TIME.fullmatch(each.name)):
        ways = {
            header: runs
            for header, groups in _groupings(found, time)
            if (runs := _trajectories(found.values[time.name], groups))
            if _roughness(target, runs) < SMOOTH
        }
        # Rows of different trajectories that lie side by side in time make needless steps.
        steps = {
            header: _steps(target, runs) * (2 if header else 1) for header, runs in ways.items()
        }
        if ways:
            header = min(steps, key=steps.__getitem__)
            others = [each for each in numbers if each != time and each.header != header]
            return [_proposal(found, time, others, ways[header], header)]
    return []


def _groupings(found: Offered, time: Column) -> list[tuple[str | None, NDArray[Any] | None]]:
    if found.subjects:
        return [found.subjects]
    labels_first = sorted(found.inputs, key=lambda each: each.kind == "number")
    return [(None, None), *((c.header, found.values[c.name]) for c in labels_first if c != time)]


def _trajectories(times: Floats, groups: NDArray[Any] | None) -> Trajectories:
    """None, unless every one has enough rows, nearly all at a time of their own."""
    if np.isnan(times).any() or (groups is not None and is_missing(groups).any()):
        return []
    if groups is not None and SHORTEST * len(np.unique(groups)) > len(times):
        return []
    runs = list(rows_of_each(times, groups))
    least = (max(SHORTEST, DISTINCT * len(rows)) for rows in runs)
    return runs if all(len(set(times[r])) >= n for r, n in zip(runs, least, strict=True)) else []


def _steps(values: Floats, runs: Trajectories) -> float:
    """The sum of their squares."""
    return sum((np.diff(each) ** 2).sum() for each in _seen(values, runs))


def _seen(values: Floats, runs: Trajectories) -> list[Floats]:
    return [each for rows in runs if len(each := values[rows][~np.isnan(values[rows])])]


def _roughness(values: Floats, runs: Trajectories) -> float:
    """Von Neumann's ratio. It is NaN for a column that is fixed in each trajectory."""
    steps = _steps(values, runs)
    return steps / sum(x.var() * len(x) for x in _seen(values, runs)) if steps else np.nan


def _proposal(
    found: Offered, time: Column, others: list[Column], runs: Trajectories, header: str | None
) -> TargetProposal:
    target = found.target
    roughness = {each.name: _roughness(found.values[each.name], runs) for each in others}
    states = [target, *(each for each in others if roughness[each.name] < SMOOTH)]
    is_shown = not any(each >= SMOOTH for each in roughness.values()) and _drive_one_another(
        [found.values[each.name] for each in states], found.values[time.name], runs
    )
    states = states if len(states) <= MOST_STATES else states[:1]
    lines = (f"target d({name_text(each.name)})/d({name_text(time.name)})" for each in states)
    listed = " and ".join(f"'{each.name}'" for each in states)
    within = f" within each '{header}'" if header else ""
    reason = (
        f"{listed} change smoothly over '{time.name}'{within}, and explain the rate of "
        f"'{target.name}' far better than the others explain its value."
    )
    doubt = f"'{target.name}' changes smoothly over '{time.name}'{within}. For a rate equation"
    settings = [c for c in found.inputs if c.header == header and not _only_names(c, found)]
    reads = (time, *states, *settings)
    return TargetProposal(tuple(lines), None, reason * is_shown, doubt, reads, group=header)


def _only_names(column: Column, found: Offered) -> bool:
    """A dose that tells the runs apart is an input too, and their number is not."""
    if column.kind != "number":
        return True
    return not column.unit.factors and bool(
        (np.diff(np.unique(found.values[column.name])) == 1).all()
    )


def _drive_one_another(states: list[Floats], times: Floats, runs: Trajectories) -> bool:
    """Whether the first follows from a rate that is quadratic in them all, and not from the rest.

    The rate is integrated, since noise would drown a slope between two rows.
    """
    if not 2 <= len(states) <= MOST_STATES:
        return False
    table = np.column_stack([*states, times])
    whole = (rows[~np.isnan(table[rows]).any(axis=1)][:MOST_ROWS] for rows in runs)
    runs = [rows for rows in whole if len(rows) >= SHORTEST]
    runs = runs[: 1 + np.searchsorted(np.cumsum([*map(len, runs)]), MOST_ROWS)]
    if not runs:
        return False
    table = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    parts = [table[rows] for rows in runs]
    integrals = [
        scipy.integrate.cumulative_trapezoid(
            _monomials(each[:, :-1], 2), each[:, -1], axis=0, initial=0
        )
        for each in parts
    ]
    used = np.vstack(parts)
    if len(used) < ROWS_A_TERM * integrals[0].shape[1]:
        return False
    # Each trajectory has a start of its own, which centring takes out.
    centred = [np.vstack([x - x.mean(axis=0) for x in each]) for each in (integrals, parts)]
    by_rate = _unexplained(centred[0], centred[1][:, 0])
    by_value = _unexplained(_monomials(used[:, 1:], 3), used[:, 0])
    return by_rate < min(UNEXPLAINED * float(centred[1][:, 0].var()), OF_A_PLAIN_LAW * by_value)


def _monomials(columns: Floats, degree: int) -> Floats:
    factors = [np.ones(len(columns)), *columns.T]
    return np.column_stack(
        [np.prod(each, axis=0) for each in combinations_with_replacement(factors, degree)]
    )


def _unexplained(terms: Floats, target: Floats) -> float:
    """The mean squared residual of least squares."""
    return float(np.mean((target - terms @ np.linalg.lstsq(terms, target)[0]) ** 2))
