"""What a reserve price and unequal bidders cost policies that assume neither: the figures in docs/limits.md."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxbandit as jb

LAW, N_ARMS, COMPETITORS, HORIZON = jb.TruncatedExponential(3.0), 40, 4, 100_000


@jb.dataclass
class RealisticAuction(jb.Environment):
    """Nothing sells below `reserve`, and the competitors' values are `rivals` times the coalition's."""

    reserve: float
    rivals: float

    @property
    def spec(self) -> jb.Spec:
        return jb.Spec(N_ARMS, COMPETITORS)

    def mean_rewards(self) -> jax.Array:
        """n ∫ F^(n-1) G^p (1 - F) from the reserve up, where G is a competitor's law."""
        x, n = (np.arange(20_000) + 0.5) / 20_000, np.arange(1, N_ARMS + 1)[:, None]
        own, rival = LAW.cdf(x), LAW.cdf(x / self.rivals)
        return (n * own ** (n - 1) * rival**COMPETITORS * (1 - own) * (x > self.reserve)).mean(1)

    def noise(self, key: jax.Array) -> jax.Array:
        return jnp.log1p(-jax.random.uniform(key, (3,)))

    def respond(self, state: Any, noise: jax.Array, arm: jax.Array) -> tuple[Any, jb.Observation]:
        top = noise[0] / (arm + 1)
        bid, second = LAW.value_at(top), jnp.where(arm > 0, LAW.value_at(top + noise[1] / arm), 0)
        hurdle = jnp.maximum(self.rivals * LAW.value_at(noise[2] / COMPETITORS), self.reserve)
        price, won = jnp.maximum(second, hurdle), bid > hurdle
        return state, jb.Observation(arm, jnp.where(won, bid - price, 0), won, bid, price)


def main() -> None:
    policies = {
        "Pooled-Greedy, bids": jb.PooledGreedy(),
        "Pooled-Greedy, both": jb.PooledGreedy(feedback="both"),
        "OSUB": jb.OSUB(initial_sweep=True),
    }
    markets = {"as modelled": (0, 1)} | {f"reserve at {x}": (x, 1) for x in (0.3, 0.5, 0.7)}
    markets |= {f"competitors' values × {x}": (0, x) for x in (0.5, 0.8, 1.25, 2)}
    print("| market | best n |", " | ".join(policies), "|\n" + "| --- " * 5 + "|")
    for name, parameters in markets.items():
        env, cells = RealisticAuction(*parameters), []
        rewards = np.asarray(env.mean_rewards())
        for policy in policies.values():
            result = jb.simulate(env, policy, HORIZON, 64, times=[HORIZON // 2])
            loss = np.diff(result.regret).mean() / (HORIZON / 2) / rewards.max()
            cells.append(f"{loss:.2%} (n={np.median(result.pulls.argmax(1)) + 1:.0f})")
        print(f"| {name} | {rewards.argmax() + 1} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
