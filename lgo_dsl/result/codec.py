"""Records to JSON values and back, led by their type annotations. Nothing read is ever run."""

import math
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from lgo_dsl.expression.elementary import ELEMENTARY
from lgo_dsl.expression.inlining import inlined_size
from lgo_dsl.expression.tree import (
    Call,
    Expression,
    Leaf,
    Level,
    Number,
    Operator,
    PerLevel,
    Role,
    Variable,
    expand,
    fold,
    names_in,
)
from lgo_dsl.units.unit import NamedUnit, Unit

MAX_DEPTH, MAX_NODES = 400, 200_000
_hints = cache(get_type_hints)


class Malformed(Exception):
    """What is wrong, and where in the document."""


class Encoder:
    """Units and operators are written by name, and defined once in these two tables."""

    def __init__(self) -> None:
        self.units: dict[str, Any] = {}
        self.operators: dict[str, Any] = {}
        self._names: dict[Operator, str] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, Unit):
            self.units[str(value)] = [[self.encode(n), str(power)] for n, power in value.factors]
            return str(value)
        if isinstance(value, Expression):
            return fold(value, self._leaf, self._call)
        if is_dataclass(value):
            kept = (each.name for each in fields(value) if each.compare)
            return {name: self.encode(getattr(value, name)) for name in kept}
        if isinstance(value, dict):
            return {key: self.encode(each) for key, each in value.items()}
        if isinstance(value, tuple):
            return [self.encode(each) for each in value]
        if isinstance(value, np.generic):
            return value.item()
        return str(value) if isinstance(value, Fraction) else value

    def _leaf(self, leaf: Leaf) -> list[Any]:
        if isinstance(leaf, Number):
            unit = {"unit": self.encode(leaf.unit)} if leaf.unit.factors else {}
            role = {"role": leaf.role.value} if leaf.role else {}
            return [
                {"number": leaf.value} | unit | role | ({"name": leaf.name} if leaf.name else {})
            ]
        if isinstance(leaf, PerLevel):
            own = {"per": leaf.name, "name": leaf.label, "unit": self.encode(leaf.unit)}
            return [own | {"values": dict(leaf.values)}]
        return [{"input": leaf.name} | ({"label": leaf.label} if isinstance(leaf, Level) else {})]

    def _call(self, operator: Operator, arguments: list[list[Any]]) -> list[Any]:
        """A tree is written flat, each operator after its arguments."""
        if operator not in self._names:
            key = operator.name
            if ELEMENTARY.get(key) != operator:
                body = None if operator.body is None else self.encode(expand(operator.body))
                while key in ELEMENTARY or key in self.operators:  # A primitive may shadow another.
                    key += "'"
                listed = [[name, role.value] for name, role in operator.parameters]
                self.operators[key] = {"name": operator.name, "parameters": listed, "body": body}
            self._names[operator] = key
        return [*(node for argument in arguments for node in argument), self._names[operator]]


def _misfit(kind: Any, value: Any) -> float:
    """The records of a union are told apart by their fields' names."""
    if is_dataclass(kind) and isinstance(value, dict):
        return len({each.name for each in fields(kind)} ^ value.keys())
    return 0 if type(value) is kind else math.inf


