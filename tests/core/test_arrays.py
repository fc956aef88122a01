import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jaxbandit.core import arrays, choice, floats
from jaxbandit.core.control import when

argmax = jax.jit(choice.random_argmax)


@pytest.mark.parametrize("size", [1, 10, 17, 100, 256, 5000])
def test_reductions_match_numpy(size):
    x = np.random.default_rng(size).integers(-1000, 1000, size, dtype=np.int32)
    functions = (arrays.largest, arrays.smallest, arrays.total, arrays.running_sum)
    most, least, total, before = jax.jit(lambda x: [f(x) for f in functions])(x)
    assert (most, least, total) == (x.max(), x.min(), x.sum())
    np.testing.assert_array_equal(before, x.cumsum() - x)
    np.testing.assert_array_equal(arrays.running_sum(jnp.asarray(x), reverse=True), x.sum() - x.cumsum())


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.floats(width=32, allow_nan=False, allow_subnormal=False), min_size=20, max_size=20),
    st.integers(0, 2**32 - 1),
)
def test_argmax_picks_a_highest_score(scores, word):
    assert scores[argmax(np.float32(scores), np.uint32(word))] == max(scores)


def test_argmax_sees_the_last_bit_and_nan():
    scores = np.ones(5000, np.float32)
    scores[1234] = np.nextafter(scores[0], 2)
    assert {int(argmax(scores, np.uint32(word))) for word in range(1, 20)} == {1234}
    scores[7] = -np.nan
    assert argmax(scores, np.uint32(1)) == -1


@pytest.mark.parametrize("size", [3, 16, 37, 100, 514])
def test_weighted_choice_follows_the_weights(size):
    rng = np.random.default_rng(size)
    weights = np.float32(rng.uniform(0.2, 1, size) * (np.arange(size) % 3 != 2))
    uniforms = np.float32([*rng.random(100_000), 2.0**-32, 1 - 2.0**-24])
    choices, totals = jax.jit(jax.vmap(choice.weighted_choice, (None, 0)))(weights, uniforms)
    counts, positive = np.bincount(choices, minlength=size), weights > 0
    assert not counts[~positive].any() and totals[0] == pytest.approx(weights.sum())
    assert (
        stats.chisquare(
            counts[positive], weights[positive] / weights.sum(dtype=float) * len(uniforms), sum_check=False
        ).pvalue
        > 1e-4
    )


def test_float_helpers_keep_their_digits():
    small = np.geomspace(1e-12, 0.999, 2000)
    x = np.float32(np.concatenate([-small, small, 1 + 50 * small])).astype(float)
    np.testing.assert_allclose(floats.log1p(np.float32(x)), np.log1p(x), rtol=1e-6)
    np.testing.assert_allclose(floats.expm1(np.float32(x)), np.expm1(x), rtol=1e-6)
    exact = np.where(np.abs(x) < 1e-5, x**3 / 3 - x**2 / 2, np.log1p(x) - x)
    np.testing.assert_allclose(floats.log1p_minus_x(np.float32(x)), exact, rtol=5e-6)
    np.testing.assert_array_equal(jax.jit(floats.once)(np.float32(x)), np.float32(x))


def test_a_compensated_sum_does_not_stall():
    def add(_, pair):
        return floats.add_compensated(*pair, jnp.float32(2e-4))

    assert jax.lax.fori_loop(0, 10**6, add, (jnp.float32(0), jnp.float32(0)))[0] == pytest.approx(200, rel=1e-6)


@pytest.mark.parametrize("cpu", [True, False])
def test_when_is_a_cond_under_any_nesting_of_vmap(cpu, monkeypatch):
    monkeypatch.setattr("jaxbandit.core.control.on_cpu", lambda: cpu)
    rng = np.random.default_rng(0)
    flags, tables, rows = rng.random((3, 4)) < 0.5, np.float32(rng.random((3, 4, 5, 2))), rng.integers(5, size=(3, 4))
    outer, inner = np.float32([1, 2, 3]), np.float32([10, 20, 30, 40])

    def one(flag, table, row, a, b):
        return when(flag, lambda old, a, b, c: old * a + b + c, table, a, b, np.float32(100), at=row)

    expected = tables.copy()
    for i, j in np.argwhere(flags):
        expected[i, j, rows[i, j]] = tables[i, j, rows[i, j]] * outer[i] + inner[j] + 100
    nested = jax.vmap(jax.vmap(one, (0, 0, 0, None, 0)), (0, 0, 0, 0, None))
    np.testing.assert_allclose(nested(flags, tables, rows, outer, inner), expected, rtol=1e-6)
    for j in range(4):
        np.testing.assert_allclose(
            one(flags[0, j], tables[0, j], rows[0, j], outer[0], inner[j]), expected[0, j], rtol=1e-6
        )
