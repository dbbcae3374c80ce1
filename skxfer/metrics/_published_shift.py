"""The correlation shift metric as the HTM paper defines it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from skxfer._utils.errors import require
from skxfer.metrics._domains import check_max_samples, sample_domains
from skxfer.metrics._sparse_pca import shared_components


def published_correlation_shift(
    X_source: ArrayLike,
    X_target: ArrayLike,
    *,
    n_components: int = 8,
    sparsity: float = 0.1,
    max_samples: int | None = 500,
    random_state: int | np.random.RandomState | None = 0,
) -> float:
    """Measure the correlation shift of the HTM paper (Eqs. 1 to 6).

    Both domains are rebuilt from the shared sparse components that explain 90% of the variance.
    The result is the exact Wasserstein-1 distance between the rebuilt rows, divided by the variance
    of all values in `X_source`. It needs the ``transport`` extra, which installs POT.

    It takes no labels, so another class mix counts as a shift, and a wide source looks close.
    :func:`correlation_shift` forecasts the error better.

    Parameters
    ----------
    X_source : array-like of shape (n_source, n_features)
        Source rows.
    X_target : array-like of shape (n_target, n_features)
        Target rows.
    n_components, sparsity
        As in :func:`shared_components`.
    max_samples : int or None, default=500
        The most rows used from each domain. None uses every row.
    random_state : int, RandomState instance or None, default=0
        Picks those rows. The order of the rows has no effect.

    Returns
    -------
    float
        At least 0, in the inverse of the features' unit. Lower transfers better.

    References
    ----------
    P. Shen, F. Bi, X. Bi and Y. Lu, "Measuring domain shift in vibration signals to improve
    cross-domain diagnosis of piston aero engine faults", doi:10.3390/pr12091902.

    Examples
    --------
    >>> source = np.array([[-1.0], [1.0]])
    >>> round(published_correlation_shift(source, source + 3), 6)
    3.0
    """
    check_max_samples(max_samples)
    source, target = sample_domains(X_source, X_target, max_samples, random_state)
    if np.all(source[0] == source):
        raise ValueError("X_source has no spread to measure a shift by. Give it differing rows.")
    shared = shared_components(source, target, n_components=n_components, sparsity=sparsity)
    cost = cdist(*shared.reconstructed())
    # The solver's tolerances are absolute, so it is given costs of order one.
    unit = cost.max() or 1
    distance = unit * require("ot", "transport").emd2([], [], cost / unit, numItermax=10**9)
    return float(distance / source.var())
