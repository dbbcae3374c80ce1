"""The coordinates in which rows are compared: scaled groups of columns, on a few linear axes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.arrays import (
    CACHE_SIZED,
    group_means,
    inverse_root,
    row_blocks,
    row_products,
    unit_rows,
)
from skxfer._utils.kernels import convex_weights

N_AXES = 32
POWER_STEPS = 4  # with fewer, the weaker axes follow the rows that the iteration starts from
OUTLYING = 4.0  # times the distance from the centre within which most rows of every set lie


class Views(NamedTuple):
    """Groups of `columns`, each a slice or an array, with `weights` that sum to one."""

    columns: list[Any]
    weights: NDArray


class Reduction:
    """Projects rows on the means of a sample's `sets`, and on its leading principal axes.

    A set is a class or a target. The columns are first multiplied by `scales`, which give each view
    its weight and put the rows at a mean squared distance of one.

    A row beyond the `radius`, such as one with an overload code, is drawn in to it. So it keeps its
    direction and its label, and cannot outweigh all other rows. The coordinates have the `dtype`.
    """

    def __init__(self, X: NDArray, sets: NDArray, views: Views, dtype: type) -> None:
        self.dtype = dtype
        self.centre = np.median(_spaced(X, 63), axis=0).astype(float)
        lengths = _lengths(X - self.centre)
        order, sizes = np.lexsort((lengths, sets)), np.bincount(sets)
        ninth_deciles = lengths[order[np.cumsum(sizes) - sizes + 9 * (sizes - 1) // 10]]
        self.radius = OUTLYING * ninth_deciles.max() or np.inf
        rows = self.centred(X)[0]
        rows -= rows.mean(axis=0)
        variances = np.einsum("ij,ij->j", rows, rows) / len(rows)
        squares = np.zeros(len(variances))
        for columns, weight in zip(*views, strict=True):
            squares[columns] += weight / (2 * variances[columns].sum() or np.inf)
        self.scales = np.sqrt(squares)
        if X.shape[1] <= N_AXES + sets.max():
            self.axes = np.diag(self.scales)
        else:
            # Single precision is twice as fast, and far finer than the error of taking a sample.
            scaled = np.multiply(rows, self.scales, out=np.empty(X.shape, np.float32))
            self.axes = self.scales[:, None] * _leading_axes(scaled, sets)

    def __call__(self, X: NDArray) -> NDArray:
        """Return the coordinates of some rows."""
        return self.centred(X, self.dtype)[0] @ self.axes.astype(self.dtype)

    def reduce(self, X: NDArray, rows: NDArray) -> tuple[NDArray, NDArray[np.bool_]]:
        """Return the coordinates of ``X[rows]``, and which of those lay beyond the radius."""
        axes: NDArray = self.axes.astype(self.dtype)
        reduced, is_far = np.empty((len(rows), len(axes.T)), axes.dtype), np.empty(len(rows), bool)
        for block in blocks_of(X, len(rows)):
            centred, is_far[block] = self.centred(X[rows[block]], self.dtype)
            reduced[block] = centred @ axes
        return reduced, is_far

    def centred(self, X: NDArray, dtype: type = float) -> tuple[NDArray, NDArray[np.bool_]]:
        """Return rows less the centre and within the radius, and which of them lay beyond it."""
        with np.errstate(over="ignore"):
            rows = np.subtract(X, self.centre, out=np.empty(X.shape, dtype))
        is_far = _lengths(rows) > self.radius
        if is_far.any():
            far = X[is_far] - self.centre
            lengths = np.hypot.reduce(far, axis=1, initial=0)  # a sum of squares might overflow
            rows[is_far] = far * np.minimum(1, self.radius / lengths)[:, None]
            is_far[is_far] = lengths > self.radius
        return rows, is_far


class UnitViews:
    """Sets each view of a row to unit length, as JDA does, and gives the views their weights.

    With `standardise`, the weights apply to views at equal mean squared distances in `X`.
    """

    def __init__(self, X: NDArray, views: Views, *, standardise: bool) -> None:
        self.views, self.scales = views.columns, np.sqrt(views.weights)
        if standardise:
            self.scales /= [np.sqrt(part.var(axis=0).sum()) or 1 for part in self._parts(X)]

    def __call__(self, X: NDArray) -> NDArray:
        """Return the scaled views of some rows, side by side."""
        return np.hstack([a * part for a, part in zip(self.scales, self._parts(X), strict=True)])

    def _parts(self, X: NDArray) -> list[NDArray]:
        return [unit_rows(X[:, columns].astype(float)) for columns in self.views]


def blocks_of(X: NDArray, n_rows: int) -> Iterator[slice]:
    """Yield slices for `n_rows` rows of `X`. Each is long enough to be worth reading the axes."""
    return row_blocks(n_rows, np.clip(X.shape[1], 256, 2048), 2 * CACHE_SIZED)


def check_views(views: Sequence[Any] | None, weights: ArrayLike | None, n_columns: int) -> Views:
    """Check an estimator's `views` and their `weights`. None is one view of all columns."""
    views = [slice(None)] if views is None else views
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
    columns = [v if isinstance(v, slice) else c for v, c in zip(views, chosen, strict=True)]
    return Views(columns, convex_weights("view_weights", weights, len(columns)))


def _spaced(rows: NDArray, count: int) -> NDArray:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


def _lengths(rows: NDArray) -> NDArray:
    return np.sqrt(row_products(rows, rows))


def _leading_axes(rows: NDArray, sets: NDArray) -> NDArray:
    """Span the sets' means, and the principal axes as subspace iteration finds them.

    The iteration starts from some of the rows. A random start would differ with the columns' order.
    """
    basis = _spaced(rows, N_AXES).T
    for _ in range(POWER_STEPS - 1):
        basis = _orthonormal(rows.T @ (rows @ basis)).astype(np.float32)
    return _orthonormal(np.c_[group_means(rows, sets).T, rows.T @ (rows @ basis)])


def _orthonormal(vectors: NDArray) -> NDArray:
    """Orthonormalise columns by Cholesky QR. One that adds no direction comes out near zero."""
    vectors = vectors.astype(float, copy=False)
    gram = vectors.T @ vectors
    return vectors @ inverse_root(gram + np.diag(1e-9 * gram.diagonal() + 1e-30))
