"""LaTeX that compiles, fits the page and says what the equation says."""

import random
import re
from itertools import product

from programs import needs, run_latex
from test_export import awkward_text

from lgo_dsl.audit.recovery import CellResult, Ratio, StudyResult, recovery_of
from lgo_dsl.export.latex import equation_latex
from lgo_dsl.export.latex_text import escape, upright
from lgo_dsl.export.study import study_files
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import number_text
from lgo_dsl.expression.tree import Level, Number, Variable, walk
from lgo_dsl.units.unit import ONE, Unit

CLINIC = r"""
    use lgo
    data random(200)
    input g: [mg/dL] in 60..200
    input T: [degC] in 35..41
    input `HbA1c (%)`: [%] in 4..9
    input eGFR: [mL/min/m^2] in 20..120
    input ill: binary
    unit hospitalisations
    input stays: [hospitalisations] in 0..9
    anchor stays > 2 [hospitalisations]
    let rise = T - 37 [degC]
    target died: binary = g > 100 [mg/dL]
    anchor g >= 110 [mg/dL] when ill { source = "R&D \input{x} example.org/a_guide_100%" }
    anchor T < 38 [degC] { source = "<script>" }
    anchor eGFR < 60 [mL/min/m^2]
    model `R&D` {
        formula = (2e-5 [1/K] * rise - (g > 100 [mg/dL] or not ill) + 2 * (T > 38.2 [degC])
            + lgo_hard(g, 20 [dL/mg], 65 [mg/dL]) / sqrt(abs(-T / 3 [K]))^3
            + 0.1 [1/%] * lgo_soft(`HbA1c (%)`, 2 [1/%], 6.5 [%]))
        seeds = 1
    }
"""


def test_a_short_equation_is_one_line_with_its_units(user):
    spec = "data grid(9)\ninput dose: [mg/dL] in 1..5\ntarget y = dose / 1 [mg/dL]\n"
    fitted = user.run(spec + "model m { formula = 2e-5 * (dose >= 3 [mg/dL]) }")
    assert fitted.equation["latex"] == (
        r"y = 2 \times 10^{-5} \cdot "
        r"\mathbf{1}\!\left[{\text{dose}} \geq 3\,\text{mg}/\text{dL}\right]"
    )


def test_a_long_equation_has_its_link_its_gates_and_its_lets_defined_below(user):
    fitted = user.run(CLINIC)
    latex = user.output("export", fitted.folder, "--format", "latex")
    assert latex.partition("\n")[2] in (fitted.folder / "equation.tex").read_text("utf-8")
    plain = re.sub(r"\\(text|left|right|mathbf|[!,])|[{}& ]", "", latex)
    for line in (
        r"P(died)=\sigma(z)",
        r"g_g,ill=1[g>100mg/dL\lor\lnotill]",
        r"g_g=\sigma(20dL/mg\cdot(g-65mg/dL))",
        r"rise=T-37^\circC",
    ):
        assert line in plain
    assert re.search(
        r"\\toprule.*Anchor.*\\midrule.*110.*9\.1\\%.*green.*\\bottomrule", latex, re.S
    )


def test_a_negative_term_turns_the_sign_before_it():
    x, y = Variable("x"), Variable("y")
    inner = op.SUBTRACT(op.ADD(x, op.MULTIPLY(Number(-2), y)), Number(-3))
    assert equation_latex("z", op.SUBTRACT(inner, op.ADD(Number(-1), x))) == (
        r"z = x - 2 \cdot y + 3 - \left(-1 + x\right)"
    )


def test_a_gate_never_takes_the_name_of_an_input():
    gates = [op.GREATER(Variable("age"), Number(cut)) for cut in range(9)]
    total = Variable("g_age")
    for gate in gates:
        total = op.ADD(total, gate)
    defined = re.findall(r"^(\S+) = \{\}", equation_latex("y", total), re.M)
    assert len({*defined, r"{g_{\text{age}}}"}) == len(defined) + 1 == len(gates) + 2


def test_a_notebook_gets_no_command_inside_text():
    math = equation_latex("y", op.ADD(Variable("heart_rate (%) R&D ΔT"), Level("a\\b", "$<^>~")))
    assert not re.search(r"\\text\{[^}]*[\\$]|ensuremath", math)


