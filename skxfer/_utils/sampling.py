"""Subsamples that depend on the rows, not on their order."""

import numpy as np
from numpy.typing import NDArray


def shuffled_rows(X: NDArray, codes: NDArray, rng: np.random.RandomState) -> NDArray[np.intp]:
    """Return row numbers in a random order that follows from the rows' contents and `rng`."""
    # One random projection sorts as well as all the columns would, and in one pass.
    key = np.einsum("ij,j->i", X, rng.standard_normal(X.shape[1]))
    return np.lexsort((codes, key))[rng.permutation(len(X))]


def balanced_head(codes: NDArray, size: int | None) -> NDArray[np.intp]:
    """Return about the first `size` places of `codes`.

    The largest classes give up their places first, so a rare class is kept whole.
    """
    if size is None or len(codes) <= size:
        return np.arange(len(codes))
    totals = np.minimum(np.bincount(codes), np.arange(1, size + 1)[:, None]).sum(axis=1)
    return np.flatnonzero(rank_in_class(codes) < max(1, int(np.sum(totals <= size))))


def rank_in_class(codes: NDArray) -> NDArray[np.intp]:
    """Count, for each row, the earlier rows of its class."""
    order = np.argsort(codes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks
