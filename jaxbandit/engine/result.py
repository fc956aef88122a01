"""What a run returns."""

import dataclasses
from typing import Any

import jax


def _static(default: Any = dataclasses.MISSING) -> Any:
    return dataclasses.field(default=default, metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of `simulate`, as NumPy arrays. From `rollout` they are JAX arrays with no seed axis.

    Attributes:
        times: (points,) the rounds at which regret was recorded; the last is the horizon.
        regret: (seeds, points) cumulative pseudo-regret, in the user's units.
        pulls: (seeds, n_arms) rounds on each arm; each row sums to the horizon.
        horizon: the rounds played.
        engine: "rounds" or "holds".
        records: (seeds, points, ...) what `record=` returned at each recorded time, or None.
        state: the policy's final state for each seed, with `keep_state=True`.
        checkpoint: what `start=` needs to continue this run, with `keep_state=True`.
        env, policy, key: what `simulate` was given; the key as raw key data.
        seeds: the range of seed numbers. Seed i uses `fold_in(key, i)`.
        width: the seeds in each compiled call. Floats can depend on it.
        seconds, compile_seconds: the wall time of `simulate`, and the part of it spent compiling, which
            includes working out the exact rewards.
    """

    times: Any
    regret: Any
    pulls: Any
    horizon: int = _static()
    engine: str = _static()
    records: Any = None
    state: Any = None
    checkpoint: Any = None
    env: Any = None
    policy: Any = None
    key: Any = None
    seeds: range | None = _static(None)
    width: int | None = _static(None)
    seconds: float | None = _static(None)
    compile_seconds: float | None = _static(None)

    def __repr__(self) -> str:
        shape = getattr(self.regret, "shape", None)
        return f"Result(horizon={self.horizon}, engine={self.engine!r}, regret of shape {shape})"
