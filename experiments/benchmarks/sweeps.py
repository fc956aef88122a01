"""A 64-point sweep of 128 seeds against one run of 8,192 seeds. The target is at most 1.2 times as long."""

import time

import numpy as np

import jaxbandit as jb

SEEDS, POINTS, REPEATS = 128, 64, 3


def cases():
    """A name, an environment, a policy, the sweep's axes and a horizon."""
    rates = np.geomspace(0.003, 0.1, 8)
    for arms, horizon in ((10, 10_000), (100, 2_000)):
        env = jb.BernoulliArms(np.linspace(0.1, 0.9, arms))
        yield f"UCB1, {arms} Bernoulli arms", env, jb.UCB1(), {"env.means.0": np.linspace(0, 0.8, POINTS)}, horizon
    env = jb.CoalitionAuction(jb.TruncatedExponential(1.0), n_arms=20, competitors=4)
    yield "EXP3, auction", env, jb.EXP3(0.02), {"policy.learning_rate": rates, "env.competitors": range(1, 9)}, 5_000
    env = jb.CoalitionAuction(jb.Bernoulli(0.05), n_arms=20, competitors=4)
    axes = {"env.values.q": np.linspace(0.045, 0.055, 8), "policy.alpha": np.linspace(0.1, 0.14, 8)}
    yield "phased LocalGreedy, auction", env, jb.LocalGreedy(alpha=0.12, growth=0.5), axes, 10_000


def timed(function, *args):
    """The wall seconds of a call without compiling, and those of compiling."""
    began = time.perf_counter()
    outcome = function(*args, progress=False)
    return time.perf_counter() - began - outcome.compile_seconds, outcome.compile_seconds


def main():
    print("| case | one run, s | sweep, s | sweep / one run | compile, s |\n| --- | --- | --- | --- | --- |")
    for name, env, policy, axes, horizon in cases():
        runs, sweeps = [], []
        for _ in range(REPEATS):
            sweeps.append(timed(jb.sweep, env, policy, axes, horizon, SEEDS))
            runs.append(timed(jb.simulate, env, policy, horizon, POINTS * SEEDS))
        run, sweep = min(runs)[0], min(sweeps)[0]
        print(f"| {name} | {run:.2f} | {sweep:.2f} | {sweep / run:.2f} | {sweeps[0][1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
