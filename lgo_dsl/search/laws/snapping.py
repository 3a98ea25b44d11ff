"""Fitted numbers become simple ones, or vanish with their terms, where the fit allows."""

import numpy as np

from lgo_dsl.search.laws import prices
from lgo_dsl.search.laws.algebra import tidy
from lgo_dsl.search.laws.fitting import Fit, Rows, Values, moved, normal_equations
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
from lgo_dsl.search.laws.prices import Menu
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
    """Fix the likeliest number, let the others follow as the fit's covariance says, and repeat."""
    law, values = fit.law, Values()
    menus = {
        index: _menu(rows.quantities, law, slot)
        for index, slot in enumerate(slots(law))
        if bool(slot.power) == exponents
    }
    if not menus:
        return None
    residual = rows.residual(law, values)
    gram, _, scale = normal_equations(rows.jacobian(law, values, rows.weight), residual)
    noise = fit.error / max(rows.observations - len(gram), 1)
    covariance = noise * np.linalg.inv(gram + 1e-13 * np.eye(len(gram)))
    start = numbers(law)
    now, fixed = start.copy(), dict[int, float]()

    def offer(index: int) -> tuple[float, float, int]:
        menu, deviation = menus[index], np.sqrt(covariance[index, index]) / scale[index]
        totals = menu.prices + ((menu.values - now[index]) / deviation) ** 2 / 2
        best = int(totals.argmin())
        # A snap must cost less than the digits that it saves. Few are expected of a poor fit.
        digits = np.log((1 if exponents else abs(now[index])) / deviation) - 0.5
        worth = np.clip(digits, min(-np.log(fit.error), 4), 12)
        return totals[best] if totals[best] < worth else np.inf, float(menu.values[best]), index

    while menus and (cheapest := min(map(offer, menus)))[0] < np.inf:
        _, value, index = cheapest
        follow = covariance[index] / covariance[index, index]
        now += follow * (value - now[index]) * scale[index] / scale
        covariance = covariance - np.outer(follow, covariance[index])
        fixed[index] = value
        rows.meter.spent += len(menus) / 6
        del menus[index]
    followed = enumerate(moved(law, now - start))
    given = ((fixed.get(index, value), index not in fixed) for index, value in followed)
    return with_numbers(law, given) if fixed else None


def _menu(quantities: Quantities, law: Term, slot: Slot) -> Menu:
    if slot.power:
        return prices.exponent_menu(quantities.denominators)
    menu = prices.coefficient_menu()
    if quantities.strict or _is_dimensionless(quantities, law, slot.term):
        return menu
    return Menu(menu.values[:1], menu.prices[:1])  # Only zero is simple in every unit.


def _is_dimensionless(quantities: Quantities, law: Term, term: Term) -> bool:
    """Whether a term's coefficient is."""
    wanted = quantities.target_dimension * (term is law)
    for base in (power.base for each in terms_in(law) for power in each.powers):
        if not base.function and any(each is term for each in base.terms):
            wanted = quantities.dimension(base.terms[0])
    lacking = [quantities.dimension(term) - wanted]
    lacking += [quantities.dimension(power.base.terms[0]) for power in term.powers if power.free]
    return bool(np.allclose(lacking, 0))
