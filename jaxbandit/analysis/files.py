"""Writing files so that a crash leaves the old one or the new one, never a part."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once it is complete. Missing folders are made."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it exists and is not a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(frame: Any, path: PathLike) -> None:
    """Write a DataFrame's columns. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    frame = frame.assign(**{name: frame[name].map(inert) for name in frame.select_dtypes(exclude=["number", "bool"])})
    with atomic(path) as file:
        frame.rename(columns=inert).to_csv(file, index=False)
