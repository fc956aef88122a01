import jax
import numpy as np
import optax
import pytest
from scipy import stats

import jaxbandit as jb

CERTAIN = jb.BernoulliArms([0, 0, 1, 0])


@pytest.mark.parametrize(
    ("epsilon", "chance"),
    [(0.2, np.full(400, 0.2)), (optax.linear_schedule(1, 0, 500), 1 - np.arange(100, 500) / 500)],
    ids=["constant", "schedule"],
)
def test_epsilon_greedy_explores_uniformly_at_its_rate(epsilon, chance):
    result = jb.simulate(CERTAIN, jb.EpsilonGreedy(epsilon), 500, seeds=1024, times=[100])
    lost, wrong = np.diff(result.regret)[:, 0], chance * 3 / 4
    assert abs(lost.mean() - wrong.sum()) < 4 * np.sqrt((wrong * (1 - wrong)).sum() / 1024)
    assert stats.chisquare(result.pulls.sum(0)[[0, 1, 3]]).pvalue > 1e-4


def test_with_no_exploration_each_arm_is_still_tried_once():
    assert (jb.simulate(CERTAIN, jb.EpsilonGreedy(0), 500, seeds=1024, times=[100]).pulls == [1, 1, 497, 1]).all()


def test_explore_then_commit_errs_as_often_as_theory_says_and_never_changes_its_mind():
    pulls = jb.simulate(jb.GaussianArms([-5, -4], 3), jb.ExploreThenCommit(8), 200, seeds=4096).pulls
    assert np.isin(pulls, [8, 192]).all()
    wrong = stats.norm.cdf(-1 / (3 * np.sqrt(2 / 8)))
    assert stats.binomtest(int((pulls[:, 0] == 192).sum()), 4096, wrong).pvalue > 1e-4


def test_explore_then_commit_goes_round_the_arms_that_lack_outcomes():
    policy, key = jb.ExploreThenCommit(1), jax.random.key(0)
    state, act, arms = policy.update(policy.init(jb.Spec(4)), jb.Observation(1, 0.9)), jax.jit(policy.act), []
    for _ in range(5):
        state, arm = act(state, key)
        arms.append(arm)
    for arm in (0, 2, 3):
        state = policy.update(state, jb.Observation(arm, 0.1))
    assert [*arms, act(state, key)[1]] == [0, 2, 3, 0, 2, 1]


@pytest.mark.parametrize(
    ("cls", "value", "name"),
    [
        (jb.EpsilonGreedy, 1.5, "epsilon"),
        (jb.EpsilonGreedy, "0.1", "epsilon"),
        (jb.ExploreThenCommit, 0, "pulls_per_arm"),
        (jb.ExploreThenCommit, 2.5, "pulls_per_arm"),
        (jb.GradientBandit, -1, "learning_rate"),
    ],
)
def test_bad_parameters_are_named(cls, value, name):
    with pytest.raises(ValueError, match=name):
        cls(value)
