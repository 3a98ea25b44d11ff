"""The methods that an equation is held against. Each gives predictions, or log-odds."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import fault
from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.kinds import Scores, headline, held_out, score
from lgo_dsl.families.regression import regress
from lgo_dsl.spec import Model

MAX_CELLS = 5_000_000  # of a training table
MAX_LABELS = 50  # of a category; rarer ones share a coefficient
POINT_CUTS = (0.05, 0.2, 0.8, 0.95)  # AutoScore's quantiles
MAX_POINTS = 100
MAX_SCORED = 20  # inputs of a points score

Predictor = Callable[[Dataset], Floats]


def score_baseline(
    kind: str, train: Dataset, test: Dataset, inputs: Sequence[str], seed: int = 0
) -> Scores | None:
    """The test scores of `linear`, `boosting`, `ebm` or `points`, fitted on the training rows."""
    if train.rows > (most := rows_for(kind, len(inputs))):
        train = train.take(np.random.default_rng(seed).choice(train.rows, most, replace=False))
    varying = [name for name in inputs if (train.columns[name] != train.columns[name][0]).any()]
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        # scikit-learn's trees take a tiny variance for none.
        scale = 1.0 if train.family.link else float(train.target.std()) or 1.0
        fit = _METHODS[kind].fit if varying else _linear
        predict = fit(replace(train, target=train.target / scale), varying, seed)
        pieces = np.array_split(np.arange(test.rows), 1 + test.rows // most)
        predicted = scale * np.hstack([predict(test.take(rows)) for rows in pieces])
        family = test.family
        return score(
            held_out(train.family, predict(train), family) if family.has_intercepts else family,
            predicted,
        )


def rows_for(kind: str, inputs: int) -> int:
    """The most training rows that it is given."""
    return min(_METHODS[kind].rows, max(MAX_CELLS // max(inputs, 1), 5000))


def name_of(kind: str, rows: Dataset) -> str:
    return _PEERS[rows.kind].regression if kind == "linear" else _METHODS[kind].name


def require_baselines(models: Iterable[Model]) -> None:
    for model in models:
        if "ebm" in model.baselines and find_spec("interpret") is None:
            hint = "pip install interpret-core, which is the extra lgo-dsl[ebm]"
            raise fault(model.place, "the baseline ebm needs a library that is not installed", hint)


def _encoder(train: Dataset, inputs: Sequence[str], binned: bool = False) -> Predictor:
    """To a matrix of standardised numbers, and of indicators for labels and bins."""

    def blocks(name: str) -> Predictor:
        values = train.columns[name]
        if values.dtype.kind == "U":
            labels, counts = np.unique(values, return_counts=True)
            common = labels[np.argsort(-counts, kind="stable")[:MAX_LABELS]]
            return lambda rows: 1.0 * (rows.columns[name][:, None] == common)
        if binned:
            cuts = np.quantile(values, POINT_CUTS, method="inverted_cdf", weights=train.weights)
            cuts = np.unique(values)[1:] if len(np.unique(values)) <= 5 else np.unique(cuts)
            return lambda rows: np.eye(len(cuts) + 1)[np.digitize(rows.columns[name], cuts)]
        mean = np.average(values, weights=train.weights)
        spread = np.sqrt(np.average((values - mean) ** 2, weights=train.weights)) or 1.0
        return lambda rows: (rows.columns[name][:, None] - mean) / spread

    parts = [blocks(name) for name in inputs]
    return lambda rows: np.hstack([np.empty((rows.rows, 0)), *(part(rows) for part in parts)])


def _regress(matrix: Floats, train: Dataset) -> tuple[float, Floats]:
    """The intercept and slopes. Under a link, the ridge is that of scikit-learn's default C = 1."""
    family, columns = train.family.unpenalised, np.vstack([np.ones(train.rows), matrix.T])
    ridge = np.r_[0, np.full(matrix.shape[1], float(bool(family.link)))]
    found = regress(family, columns, ridge)
    for _ in range(10 * family.has_intercepts):
        family = family.refitted(found.fitted)
        found = regress(family, columns, ridge, found.fitted)
    intercept, *slopes = found.coefficients
    return float(intercept), np.array(slopes)


def _linear(train: Dataset, inputs: Sequence[str], seed: int) -> Predictor:
    if train.kind == "category":
        from sklearn.linear_model import LogisticRegression

        return _fitted(LogisticRegression(max_iter=1000), train, inputs)
    encode = _encoder(train, inputs)
    intercept, slopes = _regress(encode(train), train)
    return lambda rows: intercept + encode(rows) @ slopes


