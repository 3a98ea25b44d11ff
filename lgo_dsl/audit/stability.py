"""How often the seeds' searches choose each gate and each term."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lgo_dsl.audit.conditions import allowed_by
from lgo_dsl.audit.gates import Gate, argument_key
from lgo_dsl.audit.profile import Profile
from lgo_dsl.audit.rescaling import rescaling
from lgo_dsl.audit.terms import NEAR, Form, form_of, terms_in
from lgo_dsl.expression.thresholds import thresholds_of
from lgo_dsl.expression.tree import Call, Expression, Number, walk


@dataclass(frozen=True)
class TermFrequency:
    text: str  # without its coefficient
    frequency: float  # the share of the seeds whose equation has a term like it
    delivered: bool
    target: str | None = None  # of its equation, where a model has several


def incidences(
    gates: Sequence[Gate], runs: Sequence[Sequence[Gate]], profile: Profile
) -> list[float]:
    """For each gate, the share of the runs that have one like it, under a like condition."""
    reaches = {
        argument_key(each.argument_tree): NEAR * profile.extent(each).spread * each.unit.scale
        for each in gates
    }

    def is_like(gate: Gate, other: Gate) -> bool:
        scales = (other.argument_tree, other.unit), (gate.argument_tree, gate.unit)
        change = rescaling(*scales, profile)
        if change is None or (gate.kind == "kink") != (other.kind == "kink"):
            return False
        reach = max(NEAR * profile.extent(gate).spread, gate.width or 0)
        is_opposed = (other.side != gate.side) != (change.reverses and other.side is not None)
        return (
            abs(change.there(other.threshold) - gate.threshold) <= reach
            and not is_opposed
            and allowed_by(gate.when_tree, profile) == allowed_by(other.when_tree, profile)
            and all(
                any(abs(cut - c) <= reaches.get(key, 0) for k, c in _cuts(other) if k == key)
                for key, cut in _cuts(gate)
            )
        )

    return [
        sum(any(is_like(gate, each) for each in run) for run in runs) / len(runs) for gate in gates
    ]


def _cuts(gate: Gate) -> list[tuple[str, float]]:
    """Those of its condition, each with its argument's key, in base units."""
    calls = (node for node in walk(gate.when_tree or Number(1)) if isinstance(node, Call))
    return [
        (argument_key(argument), cut.value * cut.unit.scale + cut.unit.offset)
        for call in calls
        for argument, index in thresholds_of(call)
        if isinstance(cut := call.arguments[index], Number)
    ]


def frequencies(
    delivered: Expression,
    runs: Sequence[Expression],
    place: Callable[[Expression, Expression], float],
    write: Callable[[Expression], str],
) -> tuple[TermFrequency, ...]:
    """The delivered terms in their order, then the seeds' others from the commonest down.

    `place` gives where a cut lies along an argument, in the argument's spreads.
    """

    def forms(equation: Expression) -> list[tuple[Form, Expression]]:
        return [(form_of(term, place), term) for term in terms_in(equation)]

    def share(form: Form) -> float:
        return sum(any(form.is_like(other) for other, _ in run) for run in chosen) / len(runs)

    own, chosen = forms(delivered), [forms(each) for each in runs]
    others = sorted((pair for run in chosen for pair in run), key=lambda pair: -share(pair[0]))
    listed = {write(term): (form, True) for form, term in own}
    for form, term in others:
        if not any(form.is_like(each) for each, _ in listed.values()):
            listed.setdefault(write(term), (form, False))
    return tuple(TermFrequency(key, share(form), is_own) for key, (form, is_own) in listed.items())
