"""The folder for an experiment's results. A copy of the file, named by its fingerprint, marks whose it is."""

import itertools
from pathlib import Path

from jaxbandit.analysis.files import atomic
from jaxbandit.cli.experiment.file import Experiment


def claim_folder(experiment: Experiment, name: str, out: Path | None) -> Path:
    """`out`; or else the first of results/NAME, results/NAME-2, ... that is this experiment's, or is free."""
    marker = f"experiment-{experiment.fingerprint}.toml"
    if out is not None:
        if not _claim(out, marker, experiment.text):
            raise ValueError(
                f"{out} holds other files, or results from other settings, values, code or library versions:"
                " choose a new or empty folder"
            )
        return out
    for path in sorted(Path("results").glob(f"*/{marker}")):
        if path.parent.name.startswith(name) and _claim(path.parent, marker, experiment.text):
            return path.parent
    folders = (Path("results", f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(folder for folder in folders if _claim(folder, marker, experiment.text))


def _claim(folder: Path, marker: str, text: str) -> bool:
    if folder.is_file():
        return False
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / marker).exists():
        if _others(folder, "[!.]*", marker):
            return False
        with atomic(folder / marker) as file:
            file.write(text.encode())
        if _others(folder, "experiment-*.toml", marker):  # another run came at the same moment
            (folder / marker).unlink()
            return False
    return True


def _others(folder: Path, pattern: str, marker: str) -> bool:
    return any(path.name != marker for path in folder.glob(pattern))
