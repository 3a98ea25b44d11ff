"""`lgo-dsl predict`."""

import csv
import io
import math
from dataclasses import replace
from pathlib import Path

from lgo_dsl.cli.terminal import warn
from lgo_dsl.errors import Notice
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result.store import load
from lgo_dsl.workflow.predict import predict_rows


def predictions_csv(
    run: Path,
    data: Path,
    model: str | None,
    size: int | None,
    sheet: str | None,
    decimal: str | None,
    plugins: Plugins,
) -> tuple[str, list[Notice]]:
    warn((result := load(run, plugins)).cautions)
    equation = result.model(model).of_size(size).prediction
    dialect = replace(result.schema.dialect, decimal=decimal or result.schema.dialect.decimal)
    schema = replace(result.schema, dialect=dialect)
    predictions, flags, notices = predict_rows(equation, schema, data, sheet)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(("prediction", "flag"))
    values = ("" if math.isnan(each) else each for each in predictions.tolist())
    writer.writerows(zip(values, flags, strict=True))
    return text.getvalue(), notices
