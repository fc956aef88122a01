"""The GPU table: `simulate` beside the plain JAX script on the same card, with regret checked against it."""

import jax

import jaxbandit as jb
from experiments.benchmarks import plain_jax
from experiments.benchmarks.timing import FIGURE_3, TABLE_2_LAST, header, line, require_agreement, simulated, timed


def main() -> None:
    if jax.default_backend() != "gpu":
        print("\nJAX sees no GPU, so the GPU table is left out.")
        return
    print(f"\n{jax.devices()[0].device_kind}, JAX {jax.__version__}; only the final regret is recorded.")
    header("policy", "arms", "seeds", "rounds", "rounds a second", "compile, s", "plain JAX", "ratio")
    runs = [("UCB1", 10, seeds) for seeds in (2**10, 2**14, 2**17, 2**20)]
    for name, n_arms, seeds in [*runs, ("EXP3", 10, 2**17), ("OSUB", 10, 2**17), ("UCB1", 100, 2**17)]:
        env, horizon = jb.CoalitionAuction(jb.Bernoulli(0.05), n_arms, 4), 30_000 if n_arms == 10 else 10_000
        ours = simulated(env, getattr(jb, name)(), horizon, seeds, repeats=2, times=[horizon])
        theirs = timed(plain_jax.script(name, env.gaps(), 0.05, 4, horizon, seeds))
        require_agreement(ours._replace(regret=ours.regret[:1024]), theirs._replace(regret=theirs.regret[:1024]))
        rate, plain = (seeds * horizon / timing.seconds for timing in (ours, theirs))
        line(name, n_arms, f"{seeds:,}", f"{horizon:,}", rate, ours.compile_seconds, plain, f"{rate / plain:.1f}×")

    header("policy", "setting", "seeds", "rounds", "s", "rounds a second", "compile, s", "mean regret")
    for policy, horizon in (("LocalGreedy()", 10**4), ("LocalGreedy(growth=0.05)", 10**9), ("PooledGreedy()", 10**9)):
        for name, env in (("Figure 3", FIGURE_3), ("Table 2's last row", TABLE_2_LAST)):
            run = simulated(env, eval(policy, vars(jb)), horizon, 2**14, times=[horizon])
            rate, regret = 2**14 * horizon / run.seconds, float(run.regret.mean())
            line(f"`{policy}`", name, f"{2**14:,}", f"{horizon:.0e}", run.seconds, rate, run.compile_seconds, regret)


if __name__ == "__main__":
    main()
