"""The rows that a fit left out as wrong, named so that the user can look at them."""

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.result.numerals import plural
from lgo_dsl.select.noise import Noise
from lgo_dsl.spec import Model

MOST_NAMED = 20


def outlier_notices(model: Model, noise: Noise, rows: Dataset) -> list[Notice]:
    """By line alone, because a result holds no row's values."""
    if not noise.outliers or rows.lines is None:
        return []
    named = list(dict.fromkeys(f"line {rows.lines[row]}" for row in noise.outliers))
    listed = ", ".join(named[:MOST_NAMED]) + ", ..." * (len(named) > MOST_NAMED)
    message = (
        f"{model.name}: the fit leaves out {plural(len(named), 'row')} far from the pattern of all "
        f"the others ({listed}); the scores count every row, and errors = constant fits them all"
    )
    return [Notice("outlier", message)]
