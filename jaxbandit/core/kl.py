"""The Bernoulli Kullback-Leibler divergence and its inverse."""

import jax
import jax.numpy as jnp

_TINY = 1e-30


def kl(p: jax.Array, q: jax.Array) -> jax.Array:
    """kl(p, q) between Bernoulli laws. The two terms are formed from q - p, so close means keep their digits."""
    ones = -p * jnp.log1p((q - p) / jnp.maximum(p, _TINY))
    zeros = -(1 - p) * jnp.log1p((p - q) / jnp.maximum(1 - p, _TINY))
    return jnp.maximum(jnp.where(p > 0, ones, 0) + jnp.where(p < 1, zeros, 0), 0)


def kl_rise(p: jax.Array, rest: jax.Array, level: jax.Array, steps: int = 3) -> jax.Array:
    """The y >= 0 at which q = 1 - rest·exp(-y) has kl(p, q) = level, where rest = 1 - p.

    The divergence is convex and nearly linear in y, so Newton's method needs few steps and cannot leave
    the domain.
    """
    p, rest = jnp.maximum(p, _TINY), jnp.maximum(rest, _TINY)
    scaled = jnp.clip(level / rest, _TINY, 1e4)  # the divergence below is over `rest` too
    odds = jnp.minimum(p / rest, 1e20)
    y = scaled + jnp.minimum(jnp.sqrt(2 * scaled * odds), odds * jnp.log1p(1 / odds))
    for _ in range(steps):
        rise = -jnp.expm1(-y)
        excess = y - odds * jnp.log1p(rise / odds) - scaled
        y = jnp.maximum(y - excess * (odds + rise) / (rise * (1 + odds)), scaled)
    return y


def kl_upper(p: jax.Array, level: jax.Array) -> jax.Array:
    """max{q : kl(p, q) <= level}."""
    return p - (1 - p) * jnp.expm1(-kl_rise(p, 1 - p, level))
