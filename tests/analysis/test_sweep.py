import itertools

import chex
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.analysis.grid import grid_pairs, labelled_axes

AUCTION = jb.CoalitionAuction(jb.Bernoulli(0.1), n_arms=4, competitors=2)
AXES = {"env.competitors": [0, 3], "env.values.q": [0.1, 0.3, 0.5], "policy.arm": [0, 2]}


@pytest.fixture(scope="module")
def swept():
    return jb.sweep(AUCTION, jb.FixedArm(0), AXES, 100, 2, times=[10], engine="rounds")


def fixed_regret(n_arms, competitors, q, arm):
    sent = np.arange(1, n_arms + 1)
    rewards = sent * q * (1 - q) ** (sent + competitors - 1)
    return 100 * (rewards.max() - rewards[arm])


def test_each_point_has_its_own_closed_form(swept):
    assert swept.axes == AXES and swept.regret.shape == (2, 3, 2, 2, 2) and swept.pulls.shape == (2, 3, 2, 2, 4)
    points = list(itertools.product(*AXES.values()))
    expected = [fixed_regret(4, *point) for point in points]
    np.testing.assert_allclose(swept.regret[..., 0, -1].ravel(), expected, rtol=1e-5)
    table = swept.table()
    assert list(table[list(AXES)].itertuples(index=False, name=None)) == points
    np.testing.assert_allclose(table.regret, expected, rtol=1e-5)
    np.testing.assert_allclose(swept.curves().query("round == 10").regret, np.divide(expected, 10), rtol=1e-5)


def test_select_drops_axes(swept):
    part = swept.select({"policy.arm": 2, "env.competitors": 3})
    assert part.axes == {"env.values.q": [0.1, 0.3, 0.5]}
    np.testing.assert_array_equal(part.regret, swept.regret[1, :, 1])
    with pytest.raises(ValueError, match=r"no policy.arm = 1; it has \[0, 2\]"):
        swept.select({"policy.arm": 1})


def test_numbers_compile_once_and_agree_with_simulate():
    traces = []

    @jb.dataclass
    class Bonus(jb.IndexPolicy):
        weight: float = 1.0

        def index(self, arms, t):
            traces.append(None)
            return arms.mean + self.weight * jnp.sqrt(jnp.log(t)) * arms.inv_sqrt_pulls

    alone = jb.simulate(jb.BernoulliArms([0.4, 0.5]), Bonus(2.0), 100, 4)
    once = len(traces)
    axes = {"policy.weight": np.float32([0.1, 0.5, 2]), "env.means.0": [0.1, 0.2, 0.3, 0.4]}
    swept = jb.sweep(jb.BernoulliArms([0.0, 0.5]), Bonus(), axes, 100, 4)
    assert len(traces) <= 2 * once and swept.axes["policy.weight"] == [0.1, 0.5, 2.0]
    np.testing.assert_array_equal(swept.pulls[2, 3], alone.pulls)


def test_shapes_and_labelled_objects():
    axes = {"policy": {"first": jb.FixedArm(0), "second": jb.FixedArm(1)}, "env.n_arms": [2, 4]}
    swept = jb.sweep(AUCTION, None, axes, 100, 2, times=[10], engine="rounds")
    assert swept.axes["policy"] == ["first", "second"]
    np.testing.assert_array_equal(swept.pulls[1, :, 0], [[0, 100, 0, 0]] * 2)
    np.testing.assert_allclose(swept.regret[0, :, 0, -1], [fixed_regret(n, 2, 0.1, 0) for n in (2, 4)], rtol=1e-5)


def test_paths_reach_modes_laws_and_markets():
    axes = {"env.auctions.1.values": [jb.Beta(1, 2)], "env.auctions.1.values.a": [3], "policy.growth": [None, 0.1]}
    pairs = grid_pairs(jb.Markets([AUCTION, AUCTION], 5), jb.LocalGreedy(), labelled_axes(axes))
    chex.assert_trees_all_equal([one.values for one in pairs[0][0].auctions], [AUCTION.values, jb.Beta(3, 2)])
    assert [policy.growth for _, policy in pairs] == [None, np.float32(0.1)]


@pytest.mark.parametrize(
    ("axes", "error", "message"),
    [
        ({}, TypeError, "one or more paths"),
        ({"alpha": [1]}, ValueError, "starts with 'env.' or 'policy.'"),
        ({"env.values.p": [1]}, ValueError, "env.values.p: Bernoulli has q, scale"),
        ({"env.values.q.x": [1]}, TypeError, "has no fields"),
        ({"env.values.q": [0.1, 2]}, ValueError, "q must be a finite number in"),
        ({"env.values.q": 0.1}, TypeError, "needs a list"),
        ({"env.values.q": []}, ValueError, "one or more values"),
        ({"env.values.q": [0.1, 0.1]}, ValueError, "all different"),
        ({"env.competitors": range(10**9)}, ValueError, "at most 100,000 points"),
    ],
)
def test_bad_axes_are_named(axes, error, message):
    with pytest.raises(error, match=message):
        jb.sweep(AUCTION, jb.UCB1(), axes, 100)


def test_a_sweep_too_big_for_memory_is_refused():
    with pytest.raises(MemoryError):
        jb.sweep(AUCTION, jb.UCB1(), {"env.competitors": range(100_000)}, 10**6, 10**7)


def test_plots_put_each_mean_in_its_place(swept):
    means = swept.regret[..., -1].mean(-1)
    lines = swept.plot().axes[0]
    assert lines.get_xlabel() == "env.values.q" and lines.lines[2].get_label() == "3, 0"
    np.testing.assert_allclose(lines.lines[2].get_xydata().T, [AXES["env.values.q"], means[1, :, 0]])
    heat = swept.select({"policy.arm": 2}).plot(kind="heatmap", x="env.competitors", log_y=True).axes[0]
    np.testing.assert_allclose(heat.images[0].get_array(), means[:, :, 1].T)
    with pytest.raises(ValueError, match="heat map two"):
        swept.plot(kind="heatmap")
