"""From terms to the rules that a person would write: joined by `or`, and with positive weights."""

from functools import reduce
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.probing import connective
from lgo_dsl.search.gates.fit import SumFit, SumFitter
from lgo_dsl.search.gates.terms import LABEL, Factor, Term, Vocabulary

MAX_CONDITIONS = 8  # in one rule; minimising one is exponential in them


class Junction(NamedTuple):
    any: bool  # whether one part is enough
    parts: "tuple[Logic, ...]"


Logic = Factor | Junction


class Rule(NamedTuple):
    """Smooth factors, times a condition."""

    curves: tuple[Factor, ...]
    logic: Logic | None


def factors_in(logic: Logic | None) -> list[Factor]:
    if isinstance(logic, Junction):
        return [factor for part in logic.parts for factor in factors_in(part)]
    return [logic] if logic else []


def negation(logic: Logic) -> Logic:
    if isinstance(logic, Factor):
        return logic.opposite
    return Junction(not logic.any, tuple(map(negation, logic.parts)))


def rule_column(rule: Rule, vocabulary: Vocabulary) -> Floats:
    def value(logic: Logic) -> Floats:
        if isinstance(logic, Factor):
            return vocabulary.values(logic)
        if logic.any:
            return 1 - value(negation(logic))
        return reduce(np.multiply, map(value, logic.parts))

    return vocabulary.column(rule.curves) * (value(rule.logic) if rule.logic else 1)


def rule_of(term: Term, vocabulary: Vocabulary) -> Rule:
    conditions = tuple(filter(vocabulary.is_condition, term))
    logic = Junction(False, conditions) if len(conditions) > 1 else next(iter(conditions), None)
    return Rule(tuple(factor for factor in term if factor not in conditions), logic)


def rules_of(fitter: SumFitter, fit: SumFit) -> list[Rule]:
    vocabulary = fitter.vocabulary
    rules = [rule_of(term, vocabulary) for term in fit.terms]
    has_or = any(connective(each) == "or" for each in vocabulary.problem.operators)
    rules = _upright(fitter, rules)
    while has_or and (joined := _join_two(fitter, rules)):
        rules = joined
    weights, _ = fitter.regress([rule_column(each, vocabulary) for each in rules])
    pairs = zip(rules, weights, strict=True)
    rules = [_positive(rule, vocabulary, has_or) if weight < 0 else rule for rule, weight in pairs]
    return [_by_subgroup(rule, vocabulary) for rule in rules]


def _by_subgroup(rule: Rule, vocabulary: Vocabulary) -> Rule:
    """In "hdl < 40 or (female and hdl < 50)" the first cut is the men's, so it should say so."""
    if not isinstance(rule.logic, Junction) or not rule.logic.any:
        return rule
    parts = list(rule.logic.parts)
    for index, part in enumerate(parts):
        if isinstance(part, Factor) and part.kind != LABEL:
            rivals = [factors_in(each) for each in parts if each != part]
            rivals = [each for each in rivals if any(f.input == part.input for f in each)]
            others = sorted({f.opposite for each in rivals for f in each if f.kind == LABEL})
            parts[index] = Junction(False, (*others, part)) if others else part
    named = Rule(rule.curves, Junction(True, tuple(sorted(parts, key=_labels_first))))
    same = np.allclose(rule_column(named, vocabulary), rule_column(rule, vocabulary), 1e-9, 1e-12)
    return named if same else rule


def _labels_first(logic: Logic) -> list[Factor]:
    return sorted(factors_in(logic), key=lambda factor: factor.kind != LABEL)


def _upright(fitter: SumFitter, rules: list[Rule]) -> list[Rule]:
    """Turn round the cuts of negative rules within subgroups, where the fit is the same.

    Doing so for one subgroup adds an effect of the category, which another's may cancel.
    """
    columns = [rule_column(rule, fitter.vocabulary) for rule in rules]
    weights, loss = fitter.regress(columns)
    turned: dict[int, Rule] = {}
    for index, (rule, weight) in enumerate(zip(rules, weights, strict=True)):
        labels = [factor for factor in factors_in(rule.logic) if factor.kind == LABEL]
        gates = [factor for factor in factors_in(rule.logic) if factor.kind != LABEL]
        if weight < 0 and labels and len(gates) == 1 and not rule.curves and len(turned) < 6:
            turned[index] = Rule((), Junction(False, (*labels, gates[0].opposite)))
    for count in range(len(turned), 0, -1):
        for chosen in combinations(turned, count):
            trial = [turned[at] if at in chosen else rule for at, rule in enumerate(rules)]
            other = fitter.regress([rule_column(each, fitter.vocabulary) for each in trial])[1]
            if fitter.prices.misfit(other) < fitter.prices.misfit(loss) + 2 * fitter.prices.number:
                return trial
    return rules


