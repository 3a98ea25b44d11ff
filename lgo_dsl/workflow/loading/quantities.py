"""The units that a table brings, in its headers, its cells or its Pint quantities."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgo_dsl.data.numbers import UNREADABLE
from lgo_dsl.data.table import Table
from lgo_dsl.errors import InputError
from lgo_dsl.expression.compute import Floats
from lgo_dsl.language.headers import header_unit, pint_unit
from lgo_dsl.spec import Column
from lgo_dsl.units.molar import by_molar_mass
from lgo_dsl.units.traps import lacks_two_pi, misleading
from lgo_dsl.units.unit import Unit, conversion, convert


def from_cell_unit(values: Floats, written: str, column: Column) -> Floats:
    """Numbers that have a unit beside them, such as 12 mg, in their column's unit if it has one."""
    if not (found := header_unit(f"x [{written}]", _own_units(column))):
        raise InputError(UNREADABLE)
    try:
        return _converted(values, found.unit, column) if column.unit.factors else values
    except InputError as error:
        raise InputError(f"cannot be given in [{column.unit}]: {error}") from None


def from_quantities(values: NDArray[Any], table: Table, column: Column) -> NDArray[Any]:
    """A column of Pint quantities in its own unit; any other as it is."""
    if not table.units or column.kind != "number":
        return values
    if (index := table.find(column.header or "")) not in table.units:
        return values
    given = pint_unit(table.units[index], _own_units(column))
    try:
        return _converted(values, given, column)
    except InputError as error:
        raise InputError(f"'{column.header}' in {table.file}: {error}") from None


def _converted(values: Floats, given: Unit, column: Column) -> Floats:
    unit, mass = column.unit, column.molar_mass
    if mass and (factor := by_molar_mass(1, given, unit, mass.value, mass.unit)):
        return values * factor
    trap = misleading(given, unit) or lacks_two_pi(given, unit)
    if given.dimension != unit.dimension or trap:
        clash = f"the quantity is {given.describe()}, and the column {unit.describe()}"
        raise InputError(trap or clash)
    if conversion(given, unit) == (1, 0):
        return values
    # Each as a literal is converted, so that a value on a cut stays on it.
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([convert(value, given, unit) for value in distinct.tolist()])[places]


def _own_units(column: Column) -> dict[str, Unit]:
    return {named.name: Unit(((named, Fraction(1)),)) for named, _ in column.unit.factors}


def check_header_unit(table: Table, header: str, column: Column) -> None:
    if not column.unit.factors or not (found := header_unit(header, _own_units(column))):
        return
    stated = found.unit
    same_kind = stated.dimension == column.unit.dimension
    factor = conversion(stated, column.unit)[0] if same_kind else 0
    same_zero = stated.offset == column.unit.offset or column.unit.is_difference
    differs = abs(factor - 1) > 1e-6 or not same_zero or lacks_two_pi(stated, column.unit)
    if differs and (same_kind or found.is_sure):
        raise InputError(
            f"the header '{header}' in {table.file} says [{stated}], but '{column.name}' is in "
            f"[{column.unit}]; declare the unit that the numbers are in"
        )
