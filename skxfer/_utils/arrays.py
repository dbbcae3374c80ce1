"""Small operations on the rows of an array, in blocks that bound the working memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

CACHE_SIZED = 2**17
MEMORY_SIZED = 2**20


def row_blocks(n_rows: int, width: int, values: int = MEMORY_SIZED) -> Iterator[slice]:
    """Yield slices of about `values` numbers each, for rows of `width` numbers."""
    step = max(1, values // max(1, width))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def unit_rows(X: NDArray) -> NDArray:
    """Scale each row to unit length; zero rows stay zero."""
    lengths = np.sqrt(row_products(X, X))[:, None]
    return X / np.where(lengths > 0, lengths, 1)


def row_shapes(X: NDArray) -> NDArray:
    """Keep each row's shape and drop its depth, which noise and a mild fault both flatten."""
    rows = np.asarray(X)
    return unit_rows(rows - rows.mean(axis=1, keepdims=True))


def group_sums(rows: NDArray, groups: NDArray, n_groups: int) -> NDArray:
    """Sum the rows of each of the groups 0, 1, ..., in double precision."""
    columns = np.ones(len(rows)), groups, np.arange(len(rows) + 1)
    return sparse.csc_array(columns, (n_groups, len(rows))) @ rows


def group_means(rows: NDArray, groups: NDArray) -> NDArray:
    """Average the rows of each of the groups 0, 1, ..., none of them empty."""
    counts = np.bincount(groups)
    return group_sums(rows, groups, len(counts)) / counts[:, None]


def unit_sums(X: NDArray) -> NDArray:
    """Scale each row to a sum of one."""
    return X / (X @ np.ones(X.shape[1], X.dtype))[:, None]


def inverse_root(covariance: NDArray) -> NDArray:
    """Return a matrix that whitens rows of this `covariance`, from its Cholesky factor."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def shrunk_whitening(covariance: NDArray) -> NDArray:
    """Return a matrix that shortens the directions of much variance, and lengthens none."""
    scaled = covariance / (covariance.diagonal().mean() / 2 + 1e-9)
    return inverse_root(scaled + np.eye(len(scaled)))


def row_products(A: NDArray, B: NDArray) -> NDArray:
    """Return the dot product of each row of `A` with the same row of `B`."""
    return np.einsum("ij,ij->i", A, B)
