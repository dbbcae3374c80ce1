"""Measures of the shift between two sets of rows: skxfer's CSM, the MMD and the A-distance."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_random_state

from skxfer._utils.arrays import group_means, row_blocks, shrunk_whitening
from skxfer._utils.kernels import convex_weights, gaussian_mixture, squared_distances
from skxfer._utils.sampling import balanced_head, shuffled_rows
from skxfer._utils.validation import FLOATS, check_count, check_labels, check_positive

# Of the gap between classes. It gives a width to classes of one row, or of copies of one row.
LEAST_WIDTH = 0.2
MAX_ROWS = 2000


def correlation_shift(
    X_source: ArrayLike,
    X_target: ArrayLike,
    *,
    y_source: ArrayLike | None = None,
    y_target: ArrayLike | None = None,
    max_samples: int | None = 500,
    random_state: int | np.random.RandomState | None = 0,
) -> float:
    """Forecast how badly the source's classes carry over to a target (CSM).

    A target row is safe when it lies much nearer to one source class than to any other, and no
    further from that class than the class is wide. CSM is the mean over the target's rows of::

        1 - (1 - (d₁ / d₂)⁴) × min(1, w / d₁)

    ``d₁`` is the row's distance to the nearest source row, and ``d₂`` its distance to the nearest
    source row of another class. The width ``w`` is the root mean square distance between two source
    rows of one class, or a fifth of the gap from a class mean to the next if that is more.

    This is skxfer's CSM. The HTM paper's is :func:`published_correlation_shift`.

    Parameters
    ----------
    X_source : array-like of shape (n_source, n_features)
        Source rows.
    X_target : array-like of shape (n_target, n_features)
        Target rows. One is enough, and they may hold any mix of the classes.
    y_source : array-like of shape (n_source,)
        Source labels, which are required.
    y_target : array-like of shape (n_target,), default=None
        Target labels, known or predicted. ``d₁`` is then the distance to the row's own class. A row
        gets 1 if another class is nearer, or if the source lacks its class.
    max_samples : int or None, default=500
        The most source rows that are used. The largest classes give up rows first. None uses
        every row.
    random_state : int, RandomState instance or None, default=0
        Picks those rows. The order of the rows has no effect.

    Returns
    -------
    float
        From 0 to 1, and lower transfers better. Classes that overlap raise it as a shift does,
        since both cause errors. A source of one class, or whose class means differ only by chance,
        can teach nothing and gets 1.

    See Also
    --------
    correlation_shift_samples : The value of each target row.
    diversity_shift : The share of the target's classes that the source lacks.

    Examples
    --------
    >>> y = np.repeat([0, 1], 100)
    >>> means = np.outer(y, [20, 0, 0, 0])
    >>> source, target = means + np.random.default_rng(0).normal(size=(2, 200, 4))
    >>> correlation_shift(source, target[y == 0], y_source=y) < 0.1
    True
    >>> correlation_shift(source, target + [10, 0, 0, 0], y_source=y) > 0.6
    True
    """
    shifts = correlation_shift_samples(
        X_source,
        X_target,
        y_source=y_source,
        y_target=y_target,
        max_samples=max_samples,
        random_state=random_state,
    )
    return float(shifts.mean())


def correlation_shift_samples(
    X_source: ArrayLike,
    X_target: ArrayLike,
    *,
    y_source: ArrayLike | None,
    y_target: ArrayLike | None = None,
    max_samples: int | None = 500,
    random_state: int | np.random.RandomState | None = 0,
) -> NDArray[np.float64]:
    """Give the :func:`correlation_shift` of each target row.

    Parameters
    ----------
    X_source, X_target, y_source, y_target, max_samples, random_state
        As in :func:`correlation_shift`.

    Returns
    -------
    ndarray of shape (n_target,)
        From 0 to 1. A row's value does not depend on the other target rows, so the mean over any
        rows, such as a recording's, is their CSM.

    Examples
    --------
    >>> source, y = [[0, 0], [0, 2], [10, 0], [10, 2]], ["normal", "normal", "outer", "outer"]
    >>> correlation_shift_samples(source, [[0, 1], [0, 6], [5, 1]], y_source=y).round(1)
    array([0. , 0.5, 1. ])
    """
    source, target = check_domains(X_source, X_target)
    check_count("max_samples", 2 if max_samples is None else max_samples, least=2)
    if y_source is None:
        raise ValueError(
            "y_source is missing. correlation_shift measures the target against the source's "
            "classes. Without labels, use published_correlation_shift."
        )
    named = {"y_source": y_source} | ({} if y_target is None else {"y_target": y_target})
    labels = check_labels(**named)
    for name, vector, X in zip(named, labels, (source, target), strict=False):
        if len(vector) != len(X):
            raise ValueError(f"{name} must hold one label a row ({len(X)}); got {len(vector)}.")
    classes, codes = np.unique(labels[0], return_inverse=True)

    kept = shuffled_rows(source, codes, check_random_state(random_state))
    kept = kept[balanced_head(codes[kept], max_samples)]
    source, codes = source[kept].astype(np.float64), codes[kept]
    source -= (origin := source.mean(axis=0))
    width = _class_width(source, codes)
    if width == 0:
        return np.ones(len(target))
    # Each target row's distance to the nearest source row of each class, in widths.
    distances = np.empty((len(target), len(classes)))
    by_class = [source[codes == code] / width for code in range(len(classes))]
    for block in row_blocks(len(target), max(source.shape)):
        # The limit keeps the squares of an overload code finite.
        X = np.clip((target[block] - origin) / width, -1e100, 1e100)
        distances[block] = np.sqrt([squared_distances(X, rows).min(axis=1) for rows in by_class]).T

    if y_target is None:
        is_assigned = distances.argmin(axis=1)[:, None] == np.arange(len(classes))
    else:
        is_assigned = labels[1][:, None] == classes
    nearest = np.min(distances, axis=1, where=is_assigned, initial=np.inf)
    other = np.min(distances, axis=1, where=~is_assigned, initial=np.inf)
    ratio = np.divide(nearest, other, out=np.ones(len(target)), where=nearest < other)
    return 1 - (1 - ratio**4) / np.maximum(nearest, 1)


def _class_width(X: NDArray, codes: NDArray[np.intp]) -> float:
    """Return the width of the classes of centred rows, or 0 if no two classes differ."""
    counts, means = np.bincount(codes), group_means(X, codes)
    variance = np.sum((X - means[codes]) ** 2) / max(len(X) - len(counts), 1)
    squared_gaps, others = squared_distances(means, means), ~np.eye(len(counts), dtype=bool)
    # The squared distance between two means of one cloud is, on average, the sum of their squared
    # errors. A gap must be twice that, so that a lucky draw does not count.
    errors = variance / counts
    if not np.any(others & (squared_gaps > 2 * (errors + errors[:, None]))):
        return 0.0
    gap = np.sqrt(np.min(squared_gaps, axis=1, where=others, initial=np.inf)).mean()
    return float(max(np.sqrt(2 * variance), LEAST_WIDTH * gap))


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
    X_source, X_target : array-like of shape (n_rows, n_features)
        The rows of each domain.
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
    X -= X[0].copy()  # so that the rounded mean of a constant column cannot pass for spread
    X /= np.sqrt(2 * X.var(axis=0).sum()) or 1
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
    X_source, X_target : array-like of shape (n_rows, n_features)
        At least two rows of each domain.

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
    errors = 0.0
    for train, test in ((0, 1), (1, 0)):
        sides = source[train::2], target[train::2]
        means = [side.mean(axis=0) for side in sides]
        centred = np.concatenate([side - mean for side, mean in zip(sides, means, strict=True)])
        whitening = shrunk_whitening(centred.T @ centred / (centred.var() or 1))
        direction = whitening @ (whitening.T @ (means[1] - means[0]))
        cut = direction @ (means[0] + means[1]) / 2
        errors += np.mean(source[test::2] @ direction > cut)
        errors += np.mean(target[test::2] @ direction <= cut)
    return float(max(0, 2 - errors))


def check_domains(X_source: ArrayLike, X_target: ArrayLike) -> tuple[NDArray, NDArray]:
    """Return both domains as finite matrices with the same columns."""
    names = [getattr(X, "columns", None) for X in (X_source, X_target)]
    if names[0] is not None and names[1] is not None and list(names[0]) != list(names[1]):
        raise ValueError("X_source and X_target must have the same columns in the same order.")
    source = check_array(X_source, dtype=FLOATS, input_name="X_source")
    target = check_array(X_target, dtype=FLOATS, input_name="X_target")
    if source.shape[1] != target.shape[1]:
        raise ValueError(
            "X_source and X_target must have the same columns; "
            f"got {source.shape[1]} and {target.shape[1]}."
        )
    return source, target


def sample_domains(
    X_source: ArrayLike,
    X_target: ArrayLike,
    max_samples: int | None,
    random_state: int | np.random.RandomState | None,
) -> list[NDArray[np.float64]]:
    """Return up to `max_samples` shuffled rows of each domain."""
    check_count("max_samples", 2 if max_samples is None else max_samples, least=2)
    rng = check_random_state(random_state)
    return [
        X[shuffled_rows(X, np.zeros(len(X)), rng)[:max_samples]].astype(np.float64)
        for X in check_domains(X_source, X_target)
    ]
