"""Logistic-gated operators (Deng et al., arXiv 2510.05178): a is a steepness, b a threshold."""

from math import pi

from lgo_dsl.plugin import Feat, Pos, Thr, cos, operator, sigmoid


@operator(default=True)
def lgo_hard(x: Feat, a: Pos, b: Thr) -> Feat:
    """Rises from 0 to 1 as x passes b."""
    return sigmoid(a * (x - b))


@operator(twin=lgo_hard)
def lgo_hard_below(x: Feat, a: Pos, b: Thr) -> Feat:
    """Falls from 1 to 0 as x passes b."""
    return sigmoid(a * (b - x))


@operator
def lgo_soft(x: Feat, a: Pos, b: Thr) -> Feat:
    """Lets x through above b."""
    return x * lgo_hard(x, a, b)


@operator(twin=lgo_soft)
def lgo_soft_below(x: Feat, a: Pos, b: Thr) -> Feat:
    """Lets x through below b."""
    return x * lgo_hard_below(x, a, b)


@operator(default=True)
def lgo_and(p: Feat, q: Feat) -> Feat:
    """Open where both gates are."""
    return p * q


@operator(default=True)
def lgo_or(p: Feat, q: Feat) -> Feat:
    """Open where either gate is."""
    return 1 - (1 - p) * (1 - q)


@operator
def lgo_and2(x: Feat, y: Feat, a: Pos, b: Thr) -> Feat:
    """Open where x and y are both above b."""
    return lgo_and(lgo_hard(x, a, b), lgo_hard(y, a, b))


@operator
def lgo_or2(x: Feat, y: Feat, a: Pos, b: Thr) -> Feat:
    """Open where x or y is above b."""
    return lgo_or(lgo_hard(x, a, b), lgo_hard(y, a, b))


@operator
def lgo_saturating(x: Feat, b: Thr) -> Feat:
    """Rises from 0 towards 1, and is half open at b."""
    return x / (x + b)


@operator
def lgo_periodic(x: Feat, period: Pos, b: Thr) -> Feat:
    """Open at b and once in each period, and shut halfway between."""
    return (1 + cos(2 * pi * (x - b) / period)) / 2
