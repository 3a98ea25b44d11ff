"""Putting the report together."""

import re
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lgo_dsl.audit.comparison import caveat
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.export.study import count_text, matrix_of
from lgo_dsl.expression.elementary import is_condition
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import walk
from lgo_dsl.families.family import LINKS
from lgo_dsl.report import participants
from lgo_dsl.report.drawing import render, styled
from lgo_dsl.report.figures import figures_of
from lgo_dsl.report.files import FIGURE_KINDS, figure_stem
from lgo_dsl.report.mathml import typeset
from lgo_dsl.report.methods import methods
from lgo_dsl.result import cards, numerals, wording
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.params import param_table, ratio_table
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.statement import predictions_from, side_of, symbolic, with_targets
from lgo_dsl.spec import Column, Generated, Spec


@dataclass(frozen=True)
class Report:
    html: str
    pdfs: dict[str, bytes]  # by the file's name


def report_of(spec: Spec, result: Result, dataset: Dataset) -> Report:
    sections, pdfs = [], dict[str, bytes]()
    for number, (model, fitted) in enumerate(zip(spec.models, result.models, strict=True), 1):
        stem, plots = figure_stem(number, model.name), figures_of(spec, result, fitted, dataset)
        with styled():
            drawn = {k: render(plots[k].figure, stem + k) for k in FIGURE_KINDS if k in plots}
        pdfs |= {f"{stem}-{kind}.pdf": each.pdf for kind, each in drawn.items()}
        equations = fitted.system()
        legend = Legend.of(equations, spec.inputs, spec.targets)
        sections.append(
            {
                "model": fitted,
                "figures": {kind: (each.svg, *plots[kind][1:]) for kind, each in drawn.items()},
                "equations": [_typeset(fitted, *e) for e in with_targets(equations, spec.targets)],
                "definitions": [
                    (typeset(left)[0], typeset(right)) for left, right in legend.definitions.items()
                ],
                "notes": legend.notes,
                "has_conditions": any(is_condition(n) for e in equations for n in walk(e.tree)),
                "candidates": participants.candidates_text(model, dataset),
                "methods": methods(spec, model, fitted, result, dataset),
            }
        )
    html = (
        _environment()
        .get_template("report.html")
        .render(
            spec=spec,
            result=result,
            sections=sections,
            flow=participants.flow(spec, result, dataset),
            candidates=participants.candidates(spec, result, dataset),
            simulated=isinstance(spec.data.source, Generated),
        )
    )
    return Report(html, pdfs)


def _typeset(model: FittedModel, equation: Equation, target: Column) -> dict[str, Any]:
    """A formula has two forms: in its symbols, and with their values."""
    named, exposure = symbolic(model, equation), equation.exposure
    shown, below = equation.shown, predictions_from(equation, target)
    if equation.card and (total := re.search(r"\((.*)\)", shown)):  # No line holds that one term.
        shown, below = shown.replace(total[0], "total"), below | {"total": total[1]}
    return {
        "left": typeset(side_of(equation, target).left)[0],
        "exposure": typeset(f"({text(exposure)})")[0] if exposure else "",
        "opening": {"logit": "σ(", "log": "exp("}.get(equation.link or "", ""),
        "forms": [typeset(each) for each in ([text(named)] if named else []) + [shown]],
        "below": [(name, typeset(value)) for name, value in below.items()],
    }


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("lgo_dsl.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers: list[Any] = [caveat, count_text, matrix_of, param_table, ratio_table]
    helpers += [numerals.figure, numerals.interval_text, numerals.plural]
    environment.globals |= {each.__name__: each for each in helpers}
    environment.globals |= {"words": wording, "links": LINKS, "cards": cards}
    return environment
