"""A model as one SymPy expression, written so that `sympy.sympify` reads it back."""

import builtins
import keyword
import re

import sympy

from lgo_dsl.export.code import Program, write
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import number_text, text
from lgo_dsl.expression.tree import Leaf, Level, Number, Operator, PerLevel
from lgo_dsl.result.outputs import Outputs, is_numeral

# Written out, because SymPy would multiply a steepness into its threshold.
_TEMPLATES = {
    op.POWER: "Pow({}, {})",
    op.SIGMOID: "(1/2 + tanh(({})/2)/2)",
    op.EQUAL: "Piecewise((1, Eq({}, {})), (0, True))",
    op.UNEQUAL: "Piecewise((1, Ne({}, {})), (0, True))",
    **{each: f"Piecewise((1, {{}} {each.name} {{}}), (0, True))" for each in op.ORDERINGS},
}
# A Piecewise within the condition of another takes SymPy exponential time.
_OF_STEPS = {
    op.GREATER: "floor((1 + sign({0} - ({1})))/2)",
    op.LESS: "floor((1 - sign({0} - ({1})))/2)",
    op.AT_LEAST: "ceiling((1 + sign({0} - ({1})))/2)",
    op.AT_MOST: "ceiling((1 - sign({0} - ({1})))/2)",
    op.EQUAL: "(1 - sign({0} - ({1}))**2)",
    op.UNEQUAL: "(sign({0} - ({1}))**2)",
}


def sympy_text(outputs: Outputs) -> str:
    """Its symbols are the inputs' names, each standing for the column's number in its own unit."""
    return write(Program.of(outputs.without_text()).inlined(), _leaf, _function) + "\n"


def _leaf(node: Leaf) -> str:
    if isinstance(node, Number):
        return (
            "pi" if node.name == "pi" and node.value == float(sympy.pi) else number_text(node.value)
        )
    if isinstance(node, PerLevel):  # Python's parser recurses on a long chain of +.
        own = (f"{number_text(x)} * {_leaf(Level(node.name, label))}" for label, x in node.values)
        return f"Add({', '.join(own)})"
    if isinstance(node, Level) and is_numeral(node.label):
        return _TEMPLATES[op.EQUAL].format(_symbol(node.name), node.label)
    # SymPy has no text to compare, so a symbol named grade == "L" stands for that 1 or 0.
    return _symbol(text(node) if isinstance(node, Level) else node.name)


def _symbol(name: str) -> str:
    means_something = keyword.iskeyword(name) or hasattr(sympy, name) or hasattr(builtins, name)
    return (
        name
        if name.isidentifier() and name.isascii() and not means_something
        else f"Symbol({name!a})"
    )


def _function(operator: Operator, arguments: list[str]) -> str:
    if operator in _OF_STEPS and any("Piecewise(" in each for each in arguments):
        return _OF_STEPS[operator].format(*arguments)
    if operator == op.ABS and "sign(" in arguments[0]:
        return f"sqrt(({arguments[0]})**2)"  # Abs would bring in conjugates of such a step.
    if operator in _TEMPLATES:
        return _TEMPLATES[operator].format(*arguments)
    assert operator.kernel is not None
    holes = [sympy.Symbol(f"__{index}__") for index in range(len(arguments))]
    form = str(operator.kernel.sympy(*holes))
    if re.fullmatch(r"\w+\(__\d+__(, __\d+__)*\)", form):
        return re.sub(r"__(\d+)__", lambda hole: arguments[int(hole[1])], form)
    return "(" + re.sub(r"__(\d+)__", lambda hole: f"({arguments[int(hole[1])]})", form) + ")"
