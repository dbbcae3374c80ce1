"""The kernel between rows, taken over groups of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skxfer._utils.arrays import unit_rows
from skxfer._utils.kernels import column_moments, gaussian_mixture, squared_distances

FARTHEST = 1e4


class Views:
    """Splits rows into groups of columns, each at a mean squared distance of one.

    Each row of a view is first set to unit length, as in JDA. With `centre` off the rows are left
    at that, which is what JDA's linear kernel sees.
    """

    def __init__(self, X: NDArray, views: Sequence[Any] | None, *, centre: bool) -> None:
        self.columns = check_views(views, X.shape[1])
        self.moments: list[tuple[NDArray, float]] = []
        if centre:
            for part in self.split(X):
                mean, variance = column_moments(part)
                self.moments.append((mean, float(np.sqrt(2 * variance.sum())) or 1.0))

    def split(self, X: NDArray, dtype: DTypeLike | None = None) -> list[NDArray]:
        """Return the scaled rows of each view, in `dtype` or else in their own."""
        parts = [X[:, columns] for columns in self.columns]
        dtype = dtype or X.dtype
        with np.errstate(over="ignore"):
            parts = [unit_rows(part) for part in parts]
            for i, (mean, spread) in enumerate(self.moments):
                centred = parts[i] - mean.astype(X.dtype)
                parts[i] = np.multiply(centred, 1 / spread, out=np.empty(centred.shape, dtype))
                # Far is far enough, and the square of an overload code would overflow.
                np.clip(parts[i], -FARTHEST, FARTHEST, out=parts[i])
        return [part.astype(dtype, copy=False) for part in parts]


@dataclass(frozen=True, eq=False)
class Kernel:
    """The weighted mean of one kernel a view. Without `mixture` the kernels are linear."""

    view_weights: NDArray
    bandwidth: float
    mixture: NDArray | None

    def __call__(self, rows: Sequence[NDArray], others: Sequence[NDArray]) -> NDArray:
        total = None
        for A, B, weight in zip(rows, others, self.view_weights, strict=True):
            if self.mixture is None:
                term = float(weight) * (A @ B.T)
            else:
                distances = squared_distances(A, B)
                term = gaussian_mixture(distances, self.bandwidth, weight * self.mixture)
            total = term if total is None else np.add(total, term, out=total)
        assert total is not None
        return total


def check_views(views: Sequence[Any] | None, n_columns: int) -> list[Any]:
    """Return the columns of each view, as a slice or an array."""
    if views is None:
        return [slice(None)]
    try:
        chosen = [
            np.arange(n_columns)[view if isinstance(view, slice) else list(view)] for view in views
        ]
    except (IndexError, TypeError):
        chosen = []
    if not chosen or any(columns.ndim != 1 or not len(columns) for columns in chosen):
        raise ValueError(
            "views must be a list of slices or lists of column numbers, each with at least one "
            f"of the {n_columns} columns; got {views!r}."
        )
    return [v if isinstance(v, slice) else c for v, c in zip(views, chosen, strict=True)]
