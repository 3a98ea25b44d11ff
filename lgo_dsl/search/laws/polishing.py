"""A law fitted to the end: its numbers become plain ones, or vanish with their terms."""

import numpy as np

from lgo_dsl.fit.snapping import ZERO, PlainValues, plain_coefficients, plain_exponents, snaps
from lgo_dsl.search.laws.algebra import tidy
from lgo_dsl.search.laws.fitting import Fit, Rows, Values, moved
from lgo_dsl.search.laws.forms import (
    Slot,
    Term,
    is_sum,
    numbers,
    replaced,
    shifted,
    slots,
    terms_in,
    with_numbers,
)
from lgo_dsl.search.laws.quantities import Quantities


def polish(rows: Rows, law: Term, steps: int = 12, turn: int = 0) -> Fit:
    """Fit a law, then snap its exponents and its coefficients. `turn` is as for `tidy`."""
    best = rows.fit(tidy(law, turn), steps, 1e-3)
    for exponents in (True, False, False):
        if best.error == np.inf or (snapped := _snapped(rows, best, exponents)) is None:
            continue
        reshaped = exponents or any(not each.coefficient for each in terms_in(snapped))
        trial = rows.fit(tidy(snapped, turn) if reshaped else snapped, steps, 1e-3)
        better = trial.length(rows.observations) < best.length(rows.observations)
        best = trial if better else best
        if not exponents and not (better and reshaped):
            break
    return best


def simplest_spelling(rows: Rows, fit: Fit) -> Fit:
    """Numbers may snap only once another term leads their sum, or a const is taken out of them."""

    def shortest(*fits: Fit) -> Fit:
        return min(fits, key=lambda each: round(each.length(rows.observations), 4))

    if any(is_sum(power.base) for term in terms_in(fit.law) for power in term.powers):
        fit = shortest(fit, *(polish(rows, fit.law, 30, turn) for turn in (1, 2)))
    law = fit.law
    for term in (slot.term for slot in slots(law) if not slot.power):
        for constant in rows.quantities.plain_constants():
            value = term.coefficient / float(rows.monomial(constant)[0])
            changed = Term(value, shifted(term.monomial, constant), term.powers)
            fit = shortest(fit, polish(rows, replaced(law, term, changed)))
    return fit


def _snapped(rows: Rows, fit: Fit, exponents: bool) -> Term | None:
    law, values = fit.law, Values()
    choices = {
        index: _plain_values(rows.quantities, law, slot)
        for index, slot in enumerate(slots(law))
        if bool(slot.power) == exponents
    }
    if not choices:
        return None
    rows.residual(law, values)
    slopes = rows.jacobian(law, values, rows.weight)
    variance = fit.error / max(rows.observations - len(slopes), 1)
    found = list(snaps(numbers(law), slopes, variance, choices, rows.quantities.chance))
    if not found:
        return None
    rows.work.spent += len(found) * (len(choices) - (len(found) - 1) / 2) / 6
    fixed, followed = {each.place: each.value for each in found}, moved(law, found[-1].change)
    return with_numbers(law, ((fixed.get(i, x), i not in fixed) for i, x in enumerate(followed)))


def _plain_values(quantities: Quantities, law: Term, slot: Slot) -> PlainValues:
    if slot.power:
        return plain_exponents(quantities.denominators)
    if not (quantities.strict or _is_dimensionless(quantities, law, slot.term)):
        return ZERO
    # A function's value is a pure number whatever the units, and so is its weight beside a 1.
    term = slot.term
    is_bare = not any(term.monomial) and all(each.base.function for each in term.powers)
    return plain_coefficients(quantities.are_known or (is_bare and term is not law))


def _is_dimensionless(quantities: Quantities, law: Term, term: Term) -> bool:
    """Whether a term's coefficient is a pure number."""
    wanted = quantities.target_dimension * (term is law)
    for base in (power.base for each in terms_in(law) for power in each.powers):
        if not base.function and any(each is term for each in base.terms):
            wanted = quantities.dimension(base.terms[0])
    lacking = [quantities.dimension(term) - wanted]
    lacking += [quantities.dimension(power.base.terms[0]) for power in term.powers if power.free]
    return bool(np.allclose(lacking, 0))
