"""Rows made from the inputs' ranges."""

from collections.abc import Sequence

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.families.kinds import FAMILIES
from lgo_dsl.spec import Column, Generated


def generate(source: Generated, columns: Sequence[Column]) -> dict[str, Floats]:
    """A binary input is 0 or 1 with equal chance; any other is uniform over its range."""
    if source.layout == "grid":
        axes = [np.linspace(*c.range, source.count) if c.range else np.arange(2.0) for c in columns]
        values = [axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")]
    else:
        draws = np.random.default_rng(source.seed).random((len(columns), source.count))
        values = [
            c.range[0] + (c.range[1] - c.range[0]) * draw if c.range else draw.round()
            for c, draw in zip(columns, draws, strict=True)
        ]
    return {column.name: value for column, value in zip(columns, values, strict=True)}


def observed(target: Floats, source: Generated, kind: str) -> Floats:
    """The target with its noise. A binary one or a count is then drawn, with that as its mean."""
    random = np.random.default_rng([source.seed, 1])
    noisy = target + source.noise * target.std() * random.standard_normal(len(target))
    return FAMILIES[kind].draw(noisy, random)
