"""The audit, on formulas with nothing to fit, so that every threshold is known."""

import numpy as np
import pytest
from sklearn import metrics

from lgo_dsl.audit.anchors import audit
from lgo_dsl.audit.finding import GateFinder
from lgo_dsl.audit.profile import Profile
from lgo_dsl.expression.elementary import GREATER
from lgo_dsl.expression.tree import Number, Variable
from lgo_dsl.families.gaussian import Gaussian
from lgo_dsl.families.kinds import score
from lgo_dsl.spec import Anchor
from lgo_dsl.units.unit import ONE


@pytest.fixture
def audited(user):
    random = np.random.default_rng(0)
    columns = {"x": np.linspace(-100, 300, 401), "T": np.linspace(35, 41, 401)}
    counts = {"count": random.integers(0, 6, 401), "sex": random.choice(["f", "m"], 401)}
    user.table(columns | counts | {"y": random.random(401)})

    def audit(formula, *anchors, keys=("median",)):
        fitted = user.run(
            'use lgo\ndata "data.csv"\ninput T: [degC]\ninput *\ntarget y\n'
            + "".join(f"anchor {anchor}\n" for anchor in anchors)
            + f"model m {{ formula = {formula}; seeds = 1..2 }}"
        )
        return [row[key] for row in fitted.model["audit"] for key in keys]

    return audit


@pytest.mark.parametrize(
    ("cut", "anchor", "deviation", "band"),
    [  # The first three are rows of the paper's Table 5.
        (69.9, 65, 0.076, "green"),
        (20.5, 24, 0.147, "yellow"),
        (29.9, 150, 0.801, "red"),
        (110, 100, 0.1, "green"),
        (80, 100, 0.2, "yellow"),
        (-55, -50, 0.1, "green"),
    ],
)
def test_deviation_and_band(audited, cut, anchor, deviation, band):
    found = audited(f"x > {cut}", f"x > {anchor}", keys=("deviation", "band"))
    assert found == [pytest.approx(deviation, abs=2e-3), band]


def test_where_zero_is_arbitrary_the_deviation_is_a_share_of_the_spread(audited):
    keys = "deviation", "band", "basis"
    assert audited("x > 19", "x > 0", keys=keys) == [pytest.approx(19 / 380), "green", "spread"]
    expected = [pytest.approx(1.5 / 5.7), "red", "spread"]
    assert audited("T > 39.5 [degC]", "T > 38 [degC]", keys=keys) == expected
    assert audited("T > 39.5 [degC]", "T > 311.15 [K]", keys=keys) == expected


def test_a_gate_that_parts_whole_numbers_as_the_anchor_does_is_green(audited):
    assert audited("count > 1.5", "count >= 2", keys=("deviation", "band")) == [0.25, "green"]
    assert audited("count > 1.5", "count > 2", keys=("deviation", "band")) == [0.25, "red"]


def test_anchors_and_gates_are_matched_one_to_one(audited):
    assert audited("(x > 200) + (x > 98)", "x > 100", "x > 110", "x > 190") == [98, None, 200]
    assert audited("x > 98", "T > 38 [degC]", keys=("band", "incidence")) == ["absent", 0]


def test_the_condition_counts_before_nearness(audited):
    crossed = '(sex == "m" and x > 88) + (sex == "f") * lgo_hard(x, 1, 102)'
    assert audited(crossed, 'x > 102 when sex == "m"', 'x > 88 when sex != "m"') == [88, 102]
    assert audited('sex == "m" and x > 88', 'x > 88 when sex == "f"') == [None]
    by_count = "(count > 2.5) * (x > 10) + (count < 2.5) * (x > 20)"
    assert audited(by_count, "x > 20 when count >= 3", "x > 10 when 3 > count") == [10, 20]


def test_the_side_is_where_the_target_is_raised(audited):
    formula = "(x > 50) - 2 * lgo_hard(x, 1, 150) - (250 > x)"
    assert audited(formula, "x > 50", "x > 150", "x > 250", keys=["opposed"]) == [
        False,
        True,
        False,
    ]


def test_an_anchor_in_moles_needs_only_a_molar_mass(user):
    spec = """
        data random(50)
        input g: [mmol/L] in 4..9 { molar_mass = 180.156 [g/mol] }
        target y = g > 100 [mg/dL]
        anchor g >= 100 [mg/dL]
        model m { formula = g > 110 [mg/dL] }
    """
    (row,) = user.run(spec).model["audit"]
    assert (row["anchor"], row["deviation"]) == pytest.approx((5.5507, 0.1), rel=1e-4)


def test_quartiles_and_incidence_are_over_the_seeds():
    x, cuts = Variable("x"), [0.4, 0.45, 0.5, 0.7, 0.52]
    finder = GateFinder({"x": np.linspace(0, 1, 50)}, {"x": ONE}, ONE, 50, {})
    runs = [finder.gates(each) for each in (x, x, x, *(GREATER(x, Number(cut)) for cut in cuts))]
    (row,) = audit([Anchor(x, ">", 0.5, ONE)], runs, Profile())
    assert row.incidence == 5 / 8
    assert [row.q1, row.median, row.q3] == pytest.approx([0.45, 0.5, 0.52])


def test_metrics_are_scikit_learns():
    target, prediction = np.random.default_rng(0).random((2, 40))
    found = score(Gaussian(target, np.ones(40)), prediction)
    assert found.r2 == pytest.approx(metrics.r2_score(target, prediction))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(target, prediction))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(target, prediction))
