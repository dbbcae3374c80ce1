"""The evidence for adapting: has the target moved, and does it show enough to tell where to?"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from skxfer._utils.arrays import group_means
from skxfer._utils.kernels import convex_weights
from skxfer.adaptation._domains import Source
from skxfer.adaptation._kernel import Kernel

SIGNIFICANT = 3.0  # standard deviations
# One condition at another load or speed may scatter more widely than a class of the source does,
# by this share of the variance between the classes. Twice as much is full evidence of several.
MARGIN = 0.04


def is_shifted(source: NDArray, codes: NDArray, target: NDArray) -> bool:
    """Test whether sampling explains the MMD between the target and a mix of the source's classes.

    The mix is the nearest one, so a target that only has other shares of the classes has not moved.
    The test is two-sided: domains that were each centred agree better than two samples would.
    """
    rows, sets = np.r_[source, target], np.r_[codes, np.full(len(target), codes.max() + 1)]
    K = Kernel(rows, source.var(axis=0).sum() or 1, convex_weights("weights", None))(rows)
    with_sets = group_means(K, sets)
    gram = group_means(with_sets.T, sets)
    # Least squares in the feature space. The heavy last equation makes the shares sum to one.
    root = np.linalg.cholesky(gram + 1e-9 * np.eye(len(gram))).T
    root = np.r_[root, np.full((1, len(gram)), 100)]
    signs = np.r_[nnls(root[:, :-1], root[:, -1], maxiter=100 * len(gram))[0], -1]
    # Under no shift, the MMD is a quadratic form in the rows' deviations from their sets' means.
    sizes = np.bincount(sets)
    K -= with_sets[sets]
    K -= (with_sets.T - gram[sets])[:, sets]
    squares = (signs**2 / (sizes * np.maximum(sizes - 1, 1)))[sets]
    expected = squares @ K.diagonal()
    np.fill_diagonal(K, 0)
    deviation = np.sqrt(2 * squares @ K**2 @ squares + 1e-12)
    return bool(abs(signs @ gram @ signs - expected) > SIGNIFICANT * deviation)


def variety(source: Source, target: NDArray) -> float:
    """Tell, from 0 to 1, how clearly the target holds several conditions.

    One condition alone cannot show a shift, as a shift and a fault then look alike. Several show as
    more variance along the directions that part the classes than a class has, at any shift.
    """
    steps = (source.means - source.means.mean(axis=0)) @ source.whitening
    directions = source.whitening @ steps.T
    between, of_target = (np.var(x @ directions, axis=0).sum() for x in (source.means, target))
    within = np.trace(directions.T @ source.covariance @ directions)
    return float(np.clip((of_target - within) / (MARGIN * between + 1e-30) - 1, 0, 1))
