"""OSUB, the unimodal baseline."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandit.core import arrays, random
from jaxbandit.core.arrays import get, random_argmax
from jaxbandit.core.floats import real
from jaxbandit.core.kl import kl_upper
from jaxbandit.core.protocols import Observation, Spec
from jaxbandit.core.pytree import dataclass, static
from jaxbandit.policies.base import Policy, require_one_arm
from jaxbandit.policies.index import Arms


class OSUBState(NamedTuple):
    arms: Arms
    led: jax.Array


@dataclass
class OSUB(Policy):
    """Optimal Sampling for Unimodal Bandits (Combes and Proutiere, 2014), with no log log term.

    The leader has the best mean and has led l rounds. If 3 divides l - 1 it is played; otherwise the best of it
    and its two neighbours by max{q : pulls · kl(mean, q) <= ln l}. An unplayed arm has mean 0 and the top index.
    On Gaussian arms the divergence is the Gaussian one.

    Attributes:
        initial_sweep: try each arm once first, which helps when most rewards are 0.
    """

    initial_sweep: bool = static(False, choices=(False, True))

    def init(self, spec: Spec) -> OSUBState:
        require_one_arm(self, spec)
        return OSUBState(Arms.empty(spec), jnp.zeros(spec.n_arms, jnp.int32))

    def update(self, state: OSUBState, obs: Observation) -> OSUBState:
        return state._replace(arms=state.arms.update(obs))

    def noise(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        return random.words(key)

    def choose(self, state: OSUBState, noise: tuple[jax.Array, jax.Array]) -> tuple[OSUBState, jax.Array]:
        arms = state.arms
        means = jnp.where(arms.inv_sqrt_pulls == np.inf, np.inf, arms.mean) if self.initial_sweep else arms.mean
        leader = random_argmax(means, noise[0])
        sweeping = get(means, leader) == np.inf
        before = get(state.led, leader)
        near = leader + np.arange(-1, 2, dtype=np.int32)
        mean, inv_sqrt_pulls = get(arms.mean, near), get(arms.inv_sqrt_pulls, near)
        level = jnp.log(real(before + 1)) * inv_sqrt_pulls**2
        index = mean + jnp.sqrt(2 * level) if arms.gaussian else kl_upper(mean, level)
        index = jnp.where(inv_sqrt_pulls == np.inf, np.inf if arms.gaussian else 1, index)
        best = random_argmax(jnp.where((near >= 0) & (near < len(means)), index, -np.inf), noise[1])
        arm = jnp.where(sweeping | (before % 3 == 0) | (leader < 0), leader, leader + best - 1)
        return state._replace(led=arrays.add(state.led, leader, (~sweeping).astype(jnp.int32))), arm
