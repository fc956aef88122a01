import jax
import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb

ROUNDS = 20_000
LAWS = {
    "smooth": (jb.Beta(0.35, 0.63, 8), lambda rng, shape: 8 * rng.beta(0.35, 0.63, shape)),
    "rare": (jb.Bernoulli(0.05), lambda rng, shape: 1.0 * (rng.random(shape) < 0.05)),
    "atoms": (jb.Discrete([1, 2, 5], [3, 14, 3]), lambda rng, shape: rng.choice([1, 2, 5], shape, p=[0.15, 0.7, 0.15])),
}


@jax.jit
def play(env, arm):
    return jax.vmap(lambda key: env.step((), key, arm)[1])(jax.random.split(jax.random.key(0), ROUNDS))


def draw_every_bidder(draw, sent, competitors):
    rng = np.random.default_rng(1)
    values = draw(rng, (ROUNDS, sent + competitors))
    winner = ((values == values.max(1, keepdims=True)) * (1 + rng.random(values.shape))).argmax(1)
    price, bid = np.sort(np.pad(values, ((0, 0), (1, 0))))[:, -2:].T
    return winner < sent, np.float32(bid), np.float32(price)


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("sent", "competitors"), [(1, 0), (2, 0), (1, 1), (3, 2), (19, 4), (10, 40)])
def test_it_matches_an_auction_that_draws_every_bidder(name, sent, competitors):
    law, draw = LAWS[name]
    obs = jax.device_get(play(jb.CoalitionAuction(law, 20, competitors), sent - 1))
    won, bid, price = draw_every_bidder(draw, sent, competitors)
    assert stats.binomtest(obs.won.sum(), ROUNDS, sent / (sent + competitors)).pvalue > 1e-4
    pairs = [(obs.bid[obs.won], bid[won]), (obs.price[obs.won], price[won]), (obs.reward, won * (bid - price))]
    for ours, theirs in pairs:
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4
    assert (obs.arm == sent - 1).all() and (obs.reward >= 0).all()
    np.testing.assert_allclose(obs.reward, np.where(obs.won, obs.bid - obs.price, 0), atol=1e-6)
    assert np.isnan(obs.bid[~obs.won]).all() and np.isnan(obs.price[~obs.won]).all()


@pytest.mark.parametrize(
    "law", [jb.Beta(2, 5), jb.Kumaraswamy(2, 5), jb.TruncatedExponential(30), jb.Uniform(), jb.Bernoulli(1e-3)], ids=str
)
def test_rewards_average_to_their_mean_among_thousands_of_bidders(law):
    env = jb.CoalitionAuction(law, 5000, 100)
    rewards = np.asarray(play(env, 4999).reward, float)
    assert abs(rewards.mean() - env.mean_rewards()[-1]) < 4 * stats.sem(rewards)


def test_the_spec_is_what_a_player_may_know():
    spec = jb.CoalitionAuction(jb.Uniform(300), 20, 4).spec
    assert (spec.n_arms, spec.competitors, spec.upper) == (20, 4, 300)


@pytest.mark.parametrize("arm", [-1, 20])
def test_an_arm_out_of_range_earns_nan(arm):
    assert np.isnan(play(jb.CoalitionAuction(jb.Bernoulli(0.5), 20, 1), arm).reward).all()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((jb.Uniform(), 0, 1), ValueError, "n_arms"),
        ((jb.Uniform(), 2.5, 1), ValueError, "n_arms"),
        ((jb.Uniform(), True, 1), ValueError, "n_arms"),
        ((jb.Uniform(), 10**9, 1), ValueError, "n_arms"),
        ((jb.Uniform(), 3, -1), ValueError, "competitors"),
        ((jb.Uniform(), 3, 1.5), ValueError, "competitors"),
        ((jb.Uniform(), 3, 2**32 + 1), ValueError, "competitors"),
        ((jb.Uniform(), 3, np.nan), ValueError, "competitors"),
        ((jb.Uniform, 3, 1), TypeError, "values"),
        (([0.1, 0.2], 3, 1), TypeError, "values"),
    ],
)
def test_a_bad_parameter_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        jb.CoalitionAuction(*arguments)
