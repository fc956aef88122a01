"""Many rounds of a small policy as one GPU kernel, with each seed's state in one thread's registers.

XLA launches several kernels a round and moves the state through memory in each. This compiles the same round, as
traced from the policy and the environment, with Pallas. Programs that are too large or use other operations
than `scalars` knows are left to XLA.
"""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap
from jax.extend.core import ClosedJaxpr

from jaxbandit.engine import scalars

_THREADS = 128  # one warpgroup
_MOST_WORDS = 300  # of state; a thread has 255 registers, and a few more spill cheaply
_MOST_OPERATIONS = 6000


def fused_loop(step: Callable[..., Any], fixed: Any, state: Any) -> Callable[..., Any] | None:
    """`loop(fixed, state, first, stop)`, which applies `step(fixed, state, t)` for each t; None if it cannot.

    `first` and `stop` must be the same for all seeds of a vmap.
    """
    leaves = jax.tree.leaves((fixed, state))
    if not _has_kernels() or sum(jnp.size(leaf) for leaf in leaves) > _MOST_WORDS:
        return None
    if any(leaf.dtype not in (jnp.float32, jnp.int32, jnp.uint32, bool) for leaf in leaves):
        return None
    program, out = jax.make_jaxpr(step, return_shape=True)(fixed, state, jnp.int32(0))
    shapes = [[(x.shape, x.dtype) for x in jax.tree.leaves(tree)] for tree in (state, out)]
    if shapes[0] != shapes[1] or scalars.cost(program) > _MOST_OPERATIONS or not _lowers(program):
        return None

    @custom_vmap
    def on_columns(columns: jax.Array, span: jax.Array) -> jax.Array:
        return _launch(program, columns, span)

    @on_columns.def_vmap
    def merge(size: int, batched: list[bool], columns: jax.Array, span: jax.Array) -> tuple[jax.Array, bool]:
        out = on_columns(jnp.moveaxis(columns, 0, 1).reshape(columns.shape[1], -1), span)
        return jnp.moveaxis(out.reshape(len(out), size, -1), 1, 0), True

    def loop(fixed: Any, state: Any, first: jax.Array, stop: jax.Array) -> Any:
        column = jnp.concatenate([_to_words(leaf).ravel() for leaf in jax.tree.leaves((fixed, state))])
        words = on_columns(column[:, None], jnp.stack([first, stop]))[:, 0]
        parts = zip(_split(words, program.out_avals), program.out_avals, strict=True)
        new = [_from_words(part.reshape(aval.shape), aval.dtype) for part, aval in parts]
        return jax.tree.unflatten(jax.tree.structure(state), new)

    return loop


def _has_kernels() -> bool:
    """Whether the default device is an NVIDIA GPU that Pallas' Mosaic backend supports: Hopper or later."""
    capability = getattr(jax.local_devices()[0], "compute_capability", "")
    return jax.default_backend() == "gpu" and capability.replace(".", "").isdigit() and float(capability) >= 9


def _lowers(program: ClosedJaxpr) -> bool:
    """Whether this version of Pallas, which is still experimental, has all that `program` needs."""
    words = sum(aval.size for aval in program.in_avals[:-1])
    shapes = (jax.ShapeDtypeStruct(shape, jnp.int32) for shape in ((words, _THREADS), (2,)))
    try:
        jax.jit(lambda *args: _launch(program, *args)).trace(*shapes).lower(lowering_platforms=("cuda",))
    except Exception:
        return False
    return True


def _launch(program: ClosedJaxpr, columns: jax.Array, span: jax.Array) -> jax.Array:
    """The loop on a (words, seeds) table of `fixed` and `state`. Returns the table of `state`."""
    from jax.experimental import pallas
    from jax.experimental.pallas import mosaic_gpu

    def kernel(columns: Any, span: Any, out: Any) -> None:
        own = pallas.ds(lax.axis_index("block") * _THREADS, _THREADS)
        rows = [columns[row, own] for row in range(columns.shape[0])]
        for row, words in enumerate(_loop(program, rows, span[0], span[1])):
            out[row, own] = words

    seeds, blocks = columns.shape[1], -(-columns.shape[1] // _THREADS)
    table = jax.ShapeDtypeStruct((sum(aval.size for aval in program.out_avals), blocks * _THREADS), jnp.int32)
    by_lane = mosaic_gpu.CompilerParams(lowering_semantics=mosaic_gpu.LoweringSemantics.Lane)  # far quicker to lower
    launch = mosaic_gpu.kernel(kernel, out_type=table, grid=(blocks,), grid_names=("block",), compiler_params=by_lane)
    return launch(jnp.pad(columns, ((0, 0), (0, -seeds % _THREADS)), mode="edge"), span)[:, :seeds]


def _loop(program: ClosedJaxpr, rows: list[jax.Array], first: jax.Array, stop: jax.Array) -> list[jax.Array]:
    """The kernel's work, on one vector over seeds for each word."""
    dtypes = [aval.dtype for aval in program.in_avals[:-1] for _ in range(aval.size)]
    values = [_from_words(words, dtype) for words, dtype in zip(rows, dtypes, strict=True)]
    seeds, changing = rows[0].size, sum(aval.size for aval in program.out_avals)

    def step(t: jax.Array, state: list[jax.Array]) -> list[jax.Array]:
        parts = _split([*values[:-changing], *state, jnp.full(seeds, t)], program.in_avals)
        inputs = [scalars.objects(part, aval.shape) for part, aval in zip(parts, program.in_avals, strict=True)]
        return [x for array in scalars.Evaluator(seeds).run(program, inputs) for x in array.flat]

    return [_to_words(value) for value in lax.fori_loop(first, stop, step, values[-changing:])]


def _split(flat: Any, avals: Any) -> list[Any]:
    ends = list(itertools.accumulate(aval.size for aval in avals))
    return [flat[end - aval.size : end] for end, aval in zip(ends, avals, strict=True)]


def _to_words(x: jax.Array) -> jax.Array:
    return jnp.where(x, np.int32(1), np.int32(0)) if x.dtype == bool else lax.bitcast_convert_type(x, jnp.int32)


def _from_words(words: jax.Array, dtype: Any) -> jax.Array:
    return words != 0 if dtype == jnp.bool_ else lax.bitcast_convert_type(words, dtype)
