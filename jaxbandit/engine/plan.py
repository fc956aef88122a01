"""The checked arguments that `rollout` and `simulate` share: key, recorded times and start."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandit.core.checks import Range, is_traced, whole
from jaxbandit.core.protocols import MAX_HORIZON
from jaxbandit.engine.game import Game
from jaxbandit.engine.result import Result


def key_words(key: Any) -> Any:
    """The two words of a Threefry key, from a whole number or any JAX key."""
    if np.ndim(key) == 0 and not jax.dtypes.issubdtype(getattr(key, "dtype", int), jax.dtypes.prng_key):
        if is_traced(key):
            return jnp.stack([jnp.uint32(0), key.astype(jnp.uint32)])
        return np.array(divmod(whole("key", key, 0, 2**64 - 1), 2**32), np.uint32)
    data = jax.random.key_data(key)
    if data.ndim != 1:
        raise ValueError(f"key must be one key or a whole number, got keys of shape {data.shape[:-1]}")
    return data if len(data) == 2 else jax.random.bits(key, (2,), jnp.uint32)


def default_times(horizon: int) -> np.ndarray:
    """About 200 rounds that plot well on linear and log axes. They include each power of ten."""
    linear = np.arange(1, 101) * horizon // 100
    per_decade = int(np.ceil(120 / max(np.log10(horizon), 1)))
    geometric = np.round(10 ** (np.arange(10 * per_decade) / per_decade))
    times = np.union1d(linear, geometric)
    return times[(times >= 1) & (times <= horizon)].astype(np.int32)


def recorded_times(horizon: Any, times: Any, start: Any) -> np.ndarray:
    """The times still to record, which end at the horizon."""
    horizon = whole("horizon", horizon, 1, MAX_HORIZON)
    if times is None:
        times = default_times(horizon)
    elif is_traced(times):
        raise TypeError("times must be concrete: pass a list or a NumPy array")
    Range(1, horizon, dtype=np.int32, ndim=1).check("times", times)
    times = np.asarray(times, np.int32)
    if (np.diff(times) <= 0).any():
        raise ValueError("times must be strictly increasing")
    if horizon <= played(start):
        raise ValueError(f"horizon counts from the first round, so it must exceed the {start.horizon:,} in start")
    return np.append(times[(times > played(start)) & (times < horizon)], np.int32(horizon))


def played(start: Any) -> int:
    """The rounds that `start` has played."""
    return start.horizon if isinstance(start, Result) else 0


def start_axis(game: Game, start: Any, seeds: int | None = None) -> int | None:
    """Check `start` against the game: 0 if it has an axis of `seeds`, None if it is one for all."""
    fresh = jax.eval_shape(game.begin, np.zeros(2, np.uint32))
    if start is None:
        return None
    if isinstance(start, Result):
        if start.checkpoint is None:
            raise ValueError("start has no final state: make that run with keep_state=True")
        if start.engine != game.engine:
            raise ValueError(f"start ran on the {start.engine} engine, but this run is on the {game.engine} engine")
        if (start.records is None) != (game.record is None):
            raise ValueError("record= must be the same as in the run that start continues")
    given, wanted = (start.checkpoint, fresh) if isinstance(start, Result) else (start, game.policy.own(fresh.policy))
    if len({jax.tree.structure(given), jax.tree.structure(wanted)}) == 1:
        pairs = [(np.shape(a), b.shape) for a, b in zip(*map(jax.tree.leaves, (given, wanted)), strict=True)]

        def fits(lead: tuple[Any, ...]) -> bool:
            # An axis that starts empty, such as a pool's logged sizes, may have any length.
            return all(
                len(a) == len(lead + b) and all(n in (m, 0) for m, n in zip(a, lead + b, strict=True)) for a, b in pairs
            )

        if seeds is not None and fits((seeds,)):
            return 0
        if fits(()) and (seeds is None or not isinstance(start, Result)):
            return None
    scope = "one seed" if seeds is None else f"one seed or {seeds:,}"
    raise ValueError(f"start is not a result or a state of {game.policy.name} on this environment, for {scope}")


def joined(start: Any, result: Result, xp: Any) -> Result:
    """`result`, preceded by what `start` recorded."""
    if not isinstance(start, Result):
        return result
    axis = result.regret.ndim - 1
    regret, records = jax.tree.map(
        lambda *parts: xp.concatenate(parts, axis), (start.regret, start.records), (result.regret, result.records)
    )
    times = xp.concatenate([start.times, result.times])
    return dataclasses.replace(result, times=times, regret=regret, records=records)
