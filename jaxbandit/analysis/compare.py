"""Several policies on one environment."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxbandit.analysis.files import PathLike
from jaxbandit.analysis.statistics import mean_difference, summarize
from jaxbandit.core.checks import Range
from jaxbandit.core.protocols import AnyEnvironment, AnyPolicy
from jaxbandit.engine.game import Game
from jaxbandit.engine.result import Result
from jaxbandit.engine.simulate import simulate


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Result]):
    """Each policy's `Result` by name, with tables and plots. It can also be made from results that you have."""

    results: dict[str, Result]

    def __post_init__(self) -> None:
        if not self.results or any(not isinstance(r, Result) or r.regret.ndim != 2 for r in self.values()):
            raise ValueError("a Comparison needs one or more results with an axis of seeds, as simulate returns")
        if len({result.horizon for result in self.values()}) > 1:
            raise ValueError("the results in a Comparison must have the same horizon")

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    def __iter__(self) -> Any:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return self.table()[["regret", "standard_error", "seeds", "engine", "seconds"]].to_string(float_format="%.4g")

    def table(self) -> Any:
        """A DataFrame of final regret and time, one row a policy. `seconds` leaves out `compile_seconds`."""
        rows: dict[str, dict[str, Any]] = {}
        for name, result in self.items():
            compiling = result.compile_seconds or 0.0
            rows[name] = summarize(result.regret[:, -1]) | {"seeds": len(result.regret), "engine": result.engine}
            rows[name] |= {"seconds": (result.seconds or np.nan) - compiling, "compile_seconds": compiling}
        return _by_policy(rows)

    def differences(self, baseline: str | None = None, level: float = 0.95) -> Any:
        """A DataFrame of each policy's mean final regret less the baseline's, by default the lowest.

        `low` and `high` are a confidence interval for that one difference: the paired t interval where the two
        policies saw the same draws, and Welch's otherwise.
        """
        Range(0, 1, "()").check("level", level)
        if baseline is None:
            baseline = min(self, key=lambda name: self[name].regret[:, -1].mean(dtype=np.float64))
        if baseline not in self:
            raise ValueError(f"baseline must be one of {', '.join(map(repr, self))}, got {baseline!r}")
        rows: dict[str, dict[str, Any]] = {}
        for name, result in self.items():
            paired = name == baseline or _share_draws(result, self[baseline])
            found = mean_difference(result.regret[:, -1], self[baseline].regret[:, -1], paired, level)
            rows[name] = dict(zip(("difference", "low", "high"), found, strict=True))
            rows[name] |= {"paired": paired, "baseline": baseline}
        return _by_policy(rows)

    def curves(self) -> Any:
        """A long DataFrame of mean regret, with its standard error and deciles, by policy and round."""
        import pandas as pd

        parts = [pd.DataFrame({"policy": name, "round": r.times} | summarize(r.regret)) for name, r in self.items()]
        return pd.concat(parts, ignore_index=True)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        kind: str = "regret",
        band: str = "deciles",
        log_x: bool = False,
        log_y: bool = False,
        title: str | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw on `ax` or on a new Matplotlib figure, save it if there is a `path`, and return the figure.

        Args:
            kind: "regret" over time, with the Lai-Robbins bound on plain arms; "final" for its distribution at
                the horizon; "pulls" for each arm's share of the rounds.
            band: around mean regret: "deciles", "quartiles", "se" (two standard errors) or "none".
        """
        from jaxbandit.analysis.plots.figures import Look
        from jaxbandit.analysis.plots.results import plot_results

        return plot_results(self.results, path, kind, Look(band, log_x, log_y, title, ax))


def compare(
    env: AnyEnvironment,
    policies: Mapping[str, AnyPolicy],
    horizon: int,
    seeds: int | range = 100,
    key: Any = 0,
    *,
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """`simulate` each policy with the same seeds and `options`, such as `times=` or `engine=`.

    On the round engine all policies then see the same draws. Every policy is checked before the first one runs.
    """
    if not isinstance(policies, Mapping) or not policies or not all(isinstance(name, str) for name in policies):
        raise TypeError("policies must map one or more names to policies, as in {'UCB1': UCB1()}")
    if "start" in options:
        raise TypeError("a start belongs to one policy: simulate each, and pass the results to Comparison")
    for policy in policies.values():
        check_pair(env, policy, options.get("engine", "auto"), options.get("record"))
    return Comparison(
        {
            name: simulate(env, policy, horizon, seeds, key, progress=progress and name, **options)
            for name, policy in policies.items()
        }
    )


def check_pair(env: AnyEnvironment, policy: AnyPolicy, engine: str, record: Any = None) -> None:
    """Raise now whatever `simulate` would raise about this pair before its first round."""
    jax.eval_shape(Game.of(env, policy, engine, record).begin, np.zeros(2, np.uint32))


def _share_draws(a: Result, b: Result) -> bool:
    same_seeds = a.seeds is not None and a.seeds == b.seeds and np.array_equal(a.key, b.key)
    return same_seeds and a.engine == b.engine == "rounds"


def _by_policy(rows: dict[str, dict[str, Any]]) -> Any:
    import pandas as pd

    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("policy")
