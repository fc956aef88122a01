"""Sharing batches among the processes of a `jax.distributed` job."""

from typing import Any, TypeVar

import jax
import numpy as np

T = TypeVar("T")


def own_share(batches: list[T]) -> list[T]:
    """The batches that this process runs."""
    return batches[jax.process_index() :: jax.process_count()]


def combine(tables: Any) -> Any:
    """Every process's results, from tables that are zero wherever another process ran the batch."""
    if jax.process_count() == 1:
        return tables
    from jax.experimental import multihost_utils

    def merge(table: np.ndarray) -> np.ndarray:
        if not table.size:
            return table
        parts = multihost_utils.process_allgather(table.view(np.uint8))
        return np.bitwise_or.reduce(parts, axis=0).view(table.dtype)

    return jax.tree.map(merge, tables)
