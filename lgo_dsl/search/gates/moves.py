"""The structures next to a fitted one, ranked by the change in score that each should bring."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.search.gates.fit import COLLINEAR, SumFit, SumFitter
from lgo_dsl.search.gates.refine import move_cuts, prune, savings
from lgo_dsl.search.gates.terms import (
    LABEL,
    STEP,
    Factor,
    Term,
    Vocabulary,
    assuming,
    bases_of,
    exchanged,
    term_of,
)

Move = tuple[float, tuple[Term, ...]]  # the change in score, and the new terms
EXCHANGES = 40


def moves(fitter: SumFitter, fit: SumFit, candidates: Sequence[Term]) -> list[Move]:
    edits = (
        *_regated(fitter, fit),
        *_splits(fitter, fit),
        *_interaction(fitter, fit),
        *_merges(fitter, fit),
    )
    found = [*_exchanges(fitter, fit, candidates), *((e.score - fit.score, e.terms) for e in edits)]
    return sorted(found, key=lambda move: round(move[0], 3))


def _exchanges(fitter: SumFitter, fit: SumFit, pool: Sequence[Term]) -> Iterator[Move]:
    """Each candidate in, with the none, one or two terms out that suit it best.

    The loss of every such exchange follows from the inverse Gram matrix, without a refit.
    """
    if not pool:
        return
    count, columns = len(fit.terms), fitter.scaled(pool, fit.root)[0]
    overlap = columns @ fit.basis.T
    # Two spare terms of no weight stand for dropping nothing.
    inverse = np.eye(count + 2)
    inverse[:count, :count] = fit.inverse
    weights, saved = np.r_[fit.weights, 0, 0], np.r_[savings(fitter, fit), 0, 0]
    shares = np.pad(overlap @ fit.whitener, ((0, 0), (0, 2)))
    i, j = np.triu_indices(count + 2, 1)
    a, b, c = inverse[i, i], inverse[i, j], inverse[j, j]

    def freed(u: Floats, v: Floats) -> Floats:
        """What dropping each pair gives back to the product of two fitted columns."""
        ui, uj, vi, vj = u[..., i], u[..., j], v[..., i], v[..., j]
        return (ui * (c * vi - b * vj) + uj * (a * vj - b * vi)) / (a * c - b * b)

    own = (1 - (overlap**2).sum(axis=1))[:, None] + freed(shares, shares)
    pull = (columns @ fit.residual)[:, None] + freed(shares, weights)
    losses = fit.loss + freed(weights, weights) - pull**2 / own
    if fit.family.link:  # A term costs more to drop than the curvature says.
        doubt = np.r_[np.maximum(fit.strengths * np.diag(fit.inverse) / fit.weights**2, 1), 1, 1]
        losses = losses[:, -1:] + (losses - losses[:, -1:]) * np.maximum(doubt[i], doubt[j])
    changes = fitter.prices.misfit(losses) - fitter.prices.misfit(fit.loss) - saved[i] - saved[j]
    changes = np.where((own > 100 * COLLINEAR) & np.isfinite(changes), changes, np.inf)
    price, known = fitter.prices.total(fit.terms), bases_of(fit.terms)
    best = changes.round(3).argmin(axis=1)
    new = [sum(fitter.prices.base(f.base) for f in term if f.base not in known) for term in pool]
    rough = changes.min(axis=1) + new + list(map(fitter.prices.term, pool))
    ranked = (at for at in np.argsort(rough.round(3), kind="stable") if np.isfinite(rough[at]))
    for at in islice((at for at in ranked if fitter.vocabulary.allows(pool[at])), EXCHANGES):
        dropped = [i[best[at]], j[best[at]]]
        terms = (*(term for n, term in enumerate(fit.terms) if n not in dropped), pool[at])
        yield (
            changes[at, best[at]] + saved[dropped].sum() + fitter.prices.total(terms) - price,
            terms,
        )


def _interaction(fitter: SumFitter, fit: SumFit) -> Iterator[SumFit]:
    """Two inputs and their product at once: far from zero, the product alone is no news."""
    inputs = [(factor,) for factor in fitter.vocabulary.linear_factors()]
    if len(inputs) > 1 and fitter.vocabulary.multiplies:
        columns = fitter.scaled(inputs, fit.root)[0]
        plain = columns / fit.root
        found = ((columns * fit.residual) @ plain.T) ** 2 / (columns**2 @ plain.T**2)
        pair = divmod(np.nan_to_num(np.triu(found, 1)).argmax(), len(inputs))
        first, second = (inputs[at] for at in pair)
        yield prune(fitter, fitter.fit([*fit.terms, first, second, first + second]))


def _merges(fitter: SumFitter, fit: SumFit) -> Iterator[SumFit]:
    """For each category, the two sets of labels whose coefficients differ least, made one."""
    places = [at for at, t in enumerate(fit.terms) if len(t) == 1 and t[0].kind == LABEL]
    places = [at for at in places if not fit.terms[at][0].negated]
    covariance, values = fit.inverse / np.outer(fit.lengths, fit.lengths), fit.coefficients

    def difference(pair: tuple[int, ...]) -> float:
        i, j = pair
        variance = covariance[i, i] + covariance[j, j] - 2 * covariance[i, j]
        return round((values[i] - values[j]) ** 2 / variance, 12)

    for index in dict.fromkeys(fit.terms[at][0].input for at in places):
        own = [at for at in places if fit.terms[at][0].input == index]
        if len(own) > 1:
            pair = min(combinations(own, 2), key=difference)
            labels = tuple(sorted({label for at in pair for label in fit.terms[at][0].values}))
            rest = [term for at, term in enumerate(fit.terms) if at not in pair]
            yield fitter.fit([*rest, (Factor(index, LABEL, labels),)])


def _splits(fitter: SumFitter, fit: SumFit) -> Iterator[SumFit]:
    """The products of some factors exchanged for their parts: a + b for (a or b) + (a and b)."""
    products = (term_of(bases_of([term])) for term in fit.terms if len(term) > 1)
    for bases in dict.fromkeys(products):
        rest = [term for term in fit.terms if term_of(bases_of([term])) != bases]
        parts = [part for count in range(1, len(bases)) for part in combinations(bases, count)]
        split = fitter.fit(rest + parts)
        if fitter.prices.misfit(split.loss) - fitter.prices.misfit(fit.loss) < 50:
            yield prune(fitter, split)


def _regated(fitter: SumFitter, fit: SumFit) -> Iterator[SumFit]:
    """A step given a width, a gate's width taken away, two cuts made one, or one let go."""
    vocabulary = fitter.vocabulary
    gates = list(filter(vocabulary.is_gate, bases_of(fit.terms)))
    gates.sort(key=lambda gate: (gate.input, vocabulary.cut(gate)))

    def replaced(old: Factor, new: Factor) -> tuple[Term, ...]:
        same_side = vocabulary.side(old) == vocabulary.side(new)
        return exchanged(fit.terms, {old: new if same_side else new.opposite})

    groups = [[replaced(gate, new) for new in _other_widths(vocabulary, gate)] for gate in gates]
    for low, high in pairwise(gates):
        if low.input == high.input:
            groups.append([replaced(low, high), replaced(high, low)])
    for gate in gates:
        if sum(gate in bases_of([term]) for term in fit.terms) > 1:
            groups.append([assuming(fit.terms, each) for each in (gate, gate.opposite)])
    for group in filter(None, groups):
        best = min(map(fitter.fit, group), key=lambda each: round(each.score, 3))
        fewer = len(bases_of(best.terms)) < len(bases_of(fit.terms))
        yield move_cuts(fitter, best) if fewer else best  # One cut for two lies between them.


def _other_widths(vocabulary: Vocabulary, gate: Factor) -> list[Factor]:
    cut = vocabulary.cut(gate)
    if gate.kind != STEP:
        return [Factor(gate.input, STEP, (cut,))]
    softer = (
        Factor(gate.input, kind, (*start[: shape.threshold], cut, *start[shape.threshold + 1 :]))
        for kind, shape in vocabulary.curved_shapes(gate.input)
        if shape.side
        for start in shape.starts()
    )
    return list(dict.fromkeys(softer))
