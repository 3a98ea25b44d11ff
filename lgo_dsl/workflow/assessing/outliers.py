"""The rows that a fit left out as wrong, named so that the user can look at them."""

from lgo_dsl.data.dataset import Dataset
from lgo_dsl.errors import Notice
from lgo_dsl.fit.problem import Problem
from lgo_dsl.result.numerals import figure, plural
from lgo_dsl.spec import Model
from lgo_dsl.workflow.running.tasks import Outcome

MOST_NAMED = 20


def outlier_notices(
    model: Model, outcome: Outcome, problem: Problem, rows: Dataset
) -> list[Notice]:
    if not outcome.noise.outliers or rows.lines is None:
        return []
    predicted = problem.predict(outcome.best)
    named = {
        f"line {rows.lines[row]} ({figure(rows.target[row], 6)}, where the equation gives "
        f"{figure(predicted[row], 3)})": None
        for row in outcome.noise.outliers
    }
    listed = ", ".join([*named][:MOST_NAMED]) + ", ..." * (len(named) > MOST_NAMED)
    message = (
        f"{model.name}: the fit leaves out {plural(len(named), 'row')} far from all the others' "
        f"pattern: {listed}; scores still count every row, and errors = constant fits them all"
    )
    return [Notice("outlier", message)]
