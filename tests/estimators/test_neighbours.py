import jax
import numpy as np
import pytest

from jaxbandit.estimators.neighbours import flanks, grid, leaders, neighbourhood
from tests import paper

COMPETITORS = np.array([0, 1, 2, 3, 4, 5, 10, 37, 100, 1000])


def grids(n_arms):
    return np.asarray(jax.jit(jax.vmap(lambda p: grid(p, n_arms)))(COMPETITORS))


@pytest.mark.parametrize("n_arms", [1, 2, 60])
def test_neighbourhoods_follow_definition_1(n_arms):
    first, last = map(np.asarray, neighbourhood(np.arange(n_arms), COMPETITORS[:, None], n_arms))
    for row, p in enumerate(COMPETITORS):
        for arm in range(n_arms):
            assert list(range(first[row, arm] + 1, last[row, arm] + 2)) == paper.neighbourhood(arm + 1, p, n_arms)


def test_example_1():
    points = np.asarray(grid(100, 2000))
    assert (points[points < 2000] + 1).tolist() == [1, 50, 123, 233, 398, 645, 1016, 1572]


@pytest.mark.parametrize("n_arms", [1, 2, 5, 50, 5000])
def test_each_grid_point_is_the_furthest_mutual_neighbour_of_the_last(n_arms):
    for p, points in zip(COMPETITORS, grids(n_arms), strict=True):
        assert (points[points < n_arms] + 1).tolist() == paper.grid(p, n_arms)


@pytest.mark.parametrize("n_arms", [1, 7, 40])
def test_flanks_and_leaders_against_brute_force(n_arms):
    rng, sizes = np.random.default_rng(0), range(1, n_arms + 1)
    find = jax.jit(lambda points, wins: (leaders(points, wins), flanks(points, np.arange(n_arms), n_arms)))
    for p, points in zip(COMPETITORS, grids(n_arms), strict=True):
        plain = paper.grid(p, n_arms)
        for _ in range(20):
            wins = rng.integers(0, 4, n_arms) * (rng.random(n_arms) < rng.random()) + rng.choice([0, 2 * 10**7])
            led, ends = find(points, np.int32(wins))
            assert (led + 1).tolist() == [paper.leader(n, plain, wins) for n in sizes]
            np.testing.assert_array_equal(np.transpose(ends) + 1, [paper.flanks(n, plain, n_arms) for n in sizes])