def _join_two(fitter: SumFitter, rules: list[Rule]) -> list[Rule] | None:
    """Two rules on a shared input become one, if a single coefficient serves about as well."""
    vocabulary = fitter.vocabulary
    columns = [rule_column(rule, vocabulary) for rule in rules]
    limit = fitter.prices.misfit(fitter.regress(columns)[1]) + fitter.prices.number
    options = []
    for (i, first), (j, second) in permutations(enumerate(rules), 2):
        if first.curves != second.curves or first.logic is None or second.logic is None:
            continue
        factors = factors_in(first.logic), factors_in(second.logic)
        # Two criteria that merely split on the same category are still two criteria.
        about = [
            {f.input for f in each if f.kind != LABEL} or {f.input for f in each}
            for each in factors
        ]
        shared = about[0] & about[1]
        if all(f.kind == LABEL for each in factors for f in each) and len(about[0] | about[1]) > 1:
            continue  # Equal coefficients of such rules are a coincidence, and no criterion.
        if not shared or len({f.base for each in factors for f in each}) > MAX_CONDITIONS:
            continue
        either = Junction(True, (first.logic, second.logic)), columns[i] + columns[j]
        unless = Junction(False, (first.logic, negation(second.logic))), columns[i] - columns[j]
        for logic, column in (either, unless) if i < j else (unless,):
            rest = [each for at, each in enumerate(columns) if at not in (i, j)]
            score = fitter.prices.misfit(fitter.regress([*rest, column])[1])
            rule = Rule(first.curves, _minimal(logic)) if score < limit else None
            if (
                rule
                and rule.logic
                and np.allclose(rule_column(rule, vocabulary), column, 1e-9, 1e-12)
            ):
                others = [each for at, each in enumerate(rules) if at not in (i, j)]
                options.append(
                    (len(factors_in(rule.logic)), round(float(score), 3), [*others, rule])
                )
    return min(options, key=lambda option: option[:2])[2] if options else None


def _positive(rule: Rule, vocabulary: Vocabulary, has_or: bool) -> Rule:
    """The rule turned round, where that is no longer and reads as well."""
    logic = rule.logic
    if rule.curves or logic is None:
        return rule
    if isinstance(logic, Factor):
        # Of labels, only a category's two are as plain one way as the other.
        of_two = len(vocabulary.labels[logic.input]) == 2 and not vocabulary.shapes[logic.input]
        return Rule((), logic.opposite) if logic.kind != LABEL or of_two else rule
    in_subgroup = not logic.any and any(
        isinstance(p, Factor) and p.kind == LABEL for p in logic.parts
    )
    if in_subgroup or not has_or:
        return rule
    opposite = 1 - rule_column(rule, vocabulary)
    turned = Rule((), _minimal(negation(logic)))
    return (
        turned
        if np.allclose(rule_column(turned, vocabulary), opposite)
        else Rule((), negation(logic))
    )


def _minimal(logic: Logic) -> Logic | None:
    """The form with the fewest conditions; None if it is always or never true."""
    import sympy  # It loads slowly.

    bases = sorted({factor.base for factor in factors_in(logic)})
    symbols = sympy.symbols(f"c:{len(bases)}")

    def there(logic: Logic) -> Any:
        if isinstance(logic, Junction):
            return (sympy.Or if logic.any else sympy.And)(*map(there, logic.parts))
        symbol = symbols[bases.index(logic.base)]
        return ~symbol if logic.negated else symbol

    def back(form: Any) -> Logic:
        if isinstance(form, sympy.Not):
            return negation(back(form.args[0]))
        if isinstance(form, sympy.Symbol):
            return bases[symbols.index(form)]
        return Junction(
            isinstance(form, sympy.Or), tuple(sorted(map(back, form.args), key=factors_in))
        )

    forms = [sympy.simplify_logic(there(logic), form) for form in ("dnf", "cnf")]
    if forms[0] in (sympy.true, sympy.false):
        return None
    return min([*map(back, forms), logic], key=lambda each: len(factors_in(each)))
