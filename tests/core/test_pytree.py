import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxbandit as jb


@jb.dataclass
class Example:
    rate: float = 1
    count: int = 3
    window: int = jb.static(5)
    mode: str = "a"
    share: float = jb.number(0.5, 0, 1, "(]")


def test_numbers_are_leaves_of_fixed_dtype_and_the_rest_is_static():
    assert [leaf.dtype for leaf in jax.tree.leaves(Example())] == [np.float32, np.int32, np.float32]
    structure = jax.tree.structure(Example())
    assert jax.tree.structure(Example(rate=2.5, count=9)) == structure
    assert structure not in (jax.tree.structure(Example(window=6)), jax.tree.structure(Example(mode="b")))
    with pytest.raises(dataclasses.FrozenInstanceError):
        Example().rate = 2


@pytest.mark.parametrize("bad", [0, 1.5, np.nan, "half", [0.5], None, True, 1e-60])
def test_a_bad_value_is_named(bad):
    with pytest.raises(ValueError, match=r"Example: share must be a finite number in \(0, 1\]"):
        Example(share=bad)


def test_unflattening_skips_the_checks():
    law = jb.Kumaraswamy(2.0, 3.0)
    slope = jax.grad(lambda law: law.cdf(0.5))(law)
    assert slope.b == pytest.approx(-(0.75**3) * np.log(0.75), rel=1e-5) and slope.a < 0
    assert jax.eval_shape(lambda law: law, law).a.shape == ()
    optimizer = optax.sgd(1.0)
    moved = optax.apply_updates(law, optimizer.update(slope, optimizer.init(law))[0])
    assert moved.a == pytest.approx(2 - slope.a)


def test_observations_have_one_structure():
    empty, full = jb.Spec(3).empty_observation(), jb.Observation(1, 0.5, bid=0.7, price=0.2)
    assert jax.tree.structure(empty) == jax.tree.structure(full)
    assert [jnp.result_type(x) for x in jax.tree.leaves(empty)] == [jnp.result_type(x) for x in jax.tree.leaves(full)]
    assert full.won and not empty.won and empty.arm == -1
