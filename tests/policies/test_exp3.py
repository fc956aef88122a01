import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import special, stats

import jaxbandit as jb


def follow(policy, state, rewards):
    """The arm of each round, and the chances that it was drawn with."""

    def one_round(state, now):
        state, arm = policy.act(state, now[0])
        chances = policy.probability(state, jnp.arange(rewards.shape[1]))
        return policy.update(state, jb.Observation(arm, now[1][arm])), (arm, chances)

    keys = jax.random.split(jax.random.key(0), len(rewards))
    return map(np.asarray, jax.lax.scan(one_round, state, (keys, np.float32(rewards)))[1])


def assert_follows_the_formula(arms, chances, rewards, losses, rates, rtol):
    for arm, got, reward, rate in zip(arms, chances, rewards, rates, strict=True):
        np.testing.assert_allclose(got, special.softmax(-rate * losses), rtol=rtol, atol=1e-30)
        losses[arm] += (1 - reward[arm]) / got[arm]


def default_rate(t):
    return np.sqrt(np.log(4) / (4 * (t + 1)))


@pytest.mark.parametrize(
    ("given", "rate"),
    [(None, default_rate), (optax.linear_schedule(0.1, 0.0, 1000), lambda t: 0.1 - t / 10_000)],
    ids=["default", "schedule"],
)
def test_chances_follow_the_formula(given, rate):
    policy, rewards = jb.EXP3(given), np.random.default_rng(0).random((500, 4)) * [1, 0.9, 0.7, 0.2]
    arms, chances = follow(policy, policy.init(jb.Spec(4, upper=30)), 30 * rewards)
    assert_follows_the_formula(arms, chances, rewards, np.zeros(4), rate(np.arange(500)), rtol=1e-4)


def test_it_is_finite_and_right_after_a_hundred_million_rounds():
    """The losses are those of that age, where float32 would drop single rounds from a plain sum."""
    policy, now = jb.EXP3(), 10**8
    losses = np.array([0, 8e3, 2e5, 4e7]) + 3e7
    state = policy.init(jb.Spec(4))._replace(losses=jnp.float32(losses), rounds=jnp.int32(now))
    rewards = np.random.default_rng(0).random((3000, 4)) < [0.6, 0.7, 0.5, 0.3]
    arms, chances = follow(policy, state, rewards)
    assert set(arms) == {0, 1}
    assert_follows_the_formula(arms, chances, rewards, losses, default_rate(now + np.arange(3000)), rtol=1e-4)


@pytest.mark.parametrize("size", [3, 100])
def test_arms_are_drawn_with_their_chances(size):
    policy, losses = jb.EXP3(1.0), np.random.default_rng(0).uniform(0, 3, size)
    state = policy.init(jb.Spec(size))._replace(losses=jnp.float32(losses))
    arms = jax.jit(jax.vmap(lambda key: policy.act(state, key)[1]))(jax.random.split(jax.random.key(0), 100_000))
    assert stats.chisquare(np.bincount(arms), len(arms) * special.softmax(-losses)).pvalue > 1e-4


def test_a_logged_probability_weights_the_loss():
    policy = jb.EXP3()
    state = policy.update(policy.init(jb.Spec(4)), jb.Observation(2, 0.25, probability=0.1))
    np.testing.assert_allclose(state.losses, [0, 0, 7.5, 0], rtol=1e-6)
