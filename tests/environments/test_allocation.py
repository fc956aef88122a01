import itertools

import jax
import numpy as np
import pytest

from jaxbandit.environments.allocation import allocate


def brute_force(rewards, budget):
    splits = np.array(list(itertools.product(range(rewards.shape[1]), repeat=len(rewards))))
    return rewards[np.arange(len(rewards)), splits[splits.sum(1) <= budget]].sum(1).max()


@pytest.mark.parametrize(
    ("markets", "columns", "budget"), [(1, 6, None), (3, 1, None), (4, 8, None), (5, 4, 7), (2, 4, 50), (2, 9, 3)]
)
def test_it_finds_the_brute_force_optimum(markets, columns, budget):
    rng = np.random.default_rng(columns)
    tables = rng.integers(-5, 20, (200, markets, columns)).astype(np.float32)  # whole numbers: many exact ties
    tables[..., 1:][rng.random(tables[..., 1:].shape) < 0.2] = -np.inf
    limit = columns - 1 if budget is None else budget
    found = np.asarray(jax.jit(jax.vmap(lambda table: allocate(table, budget)))(tables))
    assert found.dtype == np.int32
    for table, counts in zip(tables, found, strict=True):
        assert counts.min() >= 0 and counts.sum() <= limit
        assert table[np.arange(markets), counts].sum() == brute_force(table, limit)


def test_a_large_budget_matches_a_direct_search():
    first, second = np.random.default_rng(0).permutation(3002).reshape(2, 1501) + 50 * np.arange(1501)
    counts = np.asarray(jax.jit(allocate)(np.stack([first, second])))
    assert counts.sum() <= 1500
    assert first[counts[0]] + second[counts[1]] == (first + np.maximum.accumulate(second)[::-1]).max()


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ([[0, 1, 1.5], [0, 0.1, 2]], [0, 2]),  # adding the best campaign one at a time gives [2, 0]
        ([[0, 1, 1], [0, 0, 0]], [1, 0]),
        ([[-np.inf, -np.inf, 1], [-np.inf, 1, 1]], [-1, -1]),
        ([[0, 1, 2], [0, np.nan, 1]], [-1, -1]),
    ],
)
def test_traps_ties_and_impossible_tables(rewards, expected):
    assert jax.jit(allocate)(np.float32(rewards)).tolist() == expected


def test_a_table_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="markets, budget"):
        allocate([0.0, 1.0])
