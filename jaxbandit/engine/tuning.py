"""Compiler options for `simulate`'s own programs. JAX's global settings are never changed."""

import jax

from jaxbandit.core.arrays import on_cpu

_CPU: dict[str, int | str] = {"xla_cpu_prefer_vector_width": 512, "xla_cpu_experimental_ynn_fusion_type": ""}


def compiler_options() -> dict[str, int | str]:
    """Those of the wanted options that this version of XLA knows."""
    return {name: value for name, value in _CPU.items() if on_cpu() and _known(name, value)}


def _known(name: str, value: int | str) -> bool:
    try:
        jax.jit(lambda: None).lower().compile({name: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True
