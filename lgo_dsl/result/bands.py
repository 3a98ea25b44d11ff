"""95% intervals of a prediction, and of a new observation, from the params' covariance."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy

from lgo_dsl.audit.wald import propagated
from lgo_dsl.errors import InputError
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.compute import Columns, Floats
from lgo_dsl.expression.lowering import evaluate, lower
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Expression,
    Leaf,
    Level,
    Number,
    PerLevel,
    Role,
    Variable,
    has_levels,
    map_leaves,
)
from lgo_dsl.fit.system import with_values
from lgo_dsl.result.records import Equation
from lgo_dsl.units.unit import ONE, Unit

TAILS = np.array([[0.025], [0.975]])


def require_band(equation: Equation) -> None:
    if equation.link in ("ordinal", "category"):
        raise InputError("a label has no interval; the columns p_LABEL say how sure each is")
    if equation.form is None:
        raise InputError(
            "an interval needs the covariance of the fitted numbers, which is saved for the "
            "delivered equation alone, and was not by earlier releases; fit the spec again, "
            "and leave out --size"
        )
    if equation.params and not equation.covariance:
        count = len(equation.params)
        raise InputError(f"an interval needs a covariance, and these {count:,} params have none")
    if equation.intercepts and has_levels(equation.form):
        raise InputError("an interval needs the error of the baseline, which `per` does not give")


@np.errstate(all="ignore")
def spread_of_values(
    equation: Equation, columns: Columns, units: Mapping[str, Unit], unit: Unit, rows: int
) -> tuple[Floats, Floats]:
    """The equation's values, with any baseline, and their standard errors, by the delta method."""
    assert equation.form is not None
    form, values = equation.form, dict(columns)
    names = [
        each.name if each.level is None else f"{each.name}{ANONYMOUS}{each.level}"
        for each in equation.params
    ]

    def numbers(leaf: Leaf) -> Expression:
        if not isinstance(leaf, PerLevel):
            return leaf
        own = (
            Number(x, role=Role.REAL, name=f"{leaf.label}{ANONYMOUS}{label}")
            for label, x in leaf.values
        )
        terms = map(op.MULTIPLY, own, (Level(leaf.name, label) for label, _ in leaf.values))
        return op.total(*terms)

    lowered = map_leaves(lower(form, units, unit), numbers)
    if equation.link == "hazard":
        lowered = op.ADD(lowered, Number(equation.intercepts[0], role=Role.REAL, name=names[-1]))
    covariance = np.array(equation.covariance, float).reshape(len(names), len(names))
    is_held = [each.flag == "bound" for each in equation.params]
    covariance[is_held], covariance[:, is_held] = 0, 0
    eta, variances = propagated(lowered, values, names, covariance)
    return eta + np.zeros(rows), np.sqrt(variances) + np.zeros(rows)


@np.errstate(all="ignore")
def band(
    equation: Equation, columns: Columns, units: Mapping[str, Unit], unit: Unit, rows: int
) -> Floats:
    """(2, rows), of the prediction. Near a step it spans what the cut's own interval allows."""
    assert equation.form is not None
    eta, errors = spread_of_values(equation, columns, units, unit, rows)
    base = evaluate(equation.form, columns, units, unit, rows)
    shifts = [np.zeros(rows)] + [
        evaluate(with_values(equation.form, {each.name: end}), columns, units, unit, rows) - base
        for each in equation.params
        if each.error is None and not each.flag
        for end in each.interval or ()
        if end is not None
    ]
    ends = eta + scipy.special.stdtrit(equation.freedom or np.inf, TAILS) * errors
    ends += np.array([np.nanmin(shifts, axis=0), np.nanmax(shifts, axis=0)])
    if equation.link == "hazard":
        return -np.expm1(-np.exp(ends))
    if equation.link in (None, "ordinal", "category"):
        return ends
    mean = replace(equation, tree=Variable(ANONYMOUS)).prediction
    return np.array(
        [
            evaluate(mean, {**columns, ANONYMOUS: end}, {**units, ANONYMOUS: ONE}, ONE, rows)
            for end in ends
        ]
    )


@np.errstate(all="ignore")
def new_observations(
    equation: Equation, means: Floats, errors: Floats, sigmas: Floats | None
) -> Floats:
    """(2, rows). `errors` are those of the equation's own values."""
    dispersion, quantiles = (
        _dispersion(equation),
        scipy.special.stdtrit(equation.freedom or np.inf, TAILS),
    )
    if equation.link == "log":
        from scipy.stats import nbinom  # It loads slowly.

        size = 1 / np.maximum((1 + dispersion) * np.exp(errors**2) - 1, 1e-9)
        return np.asarray(nbinom.ppf(TAILS, size, size / (size + means)))
    if equation.errors == "relative":
        shape = 1 / (
            (dispersion + (errors / means) ** 2) * (quantiles / scipy.special.ndtri(TAILS)) ** 2
        )
        return np.sort(means * scipy.special.gammaincinv(shape, TAILS) / shape, axis=0)
    return means + quantiles * np.sqrt((dispersion if sigmas is None else sigmas**2) + errors**2)


def _dispersion(equation: Equation) -> float:
    """A formula with nothing to fit has only its scores to go by."""
    if equation.dispersion is not None or equation.errors == "poisson":
        return equation.dispersion or 0.0
    is_plain = equation.errors in ("constant", "robust") and not equation.params
    return getattr(equation.fit, "rmse", np.nan) ** 2 if is_plain else np.nan
