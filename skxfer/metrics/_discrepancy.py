"""Two classic measures of shift: multi-kernel MMD and the proxy A-distance."""

import numpy as np
from numpy.typing import ArrayLike

from skxfer._utils.arrays import row_blocks
from skxfer._utils.kernels import (
    column_moments,
    convex_weights,
    gaussian_mixture,
    held_out_a_distance,
    squared_distances,
)
from skxfer._utils.validation import check_positive
from skxfer.metrics._domains import sample_domains

MAX_ROWS = 2000


def multi_kernel_mmd(
    X_source: ArrayLike,
    X_target: ArrayLike,
    *,
    bandwidth: float = 1.0,
    kernel_weights: ArrayLike | None = None,
) -> float:
    """Measure the maximum mean discrepancy under the classifier's Gaussian kernels.

    ``MMD² = mean k(s, s') + mean k(t, t') - 2 mean k(s, t)``, on at most 2,000 rows a domain.

    Parameters
    ----------
    X_source : array-like of shape (n_source, n_features)
        Source rows.
    X_target : array-like of shape (n_target, n_features)
        Target rows.
    bandwidth, kernel_weights
        As in :class:`~skxfer.MKJDAClassifier`.

    Returns
    -------
    float
        The MMD, from 0 to √2.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> multi_kernel_mmd(X[:100], X[100:]) < 0.2 < multi_kernel_mmd(X[:100], X[100:] + 1)
    True
    """
    check_positive("bandwidth", bandwidth)
    weights = convex_weights("kernel_weights", kernel_weights)
    source, target = sample_domains(X_source, X_target, MAX_ROWS, random_state=0)
    X = np.concatenate([source, target])
    mean, variance = column_moments(X)
    X = (X - mean) / np.sqrt(2 * variance.sum() or 1)
    sign = np.repeat([1 / len(source), -1 / len(target)], [len(source), len(target)])
    square = sum(
        sign[block] @ gaussian_mixture(squared_distances(X[block], X), bandwidth, weights) @ sign
        for block in row_blocks(len(X), len(X))
    )
    return float(np.sqrt(max(square, 0)))


def proxy_a_distance(X_source: ArrayLike, X_target: ArrayLike) -> float:
    """Measure how easily a linear classifier tells the domains apart.

    The distance is ``2 (1 - 2 ε)`` for the balanced two-fold held-out error ε of a shrunk linear
    discriminant, on at most 2,000 rows a domain.

    Parameters
    ----------
    X_source : array-like of shape (n_source, n_features)
        Source rows, at least two.
    X_target : array-like of shape (n_target, n_features)
        Target rows, at least two.

    Returns
    -------
    float
        From 0 (alike) to 2 (told apart without error).

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> proxy_a_distance(X[:100], X[100:] + 10)
    2.0
    """
    source, target = sample_domains(X_source, X_target, MAX_ROWS, random_state=0)
    if min(len(source), len(target)) < 2:
        raise ValueError("The A-distance holds rows out, so each domain needs at least two.")
    return held_out_a_distance(source, target)
