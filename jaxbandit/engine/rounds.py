"""The engine that plays one round at a time."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxbandit.core.arrays import get
from jaxbandit.core.floats import add_compensated, real
from jaxbandit.core.protocols import Observation
from jaxbandit.engine.game import Checkpoint, Game

BLOCK = 32  # rounds whose noise is drawn at once


class Progress(NamedTuple):
    """One seed, and what has been recorded of it."""

    run: Checkpoint
    regret: jax.Array
    records: Any


def begin(game: Game, run: Checkpoint, points: int) -> Progress:
    """`run` with room for its records."""
    records = None
    if game.record is not None:
        shapes = jax.eval_shape(game.record, game.policy.own(run.policy), game.spec.empty_observation())
        records = jax.tree.map(lambda x: jnp.zeros((points, *x.shape), x.dtype), shapes)
    return Progress(run, jnp.zeros(points, jnp.float32), records)


def advance(game: Game, progress: Progress, times: jax.Array, now: Any, until: Any) -> Progress:
    """Play from round `now` to `until`, recording at `times`. The clock is the same for all seeds of a vmap."""

    def block(carry: tuple[Any, Any, Progress]) -> tuple[Any, Any, Progress]:
        first = carry[0]
        env_keys, policy_keys = jax.vmap(progress.run.keys)(first + lax.iota(jnp.int32, BLOCK))
        noise = jax.vmap(game.env.noise)(env_keys), jax.vmap(game.policy.noise)(policy_keys)
        end = jnp.minimum(first + BLOCK, until)

        def play(index: jax.Array, carry: tuple[Checkpoint, Any]) -> tuple[Checkpoint, Any]:
            own = jax.tree.map(
                lambda x: lax.dynamic_index_in_dim(x, index, keepdims=False, allow_negative_indices=False), noise
            )
            run, obs = _play(game, carry[0], *own)
            return run, None if game.record is None else obs

        def to_next_point(carry: tuple[Any, Any, Progress]) -> tuple[Any, Any, Progress]:
            now, point, (run, regret, records) = carry
            stop = jnp.minimum(get(times, point), end)
            last = None if game.record is None else game.spec.empty_observation()
            run, last = lax.fori_loop(now - first, stop - first, play, (run, last))
            run = run._replace(time=stop)
            # The point is written at the end of each block too; its own time comes last.
            if game.record is not None:
                seen = game.record(game.policy.own(run.policy), last)
                records = jax.tree.map(lambda x, y: x.at[point].set(y), records, seen)
            regret = lax.dynamic_update_index_in_dim(regret, game.lost(run), point, 0)
            return stop, point + (stop == get(times, point)), Progress(run, regret, records)

        return lax.while_loop(lambda carry: carry[0] < end, to_next_point, carry)

    start = (jnp.int32(now), jnp.sum(times <= now, dtype=jnp.int32), progress)
    return lax.while_loop(lambda carry: carry[0] < until, block, start)[2]


def _play(game: Game, run: Checkpoint, env_noise: Any, policy_noise: Any) -> tuple[Checkpoint, Observation]:
    state, arm = game.policy.choose(run.policy, policy_noise)
    arm = game.checked_arm(arm)
    if game.gaps is None:
        run = run._replace(regret=add_compensated(*run.regret, real(game.env.env.regret(run.env, arm))))
    env_state, obs = game.env.respond(run.env, env_noise, arm)
    return run._replace(policy=game.policy.update(state, obs), env=env_state, pulls=game.count(run.pulls, arm)), obs
