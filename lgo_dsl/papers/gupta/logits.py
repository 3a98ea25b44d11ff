"""A trial's vector of logits: where each lies, how it starts, and the tree that it stands for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lgo_dsl.expression.architecture import CHILD, Choice, Network, Selection, choices
from lgo_dsl.expression.compute import Floats
from lgo_dsl.expression.tree import Expression, names_in


class Block(NamedTuple):
    """The logits of one choice throughout one level."""

    level: int
    choice: Choice | None  # None is the choice of operator
    values: Any  # (inputs or operators of the level, logits)

    @property
    def is_sigmoid(self) -> bool:
        return self.choice is not None and self.choice.kind == "sigmoid"


class Weights(NamedTuple):
    """One level. Of its n operators, number i has the inputs i and n + i."""

    options: list[Array]  # for each thing offered, its weight in each input
    operators: list[Array]  # empty if there is only one


def blocks(network: Network, logits: Any) -> Iterator[Block]:
    """Views of the vector, level by level, each choice before those within it."""
    start, operators = 0, len(network.operators)
    for level, selection in enumerate(network.levels):
        width = network.width(level)
        shapes: list[tuple[Choice | None, int, int]]
        shapes = [(choice, 2 * width, choice.logits) for choice in choices(selection)]
        for choice, rows, columns in shapes + [(None, width, operators)] * (operators > 1):
            end = start + rows * columns
            yield Block(level, choice, logits[start:end].reshape(rows, columns))
            start = end


def initial(network: Network, init: str, random: np.random.Generator) -> Floats:
    logits = random.standard_normal(network.parameters)
    if init == "small":
        return 0.1 * logits
    for block in blocks(network, logits):
        rows, columns = block.values.shape
        options = block.choice.options if block.choice else ()
        reads = [bool(names_in(each)) if not isinstance(each, Choice) else None for each in options]
        if block.is_sigmoid:
            hot = init == "random_hot"
            block.values[:] += 3 - 6 * (random.random((rows, 1)) < 0.25) if hot else 4
        elif init == "random_hot":
            block.values[np.arange(rows), random.integers(columns, size=rows)] += 3
        elif init == "biased" and options:
            block.values[:] += [2 * (each is False) for each in reads]
        elif init == "xy_biased" and options and block.level == 0:
            block.values[:] += [each is True for each in reads]
    return logits


def _shares(block: Block, temperature: Array) -> list[Array]:
    scaled = block.values / temperature
    if block.is_sigmoid:
        return [jax.nn.sigmoid(scaled[:, 0]), jax.nn.sigmoid(-scaled[:, 0])]
    return list(jax.nn.softmax(scaled).T)


def weights(network: Network, logits: Array, temperature: Array) -> list[Weights]:
    """Nested choices multiplied out, so that the rows meet only a few coefficients."""
    remaining = blocks(network, logits)

    def spread(selection: Selection, weight: Array, totals: dict[Expression, Array]) -> None:
        if not isinstance(selection, Choice):
            totals[selection] = totals.get(selection, 0) + weight
            return
        shares = _shares(next(remaining), temperature)
        for option, share in zip(selection.options, shares, strict=True):
            spread(option, weight * share, totals)

    levels = []
    for level, selection in enumerate(network.levels):
        totals: dict[Expression, Array] = {}
        spread(selection, jnp.ones(2 * network.width(level), logits.dtype), totals)
        mixed = _shares(next(remaining), temperature) if len(network.operators) > 1 else []
        levels.append(Weights(list(totals.values()), mixed))
    return levels


def penalty(network: Network, logits: Array, temperature: Array) -> Array:
    """How undecided the choices are: a mean each for leaf softmaxes, the rest, and sigmoids."""
    leaves, nodes, sigmoids = list[Array](), list[Array](), list[Array]()
    for block in blocks(network, logits):
        if block.is_sigmoid:
            u = jax.nn.sigmoid(block.values[:, 0])
            sigmoids.append(u * (1 - u) * (1 - abs(2 * u - 1)))
            continue
        p, options = jax.nn.softmax(block.values / temperature), block.values.shape[1]
        entropy = -(p * jnp.log(p + 1e-12)).sum(axis=1)
        own_root = network.architecture.root is not None and 0 < block.level == network.depth - 1
        doubt = 1 if own_root else (1 - p.max(axis=1)) * options / (options - 1)
        (nodes if block.level else leaves).append(entropy * doubt)
    means = [jnp.concatenate(each).mean() for each in (leaves, nodes, sigmoids) if each]
    return sum(means[1:], means[0])


def snap(network: Network, logits: Floats) -> Expression:
    """The tree in which each choice takes its largest logit."""
    remaining = blocks(network, logits)

    def pick(selection: Selection, below: list[Expression], inputs: int) -> list[Expression]:
        if not isinstance(selection, Choice):
            return below if selection == CHILD else [selection] * inputs
        block = next(remaining)
        taken = block.values[:, 0] < 0 if block.is_sigmoid else block.values.argmax(axis=1)
        options = [pick(option, below, inputs) for option in selection.options]
        return [options[int(option)][index] for index, option in enumerate(taken)]

    trees: list[Expression] = []
    for level, selection in enumerate(network.levels):
        width, operators = network.width(level), network.operators
        inputs = pick(selection, trees, 2 * width)
        taken = next(remaining).values.argmax(axis=1) if len(operators) > 1 else [0] * width
        trees = [operators[k](inputs[i], inputs[width + i]) for i, k in enumerate(taken)]
    return trees[0]


def leaf_positions(network: Network) -> dict[str, list[int]]:
    """For each input that a leaf's softmax offers, where its logits lie in the vector."""
    positions: dict[str, list[int]] = {}
    for block in blocks(network, np.arange(network.parameters)):
        if block.level == 0 and block.choice and not block.is_sigmoid:
            for option, column in zip(block.choice.options, block.values.T, strict=True):
                for name in () if isinstance(option, Choice) else names_in(option):
                    positions.setdefault(name, []).extend(column.tolist())
    return positions
