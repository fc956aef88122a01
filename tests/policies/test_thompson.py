import jax
import numpy as np
from scipy import integrate, stats

import jaxbandit as jb

POLICY = jb.Thompson()
KEYS = jax.random.split(jax.random.key(0), 100_000)
choices = jax.jit(jax.vmap(lambda state, key: POLICY.act(state, key)[1], (None, 0)))


def fed(spec, outcomes):
    state, update = POLICY.init(spec), jax.jit(POLICY.update)
    for arm, reward in outcomes:
        state = update(state, jb.Observation(arm, reward))
    return state


def assert_plays_each_arm_as_often_as_it_is_best(state, posteriors, x):
    cdfs = np.array([law.cdf(x) for law in posteriors])
    best = [integrate.simpson(law.pdf(x) * np.delete(cdfs, i, 0).prod(0), x=x) for i, law in enumerate(posteriors)]
    counts = np.bincount(choices(state, KEYS))
    assert stats.chisquare(counts, len(KEYS) * np.array(best) / sum(best)).pvalue > 1e-4


def test_beta_posteriors():
    state = fed(jb.Spec(3, upper=5), [(0, 5), (0, 5), (0, 0), (2, 0), (2, 0)])
    posteriors = [stats.beta(3, 2), stats.beta(1, 1), stats.beta(1, 3)]
    assert_plays_each_arm_as_often_as_it_is_best(state, posteriors, np.linspace(0, 1, 1001))


def test_ties_are_fair_where_draws_often_round_to_the_same_float():
    state = POLICY.init(jb.Spec(3))
    state = state._replace(successes=state.successes + 10**9, failures=state.failures + 10**9)
    assert stats.chisquare(np.bincount(choices(state, KEYS))).pvalue > 1e-4


def test_gaussian_posteriors_after_each_arm_is_tried():
    spec, outcomes = jb.Spec(3, noise_scale=2), [(0, -1), (0, -3), (2, -4), (1, -2.5)]
    assert (choices(fed(spec, outcomes[:3]), KEYS) == 1).all()
    posteriors = [stats.norm(-2, 2**0.5), stats.norm(-2.5, 2), stats.norm(-4, 2)]
    assert_plays_each_arm_as_often_as_it_is_best(fed(spec, outcomes), posteriors, np.linspace(-20, 15, 2001))


def test_a_fractional_reward_is_a_success_with_that_probability():
    """Also within one batch, with no `act` between the updates."""

    def successes(key):
        state = POLICY.act(POLICY.init(jb.Spec(1, upper=10)), key)[0]
        return jax.lax.fori_loop(0, 6, lambda _, s: POLICY.update(s, jb.Observation(0, 4)), state).successes[0]

    counts = np.bincount(jax.jit(jax.vmap(successes))(KEYS))
    assert stats.chisquare(counts, len(KEYS) * stats.binom(6, 0.4).pmf(range(7))).pvalue > 1e-4
