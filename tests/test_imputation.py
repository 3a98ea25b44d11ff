"""`missing = impute`."""

import numpy as np
import pytest

from lgo_dsl.workflow.assessing.imputing import Estimate, _drawn

SPEC = """
data "data.csv" {block}
input x
input z
target y {{ errors = constant }}
param c
param a
param b
model m {{ formula = c + a * x + b * z; seeds = 1; test = 0 }}
"""


def write(user, noise=1.0, rows=300):
    """x is missing where y is high, which biases a fit to the whole rows."""
    random = np.random.default_rng(0)
    z = random.normal(size=rows)
    x = 0.6 * z + 0.8 * random.normal(size=rows)
    y = 1 + 2 * x - z + noise * random.normal(size=rows)
    is_gap = random.random(rows) < 0.7 * (y > 1)
    cells = zip(np.where(is_gap, "", x.astype(str)), z, y, strict=True)
    user.write("data.csv", "x,z,y\n" + "".join(f"{a},{b},{c}\n" for a, b, c in cells))
    return is_gap


def test_a_gap_costs_no_row_and_its_doubt_is_in_the_intervals(user):
    is_gap = write(user)
    imputed, dropped = (user.run(SPEC.format(block=b)) for b in ("", "{ missing = drop }"))
    assert (imputed.result["rows"], dropped.result["rows"]) == (300, 300 - is_gap.sum())
    level, slope, _ = imputed.equation["params"]
    assert level["interval"][0] < 1 < level["interval"][1]
    assert dropped.equation["params"][0]["interval"][1] < 1
    assert slope["interval"][0] < 2 < slope["interval"][1]
    assert slope["error"] > 1 / (0.8 * 300**0.5)  # which it would be without gaps
    assert (np.isnan(user.predict(imputed)) == is_gap).all()


def test_held_out_rows_teach_the_imputation_nothing(user):
    write(user)
    rows, _ = user.rows(SPEC.format(block=""))
    train, test = rows.split(0.3, 1)
    rows.columns["z"][test.table_rows] *= -50
    again, _ = rows.split(0.3, 1)
    assert train.is_imputed.any() and (again.columns["x"] == train.columns["x"]).all()


def test_an_exact_law_is_not_blurred_by_imputed_values(user):
    write(user, noise=0)
    fitted = user.run(SPEC.format(block=""))
    assert fitted.params == pytest.approx({"c": 1, "a": 2, "b": -1})
    assert "dropped after all" in fitted.err


def test_rounding_in_a_covariance_does_not_change_the_draws():
    """As between two processors."""
    for blur in (1e-14, -1e-14):
        estimate = Estimate(np.zeros(2), np.array([[4, blur], [blur, 9]]), np.full(2, np.inf))
        wanted = [2, 3] * np.random.default_rng(0).standard_normal(2)
        assert _drawn(estimate, np.random.default_rng(0)) == pytest.approx(wanted)
