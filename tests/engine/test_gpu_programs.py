"""The programs that a GPU runs, here on any machine: without one, the kernel is lowered and its body run by XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.engine import kernel

ENV = jb.CoalitionAuction(jb.TruncatedExponential(2.0), 5, 2)


def run_as(backend, monkeypatch, policy):
    """Three seeds under each of two nested vmaps, and whether the kernel ran them."""
    launches, launch, lowers, has_kernels = [], kernel._launch, kernel._lowers, kernel._has_kernels()

    def counted(program, columns, span):
        launches.append(columns.shape)
        return launch(program, columns, span) if has_kernels else jnp.stack(kernel._loop(program, list(columns), *span))

    def really_lowers(program):
        with monkeypatch.context() as patch:
            patch.setattr(kernel, "_launch", launch)
            return lowers(program)

    jax.clear_caches()  # traces do not know that the backend is feigned
    with monkeypatch.context() as patch:
        patch.setattr(jax, "default_backend", lambda: backend)
        patch.setattr(kernel, "_has_kernels", lambda: backend == "gpu")
        patch.setattr(kernel, "_lowers", really_lowers)
        patch.setattr(kernel, "_launch", counted)
        keys = jax.random.split(jax.random.key(0), (2, 3))
        result = jax.vmap(jax.vmap(lambda key: jb.rollout(ENV, policy, key, 150, times=[1, 40])))(keys)
    jax.clear_caches()
    return result, bool(launches)


@pytest.mark.parametrize(
    ("policy", "fused"),
    [(jb.UCB1(), True), (jb.EXP3(), True), (jb.LocalGreedy(), False), (jb.PooledGreedy(growth=0.5), False)],
    ids=["UCB1", "EXP3", "LocalGreedy", "PooledGreedy"],
)
def test_gpu_programs_play_as_the_cpus_do(policy, fused, monkeypatch):
    (cpu, _), (gpu, launched) = (run_as(backend, monkeypatch, policy) for backend in ("cpu", "gpu"))
    assert launched == fused
    np.testing.assert_array_equal(gpu.pulls, cpu.pulls)
    np.testing.assert_allclose(gpu.regret, cpu.regret, rtol=1e-5)
