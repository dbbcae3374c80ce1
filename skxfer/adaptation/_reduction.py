"""The few linear coordinates in which the default model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import CACHE_SIZED, group_means, inverse_root, row_blocks
from skxfer.adaptation._kernel import FARTHEST

N_AXES = 48


@dataclass(frozen=True, eq=False)
class Reduction:
    """Projects rows on the means of the classes and domains, and on the leading principal axes.

    The columns are first multiplied by `scales`, which give each view its weight and put the rows
    at a mean squared distance of one.
    """

    mean: NDArray
    scales: NDArray
    axes: NDArray

    @classmethod
    def fit(
        cls, X: NDArray, sets: NDArray, views: Sequence[Any], weights: NDArray
    ) -> tuple[Self, NDArray]:
        """Fit to a sample, which is overwritten, and return its coordinates too.

        `sets` numbers each class of each source, and each target.
        """
        mean = X[0].astype(float)
        X -= X[0].copy()  # so that a constant column is exactly zero
        mean += (rest := X.mean(axis=0))
        X -= rest
        variances, squares = np.einsum("ij,ij->j", X, X, dtype=float) / len(X), np.zeros(len(mean))
        for columns, weight in zip(views, weights, strict=True):
            squares[columns] += weight / (2 * variances[columns].sum() or np.inf)
        scales = np.sqrt(squares)
        if len(mean) <= N_AXES + sets.max():
            axes, reduced = np.eye(len(mean)), X * scales
        else:
            # Single precision is twice as fast, and far finer than the error of taking a sample.
            scaled = np.multiply(X, scales, out=np.empty(X.shape, np.float32))
            axes = _principal_axes(scaled, sets)
            reduced = (scaled @ axes.astype(np.float32)).astype(float)
        return cls(mean, scales, scales[:, None] * axes), reduced

    def __call__(self, X: NDArray, rows: NDArray | None = None) -> NDArray:
        """Return the coordinates of `X`, or of ``X[rows]``, in its own precision."""
        mean, axes = self.mean.astype(X.dtype), self.axes.astype(X.dtype)
        reduced = np.empty((len(X if rows is None else rows), axes.shape[1]), X.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(len(reduced), X.shape[1], CACHE_SIZED):
                np.matmul(X[block if rows is None else rows[block]] - mean, axes, reduced[block])
        # Far is far enough, and the square of an overload code would overflow.
        return np.fmax(np.fmin(reduced, FARTHEST, out=reduced), -FARTHEST, out=reduced)


def _principal_axes(rows: NDArray, sets: NDArray) -> NDArray:
    """Span the sets' means, and the leading axes as two steps of subspace iteration find them."""
    shape = rows.shape[1], min(N_AXES, len(rows))
    start = np.random.default_rng(0).standard_normal(shape, np.float32)
    basis = _orthonormal(rows.T @ (rows @ start)).astype(np.float32)
    return _orthonormal(np.c_[group_means(rows, sets).T, rows.T @ (rows @ basis)])


def _orthonormal(vectors: NDArray) -> NDArray:
    """Orthonormalise columns by Cholesky QR. One that adds no direction comes out near zero."""
    vectors = vectors.astype(float, copy=False)
    gram = vectors.T @ vectors
    return vectors @ inverse_root(gram + np.diag(1e-9 * gram.diagonal() + 1e-30))
