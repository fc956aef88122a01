"""The (environment, policy) pairs of a sweep, from paths such as "env.values.q"."""

import dataclasses
import itertools
import math
from collections.abc import Collection, Mapping
from typing import Any

import jax
import numpy as np

MAX_POINTS = 100_000


def labelled_axes(axes: Any) -> dict[str, dict[Any, Any]]:
    """Each path's values by label. A number, mode or None is its own label; a mapping brings its own labels."""
    if not isinstance(axes, Mapping) or not axes:
        raise TypeError("a sweep needs one or more paths with their values, as in {'policy.alpha': [0.1, 0.2]}")
    found = {}
    for path, values in axes.items():
        if not isinstance(path, str) or path.split(".")[0] not in ("env", "policy"):
            raise ValueError(f"a sweep's path starts with 'env.' or 'policy.', got {path!r}")
        if isinstance(values, str) or not isinstance(values, Collection):
            raise TypeError(f"{path} needs a list of values, got {values!r}")
        values = np.asarray(values) if isinstance(values, jax.Array) else values
        labels = [_label(value) for value in itertools.islice(values, MAX_POINTS + 1)]
        found[path] = dict(zip(labels, values.values() if isinstance(values, Mapping) else values, strict=False))
        if not labels or len(found[path]) < len(labels):
            raise ValueError(f"{path} needs a list of one or more values, all different")
    if math.prod(map(len, found.values())) > MAX_POINTS:
        raise ValueError(f"a sweep may have at most {MAX_POINTS:,} points")
    return found


def grid_pairs(env: Any, policy: Any, axes: dict[str, dict[Any, Any]]) -> list[tuple[Any, Any]]:
    """Every point of the grid, with the last axis changing fastest."""
    made: dict[Any, Any] = {}

    def variant(root: str, base: Any, point: dict[str, Any]) -> Any:
        own = tuple((path, label) for path, label in point.items() if path.split(".")[0] == root)
        if (root, own) not in made:
            made[root, own] = _changed(base, root, {path: axes[path][label] for path, label in own})
        return made[root, own]

    points = (dict(zip(axes, labels, strict=True)) for labels in itertools.product(*axes.values()))
    return [(variant("env", env, point), variant("policy", policy, point)) for point in points]


def _label(value: Any) -> Any:
    if isinstance(value, np.ndarray | jax.Array | list | tuple):
        return str([_label(item) for item in value]) if np.iterable(value) else _label(np.asarray(value)[()])
    if isinstance(value, np.generic):
        return float(str(value)) if value.dtype.kind == "f" else value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return getattr(value, "__name__", None) or repr(value)


def _changed(node: Any, here: str, changes: dict[str, Any]) -> Any:
    """`node`, which lies at the path `here`, with the `changes` at or below it. Constructors check them."""
    node = changes.get(here, node)
    names = {path[len(here) + 1 :].split(".")[0] for path in changes if path.startswith(f"{here}.")}
    if not names:
        return node
    cls = type(node)
    if dataclasses.is_dataclass(node):
        parts = {field.name: getattr(node, field.name) for field in dataclasses.fields(node) if field.init}
    elif isinstance(node, list | tuple) or np.ndim(node):
        parts = {str(place): item for place, item in enumerate(jax.device_get(node))}
    else:
        raise TypeError(f"cannot sweep {here}.{min(names)}: a {cls.__name__} has no fields; see jaxbandit.dataclass")
    if unknown := names - parts.keys():
        known = ", ".join(itertools.islice(parts, 12)) or "nothing"
        raise ValueError(f"cannot sweep {here}.{min(unknown)}: {cls.__name__} has {known}")
    parts |= {name: _changed(parts[name], f"{here}.{name}", changes) for name in names}
    return cls(**parts) if dataclasses.is_dataclass(node) else tuple(parts.values())
