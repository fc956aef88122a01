"""Each way in, on small and large inputs: `simulate`, `rollout` under a user's vmap, one `step`, the command."""

import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import jax
import numpy as np

import jaxbandit as jb
from experiments.benchmarks.timing import header, line, simulated, timed

LAWS = {
    "Bernoulli": jb.Bernoulli(0.2),
    "Uniform": jb.Uniform(40.0),
    "TruncatedExponential": jb.TruncatedExponential(4.0),
    "Beta": jb.Beta(1.5, 6.0),
    "Kumaraswamy": jb.Kumaraswamy(0.7, 3.0),
    "ComplementaryBeta": jb.ComplementaryBeta(2.0, 0.4),
    "Discrete, 1,000 values": jb.Discrete(np.arange(1000), 1 / np.arange(1, 1001)),
}
POLICIES = {"UCB1": jb.UCB1(), "LocalGreedy": jb.LocalGreedy(), "PooledGreedy": jb.PooledGreedy()}


def auction(n_arms: int = 30, law: str = "Kumaraswamy") -> jb.CoalitionAuction:
    return jb.CoalitionAuction(LAWS[law], n_arms, 7)


def under_vmap(env: Any, policy: Any, horizon: int, seeds: int) -> Any:
    run = jax.jit(jax.vmap(lambda key: jb.rollout(env, policy, key, horizon).regret[-1]))
    return timed(lambda: run(jax.random.split(jax.random.key(0), seeds)))


def single_steps(env: Any, policy: Any, steps: int = 2000) -> Any:
    """A jitted `step` in a Python loop, fed outcomes of the arm that it starts on. The state is donated."""
    keys, step = list(jax.random.split(jax.random.key(0), steps)), jax.jit(policy.step, donate_argnums=0)
    arm, play = policy.act(policy.init(env.spec), keys[0])[1], jax.jit(env.step)
    outcomes = [play((), key, arm)[1] for key in keys]

    def run() -> Any:
        state = jax.tree.map(jax.numpy.array, policy.init(env.spec))
        for key, obs in zip(keys, outcomes, strict=True):
            state, arm = step(state, key, obs)
        return arm

    return timed(run)


def command(*arguments: str, **environment: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began


def main() -> None:
    header("seconds (compile)", "arms", "seeds", "rounds", *POLICIES)
    sizes = [(30, 1, 10**5), (30, 100_000, 100), (2, 256, 10**4), (30, 256, 10**4), (5000, 32, 10**4)]
    for interface, name, shapes in ((simulated, "`simulate`", sizes), (under_vmap, "`vmap(rollout)`", sizes[3:4])):
        for n_arms, seeds, horizon in shapes:
            runs = (interface(auction(n_arms), policy, horizon, seeds) for policy in POLICIES.values())
            cells = (f"{run.seconds:.2g} ({run.compile_seconds:.1f})" for run in runs)
            line(name, f"{n_arms:,}", f"{seeds:,}", f"{horizon:,}", *cells)

    header("law, 30 arms", "UCB1, ns a round", "compile, s", "PooledGreedy to 10⁹, ms a seed", "compile, s")
    for law in LAWS:
        rounds = simulated(auction(law=law), jb.UCB1(), 10**4, 1024)
        holds = simulated(auction(law=law), jb.PooledGreedy(), 10**9, 64)
        line(law, rounds.seconds / 1024 * 1e5, rounds.compile_seconds, holds.seconds / 64 * 1e3, holds.compile_seconds)

    header("one jitted `step`, µs (compile, s)", *POLICIES)
    for n_arms in (30, 5000):
        runs = (single_steps(auction(n_arms), policy) for policy in POLICIES.values())
        line(f"{n_arms:,} arms", *(f"{run.seconds / 2000 * 1e6:.0f} ({run.compile_seconds:.1f})" for run in runs))

    header("start-up, s", "first time", "second time")
    with tempfile.TemporaryDirectory() as folder:
        calls = {
            "`import jax`": ("-c", "import jax"),
            "`import jaxbandit`": ("-c", "import jaxbandit"),
            "`jaxbandit --help`": ("-m", "jaxbandit", "--help"),
            "`jaxbandit curve`": ("-m", "jaxbandit", "curve", "experiments/demo.toml"),
            "`jaxbandit run experiments/demo.toml`": ("-m", "jaxbandit", "run", "experiments/demo.toml", "--out"),
        }
        for name, call in calls.items():
            outs = ([f"{folder}/{turn}"] if call[-1] == "--out" else [] for turn in range(2))
            line(name, *(command(*call, *out, XDG_CACHE_HOME=folder) for out in outs))


if __name__ == "__main__":
    main()
