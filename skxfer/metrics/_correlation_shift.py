"""skxfer's correlation shift metric (CSM), which measures a target against the source's classes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from skxfer._utils.arrays import group_means, row_blocks
from skxfer._utils.kernels import squared_distances
from skxfer._utils.sampling import sampled_rows
from skxfer._utils.validation import encode_labels
from skxfer.metrics._domains import check_domains, check_max_samples

# Of the gap between classes. It gives a width to classes of one row, or of copies of one row.
LEAST_WIDTH = 0.2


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

    This is skxfer's own measure. The HTM paper's is :func:`published_correlation_shift`.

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
    >>> source, target = np.random.default_rng(0).normal(size=(2, 200, 4)) + np.outer(
    ...     y, [20, 0, 0, 0]
    ... )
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
    check_max_samples(max_samples)
    if y_source is None:
        raise ValueError(
            "y_source is missing. correlation_shift measures the target against the source's "
            "classes. Without labels, use published_correlation_shift."
        )
    named = {"y_source": y_source} | ({} if y_target is None else {"y_target": y_target})
    labels = encode_labels(**named)
    for name, vector, X in zip(named, labels, (source, target), strict=False):
        if len(vector) != len(X):
            raise ValueError(f"{name} must hold one label a row ({len(X)}); got {len(vector)}.")
    classes, codes = np.unique(labels[0], return_inverse=True)

    kept = sampled_rows(source, codes, max_samples, check_random_state(random_state))
    origin = source[kept].mean(axis=0, dtype=np.float64)
    source, codes = source[kept] - origin, codes[kept]
    width = _class_width(source, codes)
    if width == 0:
        return np.ones(len(target))
    distances = _class_distances(source / width, codes, target, origin, width)

    if y_target is None:
        is_own = distances.argmin(axis=1)[:, None] == np.arange(len(classes))
    else:
        is_own = labels[1][:, None] == classes
    own = np.min(distances, axis=1, where=is_own, initial=np.inf)
    other = np.min(distances, axis=1, where=~is_own, initial=np.inf)
    ratio = np.divide(own, other, out=np.ones(len(target)), where=own < other)
    return 1 - (1 - ratio**4) / np.maximum(own, 1)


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


def _class_distances(
    source: NDArray, codes: NDArray[np.intp], target: NDArray, origin: NDArray, unit: float
) -> NDArray[np.float64]:
    """Return each target row's distance to the nearest source row of each class.

    `source` is already measured from `origin` and in `unit`, as the distances are.
    """
    order = np.argsort(codes, kind="stable")
    starts = np.unique(codes[order], return_index=True)[1]
    rows = source[order]
    squares = np.empty((len(target), len(starts)))
    for block in row_blocks(len(target), max(rows.shape)):
        # The limit keeps the squares of an overload code finite.
        X = np.clip((target[block] - origin) / unit, -1e100, 1e100)
        squares[block] = np.minimum.reduceat(squared_distances(X, rows), starts, axis=1)
    return np.sqrt(squares)
