"""One seed as a pure function."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxbandit.core.protocols import FOREVER, AnyEnvironment, AnyPolicy, Observation
from jaxbandit.engine import holds, rounds
from jaxbandit.engine.game import Checkpoint, Game
from jaxbandit.engine.plan import joined, key_words, played, recorded_times, start_axis
from jaxbandit.engine.result import Result
from jaxbandit.engine.rounds import Progress


def rollout(
    env: AnyEnvironment,
    policy: AnyPolicy,
    key: Any,
    horizon: int,
    *,
    times: Any = None,
    start: Any = None,
    record: Callable[[Any, Observation], Any] | None = None,
    engine: str = "auto",
    keep_state: bool = False,
) -> Result:
    """Run one seed, for your own `vmap` and `jit`. An arm or a traced parameter out of range gives NaN regret.

    The arguments are those of `simulate`. `rollout(env, policy, jax.random.fold_in(key, i), ...)` is its seed i.
    """
    game = Game.of(env, policy, engine, record)
    times = recorded_times(horizon, times, start)
    start_axis(game, start)
    origin = start.checkpoint if isinstance(start, Result) else start
    fields = _rollout(game, key_words(key), origin, times, played(start), keep_state)
    return joined(start, Result(jnp.asarray(times), horizon=int(times[-1]), engine=game.engine, **fields), jnp)


def begin(game: Game, key: Any, origin: Any, points: int) -> tuple[Progress, jax.Array]:
    """A seed about to run, from a checkpoint, a policy's state or None; and that it is not done."""
    run = origin if isinstance(origin, Checkpoint) else game.begin(key, origin)
    return rounds.begin(game, run, points), jnp.array(False)


def advance(
    game: Game, carry: tuple[Progress, jax.Array], times: jax.Array, now: Any, steps: Any
) -> tuple[Progress, jax.Array]:
    """Play up to `steps` more rounds from `now`, or that many more holds."""
    if game.engine == "holds":
        return holds.advance(game, *carry, times, steps)
    until = now + jnp.minimum(steps, times[-1] - now)
    until = jnp.minimum(until + -until % rounds.BLOCK * (steps > 0), times[-1])  # so timing never splits a block
    return rounds.advance(game, carry[0], times, now, until), until == times[-1]


def finish(game: Game, progress: Progress, horizon: Any, keep_state: bool) -> dict[str, Any]:
    """The fields of a finished seed's `Result`."""
    run, by_holds = progress.run, game.engine == "holds"
    pulls = holds.final_pulls(game, run, horizon) if by_holds else run.pulls
    fields = {"regret": progress.regret, "records": progress.records, "pulls": pulls}
    if keep_state:
        state = holds.final_state(game, run, horizon) if by_holds else game.policy.own(run.policy)
        fields |= {"state": state, "checkpoint": run}
    return fields


@functools.partial(jax.jit, static_argnames="keep_state")
def _rollout(game: Game, key: jax.Array, origin: Any, times: jax.Array, now: Any, keep_state: bool) -> dict[str, Any]:
    progress, _ = advance(game, begin(game, key, origin, len(times)), times, now, FOREVER)
    return finish(game, progress, times[-1], keep_state)
