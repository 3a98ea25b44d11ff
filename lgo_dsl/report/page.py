"""Putting the report together."""

from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lgo_dsl.audit.anchors import anchored
from lgo_dsl.audit.comparison import caveat
from lgo_dsl.data.dataset import Dataset
from lgo_dsl.export.study import count_text, matrix_of
from lgo_dsl.expression.elementary import is_condition
from lgo_dsl.expression.text import name_text, text
from lgo_dsl.expression.tree import walk
from lgo_dsl.families.family import LINKS
from lgo_dsl.families.kinds import headline
from lgo_dsl.report import curves, figures
from lgo_dsl.report.drawing import Drawing, render, styled
from lgo_dsl.report.files import FIGURE_KINDS, figure_stem
from lgo_dsl.report.mathml import typeset
from lgo_dsl.report.methods import methods
from lgo_dsl.result import numerals, wording
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.params import param_table
from lgo_dsl.result.records import FittedModel, Result
from lgo_dsl.spec import Generated, Spec

MOST_PANELS = 18


@dataclass(frozen=True)
class Report:
    html: str
    pdfs: dict[str, bytes]  # by the file's name


def report_of(spec: Spec, result: Result, dataset: Dataset) -> Report:
    sections, pdfs = [], dict[str, bytes]()
    for number, (model, fitted) in enumerate(zip(spec.models, result.models, strict=True), 1):
        stem = figure_stem(number, model.name)
        with styled():
            drawings = _drawings(spec, result, fitted, dataset, stem)
        pdfs |= {f"{stem}-{kind}.pdf": each.pdf for kind, each in drawings.items()}
        equation = fitted.equation
        legend = Legend.of([equation], spec.inputs, [spec.target])
        sections.append(
            {
                "model": fitted,
                "svg": {kind: each.svg for kind, each in drawings.items()},
                "exposure": equation.exposure and typeset(f"({text(equation.exposure)})")[0],
                "terms": typeset(equation.shown),
                "definitions": [
                    (typeset(left)[0], typeset(right)) for left, right in legend.definitions.items()
                ],
                "notes": legend.notes,
                "has_conditions": any(map(is_condition, walk(equation.tree))),
                "methods": methods(spec, model, fitted, result, dataset),
            }
        )
    target, link = name_text(spec.target.name), dataset.family.link
    html = (
        _environment()
        .get_template("report.html")
        .render(
            spec=spec,
            result=result,
            sections=sections,
            left=typeset(LINKS[link].left.format(target) if link else target)[0],
            simulated=isinstance(spec.data.source, Generated),
        )
    )
    return Report(html, pdfs)


def _drawings(
    spec: Spec, result: Result, model: FittedModel, dataset: Dataset, stem: str
) -> dict[str, Drawing]:
    equation, rows = model.equation, curves.sample(dataset.completed)
    found = (
        curves.partial_effect(gate, equation, spec, rows) for gate in equation.gates[:MOST_PANELS]
    )
    effects = list(filter(None, found))
    matches = anchored(spec.anchors, equation.gates, result.profile)
    anchors = {gate: cut for gate, (_, cut) in matches.items()}
    drawn = {
        "gates": figures.gates_figure(effects, anchors, spec.target) if effects else None,
        "accuracy": figures.accuracy_figure(model),
        "fit": figures.fit_figure(curves.predictions(spec, model, dataset), spec.target),
    }
    return {kind: render(each, stem + kind) for kind in FIGURE_KINDS if (each := drawn[kind])}


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("lgo_dsl.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers: list[Any] = [caveat, headline, count_text, matrix_of, param_table]
    helpers += [numerals.figure, numerals.interval_text, numerals.plural]
    environment.globals |= {each.__name__: each for each in helpers}
    environment.globals |= {"words": wording, "links": LINKS, "most_panels": MOST_PANELS}
    return environment
