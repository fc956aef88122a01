from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb

LEVELS = np.float32([1e-6, 1e-3, *np.linspace(0.01, 0.99, 50), 0.999, 1 - 1e-5])


def kumaraswamy(a, b):
    return SimpleNamespace(
        cdf=lambda x: stats.beta(1, b).cdf(np.clip(x, 0, 1) ** a), ppf=lambda u: stats.beta(1, b).ppf(u) ** (1 / a)
    )


def complementary(a, b):
    return SimpleNamespace(cdf=lambda x: stats.beta(a, b).ppf(np.clip(x, 0, 1)), ppf=stats.beta(a, b).cdf)


SHAPES = [(0.35, 0.63), (2, 5), (0.2, 40), (30, 0.8), (100, 100)]
SMOOTH = [
    (jb.Uniform(300), stats.uniform()),
    *((jb.TruncatedExponential(a, 300), stats.truncexpon(a, scale=1 / a)) for a in (1e-4, 0.5, 1, 200)),
    *((jb.Beta(*shape, 300), stats.beta(*shape)) for shape in SHAPES),
    *((jb.Kumaraswamy(*shape, 300), kumaraswamy(*shape)) for shape in SHAPES),
    *((jb.ComplementaryBeta(*shape, 300), complementary(*shape)) for shape in [(0.35, 0.63), (2, 1.5), (0.1, 0.1)]),
]
IDS = [str(law) for law, _ in SMOOTH]
quantile, cdf = jax.jit(lambda law, u: law.quantile(u)), jax.jit(lambda law, x: law.cdf(x))


@pytest.mark.parametrize(("law", "truth"), SMOOTH, ids=IDS)
def test_quantiles_and_cdf_match_scipy(law, truth):
    expected = truth.ppf(LEVELS.astype(float))
    np.testing.assert_allclose(quantile(law, LEVELS) / 300, expected, rtol=2e-5, atol=3e-7)
    x = np.float32(300 * expected)
    # One rounding of x moves a steep cdf, so the truth is taken on both sides of it.
    low, high = (truth.cdf(x.astype(float) / 300 * (1 + nudge)) for nudge in (-3e-7, 3e-7))
    found = np.asarray(cdf(law, x))
    assert (found >= low - 3e-6).all() and (found <= high + 3e-6).all()


@pytest.mark.parametrize(("law", "truth"), SMOOTH, ids=IDS)
def test_the_ends_of_the_support(law, truth):
    assert law.upper == 300
    np.testing.assert_array_equal(cdf(law, np.resize(np.float32([-1, 0, 300, 301]), len(LEVELS)))[:4], [0, 0, 1, 1])
    np.testing.assert_allclose(quantile(law, np.resize(np.float32([0, 1]), len(LEVELS)))[:2], [0, 300], atol=1e-3)


@jax.jit
def winning_bids(law, bidders):
    env = jb.CoalitionAuction(law, 5000, 0)
    return jax.vmap(lambda key: env.step((), key, bidders - 1)[1].bid)(jax.random.split(jax.random.key(0), 20_000))


@pytest.mark.parametrize(("law", "truth"), SMOOTH, ids=IDS)
def test_draws_follow_the_law_far_into_its_tail(law, truth):
    for bidders in (1, 5000):
        bids = np.sort(np.asarray(winning_bids(law, bidders), float)) / 300
        assert bids[0] >= 0 and bids[-1] <= 1
        ranks = np.arange(len(bids)) / len(bids)
        low, high = (truth.cdf(bids * (1 + nudge)) ** bidders for nudge in (-3e-7, 3e-7))
        assert max((low - ranks).max(), (ranks - high).max()) < 2 / len(bids) ** 0.5  # Kolmogorov's test


@pytest.mark.parametrize(
    ("law", "values", "chances"),
    [
        (jb.Bernoulli(0.05, 3), [0, 3], [0.95, 0.05]),
        (jb.Bernoulli(1), [1], [1]),
        (jb.Bernoulli(0), [0], [1]),
        (jb.Discrete([9, 2, 5, 2, 0, 11], [2, 1, 4, 3, 0, 0]), [2, 5, 9], [0.4, 0.4, 0.2]),
        (jb.Discrete([1, 2, 3, 4, 4, 4], upper=10), [1, 2, 3, 4], [1 / 6, 1 / 6, 1 / 6, 1 / 2]),
    ],
    ids=str,
)
def test_atoms(law, values, chances):
    values, levels = np.float32(values), np.cumsum(chances)
    np.testing.assert_allclose(cdf(law, values), levels, atol=1e-6)
    np.testing.assert_allclose(cdf(law, values - 1e-3), levels - chances, atol=1e-6)
    np.testing.assert_array_equal(quantile(law, np.float32(levels - np.array(chances) / 2)), values)
    drawn, counts = np.unique(winning_bids(law, 1), return_counts=True)
    np.testing.assert_array_equal(drawn, values)
    np.testing.assert_allclose(counts / counts.sum(), chances, atol=0.014)


def test_a_discrete_laws_upper_defaults_to_its_largest_value():
    assert jb.Discrete([3, 12, 5]).upper == 12
    assert jb.Discrete([3, 12, 5], upper=20).upper == 20


@pytest.mark.parametrize(
    ("law", "arguments", "words"),
    [
        (jb.Bernoulli, (1.1,), "q must"),
        (jb.Bernoulli, (np.nan,), "q must"),
        (jb.Bernoulli, ("0.5",), "q must"),
        (jb.Bernoulli, ([0.1, 0.2],), "q must"),
        (jb.Uniform, (0,), "scale must"),
        (jb.Uniform, (np.inf,), "scale must"),
        (jb.Uniform, (1e300,), "scale must"),
        (jb.TruncatedExponential, (0,), "a must"),
        (jb.Beta, (-1, 2), "a must"),
        (jb.Kumaraswamy, (1, 0), "b must"),
        (jb.ComplementaryBeta, (1, None), "b must"),
        (jb.Discrete, ([], []), "values must"),
        (jb.Discrete, ([1, -2], [1, 1]), "values must"),
        (jb.Discrete, ([1, np.nan], [1, 1]), "values must"),
        (jb.Discrete, ([1, 2], [1, -1]), "weights must"),
        (jb.Discrete, ([1, 2], [0, 0]), "weights must"),
        (jb.Discrete, ([1, 2], [1]), "2 values but 1 weights"),
        (jb.Discrete, ([1, 2], [1, 1], 1.5), "above upper"),
    ],
)
def test_a_bad_parameter_is_named(law, arguments, words):
    with pytest.raises(ValueError, match=words):
        law(*arguments)


@pytest.mark.parametrize("base", [jb.Uniform, jb.Kumaraswamy, jb.Beta, jb.Discrete])
@pytest.mark.parametrize("method", ["cdf", "quantile", "log_cdf", "value_at"])
def test_a_change_to_part_of_a_built_in_law_is_refused(base, method):
    with pytest.raises(TypeError, match=f"Mine changes {method} but would keep .*: subclass ValueLaw"):
        type("Mine", (base,), {method: lambda self, x: x})


def test_so_is_a_change_through_a_mixin():
    mixin = type("Squared", (), {"cdf": lambda self, x: x**2})
    with pytest.raises(TypeError, match="Mine changes cdf"):
        type("Mine", (mixin, jb.Uniform), {})