def any_tree(draw, nodes):
    """Of about so many nodes, with no regard for units."""
    names = "x", "lambda", "heart_rate", "MMMMMMMMMMMM", "Mean of the two systolic readings, " * 3
    units = ONE, Unit.named("mmol") / Unit.named("L"), Unit.named("points") / Unit.named("m") ** 3
    if nodes < 2:
        number = Number(
            float(f"{draw.gauss() * 10 ** draw.randint(-9, 3):.6g}"), draw.choice(units)
        )
        return draw.choice([number, Variable(draw.choice(names)), Level(*draw.sample(names, 2))])
    operator = draw.choice([*op.ELEMENTARY.values(), *[op.ADD, op.MULTIPLY, op.DIVIDE] * 6])
    first = draw.randrange(nodes)
    sizes = (nodes - 1,) if len(operator.roles) == 1 else (first, nodes - 1 - first)
    return operator(*(any_tree(draw, size) for size in sizes))


def test_no_part_of_a_long_equation_is_lost_or_left_undefined():
    draw = random.Random(1)
    for tree in (any_tree(draw, 150) for _ in range(10)):
        math, letter = equation_latex("y", tree), r"\{[gux]_\{\\text\{\d+\}\}\}"
        defined = re.findall(f"^({letter}) = ", math, re.M)
        assert sorted(defined) == sorted(set(re.findall(letter, math)))
        assert all(math.count(each) > 1 for each in defined)
        numbers = (number_text(abs(node.value)) for node in walk(tree) if isinstance(node, Number))
        assert all(number.partition("e")[0] in math for number in numbers)


@needs("pdflatex")
def test_any_equation_fits_the_width_of_the_page(user):
    draw = random.Random(0)
    maths = [
        equation_latex(
            draw.choice(["y", "days in intensive care"]),
            any_tree(draw, nodes),
            [None, "logit", "log"][nodes % 3],
        )
        for nodes in [*range(1, 30), *[149, 150] * 10]
    ]
    tall = r"\pdfpageheight=5000pt\global\textheight=4500pt\global\vsize=4500pt\clearpage"
    for size in ("10pt", "12pt"):
        run_latex(
            tall + "".join(f"\\begin{{equation}}{m}\\end{{equation}}\\par\n" for m in maths), size
        )


@needs("pdflatex")
def test_a_run_folder_compiles_and_text_stays_text(user):
    terms = " + ".join(f"{n} * (x > 1.{n}) / (1 + exp(x / {n}))" for n in range(11, 40))
    anchors = "".join(f"anchor x > 1.{n}\n" for n in range(11, 40))
    long = f"data grid(9)\ninput x in 1..2\ntarget y = x\n{anchors}"
    long += f"model m {{ formula = sqrt({terms}) }}"
    runs = next(awkward_text(user)).fitted, user.run(CLINIC), user.run(long, "--set", "seeds=1")
    letters = "".join(map(chr, [*range(0x180), *range(0x391, 0x3CA)])) + "‰≥–’"
    signs = (f"{escape(sign)} ${upright(sign)}$\\par\n" for sign in letters)
    run_latex(
        "".join([*((run.folder / "equation.tex").read_text("utf-8") for run in runs), *signs])
    )


@needs("pdflatex")
def test_the_tables_of_a_wide_study_fit_the_page(user):
    targets = "LR(y, x)", "eml(eml(1, eml(x, y)), eml(eml(x, 1), 1))", "[<script>] \\input"
    architectures = "eq6", "v16", "hybrid_with_a_long_name", "R&D", "ensemble"
    cells = [
        CellResult(*at, 3, recovery_of([n % 3 == 0] * 256, [True, False, None][n % 7 % 3]), ratios)
        for n, at in enumerate(product(("eml", "*, +"), targets, architectures))
        for ratios in [(Ratio(1000, 12.345, 0.678),)]
    ]
    latex = study_files([StudyResult("table_2", tuple(cells), ())])["study.tex"]
    assert latex.count("/256") == len(cells)
    run_latex(latex, "12pt")
