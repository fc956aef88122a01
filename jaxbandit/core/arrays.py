"""Array operations on one seed's arms, in the forms that XLA compiles well."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxbandit.core.pytree import Number

_LOWEST = np.iinfo(np.int32).min
_FUSED = 32  # XLA's CPU compiler turns a reduction over a longer axis into a slow, unfused one


def get(table: Any, index: Any) -> jax.Array:
    """`table[index]`, with the index clipped into range."""
    return jnp.asarray(table).at[index].get(mode="clip", wrap_negative_indices=False)


def put(table: jax.Array, index: Any, value: Number) -> jax.Array:
    """`table` with `value` at `index`; unchanged if the index is out of range or negative."""
    return jnp.asarray(table).at[index].set(value, mode="drop", wrap_negative_indices=False)


def add(table: jax.Array, index: Any, value: Number) -> jax.Array:
    """`table` with `value` added at `index`; unchanged if the index is out of range or negative."""
    return jnp.asarray(table).at[index].add(value, mode="drop", wrap_negative_indices=False)


def folded(x: jax.Array, fill: Number) -> jax.Array:
    """The last axis as a matrix, padded with `fill` only if no near-square shape fits."""
    size = x.shape[-1]
    fits = [n for n in range(8, _FUSED + 1) if size % n == 0 and size // n <= _FUSED]
    columns = size if size <= _FUSED else max(fits, default=_FUSED)
    x = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -size % columns)], constant_values=fill)
    return x.reshape(*x.shape[:-1], -1, columns)


def reduce(x: jax.Array, operation: Callable[..., jax.Array], identity: Number) -> jax.Array:
    """Reduce the last axis with `jnp.max`, `jnp.min` or `jnp.sum`."""
    return operation(folded(x, identity), axis=(-2, -1))


def ordered_bits(x: jax.Array) -> jax.Array:
    """int32 that sorts as the floats do, with NaN on top. Integer maxima vectorise where float ones do not."""
    bits = lax.bitcast_convert_type(x.astype(jnp.float32), jnp.int32)
    size = bits & 0x7FFFFFFF
    return jnp.where(x < 0, -size, size)


def random_argmax(scores: jax.Array, word: jax.Array) -> jax.Array:
    """The index of the highest score, with ties broken uniformly by a random uint32; -1 if a score is NaN."""
    size = len(scores)
    mask = (1 << max(size - 1, 1).bit_length()) - 1
    bits = ordered_bits(scores)
    best = reduce(bits, jnp.max, _LOWEST)
    # Multiply-shift hashing ranks the tied arms; the arm itself rides in the rank's low bits.
    salt = np.random.default_rng(0).integers(2**32, size=size, dtype=np.uint32) | 1
    rank = lax.bitcast_convert_type(salt * word, jnp.int32) & ~mask | lax.iota(jnp.int32, size)
    winner = reduce(jnp.where(bits == best, rank, _LOWEST), jnp.max, _LOWEST) & mask
    return jnp.where(best > 0x7F800000, -1, winner)


def weighted_choice(weights: jax.Array, uniform: jax.Array) -> tuple[jax.Array, jax.Array]:
    """An index drawn in proportion to `weights` by inversion, and the weights' total."""
    if len(weights) <= _FUSED:
        total = weights.sum()
        return _invert(weights, uniform * total)[0], total
    columns = next((n for n in range(math.isqrt(len(weights)), _FUSED) if len(weights) % n == 0), _FUSED)
    rows = jnp.pad(weights, (0, -len(weights) % columns)).reshape(-1, columns)
    totals = rows.sum(1)
    total = totals.sum()
    first, rest = _invert(totals, uniform * total)
    return first * columns + _invert(get(rows, first), rest)[0], total


def _invert(weights: jax.Array, target: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The last index of positive weight whose earlier weights sum to at most `target`, and what is left."""
    size = len(weights)
    if size <= _FUSED:
        earlier = jnp.dot(weights, np.triu(np.ones((size, size), np.float32), 1), precision="highest")
    else:
        earlier = jnp.pad(jnp.cumsum(weights)[:-1], (1, 0))
    index = jnp.max(jnp.where((earlier <= target) & (weights > 0), lax.iota(jnp.int32, size), 0))
    return index, target - get(earlier, index)


def count_below(read: Callable[[jax.Array], jax.Array], size: int, x: jax.Array) -> jax.Array:
    """How many of the sorted `read(0)`, ..., `read(size - 1)` lie below `x`, by binary search."""
    count = jnp.zeros(jnp.shape(x), jnp.int32)
    for power in reversed(range(size.bit_length())):
        further = count + (1 << power)
        count = jnp.where((further <= size) & (read(further - 1) < x), further, count)
    return count


def sorted_rank(values: jax.Array, x: jax.Array) -> jax.Array:
    """How many of the sorted `values` lie below each `x`."""
    return count_below(lambda index: get(values, index), len(values), x)


def running_sum(x: jax.Array, reverse: bool = False) -> jax.Array:
    """The sum of the entries strictly before each entry of a vector, or strictly after it if `reverse`."""
    if len(x) != 256:
        return jnp.pad(lax.cumsum(x, reverse=reverse), 1)[slice(2, None) if reverse else slice(-2)]
    # The summary's size: two small masked sums vectorise where `cumsum` does not.
    before = np.tri(16, k=-1, dtype=bool) if reverse else np.tri(16, k=-1, dtype=bool).T
    rows = x.reshape(16, 16)
    within = jnp.where(before, rows[:, :, None], 0).sum(1, dtype=x.dtype)
    across = jnp.where(before, rows.sum(1, dtype=x.dtype)[:, None], 0).sum(0, dtype=x.dtype)
    return (within + across[:, None]).ravel()
