"""The best split of a budget of campaigns over markets."""

import jax
import jax.numpy as jnp
from jax import lax

from jaxbandit.core.arrays import get
from jaxbandit.core.pytree import Number

_AT_ONCE = 2**18  # candidate sums held in memory


def allocate(rewards: Number, budget: int | None = None) -> jax.Array:
    """The (markets,) int32 counts with the highest total reward and a sum of at most `budget`.

    Dynamic programming, so the rewards need not be concave. Ties give later markets fewer campaigns. All
    counts are -1 if a reward is NaN or no split is allowed.

    Args:
        rewards: (markets, columns); column n is the reward of n campaigns, or -inf where that is not allowed.
        budget: by default columns - 1.

    >>> allocate([[0.0, 1.0, 1.5], [0.0, 0.1, 2.0]])
    Array([0, 2], dtype=int32)
    """
    rewards = jnp.asarray(rewards) * 1.0
    if rewards.ndim != 2 or not rewards.size:
        raise ValueError(f"rewards must have shape (markets, budget + 1), got {rewards.shape}")
    markets, columns = rewards.shape
    counts = lax.iota(jnp.int32, columns)
    budget = min(columns - 1 if budget is None else budget, markets * (columns - 1))

    def sums(best: jax.Array, row: jax.Array, left: jax.Array) -> jax.Array:
        """The total for each count in this market, when it and those before it share `left` campaigns."""
        return row + get(best, left + columns - 1 - counts)

    def add_market(best: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
        best = jnp.pad(best, (columns - 1, 0), constant_values=-jnp.inf)
        lefts, at_once = lax.iota(jnp.int32, budget + 1), max(_AT_ONCE // columns, 1)
        return lax.map(lambda left: sums(best, row, left).max(), lefts, batch_size=at_once), best

    def take_share(left: jax.Array, market: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # `argmax` would not compile on float64 inside a jit that has x64 off.
        options = sums(*market, left)
        count = jnp.where(options == options.max(), counts, columns).min()
        return left - count, count

    totals, before = lax.scan(add_market, jnp.zeros(budget + 1, rewards.dtype), rewards)
    split = lax.scan(take_share, jnp.int32(budget), (before, rewards), reverse=True)[1]
    return jnp.where((totals[-1] > -jnp.inf) & ~jnp.isnan(rewards).any(), split, -1)