def _fitted(estimator: Any, train: Dataset, inputs: Sequence[str]) -> Predictor:
    """Survival is Poisson's on the cumulative hazard. Ordered levels are regressed on by number."""
    encode, exposure = _encoder(train, inputs), getattr(train.family, "exposure", 1.0)
    weights = train.family.prior_weights * exposure
    given = weights if (weights != 1).any() else None
    estimator.fit(encode(train), train.target / exposure, sample_weight=given)
    if train.kind == "category":
        return lambda rows: _log_odds(estimator, encode(rows), len(train.levels))
    if train.kind == "ordinal":
        return lambda rows: train.family.eta(estimator.predict(encode(rows)))
    return lambda rows: _PEERS[train.kind].eta(estimator, encode(rows))


def _log_odds(estimator: Any, matrix: Floats, labels: int) -> Floats:
    chances = np.full((labels, len(matrix)), 1e-6)  # for a label that it never saw
    chances[estimator.classes_.astype(int)] = estimator.predict_proba(matrix).T.clip(1e-12)
    return np.log(chances[1:] / chances[0])


def _boosting(train: Dataset, inputs: Sequence[str], seed: int) -> Predictor:
    from sklearn import ensemble

    peer = _PEERS[train.kind]
    estimator = getattr(ensemble, f"HistGradientBoosting{peer.estimator}")
    return _fitted(estimator(loss=peer.loss, random_state=seed), train, inputs)


def _ebm(train: Dataset, inputs: Sequence[str], seed: int) -> Predictor:
    from interpret import glassbox

    peer = _PEERS[train.kind]
    estimator = getattr(glassbox, f"ExplainableBoosting{peer.estimator}")
    options = {"objective": peer.objective, "random_state": seed % 2**31, "n_jobs": 1}
    return _fitted(estimator(**options), train, inputs)


def _points(train: Dataset, inputs: Sequence[str], seed: int) -> Predictor:
    """AutoScore's steps, with a rule where it has a person read the parsimony plot."""
    from sklearn.ensemble import RandomForestRegressor  # On 0 and 1, its splits are Gini's.

    blocks = [_encoder(train, [name])(train) for name in inputs]
    forest = RandomForestRegressor(max_features="sqrt", min_samples_leaf=5, random_state=seed)
    forest.fit(np.hstack(blocks), train.target, train.weights)
    owners = np.repeat(np.arange(len(inputs)), [block.shape[1] for block in blocks])
    order = np.argsort(-np.bincount(owners, forest.feature_importances_), kind="stable")
    ranked = [inputs[index] for index in order[:MAX_SCORED]]
    inner, validation = train.split(0.2, seed)
    merits = [
        headline(score(validation.family, _score_card(inner, ranked[: count + 1])(validation))) or 0
        for count in range(len(ranked))
    ]
    fewest = 1 + next(i for i, merit in enumerate(merits) if merit >= max(merits) - 0.005)
    return _score_card(train, ranked[:fewest])


def _score_card(train: Dataset, inputs: Sequence[str]) -> Predictor:
    """Whole points for each bin, from 0 up, and a regression on their total."""
    encoders = [_encoder(train, [name], binned=True) for name in inputs]
    blocks = [encode(train) for encode in encoders]
    ends = np.cumsum([block.shape[1] for block in blocks])
    effects = [
        each - each.min() for each in np.split(_regress(np.hstack(blocks), train)[1], ends[:-1])
    ]
    point = sum(each.max() for each in effects) / MAX_POINTS or 1.0

    def total(rows: Dataset) -> Floats:
        points = [
            e(rows) @ np.round(each / point) for e, each in zip(encoders, effects, strict=True)
        ]
        return np.sum(points, axis=0)[:, None]

    intercept, slopes = _regress(total(train), train)
    return lambda rows: intercept + total(rows) @ slopes


class _Peer(NamedTuple):
    """How other libraries are asked for one kind of target."""

    regression: str
    estimator: str
    loss: str  # scikit-learn's
    objective: str  # InterpretML's
    eta: Callable[[Any, Floats], Floats]


_PEERS = {
    "number": _Peer(
        "linear regression", "Regressor", "squared_error", "rmse", lambda e, x: e.predict(x)
    ),
    "binary": _Peer(
        "logistic regression",
        "Classifier",
        "log_loss",
        "log_loss",
        lambda e, x: e.decision_function(x),
    ),
    "count": _Peer(
        "Poisson regression",
        "Regressor",
        "poisson",
        "poisson_deviance",
        lambda e, x: np.log(e.predict(x)),
    ),
}
_PEERS |= {
    "survival": _PEERS["count"]._replace(regression="Cox regression"),
    "ordinal": _PEERS["number"]._replace(regression="proportional odds regression"),
    "category": _PEERS["binary"]._replace(regression="multinomial regression"),
}


class _Method(NamedTuple):
    name: str
    fit: Callable[[Dataset, Sequence[str], int], Predictor]
    rows: int


_METHODS = {
    "linear": _Method("linear regression", _linear, 100_000),
    "boosting": _Method("gradient boosting", _boosting, 100_000),
    "ebm": _Method("EBM", _ebm, 10_000),
    "points": _Method("points score (our implementation of AutoScore)", _points, 20_000),
}
