"""What the benchmarks share: the paper's settings, a stopwatch, peak memory and tables."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import jaxbandit as jb

PAPER = {
    "Bernoulli(0.05), N=100, p=4": jb.CoalitionAuction(jb.Bernoulli(0.05), 100, 4),
    "Beta(0.35, 0.63), N=5, p=2": jb.CoalitionAuction(jb.Beta(0.35, 0.63), 5, 2),
    "TruncatedExponential(1), N=5, p=2": jb.CoalitionAuction(jb.TruncatedExponential(1.0), 5, 2),
    "TruncatedExponential(1), N=20, p=4": jb.CoalitionAuction(jb.TruncatedExponential(1.0), 20, 4),
}
FIGURE_3, *_, TABLE_2_LAST = PAPER.values()


class Timing(NamedTuple):
    """Wall seconds with no compile time, those of compiling, and each seed's final regret."""

    seconds: float
    compile_seconds: float
    regret: np.ndarray


def timed(run: Callable[[], Any], repeats: int = 1) -> Timing:
    """The best of `repeats` calls of `run() -> regrets`, after one that compiles it."""
    laps = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        regret = np.asarray(run())
        laps.append(time.perf_counter() - began)
    return Timing(min(laps[1:]), max(laps[0] - min(laps[1:]), 0), regret)


def simulated(env: Any, policy: Any, horizon: int, seeds: int, repeats: int = 1, **options: Any) -> Timing:
    """The best of `repeats` calls of `simulate`, which reports its own compile time."""
    results = [jb.simulate(env, policy, horizon, seeds, progress=False, **options) for _ in range(repeats)]
    seconds = min(result.seconds - result.compile_seconds for result in results)
    return Timing(seconds, results[0].compile_seconds, results[0].regret[:, -1])


def require_agreement(a: Timing, b: Timing) -> None:
    """Stop unless two mean regrets are within four standard errors: a baseline must do the same work."""
    error = max(a.regret, b.regret, key=len).std() * np.sqrt(1 / len(a.regret) + 1 / len(b.regret))
    if abs(a.regret.mean() - b.regret.mean()) > 4 * error:
        raise SystemExit(f"mean regrets differ: {a.regret.mean():.2f} against {b.regret.mean():.2f} ± {error:.2f}")


def alone(arguments: str) -> tuple[float, float, float]:
    """Seconds, compile seconds and peak gigabytes of `simulate(arguments)` in a process of its own."""
    peak = "next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line)"
    code = f"from jaxbandit import *; r = simulate({arguments}); print(r.seconds, r.compile_seconds, {peak})"
    seconds, compiling, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    return seconds - compiling, compiling, kilobytes / 1e6


def header(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def line(*cells: Any) -> None:
    """A row of a Markdown table, with floats to three digits."""
    shown = (x if not isinstance(x, float) else f"{x:,.0f}" if 100 <= x < 1e6 else f"{x:.3g}" for x in cells)
    print("|", " | ".join(map(str, shown)), "|", flush=True)
