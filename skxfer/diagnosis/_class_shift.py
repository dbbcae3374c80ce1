"""The shift of rows from labelled classes. `correlation_shift_samples` states the formula."""

import numpy as np
from numpy.typing import NDArray

from skxfer._arrays import group_means
from skxfer._blocks import row_blocks
from skxfer._kernels import squared_distances

N_PROBES = 100  # source rows whose neighbours give the spacing
# In few dimensions the spacing shrinks without end as rows are added.
LEAST_SPACING = 0.2


def class_shifts(
    source: NDArray,
    codes: NDArray[np.intp],
    kept: NDArray[np.intp],
    target: NDArray,
    allowed: NDArray[np.bool_] | None,
) -> NDArray[np.float64]:
    """Return the shift of each target row.

    The `kept` source rows, in random order, are those searched for neighbours. `allowed` has a
    line for each target row, with the classes that it may be carried to. None allows all.
    """
    origin = source[kept].mean(axis=0)
    source = source - origin
    means, gap = _means_and_gap(source, codes)
    if gap == 0:
        return np.ones(len(target))
    # In gaps, so that single precision serves for any unit.
    rows, means = (source[kept] / gap).astype(np.float32, copy=False), means / gap
    spacing = max(_spacing(rows), LEAST_SPACING)
    span = _span(means)

    shifts = np.empty(len(target))
    for block in row_blocks(len(target), max(rows.shape)):
        X = np.clip((target[block] - origin) / gap, -1e12, 1e12).astype(np.float32, copy=False)
        offsets, distances = squared_distances(X @ span, means @ span), squared_distances(X, rows)
        if allowed is not None:
            offsets[~allowed[block]] = np.inf
            distances[~allowed[block][:, codes[kept]]] = np.inf
        magnifier = np.maximum(np.sqrt(distances.min(axis=1)) / spacing, 1)
        shifts[block] = 1 - 1 / (1 + np.sqrt(offsets.min(axis=1)) * magnifier)
    return shifts


def _means_and_gap(X: NDArray, codes: NDArray[np.intp]) -> tuple[NDArray[np.float64], float]:
    """Return the class means of centred rows, and the mean gap from one to the next."""
    counts = np.bincount(codes)
    means = group_means(X, codes)
    if len(counts) == 1:
        return means, 0.0
    scatter = np.einsum("ij,ij->i", X, X).sum(dtype=np.float64) - counts @ (means**2).sum(axis=1)
    errors = max(scatter, 0) / max(len(X) - len(counts), 1) / counts
    # Two means of one cloud lie their summed errors apart, in squares and on average. Twice that
    # is taken off, so that a lucky draw leaves no gap either.
    squares = squared_distances(means, means) - 2 * (errors + errors[:, None])
    np.fill_diagonal(squares, np.inf)
    return means, float(np.sqrt(squares.min(axis=1).clip(0)).mean())


def _spacing(rows: NDArray) -> float:
    """Return the mean distance from a row to the nearest that is no copy of it."""
    probes = rows[:N_PROBES]
    squares = squared_distances(probes, rows)
    squares[squares <= 1e-5 * np.einsum("ij,ij->i", probes, probes)[:, None]] = np.inf
    return float(np.sqrt(squares.min(axis=1)).mean())


def _span(means: NDArray) -> NDArray:
    """Return orthonormal columns that span the differences between `means`."""
    _, lengths, directions = np.linalg.svd(means[1:] - means[0], full_matrices=False)
    return directions[lengths > 1e-5 * lengths[0]].T
