"""Putting the report together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter

from lgo_dsl.audit.comparison import caveat
from lgo_dsl.export.study import count_text, matrix_of
from lgo_dsl.expression.elementary import is_condition
from lgo_dsl.expression.text import text
from lgo_dsl.expression.tree import walk
from lgo_dsl.families.family import LINKS
from lgo_dsl.highlighting import LgoLexer
from lgo_dsl.report import participants
from lgo_dsl.report.drawing import as_pdf, as_svg
from lgo_dsl.report.figures import FittedRows, figures_of
from lgo_dsl.report.files import figure_stem
from lgo_dsl.report.mathml import typeset
from lgo_dsl.report.methods import methods
from lgo_dsl.result import cards, numerals, wording
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.params import param_table, ratio_table
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.statement import predictions_from, side_of, symbolic, with_targets
from lgo_dsl.spec import Column, Generated


@dataclass(frozen=True)
class Report:
    html: str
    pdfs: dict[str, bytes]  # by the file's name


def report_of(result: Result, rows: FittedRows) -> Report:
    spec, dataset = rows
    sections = [_section(result, model, rows) for model in result.models]
    html = template("report.html").render(
        spec=spec,
        result=result,
        sections=sections,
        highlighted=Markup(highlight(spec.text, LgoLexer(), HtmlFormatter(nowrap=True))),
        flow=participants.flow(spec, result, dataset),
        candidates=participants.candidates(spec, result, dataset),
        simulated=isinstance(spec.data.source, Generated),
    )
    pdfs = {
        f"{section['stem']}-{kind}.pdf": as_pdf(plot.figure)
        for section in sections
        for kind, plot in section["plots"].items()
    }
    return Report(html, pdfs)


def fragment_of(result: Result, models: Sequence[FittedModel], rows: FittedRows | None) -> str:
    """Those models' parts of the report, to stand inside another page."""
    sections = [_section(result, model, rows) for model in models]
    return template("fragment.html").render(result=result, sections=sections)


def _section(result: Result, model: FittedModel, rows: FittedRows | None) -> dict[str, Any]:
    index, equations, targets = (
        result.models.index(model),
        model.system(),
        result.schema.all_targets,
    )
    stem, plots = figure_stem(index + 1, model.name), figures_of(result, model, rows)
    legend = Legend.of(equations, result.schema.inputs, targets)
    stated = rows and rows.spec.models[index]
    return {
        "model": model,
        "stem": stem,
        "plots": plots,
        "figures": {k: (as_svg(p.figure, stem + k), p.title, p.caption) for k, p in plots.items()},
        "equations": [_typeset(model, *each) for each in with_targets(equations, targets)],
        "definitions": [
            (typeset(left)[0], typeset(right)) for left, right in legend.definitions.items()
        ],
        "notes": legend.notes,
        "has_conditions": any(is_condition(n) for e in equations for n in walk(e.tree)),
        "candidates": participants.candidates_text(stated, rows.dataset) if rows and stated else "",
        "methods": rows and stated and methods(rows.spec, stated, model, result, rows.dataset),
    }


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


def template(name: str) -> Template:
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
    return environment.get_template(name)
