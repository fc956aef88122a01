import json
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import integrate, special

import jaxbandit as jb

REFERENCE = json.loads((Path(__file__).parents[1] / "reference.json").read_text())
N = 5000
SIZES = np.array([1, 2, 3, 10, 40, 200, 1000, N])


def assert_right(found, expected, atol=0):
    """1e-5 relative, on every arm whose reward is above 1e-6 of the best."""
    found, expected = np.asarray(found, float), np.asarray(expected)
    matters = expected > 1e-6 * expected.max()
    np.testing.assert_allclose(found[matters], expected[matters], rtol=1e-5, atol=atol)
    assert (found[~matters] <= 2e-6 * expected.max()).all() and (found >= 0).all()


def upper_tail(name, parameters, x, y):
    """1 - F(x), where y = 1 - x."""
    if name == "TruncatedExponential":
        (a,) = parameters
        return np.exp(-a * x) * np.expm1(-a * y) / np.expm1(-a)
    a, b = parameters
    if name == "Beta":
        return special.betaincc(a, b, x) if x < 0.5 else special.betainc(b, a, y)
    return (-np.expm1(a * (np.log(x) if x < 0.5 else np.log1p(-y)))) ** b


def by_quadrature(name, parameters, n, p):
    def integrand(logit):
        x, y = special.expit(logit), special.expit(-logit)
        above = upper_tail(name, parameters, x, y)
        return np.exp(special.xlog1py(n + p - 1, -min(above, 1))) * above * x * y

    median = np.log(parameters[0] / parameters[-1])  # roughly, where a narrow law has its mass
    points = [*np.arange(-20, 40, 2), *(median + np.array([-1, 1])[:, None] * 4.0 ** np.arange(-4, 0)).ravel()]
    return n * integrate.quad(integrand, -60, 100, points=points, epsabs=0, epsrel=1e-8, limit=500)[0]


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['values'][0]}-{case['n_arms']}")
def test_the_reference_figures(case):
    name, *parameters = case["values"]
    rewards = jb.CoalitionAuction(getattr(jb, name)(*parameters), case["n_arms"], case["competitors"]).mean_rewards()
    assert rewards.shape == (case["n_arms"],)
    assert_right(np.asarray(rewards)[np.array(case["coalition_sizes"]) - 1], case["mean_rewards"])


SHAPES = [(0.35, 0.63), (2, 5), (0.01, 1), (0.05, 0.3), (50, 0.5), (0.5, 200), (300, 300), (1, 1e4), (1e4, 2)]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [(name, shape) for name in ("Beta", "Kumaraswamy") for shape in SHAPES]
    + [("Beta", (1e5, 1e5)), ("Beta", (1e-3, 3)), ("Beta", (3, 0.1)), ("Kumaraswamy", (3, 0.1))]
    + [("TruncatedExponential", (a,)) for a in (1e-6, 0.4, 30, 1e4)],
    ids=str,
)
def test_smooth_laws_against_adaptive_quadrature(name, parameters):
    for p in (0, 7, 100):
        rewards = jb.CoalitionAuction(getattr(jb, name)(*parameters, scale=250), N, p).mean_rewards()
        expected = np.array([by_quadrature(name, parameters, n, p) for n in SIZES])
        # A curve below 1e-12 of upper comes from values that float64 cannot tell from upper.
        assert_right(np.asarray(rewards)[SIZES - 1] / 250, expected, atol=1e-17 if expected.max() < 1e-12 else 0)


@pytest.mark.parametrize("p", [0, 1, 50, 100_000])
def test_closed_forms_on_every_arm(p):
    n = np.arange(1.0, N + 1)
    c = n + p

    def check(law, expected):
        if expected.max() > 1e-30:  # float32 ends soon after
            assert_right(jb.CoalitionAuction(law, N, p).mean_rewards(), expected)

    check(jb.Uniform(1e-3), 1e-3 * n / (c * (c + 1)))
    check(jb.Beta(1, 1), n / (c * (c + 1)))
    check(jb.Kumaraswamy(0.3, 1), n * 0.3 / ((0.3 * (c - 1) + 1) * (0.3 * c + 1)))
    for q in (1e-7, 1e-4, 0.003, 0.5, 0.9):
        check(jb.Bernoulli(q, 40), 40 * n * q * np.exp((c - 1) * np.log1p(-q)))
    for a, b in SHAPES:
        log_ratio = special.betaln(a + c - 1, b + 1) - special.betaln(a, b)
        check(jb.ComplementaryBeta(a, b), n * np.exp(log_ratio))


def test_discrete_laws_are_finite_sums():
    rng, n = np.random.default_rng(0), np.arange(1, N + 1)[:, None]
    for p in (0, 3, 200):
        values, weights = rng.integers(2, 300, 400), rng.lognormal(0, 4, 400) * (rng.random(400) < 0.8)
        cdf = np.array([weights[values <= x].sum() for x in range(300)]) / weights.sum()
        expected = (n * cdf ** (n + p - 1) * (1 - cdf)).sum(1)
        assert_right(jb.CoalitionAuction(jb.Discrete(values, weights), N, p).mean_rewards(), expected)


@pytest.mark.parametrize(("law", "value"), [(jb.Bernoulli(0), 0), (jb.Bernoulli(1), 1), (jb.Discrete([7.0]), 7)])
def test_a_constant_value_pays_only_a_lone_bidder(law, value):
    np.testing.assert_array_equal(jb.CoalitionAuction(law, N, 0).mean_rewards(), value * (np.arange(N) == 0))


def test_traced_parameters_and_x64_change_nothing():
    def rewards(a, p):
        return jb.CoalitionAuction(jb.Beta(a, 0.63), 5, p).mean_rewards()

    assert_right(jax.jit(jax.vmap(rewards))(np.array([2, 0.35]), np.array([9, 2]))[1], REFERENCE[1]["mean_rewards"])
    with jax.enable_x64():
        assert_right(rewards(0.35, 2), REFERENCE[1]["mean_rewards"])
    assert not jax.config.jax_enable_x64


def test_a_fixed_arms_regret_is_right_after_1e8_rounds_and_tied_best_arms_are_free():
    env, rewards = jb.CoalitionAuction(jb.Bernoulli(0.05), 100, 4), np.array(REFERENCE[0]["mean_rewards"])
    for arm in (0, 17, 18, 19, 20, 99):
        regret = float(jb.rollout(env, jb.FixedArm(arm), 0, 10**8).regret[-1])
        assert regret == pytest.approx(1e8 * (rewards.max() - rewards[arm]), rel=1e-5, abs=0.1)
