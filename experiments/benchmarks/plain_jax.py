"""The `jit(vmap(scan))` script that a JAX user would write: UCB1, EXP3 and OSUB on the O(1) Bernoulli auction."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import xlogy


def auction(key: jax.Array, arm: jax.Array, q: float, competitors: int) -> jax.Array:
    u = jax.random.uniform(key, (3,))
    bidders = arm + 1 + competitors
    top = u[0] ** (1 / bidders)
    second = top * u[1] ** (1 / (bidders - 1))
    return ((top > 1 - q) & (second <= 1 - q) & (u[2] * bidders < arm + 1)).astype(jnp.float32)


def ucb1(state: Any, t: jax.Array, key: jax.Array, play: Callable[..., jax.Array]) -> tuple[Any, jax.Array]:
    pulls, sums = state
    arm = jnp.argmax(jnp.where(pulls > 0, sums / pulls + jnp.sqrt(2 * jnp.log(t) / pulls), jnp.inf))
    return (pulls.at[arm].add(1), sums.at[arm].add(play(key, arm))), arm


def exp3(state: Any, t: jax.Array, key: jax.Array, play: Callable[..., jax.Array]) -> tuple[Any, jax.Array]:
    (losses,), (own, key) = state, jax.random.split(key)
    chances = jax.nn.softmax(-jnp.sqrt(jnp.log(len(losses)) / (len(losses) * (t + 1))) * losses)
    arm = jax.random.choice(own, len(losses), p=chances)
    return (losses.at[arm].add((1 - play(key, arm)) / chances[arm]),), arm


def osub(state: Any, t: jax.Array, key: jax.Array, play: Callable[..., jax.Array]) -> tuple[Any, jax.Array]:
    (pulls, sums, led), (first, second, key) = state, jax.random.split(key, 3)
    means = sums / jnp.maximum(pulls, 1)
    tied = jnp.cumsum(means == means.max())  # every mean starts at 0, so ties must be broken at random
    leader = jnp.argmax(tied > jax.random.uniform(first) * tied[-1])
    near = leader + jnp.arange(-1, 2)
    mean, level = means[near], jnp.log(led[leader] + 1) / pulls[near]

    def halve(_: int, ends: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        q = (ends[0] + ends[1]) / 2
        inside = xlogy(mean, mean / q) + xlogy(1 - mean, (1 - mean) / (1 - q)) <= level
        return jnp.where(inside, q, ends[0]), jnp.where(inside, ends[1], q)

    index = jnp.where(pulls[near] > 0, jax.lax.fori_loop(0, 16, halve, (mean, jnp.ones(3)))[0], 1)
    index = jnp.where((near >= 0) & (near < len(means)), index, -1)
    best = near[jnp.argmax(jnp.where(index == index.max(), jax.random.uniform(second, (3,)), -1))]
    arm = jnp.where(led[leader] % 3 == 0, leader, best)
    return (pulls.at[arm].add(1), sums.at[arm].add(play(key, arm)), led.at[leader].add(1)), arm


RULES = {"UCB1": (ucb1, 2), "EXP3": (exp3, 1), "OSUB": (osub, 3)}


def script(name: str, gaps: jax.Array, q: float, competitors: int, horizon: int, seeds: int) -> Callable[[], jax.Array]:
    """A function that returns each seed's final regret."""
    rule, tables = RULES[name]

    def one_seed(key: jax.Array) -> jax.Array:
        def one_round(carry: Any, t: jax.Array) -> tuple[Any, None]:
            state, arm = rule(
                carry[0], t, jax.random.fold_in(key, t), lambda key, arm: auction(key, arm, q, competitors)
            )
            return (state, carry[1] + gaps[arm]), None

        return jax.lax.scan(one_round, ((jnp.zeros_like(gaps),) * tables, 0.0), jnp.arange(horizon))[0][1]

    run, keys = jax.jit(jax.vmap(one_seed)), jax.random.split(jax.random.key(0), seeds)
    return lambda: run(keys)
