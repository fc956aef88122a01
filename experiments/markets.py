"""Regret on random instances with several markets. Run `python -m experiments.markets [SEEDS]` from the root."""

import sys

import jax
import numpy as np

import jaxbandit as jb

INSTANCES, HORIZON, UNLUCKY_WINS = 50, 100_000, 30
POLICIES = {
    "EvenSplit": jb.EvenSplit(),
    "CombinatorialUCB": jb.CombinatorialUCB(),
    "PooledMarkets": jb.PooledMarkets(),
}


def random_auction(rng, family, n_arms):
    def between(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    scale = between(0.3, 3)
    laws = (
        jb.Kumaraswamy(between(0.3, 5), between(0.5, 10), scale),
        jb.Bernoulli(between(0.01, 0.5), scale),
        jb.TruncatedExponential(between(0.5, 10), scale),
    )
    return jb.CoalitionAuction(laws[family % 3], n_arms, rng.integers(1, 13))


def instance(index):
    """2 to 8 markets and a budget that binds. Instances with as many markets share their compiled programs."""
    rng, markets = np.random.default_rng(index), 2 + index % 7
    budget = (3 + markets % 3) * markets
    while True:
        env = jb.Markets([random_auction(rng, markets + i, budget) for i in range(markets)], budget)
        if np.argmax(env.mean_rewards(), 1).sum() > budget:
            return env


def unlucky_start(env, policy):
    """The policy's state after the market that earns most has shown only wins at one low bid, each worth 0."""
    best = np.asarray(env.best_allocation())
    market = np.asarray(env.mean_rewards())[np.arange(len(best)), best].argmax()
    auction, there = env.auctions[market], np.arange(len(best)) == market
    bid = there * auction.values.quantile(0.05 ** (1 / (auction.competitors + 1)))
    return _repeat(policy, policy.init(env.spec), jb.Observation(there, 0 * bid, there, bid, bid))


@jax.jit
def _repeat(policy, state, obs):
    return jax.lax.fori_loop(0, UNLUCKY_WINS, lambda _, state: policy.update(state, obs), state)


def mean_regret(env, policy, seeds, key):
    """(2, 2) mean regret from a fresh and an unlucky start, at a tenth of the horizon and at the horizon."""
    starts = policy.init(env.spec), unlucky_start(env, policy)
    start = jax.tree.map(lambda *pair: np.repeat(np.stack(pair), seeds, 0), *starts)
    result = jb.simulate(env, policy, HORIZON, 2 * seeds, key, times=[HORIZON // 10], start=start, width=2 * seeds)
    return result.regret.reshape(2, seeds, 2).mean(1)


def geometric_mean(x):
    return np.exp(np.log(x).mean())


def main(seeds=4):
    envs = [instance(index) for index in range(INSTANCES)]
    starved = sum((np.asarray(env.best_allocation()) == 0).any() for env in envs)
    print(f"{INSTANCES} instances, seeds for each start: {seeds}; in {starved} the best split leaves a market out.\n")
    print("| start | policy | regret at 10^5 | UCB's over it | least ratio | growth from 10^4 | most growth |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    tables = {
        name: np.array([mean_regret(env, policy, seeds, key) for key, env in enumerate(envs)])
        for name, policy in POLICIES.items()
    }
    for row, start in enumerate(("fresh", "unlucky")):
        regret = {name: table[:, row] for name, table in tables.items()}
        for name, (early, late) in ((name, table.T) for name, table in regret.items()):
            paid = late > 0  # the even split is sometimes the best one
            ratio, growth = regret["CombinatorialUCB"][paid, 1] / late[paid], late[paid] / early[paid]
            figures = (geometric_mean(late[paid]), geometric_mean(ratio), ratio.min(), geometric_mean(growth))
            label = name if paid.all() else f"{name} (the {paid.sum()} with any regret)"
            cells = " | ".join(f"{x:,.1f}" for x in (*figures, growth.max()))
            print(f"| {start} | {label} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
