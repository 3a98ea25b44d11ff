"""The kind of target that `init` proposes. Every spec that it writes or offers must check."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint

ROWS = 120
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 2, ROWS).round(3)
SPANS = RANDOM.uniform(1, 900, ROWS).round()
EVENTS = (RANDOM.random(ROWS) < 0.7).astype(int)
COUNTS = RANDOM.negative_binomial(2, 0.4, ROWS)


def cycled(*labels):
    return np.resize(labels, ROWS)


def proposed(user, columns, target=None):
    """The targets that stand and those that are offered, and the spec."""
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    spec = user.output("init", "data.csv", "--target", target or [*columns][-1])
    user.rows(spec)
    inputs, _, rest = spec.partition("\ntarget ")
    offers = re.findall(r"((?:# \S.*\n)+)((?:#   .*\n)+)", rest)
    for lead, lines in offers:  # Follow each as a user would.
        text, lead = inputs, lead.replace("\n# ", " ")
        for name in re.findall(r"remove the input '(\w+)'", lead):
            text = re.sub(rf"^input {name}\b.*", "", text, flags=re.M)
        for key in re.findall(r'add (group = ".*")', lead):
            text = text.replace('data "data.csv"', f'data "data.csv" {{ {key} }}')
        user.rows(f"{text}\n{lines.replace('#   ', '')}model m {{ }}")
    stands, offered = (re.findall(rf"^{mark}target (.*)", spec, re.M) for mark in ("", "#   "))
    return stands, offered, spec


@pytest.mark.parametrize(
    ("columns", "stands", "offered"),
    [
        ({"y": COUNTS}, "y: count", "y"),
        ({"y_err": X[::-1] / 9, "y": np.sin(9 * X)}, "y { sigma = y_err }", "y"),
        ({"sd": X[::-1] / 9, "y": np.sin(9 * X)}, "y", "y { sigma = sd }"),
        ({"Number of falls": COUNTS + 3}, 'Number_of_falls: count from "Number of falls"', None),
        ({"person_years": SPANS, "y": COUNTS}, "y: count { exposure = person_years }", "y: count"),
        ({"years": SPANS, "y": COUNTS}, "y: count", "y: count { exposure = years }"),
        ({"y": COUNTS + 5}, "y", "y: count"),
        ({"y": RANDOM.binomial(4, 0.4, ROWS)}, "y", "y: ordinal { levels = 0, 1, 2, 3, 4 }"),
        ({"y": cycled(1, 2, 3)}, "y: ordinal { levels = 1, 2, 3 }", "y: category"),
        ({"stage": cycled(0, 2, 4)}, "stage: ordinal { levels = 0, 2, 4 }", "stage"),
        ({"species": cycled(1, 2, 3)}, "species: category", "species"),
        ({"y": cycled("oak", 'e"lm', "ash")}, "y: category", None),
        (
            {"y": cycled("Site 1", "Site 10", "Site 2")},
            "y: category",
            'y: ordinal { levels = "Site 1", "Site 2", "Site 10" }',
        ),
        (
            {"y": cycled("Severe", "None", "Mild")},
            'y: ordinal { levels = "None", "Mild", "Severe" }',
            "y: category",
        ),
        (
            {"y": cycled("IV", "IIb", "IX", "IIa")},
            'y: ordinal { levels = "IIa", "IIb", "IV", "IX" }',
            None,
        ),
        ({"y": cycled(">50", "<5", "5-50")}, 'y: ordinal { levels = "<5", "5-50", ">50" }', None),
        ({"days": SPANS, "died": EVENTS}, "died: survival { time = days }", "died: binary"),
        ({"died": EVENTS, "days": SPANS}, "died: survival { time = days }", "days"),
        ({"time": SPANS, "y": EVENTS}, "y: binary", "y: survival { time = time }"),
        ({"time": SPANS - 99, "died": EVENTS}, "died: binary", None),
        ({"weeks": SPANS, "died": EVENTS}, "died: binary", "died: survival { time = weeks }"),
        (
            {"time": SPANS, "censored": EVENTS},
            "censored: binary",
            "censored: survival { time = time; positive = 0 }",
        ),
        (
            {"time": SPANS, "status": EVENTS + 1},
            "status: survival { time = time; positive = 2 }",
            None,
        ),
        (
            {"time": SPANS, "status": np.where(EVENTS, "failed", "censored")},
            'status: survival { time = time; positive = "failed" }',
            None,
        ),
        (
            {"days": SPANS, "died": 1 * (SPANS > 800)},
            f"died: survival {{ time = days; horizon = {SPANS.max():g} }}",
            None,
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_the_kind_of_target(user, columns, stands, offered):
    found, others, spec = proposed(user, {"x": X, **columns})
    assert found == [stands]
    assert offered in (None, *others)
    is_new = re.search(": (count|ordinal|category|survival)|sigma", stands)
    assert bool(re.search(r"\n# .*\ntarget ", spec)) == bool(is_new)  # The reason.


@pytest.mark.parametrize(
    "target",
    [{"y": X * 7}, {"y [kg]": COUNTS}, {"y": RANDOM.poisson(900, ROWS)}, {"y": COUNTS - 1}],
)
def test_a_measured_number_gets_no_remark(user, target):
    assert "#" not in proposed(user, {"time": RANDOM.permutation(ROWS), **target})[2]


def test_no_search_sees_a_follow_up_time_or_another_outcome(user):
    columns = {"x": X, "os_months": SPANS, "pfs_months": SPANS / 2, "pfs_event": EVENTS[::-1]}
    stands, _, spec = proposed(user, {**columns, "os_event": EVENTS})
    assert stands == ["os_event: survival { time = os_months }"]
    rows = user.rows(spec)[0]
    assert [each.name for each in rows.inputs if each.searchable] == ["x"]
    assert (rows.times.tolist(), rows.target.tolist()) == (SPANS.tolist(), EVENTS.tolist())


def trajectories(rate, starts):
    random, times = np.random.default_rng(1), np.linspace(0, 12, 60)
    states = np.vstack([odeint(rate, start, times) for start in starts])
    states += 0.01 * states.std(axis=0) * random.standard_normal(states.shape)
    columns = {"run": np.repeat([*"ABC"][: len(starts)], 60), "t": np.tile(times, len(starts))}
    frame = pd.DataFrame(columns | dict(zip("uv", states.T, strict=False)))
    return dict(frame.sample(frac=1, random_state=0).items())


def test_states_that_drive_one_another_get_rate_equations(user):
    columns = trajectories(lambda s, _: [s[1], -s[0] - 0.1 * s[1]], [(1, 0), (0, 2), (-1, 1)])
    stands, offered, spec = proposed(user, columns, "u")
    assert (stands, offered) == (["d(u)/d(t)", "d(v)/d(t)"], ["u"])
    assert '{ group = "run" }' in spec
    assert "\ninput run" not in spec


def test_one_curve_in_time_is_only_offered_a_rate_equation(user):
    stands, offered, spec = proposed(user, trajectories(lambda s, _: -0.3 * s, [[1], [2]]))
    assert (stands, offered) == (["u"], ["d(u)/d(t)"])
    assert 'add group = "run"' in spec.replace("\n# ", " ")


def test_a_law_that_was_logged_over_time_keeps_its_plain_target(user):
    time = np.linspace(0, 12, ROWS)
    current, resistance = 2 + np.sin(time), 3 + np.cos(time)
    voltage = current * resistance + 0.01 * np.random.default_rng(2).standard_normal(ROWS)
    assert proposed(user, {"t": time, "I": current, "R": resistance, "V": voltage})[0] == ["V"]


def test_gaps_cost_no_input_and_no_row_unless_a_column_is_mostly_gaps(user):
    gappy = {f"x{n}": np.where(np.arange(ROWS) % 4 == n, np.nan, np.roll(X, n)) for n in range(4)}
    rare = np.where(np.arange(ROWS) % 3, np.nan, X)
    rows = user.rows(proposed(user, {**gappy, "rare": rare, "y": X * 7})[2])[0]
    assert ([each.name for each in rows.inputs], rows.rows) == ([*gappy], ROWS)
