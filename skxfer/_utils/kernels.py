"""Distances, and convex combinations of Gaussian kernels (Eq. 5 of the MKJDA paper)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.arrays import CACHE_SIZED, row_blocks

N_KERNELS = 5


def convex_weights(name: str, weights: ArrayLike | None, count: int | None = None) -> NDArray:
    """Scale `weights` to sum to one. None gives `count` equal ones, or one for each kernel."""
    try:
        values = np.ones(count or N_KERNELS) if weights is None else np.array(weights, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not (np.all(values >= 0) and 0 < values.sum() < np.inf):
        raise ValueError(
            f"{name} must be a list of numbers, none negative, not all 0: {weights!r}."
        )
    if count is not None and len(values) != count:
        raise ValueError(f"{name} must hold {count} numbers; got {len(values)}.")
    return values / values.sum()


def squared_distances(A: NDArray, B: NDArray) -> NDArray:
    """Squared Euclidean distances between centred rows, in their own precision."""
    distances = A @ B.T
    distances *= -2
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)


def nearest(rows: NDArray, centres: NDArray) -> tuple[NDArray[np.intp], NDArray]:
    """Return the nearest of `centres` to each row, and its squared distance."""
    places, squares = np.empty(len(rows), np.intp), np.empty(len(rows))
    centres = centres.astype(rows.dtype, copy=False)
    for block in row_blocks(len(rows), len(centres), CACHE_SIZED):
        distances = squared_distances(rows[block], centres)
        places[block] = distances.argmin(axis=1)
        squares[block] = distances[np.arange(len(distances)), places[block]]
    return places, squares


def gaussian_mixture(distances: NDArray, bandwidth: float, weights: NDArray) -> NDArray:
    """Sum ``weights[g] * exp(-distances / width[g])``, overwriting `distances`.

    The widths double from one to the next and are centred on `bandwidth`, so each kernel is the
    square of the next wider one and one exponential serves for all.
    """
    distances *= -1 / (float(bandwidth) * 2 ** ((len(weights) - 1) / 2))
    # The floor keeps later products clear of subnormal numbers, which are slow.
    kernel = np.exp(np.maximum(distances, -30, out=distances), out=distances)
    total = kernel * float(weights[-1])
    with np.errstate(under="ignore"):
        for weight in weights[-2::-1]:
            kernel *= kernel
            total += float(weight) * kernel
    return total
