import jax
import numpy as np
import pytest

import jaxbandit as jb


@pytest.mark.parametrize("initial_sweep", [False, True])
def test_gaussian_choices_follow_the_rule(initial_sweep):
    policy, spec, rng = jb.OSUB(initial_sweep), jb.Spec(6, noise_scale=2), np.random.default_rng(0)
    step, state, obs = jax.jit(policy.step), policy.init(spec), spec.empty_observation()
    pulls, sums, led = np.zeros((3, 6))
    for t, key in enumerate(np.asarray(jax.random.split(jax.random.PRNGKey(0), 600))):
        state, arm = step(state, key, obs)
        if initial_sweep and t < 6:
            assert pulls[arm] == 0
        else:
            means = sums / np.maximum(pulls, 1)
            leader = np.argmax(means) if t else int(arm)  # rewards are positive, so only the first round is a tie
            led[leader] += 1
            bonus = 2 * np.sqrt(2 * np.log(led[leader]) / np.maximum(pulls, 1))
            index = np.where(np.abs(np.arange(6) - leader) > 1, -np.inf, np.where(pulls, means + bonus, np.inf))
            assert arm == leader if led[leader] % 3 == 1 else index[arm] >= index.max() - 1e-4
        obs = jb.Observation(arm, rng.normal(20 - abs(int(arm) - 4), 2))
        pulls[arm] += 1
        sums[arm] += obs.reward
