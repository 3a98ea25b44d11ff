"""The names of a report's files. A run folder needs them without the wait for Matplotlib."""

import re
from collections.abc import Sequence

REPORT_FILE = "report.html"
FIGURES = "figures"
FIGURE_KINDS = (
    "curves",
    "effects",
    "gates",
    "trajectories",
    "phase",
    "accuracy",
    "fit",
    "pulls",
    "survival",
)


def figure_stem(number: int, model: str) -> str:
    """The number keeps apart names that a file system would not."""
    return f"{number}-{re.sub('[^A-Za-z0-9_]+', '_', model)[:40]}"


def report_files(models: Sequence[str]) -> list[str]:
    """All that the report of these models may have, from the run folder."""
    stems = [figure_stem(*each) for each in enumerate(models, 1)]
    return [REPORT_FILE, *(f"{FIGURES}/{s}-{kind}.pdf" for s in stems for kind in FIGURE_KINDS)]
