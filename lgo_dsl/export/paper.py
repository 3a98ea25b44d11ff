"""LaTeX for a manuscript, with amsmath and booktabs: a model's equations, and its tables."""

from collections.abc import Sequence

from lgo_dsl.export import latex_results
from lgo_dsl.export.latex import BREAK, definitions_latex, equation_latex
from lgo_dsl.export.latex_math import quantity_math
from lgo_dsl.export.latex_table import breakable as breakable
from lgo_dsl.export.latex_table import mark as mark
from lgo_dsl.export.latex_table import numerals, unit_cell, with_floats_placed
from lgo_dsl.export.latex_table import table as table
from lgo_dsl.export.latex_text import escape
from lgo_dsl.families.gaussian import ChiSquaredScores
from lgo_dsl.result.cards import risk_title
from lgo_dsl.result.legend import Legend
from lgo_dsl.result.numerals import figure
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.result.statement import baseline_value, symbolic, with_targets
from lgo_dsl.result.wording import SHRUNKEN
from lgo_dsl.spec import Column
from lgo_dsl.units.unit import ONE

_UNBROKEN_LINES = 16
HEADING = "% Needs \\usepackage{amsmath,booktabs}\n"
_SIGNS = {
    r"\sigma\!": r"$\sigma(t) = 1/(1 + e^{-t})$",
    r"\mathbf{1}": r"$\mathbf{1}[\cdot]$ is 1 where its condition holds and 0 elsewhere",
}


def run_latex(result: Result) -> str:
    """The text of equation.tex."""
    models = (f"\n% {escape(m.name)}\n{_model(result, m, m.system())}" for m in result.models)
    return HEADING + with_floats_placed("".join(models))


def model_latex(result: Result, model: FittedModel, equation: Equation) -> str:
    """With its fellows, if the equation is one of several."""
    equations = model.equations if len(model.equations) > 1 else (equation,)
    return HEADING + with_floats_placed(_model(result, model, equations))


def _model(result: Result, model: FittedModel, equations: Sequence[Equation]) -> str:
    targets = result.schema.all_targets
    legend = Legend.of(equations, result.schema.inputs, targets)
    text = _equations(model, equations, targets)
    if legend.values:
        text += "with\n" + _display(definitions_latex(legend.values, text), numbered=False)
    prediction = _prediction(equations[0], targets[0])
    if signs := [meaning for sign, meaning in _SIGNS.items() if sign in text]:
        text += f"where {', and '.join(signs)}.\n"
    sentences = prediction, legend.readings(breakable, unit_cell), legend.kelvin_note(breakable)
    if words := " ".join(filter(None, (*sentences, *map(_chi_squared, equations)))):
        text += f"{{\\raggedright {words}\\par}}\n"
    if legend.shrunken:
        text += f"{SHRUNKEN}\n"
    return (
        text
        + latex_results.card_tables(model, equations[0], targets[0])
        + latex_results.params_table(model, equations)
        + latex_results.ratios_table(model, equations)
        + latex_results.thresholds_table(model, equations)
        + latex_results.audit_table(model)
    )


def _equations(model: FittedModel, equations: Sequence[Equation], targets: Sequence[Column]) -> str:
    """A formula comes in its symbols first."""
    forms = [
        equation_latex(each.target or target.name, form, each.link, each.exposure, target.rate)
        if (form := symbolic(model, each))
        else None
        for each, target in with_targets(equations, targets)
    ]
    pairs = list(zip(forms, equations, strict=True))
    text = "".join(_display(form or each.latex, numbered=True) for form, each in pairs)
    fitted = "".join(_display(each.latex, numbered=False) for form, each in pairs if form)
    return text + (fitted and f"or, with the fitted values,\n{fitted}")


def _prediction(equation: Equation, target: Column) -> str:
    """How it follows from an equation that gives something else."""
    baselines = [quantity_math(baseline_value(each), ONE) for each in equation.intercepts]
    if equation.link == "hazard":
        risk = rf"1 - \exp(-\exp({baselines[0]} + \ln\mathrm{{HR}}))"
        return f"The {breakable(risk_title(target))} is ${risk}$."
    if equation.link == "ordinal":
        pairs = zip(baselines, target.levels[1:], strict=True)
        values = ", ".join(f"${value}$ for {breakable(level)}" for value, level in pairs)
        return (
            rf"The probability of a level or any higher is $1/(1 + e^{{-(\alpha + \eta)}})$, "
            rf"where $\alpha$ is {values}."
        )
    if equation.link == "category":
        return (
            rf"Each $\eta$ is the log-odds of a label of {breakable(target.name)} against "
            rf"{breakable(target.levels[0])}, for which $\eta = 0$. "
            r"A label's probability is $e^{\eta} / \sum_j e^{\eta_j}$."
        )
    return ""


def _chi_squared(equation: Equation) -> str:
    if not isinstance(fit := equation.fit, ChiSquaredScores):
        return ""
    return (
        rf"For {breakable(equation.target or '')}, $\chi^2$ is {numerals(figure(fit.chi2))} "
        f"with {fit.dof:,} degrees of freedom."
    )


def _display(math: str, numbered: bool) -> str:
    star = "" if numbered else "*"
    if math.count(BREAK) < _UNBROKEN_LINES:
        return f"\\begin{{equation{star}}}\n{math}\n\\end{{equation{star}}}\n"
    # Unlike `aligned`, this can go on over a page.
    inner = math.removeprefix("\\begin{aligned}\n").removesuffix("\n\\end{aligned}")
    lines = inner.replace(BREAK, r" \nonumber" + BREAK)
    return (
        f"\\begingroup\\allowdisplaybreaks\n\\begin{{align{star}}}\n{lines}\n"
        f"\\end{{align{star}}}\n\\endgroup\n"
    )
