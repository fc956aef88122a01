"""KL-UCB and Thompson on Bernoulli arms, beside numba loops and a `jax.random.beta` script, on one core."""

import math
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numba
import numpy as np

import jaxbandit as jb

HORIZON = 10_000
SIZES = (10, 100)


class Run(NamedTuple):
    """Processor nanoseconds a round, with no compile time, and each seed's final regret."""

    nanoseconds: float
    regret: np.ndarray

    def mean(self) -> str:
        return f"{self.regret.mean():.1f} ± {self.regret.std(ddof=1) / math.sqrt(len(self.regret)):.1f}"

    def agrees(self, other: "Run") -> bool:
        """Whether the mean regrets are within four standard errors, taking the spread from the larger run."""
        spread = max(self.regret, other.regret, key=len).std(ddof=1)
        error = spread * math.sqrt(1 / len(self.regret) + 1 / len(other.regret))
        return bool(abs(self.regret.mean() - other.regret.mean()) <= 4 * error)


def pin_to_one_core() -> None:
    """Call it before JAX starts its threads. Child processes inherit it."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def spread_means(n_arms: int) -> np.ndarray:
    return np.linspace(0.1, 0.9, n_arms)


def timed(play: Callable[[int], Any], horizon: int) -> Run:
    """Time `play(horizon) -> regrets`, after a short run that compiles it."""
    np.asarray(play(horizon // 10))
    began = time.process_time()
    regret = np.asarray(play(horizon))
    return Run((time.process_time() - began) / len(regret) / horizon * 1e9, regret)


def ours(policy: Any, means: np.ndarray, horizon: int, seeds: int = 1024) -> Run:
    """A default `simulate` call, with its 200 recorded points."""
    env = jb.BernoulliArms(means)
    return timed(lambda rounds: jb.simulate(env, policy, rounds, seeds, progress=False).regret[:, -1], horizon)


@numba.njit(fastmath=True)
def _kl_index(p: float, level: float, entropy: float) -> float:
    """Newton's method from above, to 1e-6, given p ln p + (1 - p) ln(1 - p)."""
    if p == 0 or p == 1:
        return 1 - (1 - p) * math.exp(-level)
    q = min(p + math.sqrt(level / 2), 1 - math.exp((entropy - level) / (1 - p)), 1 - 1e-12)
    while True:
        step = (entropy - p * math.log(q) - (1 - p) * math.log(1 - q) - level) * q * (1 - q) / (q - p)
        q -= step
        if step < 1e-3 * min(q - p, 1 - q):  # the next step would be about the square of this one
            return q


@numba.njit(fastmath=True)
def numba_klucb(rng: np.random.Generator, means: np.ndarray, horizon: int, prune: bool) -> float:
    """With `prune`, an arm's index is solved for only if one divergence shows that it beats the best so far."""
    size, regret, top, arm = len(means), 0.0, means.max(), 0
    pulls, wins, mean, entropy = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    for t in range(horizon):
        if t < size:
            arm = t
        else:
            log_t, last = math.log(t), arm
            best = _kl_index(mean[last], log_t / pulls[last], entropy[last])
            log_q, log_rest = math.log(best), math.log(max(1 - best, 1e-300))
            for i in range(size):
                if i == last or (
                    prune
                    and mean[i] < best
                    and pulls[i] * (entropy[i] - mean[i] * log_q - (1 - mean[i]) * log_rest) >= log_t
                ):
                    continue
                index = _kl_index(mean[i], log_t / pulls[i], entropy[i])
                if index > best:
                    arm, best = i, index
                    log_q, log_rest = math.log(best), math.log(max(1 - best, 1e-300))
        pulls[arm] += 1
        wins[arm] += rng.random() < means[arm]
        p = mean[arm] = wins[arm] / pulls[arm]
        entropy[arm] = p * math.log(p) + (1 - p) * math.log(1 - p) if 0 < wins[arm] < pulls[arm] else 0
        regret += top - means[arm]
    return regret


@numba.njit(fastmath=True)
def numba_thompson(rng: np.random.Generator, means: np.ndarray, horizon: int) -> float:
    """NumPy's `Generator.beta`, which is faster than the older `np.random.beta`."""
    size, regret, top = len(means), 0.0, means.max()
    counts = np.ones((size, 2))
    for _ in range(horizon):
        arm, best = 0, -1.0
        for i in range(size):
            draw = rng.beta(counts[i, 0], counts[i, 1])
            if draw > best:
                arm, best = i, draw
        counts[arm, int(rng.random() >= means[arm])] += 1
        regret += top - means[arm]
    return regret


def numba_run(loop: Callable[..., float], means: np.ndarray, *options: Any) -> Run:
    """The loops break ties by position, so each seed gets the arms in an order of its own."""
    rng, seeds = np.random.default_rng(0), 4000 // len(means)
    return timed(lambda rounds: [loop(rng, rng.permutation(means), rounds, *options) for _ in range(seeds)], HORIZON)


def script_run(means: np.ndarray) -> Run:
    """The plain `jit(vmap(loop))` that a JAX user would write."""

    def one_seed(key: jax.Array, horizon: jax.Array) -> jax.Array:
        def step(t: jax.Array, counts: jax.Array) -> jax.Array:
            draw_key, reward_key = jax.random.split(jax.random.fold_in(key, t))
            arm = jnp.argmax(jax.random.beta(draw_key, counts[:, 0], counts[:, 1]))
            return counts.at[arm, jnp.int32(jax.random.uniform(reward_key) >= jnp.asarray(means)[arm])].add(1)

        counts = jax.lax.fori_loop(0, horizon, step, jnp.ones((len(means), 2)))
        return (counts.sum(1) - 2) @ (means.max() - means)

    run, keys = jax.jit(jax.vmap(one_seed, (0, None))), jax.random.split(jax.random.key(0), max(160 // len(means), 4))
    return timed(lambda rounds: run(keys, rounds), HORIZON)


def main() -> None:
    pin_to_one_core()
    print(f"One core, {HORIZON:,} rounds, means spread evenly from 0.1 to 0.9. Times are nanoseconds a round.\n")
    print("| policy | arms | baseline | its time | ours | speed-up | its regret | ours | agree |")
    print("| --- " * 9 + "|")
    for means in map(spread_means, SIZES):
        baselines = {
            jb.KLUCB: {
                "numba, Newton on every arm": numba_run(numba_klucb, means, False),
                "numba, pruned": numba_run(numba_klucb, means, True),
            },
            jb.Thompson: {"numba": numba_run(numba_thompson, means), "`jax.random.beta` script": script_run(means)},
        }
        for policy, runs in baselines.items():
            own = ours(policy(), means, HORIZON)
            for name, run in runs.items():
                times = f"{run.nanoseconds:,.0f} | {own.nanoseconds:,.0f} | {run.nanoseconds / own.nanoseconds:.1f}x"
                regrets = f"{run.mean()} | {own.mean()} | {'yes' if own.agrees(run) else 'NO'}"
                print(f"| {policy.__name__} | {len(means)} | {name} | {times} | {regrets} |", flush=True)


if __name__ == "__main__":
    main()
