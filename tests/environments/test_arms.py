import jax
import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb

KEYS = jax.random.split(jax.random.key(0), 100_000)
step = jax.jit(jax.vmap(lambda env, key, arm: env.step((), key, arm)[1], (None, 0, None)))


def test_bernoulli_rewards_have_their_means():
    means = [0, 1e-3, 0.3, 1]
    env = jb.BernoulliArms(means)
    for arm, mean in enumerate(means):
        obs = step(env, KEYS, arm)
        assert np.isin(obs.reward, [0, 1]).all() and (obs.arm == arm).all() and not obs.won.any()
        assert stats.binomtest(int(obs.reward.sum()), len(KEYS), mean).pvalue > 1e-4
    np.testing.assert_allclose(env.mean_rewards(), means, rtol=1e-7)
    assert (env.spec.n_arms, env.spec.upper, env.spec.competitors, env.spec.noise_scale) == (4, 1, None, None)


def test_gaussian_rewards_are_normal():
    env = jb.GaussianArms([-3, 50], 2.5)
    for arm, mean in enumerate([-3, 50]):
        assert stats.kstest(np.asarray(step(env, KEYS, arm).reward), stats.norm(mean, 2.5).cdf).pvalue > 1e-4
    assert env.spec.noise_scale == 2.5


@pytest.mark.parametrize("arm", [-1, 4])
def test_an_arm_out_of_range_pays_nan(arm):
    assert np.isnan(step(jb.BernoulliArms([0.1, 0.2, 0.3, 0.4]), KEYS, arm).reward).all()


def test_means_can_be_traced_and_bad_ones_give_nan_regret():
    def regret(means):
        return jb.rollout(jb.BernoulliArms(means), jb.FixedArm(0), 0, horizon=100).regret[-1]

    got = jax.jit(jax.vmap(regret))(np.float32([[0.25, 0.75], [0.5, 0.5], [0.5, 1.5]]))
    np.testing.assert_array_equal(got, [50, 0, np.nan])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jb.BernoulliArms([0.5, 1.2]), "means.*1.2 at index 1"),
        (lambda: jb.BernoulliArms([]), "non-empty"),
        (lambda: jb.BernoulliArms(0.5), "list"),
        (lambda: jb.BernoulliArms([[0.5]]), "list"),
        (lambda: jb.BernoulliArms(np.zeros(100_001)), "number of means"),
        (lambda: jb.GaussianArms([0, np.nan], 1), "means.*nan"),
        (lambda: jb.GaussianArms([0, 1], 0), "scale"),
        (lambda: jb.GaussianArms([0, 1], [1, 2]), "scale"),
    ],
)
def test_bad_parameters_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
