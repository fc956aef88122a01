"""`jaxbandit reproduce`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from jaxbandit.cli.output import say


def reproduce(
    quick: Annotated[bool, typer.Option("--quick", help="Fewer seeds and shorter runs.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="The folder. [default: results/paper or results/paper-quick]")
    ] = None,
) -> None:
    """Make the paper's figures and tables, and one of 10^9 rounds.

    summary.txt holds the numbers that bear on each of its claims.
    """
    from jaxbandit.analysis.files import atomic
    from jaxbandit.cli.paper import regrets, rewards
    from jaxbandit.cli.paper.runs import Runs

    folder, began = out or Path("results", "paper-quick" if quick else "paper"), time.perf_counter()
    runs, summary = Runs(folder, quick), []
    for part in (rewards.shapes, rewards.examples, regrets.figure3, regrets.figure4, regrets.billion):
        for line in (*part(runs), ""):
            say(line)
            summary.append(line)
        with atomic(folder / "summary.txt") as file:
            file.write("\n".join(summary).encode())
    say(f"Wrote the figures, their results and summary.txt to {folder} in {time.perf_counter() - began:,.0f} s.")
