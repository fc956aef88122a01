import jax
import numpy as np
import pytest
from scipy import special, stats

import jaxbandit as jb
from jaxbandit.estimators.summary import on_head
from tests import paper

N = 2000


def beta_quantile(a, b):
    """By interpolation, since SciPy's takes seconds for a million values."""
    x = special.expit(np.linspace(-30, 30, 20_001))
    return lambda u: np.interp(u, special.betainc(a, b, x), x)


def whole_prices(top):
    """A quantile function of whole numbers: a skewed bulk, with heavy atoms at round prices."""
    prices = np.arange(1, top + 1)
    weights = stats.lognorm.pdf(prices, 0.8, scale=top / 5) * np.where(prices % (top // 30) == 0, 12, 1)
    return lambda u: prices[np.searchsorted(np.cumsum(weights) / weights.sum(), u)]


# The quantile function, upper, N and p.
LAWS = {
    "Bernoulli": (lambda u: 1.0 * (u > 0.95), 1, 100, 4),
    "Beta": (beta_quantile(0.35, 0.63), 1, 5, 2),
    "exponential": (stats.truncexpon(1).ppf, 1, 5, 2),
    "exponential, 20 arms": (stats.truncexpon(1).ppf, 1, 20, 4),
    "complementary Beta": (stats.beta(0.35, 0.63).cdf, 1, 20, 2),
    "small values, known upper": (stats.truncexpon(1, scale=1e-3).ppf, 1e-3, 20, 4),
    "small values, loose upper": (stats.truncexpon(1, scale=1e-3).ppf, 1, 20, 4),
    "lognormal": (lambda u: np.minimum(stats.lognorm(1.5).ppf(u), 1e4), 1e4, 100, 4),
    "Pareto": (lambda u: np.minimum(stats.pareto(2.5).ppf(u), 1e6), 1e6, 100, 4),
    "2,000 arms, Beta": (beta_quantile(2, 5), 1, 2000, 100),
    "2,000 arms, uniform": (stats.uniform().ppf, 1, 2000, 100),
    "300 whole prices": (whole_prices(300), 300, 100, 4),
    "3,000 whole prices": (whole_prices(3000), 3000, 100, 4),
}


def winning_bids(quantile, bidders, count, seed=0):
    return np.float32(quantile(np.random.default_rng(seed).random(count) ** (1 / bidders)))


def best_size(quantile, n_arms, p):
    levels = 1 - np.geomspace(1, 1e-8, 4000)[1:]
    n = np.arange(1, n_arms + 1)[:, None]
    return 1 + (n * levels[1:] ** (n + p - 1) * (1 - levels[1:]) @ np.diff(quantile(levels))).argmax()


def gap_error(bids, upper, k, p):
    """The largest error of r(n+1) - r(n) for n from k - 1 to k + 1, over r."""
    sizes = np.arange(k - 1, k + 3)
    summary = jb.BidSummary.empty(upper).add(bids)
    assert summary.counts.sum() == len(bids)
    found = np.asarray(jb.estimate_rewards(summary, sent=k, competitors=p, n_arms=N + 2), float)[sizes - 1]
    exact = paper.estimate(bids, k, p, sizes)
    return np.abs(np.diff(found - exact)).max() / exact.max()


@pytest.mark.parametrize("name", LAWS)
def test_gaps_near_the_optimum_survive_a_million_bids(name):
    quantile, upper, n_arms, p = LAWS[name]
    k = best_size(quantile, n_arms, p)
    assert gap_error(winning_bids(quantile, k + p, 10**6), upper, k, p) < 5e-5


@pytest.mark.parametrize("distinct", [1, 2, 128, 256])
def test_it_is_exact_while_the_distinct_bids_fit(distinct):
    rng = np.random.default_rng(distinct)
    hard = [0.5, np.nextafter(np.float32(0.5), 1, dtype=np.float32), 0, 1, 1e-30]
    values = np.float32([*hard, *rng.random(251)])[:distinct]
    bids = rng.permutation(np.append(values, rng.choice(values, 1000 - distinct)))
    summary = jb.BidSummary.empty().add(bids)
    points, counts = np.unique(bids, return_counts=True)
    assert summary.exact
    np.testing.assert_array_equal(summary.points[:distinct], points)
    np.testing.assert_array_equal(summary.counts[:distinct], counts)
    found = jb.estimate_rewards(summary, sent=3, competitors=0, n_arms=N + 2)
    np.testing.assert_allclose(found[:10], paper.estimate(bids, 3, 0, np.arange(1, 11)), rtol=1e-5)


def test_it_keeps_its_size_and_every_bid_once_they_no_longer_fit():
    bids, empty = np.float32(np.random.default_rng(0).random(1000)), jb.BidSummary.empty()
    summary = empty.add(bids)
    assert not summary.exact and (np.diff(summary.points) >= 0).all()
    assert jax.tree.map(jax.typeof, summary) == jax.tree.map(jax.typeof, empty)
    nearest = np.abs(bids[:, None].astype(float) - np.asarray(summary.points)).argmin(1)
    np.testing.assert_array_equal(summary.counts, np.bincount(nearest, minlength=len(summary.counts)))


def test_masked_bids_are_left_out_and_batches_add_up():
    rng, empty = np.random.default_rng(0), jb.BidSummary.empty()
    bids, early = np.float32(rng.random(1000)), np.arange(1000) < 200
    in_two = empty.add(np.where(early, bids, np.nan), early).add(np.where(early, -1, bids), ~early)
    jax.tree.map(np.testing.assert_array_equal, in_two, empty.add(bids))


@pytest.mark.parametrize("bid", [-0.1, 1.5, np.nan, np.inf])
def test_a_bid_out_of_range_is_never_clipped(bid):
    with pytest.raises(ValueError, match="upper=1"):
        jb.BidSummary.empty().add(bid)
    summary = add_traced(np.float32([0.2, bid, 0.4]))
    assert np.isnan(jb.estimate_rewards(summary, sent=1, competitors=1, n_arms=N + 2)).all()


@jax.jit
def add_traced(bids):
    return jb.BidSummary.empty().add(bids)


def test_a_head_is_the_shortest_that_holds_every_point():
    def seen(head):
        return len(head.points) + 0 * head.size(), head.size()

    measure = jax.jit(lambda summary: on_head(summary, (4, 64), seen))
    for distinct, length in [(0, 4), (4, 4), (5, 64), (64, 64), (65, 256)]:
        summary = jb.BidSummary.empty().add(np.arange(100) / 100, np.arange(100) < distinct)
        assert measure(summary) == (length, distinct)
