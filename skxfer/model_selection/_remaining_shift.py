"""The correlation shift that remains once the source is moved as a candidate's labels imply."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from skxfer._utils.arrays import group_means, inverse_root
from skxfer._utils.kernels import nearest
from skxfer.model_selection._fold import CACHED_FOLDS

N_COMPONENTS = 30  # further ones hold mostly noise, which makes all distances alike
# Unmoved, the source would favour a candidate that does not adapt. Moved all the way, it would not
# tell right labels from the same clusters under other names.
MOVED_SHARE = 0.5


def whitened_components(features: NDArray, codes: NDArray[np.intp]) -> list[NDArray]:
    """Return the source's rows, which come first and have the `codes`, and then the target's.

    They are on the leading axes of the variance within each domain. As in a shrunk linear
    discriminant, a direction counts for less the more the source's classes scatter along it.
    """
    rows = _whitened(features.tobytes(), features.dtype, features.shape, tuple(codes.tolist()))
    return np.split(rows, [len(codes)])


# Candidates that differ only in their classifier bring the same features, fold by fold. The cache
# belongs to the module, because parallel workers get a new copy of the scorer with each task.
@lru_cache(maxsize=CACHED_FOLDS)
def _whitened(data: bytes, dtype: np.dtype, shape: tuple[int, int], labels: tuple) -> NDArray:
    X, codes, n_source = np.frombuffer(data, dtype).reshape(shape), np.array(labels), len(labels)
    X = X - X[:n_source].mean(axis=0)
    if X.shape[1] > N_COMPONENTS:
        within = np.concatenate([X[:n_source], X[n_source:] - X[n_source:].mean(axis=0)])
        X = X @ randomized_svd(within, N_COMPONENTS, n_iter=2, random_state=0)[2].T
    X = X.astype(np.float64)
    residuals = X[:n_source] - group_means(X[:n_source], codes)[codes]
    scatter = residuals.T @ residuals
    scatter += (np.trace(scatter) / len(scatter) or 1) * np.eye(len(scatter))
    return X @ inverse_root(scatter)


def remaining_shift(
    source: NDArray, codes: NDArray[np.intp], target: NDArray, predicted: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return ``d / (d + w)`` for each target row, once the source's classes have moved.

    `d` is the distance to the nearest source row of the row's `predicted` class, and `w` that of a
    source row from the source's mean, as a root mean square. Classes are numbered from 0, and the
    next number is a new condition. That has the shape of the largest class, amid all of them.
    """
    means, largest = group_means(source, codes), np.bincount(codes).argmax()
    width = np.sqrt(source.var(axis=0).sum()) or 1
    squares = np.empty(len(target))
    for code in np.unique(predicted):
        rows, shape = np.flatnonzero(predicted == code), code if code < len(means) else largest
        start = means[code] if code < len(means) else means.mean(axis=0)
        end = start + MOVED_SHARE * (target[rows].mean(axis=0) - start)
        moved = source[codes == shape] - means[shape] + end
        squares[rows] = nearest(target[rows], moved)[1]
    return 1 - width / (np.sqrt(squares) + width)
