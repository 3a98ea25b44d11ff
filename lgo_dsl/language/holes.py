"""The holes of a formula: the inputs that each may read, and the unit that its place gives it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from math import prod

from lgo_dsl.errors import suggest
from lgo_dsl.expression.dimensions import UNKNOWN, Inference, UnitClash
from lgo_dsl.expression.tree import ANONYMOUS, Hole, Number
from lgo_dsl.language.names import Names, Param, ParamLet
from lgo_dsl.language.syntax import Node
from lgo_dsl.spec import Column
from lgo_dsl.units.reach import unreachable
from lgo_dsl.units.unit import ONE, Unit, dimension_text

MAX_HOLES = 8


def read_hole(node: Node, names: Names, earlier: int) -> Hole:
    """Its unit is still to be solved for."""
    if earlier == MAX_HOLES:
        raise node.fault(f"a formula can have at most {MAX_HOLES} holes")
    inputs: list[str] = []
    for part in node.parts:
        if part.text in inputs:
            raise part.fault(f"'{part.text}' is listed twice")
        inputs.append(_searchable(part, names))
    # It sorts after every other unknown, so it is solved first: in k * ?(x), k stays plain.
    unknown = f"{UNKNOWN}hole{earlier}"
    return Hole(f"{ANONYMOUS}hole{earlier}", tuple(inputs), Unit.base(unknown, unknown))


def _searchable(node: Node, names: Names) -> str:
    name = node.text
    if name not in names.values:
        hint = suggest(name, names.values, "declare it with input or let")
        raise node.fault(f"unknown input '{name}'", hint)
    if name in names.targets:
        raise node.fault(f"'{name}' is the target, so it cannot be used here")
    meaning = names.values.resolve(name)
    if isinstance(meaning, Param | ParamLet):
        raise node.fault(f"'{name}' is a param, not an input", "a hole fits numbers of its own")
    if not isinstance(meaning, Column):
        raise node.fault(f"'{name}' is a const, not an input", "every hole may use every const")
    if not meaning.searchable:
        raise node.fault(f"'{name}' has search = false, so no search may see it")
    return name


def share_out_units(holes: Sequence[Hole], inference: Inference, names: Names) -> None:
    """?(m) * ?(v) fixes only the product's unit: give each hole one that its inputs can make.

    The powers of the inputs solve a linear system. Unification is Gaussian elimination on
    exponents, so a second Inference solves it, with each number n standing as the unit [x^n].
    """
    own = {hole.unit.factors[0][0].name: hole for hole in holes}
    places = {name: inference.resolve(hole.unit) for name, hole in own.items()}
    free = [name for name, hole in own.items() if places[name] == hole.unit]
    if not free:
        return
    solver, x = Inference(), Unit.base("x", "x")
    units = {name: [names.column(each).unit for each in hole.inputs] for name, hole in own.items()}
    powers = {name: [(unit, solver.unknown()) for unit in units[name]] for name in own}
    everything = [*map(inference.settle, places.values()), *chain(*units.values())]

    def made(name: str, base: str) -> Unit:
        parts = (power ** dict(unit.dimension).get(base, 0) for unit, power in powers[name])
        return prod(parts, start=ONE)

    with suppress(UnitClash):
        for base in sorted({base for unit in everything for base, _ in unit.dimension}):
            for name, place in places.items():
                exponents = dict(place.dimension)
                tied = prod((made(f, base) ** exponents.get(f, 0) for f in free), start=ONE)
                solver.equate(made(name, base), x ** exponents.get(base, 0) * tied)
        for name in free:
            parts = (u ** dict(solver.settle(p).dimension).get("x", 0) for u, p in powers[name])
            inference.equate(own[name].unit, prod(parts, start=ONE))


def require_reach(
    formula: Node, holes: Sequence[Hole], names: Names, constants: Sequence[Number]
) -> None:
    """Where no fitted number may carry a unit, a hole must make its own from its inputs."""
    for node, hole in zip(formula.descendants("hole"), holes, strict=True):
        units = [names.column(each).unit for each in hole.inputs] + [c.unit for c in constants]
        if missing := unreachable(hole.unit, units):
            message = (
                f"this hole must be {hole.unit.describe()}, and no product of its inputs and the "
                f"consts is: {dimension_text(missing)} cannot be reached"
            )
            hint = "list another input, declare a const, or let constants carry units"
            raise node.fault(message, hint)
