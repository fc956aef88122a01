"""Run the named benchmarks, each in a process of its own; by default all but `peers`, which installs packages."""

import subprocess
import sys

for name in sys.argv[1:] or ["rounds", "holds", "memory", "standard", "sweeps", "logs", "interfaces", "gpu"]:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"experiments.benchmarks.{name}"], check=True)
