"""Peak memory and first compile times, each run in a process of its own (Linux only)."""

from experiments.benchmarks.timing import alone, header, line

FIGURE_3 = "CoalitionAuction(Bernoulli(0.05), 100, 4)"
PHASED = ("LocalGreedy(growth=0.05)", "GreedyGrid(growth=0.05)")
RUNS = [
    *((FIGURE_3, policy, horizon, 32) for policy in ("UCB1()", "LocalGreedy()") for horizon in (10**4, 10**6)),
    *((FIGURE_3, policy, 1000, 10_000) for policy in ("UCB1()", "LocalGreedy()", "GreedyGrid()", "PooledGreedy()")),
    (FIGURE_3, PHASED[1], 10**9, 1000),
    *((f"CoalitionAuction(Beta(2, 5), {n}, 100)", policy, 10**9, 100) for policy in PHASED for n in (200, 2000)),
    *(("CoalitionAuction(Beta(2, 5), 2000, 100)", policy, 10**4, 1000) for policy in PHASED),
]


def main() -> None:
    header("environment", "policy", "rounds", "seeds", "s", "compile, s", "peak, GB")
    for env, policy, horizon, seeds in RUNS:
        shown = env.removeprefix("CoalitionAuction(")[:-1]
        line(shown, f"`{policy}`", f"{horizon:.0e}", f"{seeds:,}", *alone(f"{env}, {policy}, {horizon}, {seeds}"))


if __name__ == "__main__":
    main()
