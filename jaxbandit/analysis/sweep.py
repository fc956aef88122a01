"""A grid of parameters times seeds."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxbandit.analysis.files import PathLike
from jaxbandit.analysis.grid import grid_pairs, labelled_axes
from jaxbandit.analysis.statistics import summarize
from jaxbandit.core.protocols import AnyEnvironment, AnyPolicy
from jaxbandit.engine import sizing
from jaxbandit.engine.plan import recorded_times
from jaxbandit.engine.result import Result
from jaxbandit.engine.simulate import seed_numbers, simulate_each


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The outcome of `sweep`. Arrays lead with one axis for each of `axes`, in order.

    Attributes:
        axes: each path's labels.
        times: (points,) the rounds at which regret was recorded.
        regret: (..., seeds, points) cumulative pseudo-regret.
        pulls: (..., seeds, n_arms) rounds on each arm, padded with zeros where the number of arms varies.
        engine, width: (...) as in `Result`.
        env, policy, key, seeds: what `sweep` was given.
        values: each path's values, which `axes` labels.
        seconds, compile_seconds: the wall time, and the part of it spent compiling.
    """

    axes: dict[str, list[Any]]
    times: np.ndarray
    regret: np.ndarray
    pulls: np.ndarray
    engine: np.ndarray
    width: np.ndarray
    env: Any
    policy: Any
    values: dict[str, list[Any]]
    key: np.ndarray
    seeds: range
    seconds: float
    compile_seconds: float

    @classmethod
    def of(cls, env: Any, policy: Any, axes: dict[str, dict[Any, Any]], results: Sequence[Result]) -> "Sweep":
        """From the results at the points of `grid_pairs`."""

        def stacked(name: str) -> np.ndarray:
            parts = [np.asarray(getattr(result, name)) for result in results]
            shape = tuple(np.max([part.shape for part in parts], axis=0).astype(int))
            table = np.zeros((len(parts), *shape), np.result_type(*{part.dtype for part in parts}))
            for row, part in enumerate(parts):
                table[row, ...][tuple(slice(length) for length in part.shape)] = part
            return table.reshape(*map(len, axes.values()), *shape)

        fields: dict[str, Any] = {name: stacked(name) for name in ("regret", "pulls", "engine", "width")}
        fields |= {name: getattr(results[0], name) for name in ("times", "key", "seeds")}
        fields |= {name: sum(getattr(result, name) for result in results) for name in ("seconds", "compile_seconds")}
        values = {path: list(axis.values()) for path, axis in axes.items()}
        return cls({path: list(axis) for path, axis in axes.items()}, env=env, policy=policy, values=values, **fields)

    @property
    def horizon(self) -> int:
        """The rounds played."""
        return int(self.times[-1])

    def __repr__(self) -> str:
        sizes = ", ".join(f"{path}: {len(labels)}" for path, labels in self.axes.items())
        return f"Sweep({sizes}, seeds={len(self.seeds)}, horizon={self.horizon})"

    def select(self, fixed: Mapping[str, Any]) -> "Sweep":
        """The part where each path in `fixed` has that label. Those axes are dropped."""
        for path, label in fixed.items():
            if label not in self.axes.get(path, ()):
                raise ValueError(f"the sweep has no {path} = {label!r}; it has {self.axes.get(path, list(self.axes))}")
        index = tuple(labels.index(fixed[path]) if path in fixed else slice(None) for path, labels in self.axes.items())
        arrays = {name: getattr(self, name)[index] for name in ("regret", "pulls", "engine", "width")}
        values = self.values | {path: [self.values[path][self.axes[path].index(fixed[path])]] for path in fixed}
        axes = {path: labels for path, labels in self.axes.items() if path not in fixed}
        return dataclasses.replace(self, axes=axes, values=values, **arrays)

    def table(self) -> Any:
        """A DataFrame of final regret: one row a point, one column for each path."""
        return self._frame(slice(-1, None)).drop(columns="round")

    def curves(self) -> Any:
        """A long DataFrame of mean regret, with its standard error and deciles, by point and round."""
        return self._frame(slice(None))

    def plot(
        self,
        path: PathLike | None = None,
        *,
        kind: str = "lines",
        x: str | None = None,
        band: str = "se",
        log_x: bool = False,
        log_y: bool = False,
        title: str | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw mean final regret. The other arguments are those of `Comparison.plot`.

        Args:
            kind: "lines", one for each setting of the other axes; or "heatmap", for two axes.
            x: the path along the horizontal axis; by default the longest.
            log_y: on a heat map, whether the colours are on a log scale.
        """
        from jaxbandit.analysis.plots.figures import Look
        from jaxbandit.analysis.plots.sweeps import plot_sweep

        look = Look(band, log_x, log_y, title, ax)
        return plot_sweep(self.axes, self.regret[..., -1], self.horizon, path, kind, x, look)

    def _frame(self, points: slice) -> Any:
        import pandas as pd

        rows = list(itertools.product(*self.axes.values(), self.times[points].tolist()))
        frame = pd.DataFrame(rows, columns=[*self.axes, "round"], dtype=object)
        frame = frame.apply(lambda column: column if None in column.values else column.infer_objects())
        columns = summarize(np.moveaxis(self.regret[..., points], -2, 0))
        return frame.assign(**{name: column.ravel() for name, column in columns.items()})


def sweep(
    env: AnyEnvironment,
    policy: AnyPolicy,
    axes: Mapping[str, Any],
    horizon: int,
    seeds: int | range = 100,
    key: Any = 0,
    *,
    times: Any = None,
    engine: str = "auto",
    width: int | None = None,
    progress: bool | str = True,
) -> Sweep:
    """`simulate` at every point of a grid, with the same seeds.

    Points that differ only in numbers compile once and share batches. Each shape or mode compiles once more.

    Args:
        axes: paths and their values, as in `{"env.competitors": [2, 4], "policy.alpha": [0.1, 0.2]}`. A path may
            go deeper ("env.values.q", "env.means.0") or name a whole object ("env.values", "policy"). The values
            may be a mapping from labels.
    """
    labelled = labelled_axes(axes)
    require_room(labelled, len(seed_numbers(seeds)), len(recorded_times(horizon, times, None)))
    pairs = grid_pairs(env, policy, labelled)
    results = simulate_each(pairs, horizon, seeds, key, times=times, engine=engine, width=width, progress=progress)
    return Sweep.of(env, policy, labelled, results)


def require_room(axes: Mapping[str, Any], seeds: int, points: int) -> None:
    """Refuse, before any point is built, curves that cannot fit in memory twice: by point, and stacked."""
    sizing.workers(1, 2 * 4 * seeds * points * int(np.prod([len(axis) for axis in axes.values()])))
