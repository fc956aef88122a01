"""A sampler's nested loops as one CPU kernel.

JAX 0.10 runs each operation of a loop as a task of its own, which costs more than a sampler's arithmetic. Later
versions join such loops by themselves, with the mark that is set here.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax import lax
from jax.custom_batching import custom_vmap

from jaxbandit.core.arrays import on_cpu


def one_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` of arrays, with no gradient.

    It must use every argument, and hold no cond, scatter, sort or long sum: XLA aborts on those. So it suits only
    the library's own fixed code.
    """

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        if jax.__version_info__ >= (0, 11) or not on_cpu():
            return function(*args)
        return joined(*lax.stop_gradient(args))

    @custom_vmap
    def joined(*args: Any) -> Any:
        from jax.experimental.scheduling_groups import xla_metadata_call

        return xla_metadata_call(function, xla_cpu_small_call="true", inlineable="false")(*args)

    @joined.def_vmap
    def batch(size: int, batched: list[Any], *args: Any) -> tuple[Any, Any]:
        out = jax.vmap(function, tuple(jax.tree.map(lambda has_axis: 0 if has_axis else None, batched)))(*args)
        return out, jax.tree.map(lambda _: True, out)

    return call