class Decoder:
    def __init__(self, document: dict[str, Any], bodiless: Callable[[str], Operator]) -> None:
        self._units: dict[str, Unit] = {}
        self._operators = dict(ELEMENTARY)
        factors = dict[str, tuple[tuple[NamedUnit, Fraction], ...]]
        for key, each in self.decode(factors, document.get("units"), "units").items():
            if any(named.scale <= 0 for named, _ in each):
                raise Malformed(f"units.{key}: a scale must be positive")
            self._units[key] = Unit(each)
        known = dict(ELEMENTARY)  # A body is written out in full, so it calls no other body.
        for key, each in self.decode(
            dict[str, dict], document.get("operators"), "operators"
        ).items():
            at = f"operators.{key}"
            name = self.decode(str, each.get("name"), at)
            parameters = self.decode(tuple[tuple[str, Role], ...], each.get("parameters"), at)
            if each.get("body") is None:
                self._operators[key] = known[key] = bodiless(name)
                continue
            body = self._tree(each["body"], known, at)
            if not set(names_in(body)) <= {name for name, _ in parameters}:
                raise Malformed(f"{at}: the body reads what is no parameter")
            self._operators[key] = Operator(name, parameters, body)

    def decode(self, kind: Any, value: Any, at: str) -> Any:
        origin, parts = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            if value is None and NoneType in parts:
                return None
            if Call in parts:
                return self._tree(value, self._operators, at)
            return self.decode(min(parts, key=lambda each: _misfit(each, value)), value, at)
        if origin is tuple and isinstance(value, list):
            kinds = parts[:1] * len(value) if parts[-1] is ... else parts
            if len(kinds) == len(value):
                return tuple(self.decode(kinds[i], v, f"{at}[{i}]") for i, v in enumerate(value))
        elif origin is dict and isinstance(value, dict):
            return {
                parts[0](key): self.decode(parts[1], each, f"{at}.{key}")
                for key, each in value.items()
            }
        elif kind is Number:
            if isinstance(number := self._tree(value, {}, at), Number):
                return number
        elif kind is not Unit and isinstance(kind, type) and is_dataclass(kind):
            return self._record(kind, self.decode(dict, value, at), at)
        elif (scalar := self._scalar(kind, value)) is not MISSING:
            return scalar
        raise Malformed(f"{at}: {str(value)[:40]} is no {getattr(kind, '__name__', 'such value')}")

    def _scalar(self, kind: Any, value: Any) -> Any:
        try:
            if get_origin(kind) is Literal:
                return value if value in get_args(kind) else MISSING
            if kind is Unit:
                return self._units[value]
            if kind is Role or (kind is Fraction and len(value) < 12 and "e" not in value.lower()):
                return kind(value)
            if kind is float and type(value) in (int, float) and math.isfinite(value):
                return float(value)
        except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
            return MISSING
        return value if type(value) is kind and kind is not float else MISSING

    def _record(self, kind: Any, value: dict[str, Any], at: str) -> Any:
        """A field with a default may be absent, which is how older documents stay readable."""
        given = {}
        for each in (each for each in fields(kind) if each.compare):
            if each.name in value:
                where = f"{at}.{each.name}".lstrip(".")
                given[each.name] = self.decode(_hints(kind)[each.name], value[each.name], where)
            elif each.default is MISSING and each.default_factory is MISSING:
                raise Malformed(f"{at or 'the document'} has no '{each.name}'")
        return kind(**given)

    def _tree(self, nodes: Any, operators: dict[str, Operator], at: str) -> Expression:
        stack: list[tuple[Expression, int]] = []
        for node in self.decode(list, nodes, at):
            if not isinstance(node, str):
                stack.append((self._leaf(self.decode(dict, node, at), at), 1))
                continue
            if node not in operators or (first := len(stack) - len(operators[node].roles)) < 0:
                raise Malformed(f"{at}: '{node}' is no operator, or lacks its arguments")
            depth = 1 + max((each for _, each in stack[first:]), default=MAX_DEPTH)
            if depth > MAX_DEPTH:
                raise Malformed(f"{at}: the tree is more than {MAX_DEPTH} deep")
            stack[first:] = [(operators[node](*(each for each, _ in stack[first:])), depth)]
        if len(stack) != 1:
            raise Malformed(f"{at}: this is not one tree")
        if inlined_size(stack[0][0]) > MAX_NODES:
            raise Malformed(f"{at}: written out in full, the tree has over {MAX_NODES:,} nodes")
        return stack[0][0]

    def _leaf(self, node: dict[str, Any], at: str) -> Leaf:
        if "number" in node:
            unit = self.decode(Unit, node["unit"], at) if "unit" in node else Unit()
            role = self.decode(Role | None, node.get("role"), at)
            name = self.decode(str | None, node.get("name"), at)
            return Number(self.decode(float, node["number"], at), unit, role, name)
        if "per" in node:
            category, param = (self.decode(str, node.get(key), at) for key in ("per", "name"))
            if not (values := self.decode(dict[str, float], node.get("values"), at)):
                raise Malformed(f"{at}: '{param}' has no values")
            unit = self.decode(Unit, node.get("unit"), at)
            return PerLevel(category, param, tuple(sorted(values.items())), unit)
        name = self.decode(str, node.get("input"), at)
        return (
            Level(name, self.decode(str, node["label"], at)) if "label" in node else Variable(name)
        )
