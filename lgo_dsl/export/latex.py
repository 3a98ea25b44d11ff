"""An equation as math that fits a page: broken between terms, with its parts defined below it."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

from lgo_dsl.export.latex_math import Notation
from lgo_dsl.export.latex_text import symbol, upright
from lgo_dsl.export.latex_width import width
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.probing import connective, is_switch
from lgo_dsl.expression.tree import (
    ANONYMOUS,
    Call,
    Expression,
    Level,
    Number,
    Operator,
    Role,
    Variable,
    expand,
    fold,
    names_in,
    substitute,
    walk,
)
from lgo_dsl.families.family import LINKS, LinkName

# In points. The text of LaTeX's article class is 345 wide, and the equation's number takes some.
LINE, LEFT, RIGHT, TERM = 320, 62, 248, 236
NAME, LABEL = 125, 70  # a wider one is given a letter
BREAK = " \\\\\n"
_LEFT = {
    "logit": "P",
    "log": "E",
    "hazard": r"\ln\mathrm{HR}",
    "ordinal": r"\eta",
    "category": r"\eta",
}
_SUMS = op.ADD, op.SUBTRACT
_CHAINS = {**dict.fromkeys(_SUMS, _SUMS), op.AND: (op.AND,), op.OR: (op.OR,)}  # can be broken
_GATE = Operator("gate", (("x", Role.FEAT),))  # marks a gate until it is named


class _Row(NamedTuple):
    left: str
    pieces: list[str]  # between which a line may break


def equation_latex(
    target: str,
    expression: Expression,
    link: LinkName | None = None,
    exposure: Expression | None = None,
    rate: tuple[str, str] | None = None,
) -> str:
    """`target = expression`, or under a link the mean, as in `P(target) = sigma(expression)`."""
    page = _Page([*map(Variable, rate or [target]), expression, exposure or Number(1.0)])
    left = page.notation.math(Variable(target))
    left = rf"{_LEFT[link]}\!\left({left}\right)" if link else left
    if rate:
        left = r"\frac{{\mathrm{{d}}\,{}}}{{\mathrm{{d}}\,{}}}".format(
            *(page.notation.math(Variable(x)) for x in rate)
        )
    inverse = LINKS[link].inverse if link else None

    def mean(eta: Expression) -> Expression:
        value = inverse(eta) if inverse else eta
        return value if exposure is None else op.MULTIPLY(exposure, value)

    marked = _marked(expression)
    whole = _without_marks(mean(marked))
    line = f"{left} = {page.notation.math(whole)}"
    if width(line) <= LINE and not page.legend:
        return line
    named = page.name_gates(marked)
    if inverse:
        named = mean(page.define(named, page.fresh("z", [""])))
    return page.aligned({left: named})


def definitions_latex(definitions: Mapping[str, Expression], beside: str) -> str:
    """Names and what they stand for. No letter is used that means something else in `beside`."""
    page = _Page([*map(Variable, definitions), *definitions.values()], beside)
    return page.aligned(
        {page.notation.math(Variable(name)): expand(each) for name, each in definitions.items()}
    )


def _marked(expression: Expression) -> Expression:
    """With every body written out, and _GATE around each smooth gate."""

    def call(operator: Operator, arguments: list[Expression]) -> Expression:
        if operator.body is None:
            is_gate = operator == op.SIGMOID and bool(names_in(arguments[0]))
            return _GATE(operator(*arguments)) if is_gate else operator(*arguments)
        if connective(operator) and all(map(op.is_condition, arguments)):
            return (op.AND if connective(operator) == "and" else op.OR)(*arguments)
        body = _marked(operator.body)
        is_gate = (
            Role.THR in operator.roles and is_switch(operator) and body == _without_marks(body)
        )
        body = substitute(body, operator.bind(arguments))
        return _GATE(body) if is_gate else body

    return fold(expression, lambda leaf: leaf, call)


def _without_marks(expression: Expression) -> Expression:
    return _rebuilt(expression, lambda call: call.arguments[0] if call.operator == _GATE else call)


def _rebuilt(expression: Expression, change: Callable[[Call], Expression]) -> Expression:
    return fold(expression, lambda leaf: leaf, lambda operator, parts: change(operator(*parts)))


def _is_step(node: Expression) -> bool:
    return op.is_condition(node) and any(
        isinstance(part, Call) and part.operator in op.ORDERINGS for part in walk(node)
    )


class _Page:
    """Gives letters to the parts of expressions, and lays them all out."""

    def __init__(self, expressions: Iterable[Expression], beside: str = "") -> None:
        leaves = [node for each in expressions for node in walk(each) if not isinstance(node, Call)]
        names = dict.fromkeys(leaf.name for leaf in leaves if leaf.name)
        labels = dict.fromkeys(leaf.label for leaf in leaves if isinstance(leaf, Level))
        self._taken, self._beside = set(map(symbol, names)), beside
        self._symbols: dict[str, str] = {}
        self._parts: dict[str, Expression] = {}
        self._made: dict[Expression, Variable] = {}
        self.notation = Notation(self._symbols)
        self.legend: list[_Row] = []
        for texts, widest in ((names, NAME), (labels, LABEL)):
            for text in texts:
                if width(upright(text)) > widest and text not in self._symbols:
                    self._symbols[text] = self.fresh("x")
                    self.legend.append(_Row(self._symbols[text], _words(text)))

    def fresh(self, letter: str, subscripts: Iterable[str] = ()) -> str:
        """The letter with the first of these subscripts that is free, or else with a number."""
        for subscript in chain(subscripts, map(str, count(1))):
            math = f"{{{letter}_{{{upright(subscript)}}}}}" if subscript else letter
            if math not in self._taken and math not in self._beside:
                break
        self._taken.add(math)
        return math

    def define(self, part: Expression, math: str) -> Variable:
        name = ANONYMOUS + math
        self._symbols[name], self._parts[name] = math, part
        return self._made.setdefault(part, Variable(name))

    def name_gates(self, expression: Expression) -> Expression:
        """Each gate becomes a g, whose subscript says what it reads."""

        def gate(node: Expression) -> Expression:
            if node in self._made:
                return self._made[node]
            read = ",".join(names_in(node))
            short = ANONYMOUS not in read and width(upright(read)) < LEFT
            numbered = (f"{read},{number}" for number in count(2))
            return self.define(node, self.fresh("g", chain([read], numbered) if short else ()))

        def change(call: Call) -> Expression:
            if call.operator in op.LOGIC:
                return call
            call = replace(
                call, arguments=tuple(gate(a) if _is_step(a) else a for a in call.arguments)
            )
            return gate(call.arguments[0]) if call.operator == _GATE else call

        return _rebuilt(expression, change)

    def aligned(self, definitions: Mapping[str, Expression]) -> str:
        rows = [*chain(*(self._rows(left, each) for left, each in definitions.items()))]
        lines = [line for row in (*rows, *self.legend) for line in _lines(row)]
        return f"\\begin{{aligned}}\n{BREAK.join(lines)}\n\\end{{aligned}}"

    def _rows(self, left: str, expression: Expression) -> Iterator[_Row]:
        """A definition, and then those of its parts in the order in which they are met."""
        pending = [(left, expression)]
        for left, expression in pending:
            narrowed = _rebuilt(expression, self._narrowed)
            yield _Row(left, self.notation.terms(narrowed))
            parts = (name for name in names_in(narrowed) if name in self._parts)
            pending += [(self._symbols[name], self._parts.pop(name)) for name in parts]

    def _narrowed(self, call: Call) -> Call:
        """With its widest arguments named, until it fits a line or can be broken to fit."""
        arguments, links = list(call.arguments), _CHAINS.get(call.operator, ())
        widths = {
            index: width(self.notation.math(each))
            for index, each in enumerate(arguments)
            if not (index == 0 and isinstance(each, Call) and each.operator in links)
        }
        for index in sorted(widths, key=widths.__getitem__, reverse=True):
            part, whole = arguments[index], call.operator(*arguments)
            needed = widths[index] if links else width(self.notation.math(whole))
            if needed > TERM and not isinstance(part, Variable):
                arguments[index] = self._made.get(part) or self.define(part, self.fresh("u"))
        return call.operator(*arguments)


def _words(text: str) -> list[str]:
    """In pieces so short that any fits a line, even of code points."""
    length = 20 if text.isascii() else 4
    return list(map(upright, textwrap.wrap(text, length, drop_whitespace=False)))


def _lines(row: _Row) -> list[str]:
    lines = [re.sub("^-", "{-}", row.pieces[0])]  # In braces it is a sign, and not a difference.
    for piece in row.pieces[1:]:
        if width(lines[-1]) + width(piece) > RIGHT:
            lines.append(piece)
        else:
            lines[-1] += f" {piece}"
    first, *others = lines
    start = [f"{row.left} = {{}} & {first}"]
    if width(row.left) > LEFT:  # It would push every line to the right.
        start = [f"& {row.left}", f"= {{}} & {first}"]
    return [*start, *(f"& {line}" for line in others)]
