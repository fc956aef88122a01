"""Runs inside a peer's own environment: `python peer_loops.py PEER HORIZON MEANS`, the means as JSON.

Prints one JSON line: for each shared policy, processor nanoseconds a round and each seed's final regret.
Each peer runs by its fastest route: pymab's Rust engine, and a bare loop over the others' policies.
"""

import contextlib
import functools
import json
import random
import sys
import time
from collections.abc import Callable
from typing import Any

SECONDS = 0.5  # seeds are added until a policy has run this long
Play = Callable[[int], list[float]]  # from a batch's number to its seeds' regrets


def _bare_loop(choose: Callable[[], int], learn: Callable[[int, Any], Any], means: list[float], horizon: int) -> float:
    total = 0.0
    for _ in range(horizon):
        arm = choose()
        learn(arm, random.random() < means[arm])
        total += means[arm]
    return horizon * max(means) - total


def smpybandits(means: list[float], horizon: int) -> dict[str, Play]:
    from SMPyBandits import Policies

    def play(make: Callable[[int], Any], batch: int) -> list[float]:
        policy = make(len(means))
        policy.startGame()
        return [_bare_loop(policy.choice, policy.getReward, means, horizon)]

    makers = {
        "UCB1": Policies.UCB,
        "KLUCB": Policies.klUCB,
        "MOSS": Policies.MOSSAnytime,
        "UCBV": Policies.UCBV,
        "IMED": Policies.IMED,
        "Thompson": Policies.Thompson,
        "EXP3": Policies.Exp3,
        "EpsilonGreedy": Policies.EpsilonGreedy,
    }
    return {name: functools.partial(play, make) for name, make in makers.items()}


def river(means: list[float], horizon: int) -> dict[str, Play]:
    from river import bandit

    def play(make: Callable[..., Any], batch: int) -> list[float]:
        policy, arms = make(seed=batch), list(range(len(means)))
        return [_bare_loop(lambda: policy.pull(arms), policy.update, means, horizon)]

    makers = {
        "UCB1": functools.partial(bandit.UCB, delta=1),
        "Thompson": bandit.ThompsonSampling,
        "EXP3": functools.partial(bandit.Exp3, gamma=0.1),
        "EpsilonGreedy": functools.partial(bandit.EpsilonGreedy, epsilon=0.1),
    }
    return {name: functools.partial(play, make) for name, make in makers.items()}


def pymab(means: list[float], horizon: int) -> dict[str, Play]:
    from pymab import BanditEnvironment, BernoulliReward, Experiment, ExperimentConfig, policies

    def play(make: Callable[..., Any], batch: int) -> list[float]:
        result = Experiment(
            environment=BanditEnvironment(means, BernoulliReward()),
            policies={"policy": make(n_arms=len(means))},
            config=ExperimentConfig(horizon, n_replicates=16, seed=batch, backend="rust"),
        ).run()
        return (horizon * max(means) - result.expected_rewards.sum(1)).ravel().tolist()

    makers = {
        "UCB1": policies.UCBPolicy,
        "KLUCB": functools.partial(policies.KLUCBPolicy, c=1e-12),  # no log log term
        "MOSS": functools.partial(policies.MOSSPolicy, horizon=horizon),
        "Thompson": policies.BernoulliThompsonSamplingPolicy,
        "EXP3": policies.EXP3Policy,
        "EpsilonGreedy": functools.partial(policies.EpsilonGreedyPolicy, epsilon=0.1),
        "GradientBandit": functools.partial(policies.GradientBanditPolicy, learning_rate=0.1),
    }
    return {name: functools.partial(play, make) for name, make in makers.items()}


def measure(play: Play, horizon: int) -> tuple[float, list[float]]:
    regrets: list[float] = []
    began = time.process_time()
    while (seconds := time.process_time() - began) < SECONDS:
        regrets += play(len(regrets))
    return seconds / len(regrets) / horizon * 1e9, regrets


def main() -> None:
    peer, horizon, means = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
    random.seed(0)
    with contextlib.redirect_stdout(sys.stderr):  # SMPyBandits prints as it goes
        plays = {"smpybandits": smpybandits, "river": river, "pymab": pymab}[peer](means, horizon)
        runs = {name: measure(play, horizon) for name, play in plays.items()}
    print(json.dumps(runs))


if __name__ == "__main__":
    main()
