"""Upper confidence bound policies."""

import jax
import jax.numpy as jnp

from jaxbandit.core.pytree import Number, dataclass, number
from jaxbandit.policies.index import Arms, IndexPolicy


@dataclass
class UCB1(IndexPolicy):
    """mean + √(exploration · ln t / pulls) (Auer, Cesa-Bianchi and Fischer, 2002).

    On Gaussian arms the bonus is 2σ times as large, as rewards in [0, 1] are 1/2-subgaussian.
    """

    exploration: Number = number(2.0, 0)

    def index(self, arms: Arms, t: jax.Array) -> jax.Array:
        return arms.mean + jnp.sqrt((4 if arms.gaussian else 1) * self.exploration * jnp.log(t)) * arms.inv_sqrt_pulls
