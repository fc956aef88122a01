"""The hold engine on all cores: 1,000 seeds of 10^9 rounds."""

import jaxbandit as jb
from experiments.benchmarks.timing import PAPER, header, line, simulated

SEEDS = 1000


def main() -> None:
    phased = jb.LocalGreedy(growth=0.05)
    header("setting", "10⁶, s", "10⁹, s", "ratio", "over the round engine", "Pooled-Greedy, bids, s", "both, s")
    for name, env in PAPER.items():
        short, long = (simulated(env, phased, horizon, SEEDS).seconds for horizon in (10**6, 10**9))
        by_rounds = simulated(env, phased, 10**5, SEEDS, engine="rounds").seconds / 10**5
        pooled = (simulated(env, jb.PooledGreedy(feedback=kind), 10**9, SEEDS).seconds for kind in ("bid", "both"))
        line(name, short, long, f"{long / short:.1f}×", f"{by_rounds / (long / 10**9):,.0f}×", *pooled)


if __name__ == "__main__":
    main()
