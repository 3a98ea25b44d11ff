"""The names of a spec. Statements come in any order, so each is checked when first needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from lgo_dsl.errors import Diagnostic, SpecError
from lgo_dsl.language.syntax import Node

Meaning = TypeVar("Meaning")
MAX_CHAIN = 20


class Reported(SpecError):
    """Something depends on a statement whose fault has been reported already."""


class Faults:
    """Collects errors, so that one bad statement does not hide the next."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except SpecError as error:
            self.diagnostics += error.diagnostics


class Namespace(Generic[Meaning]):
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._declared: dict[str, tuple[Node, Callable[[], Meaning]]] = {}
        self._meanings: dict[str, Meaning] = {}
        self._failed: set[str] = set()
        self._checking: list[str] = []

    def __contains__(self, name: str) -> bool:
        return name in self._declared or name in self._failed

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def declare(self, name: Node, check: Callable[[], Meaning]) -> None:
        if name.text in self._declared:
            line = self._declared[name.text][0].place.line
            raise name.fault(f"'{name.text}' is already declared, on line {line}", "rename one")
        self._declared[name.text] = name, check

    def declaration(self, name: str) -> Node:
        return self._declared[name][0]

    def give_up_on(self, name: str) -> None:
        """Keep quiet about uses of a name whose declaration could not be read."""
        if name not in self._declared:
            self._failed.add(name)

    def resolve(self, name: str) -> Meaning:
        if name not in self._meanings and name not in self._failed:
            node, check = self._declared[name]
            if name in self._checking:
                cycle = " → ".join([*self._checking[self._checking.index(name) :], name])
                raise node.fault(f"'{name}' is defined in terms of itself: {cycle}")
            if len(self._checking) >= MAX_CHAIN:
                message = f"more than {MAX_CHAIN} definitions wait on one another"
                raise node.fault(message, "put each definition before its use")
            self._checking.append(name)
            with self._faults.collect():
                self._meanings[name] = check()
            self._checking.pop()
        if name not in self._meanings:
            self._failed.add(name)
            raise Reported
        return self._meanings[name]

    def resolve_all(self) -> dict[str, Meaning]:
        """Every name that checks, each after those that it depends on."""
        for name in list(self._declared):
            with self._faults.collect():
                self.resolve(name)
        return self._meanings
