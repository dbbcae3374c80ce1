"""The correlation shift that remains once the source is moved as a candidate's labels imply."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from skxfer._arrays import group_means, group_sums
from skxfer.metrics import correlation_shift_samples
from skxfer.model_selection._fold import CACHED_FOLDS

N_COMPONENTS = 30  # further ones hold mostly noise, which makes all distances alike
# Unmoved, the source would favour a candidate that does not adapt. Moved all the way, it would not
# tell right labels from the same clusters under other names.
MOVED_SHARE = 0.5
# Once the classes have moved, most rows lie within a class's width. If distance counted only beyond
# that, a candidate would gain by merging two classes, which leaves fewer rivals.
TOLERANCE = 0.25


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
    return X @ np.linalg.inv(np.linalg.cholesky(scatter)).T


def remaining_shift(
    source: NDArray, codes: NDArray[np.intp], target: NDArray, predicted: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return each target row's CSM to its `predicted` class, once the classes have moved.

    Classes are numbered from 0. A row whose prediction is negative is of none of them, and gets 1.
    """
    moved = source + MOVED_SHARE * _class_steps(source, codes, target, predicted)[codes]
    return correlation_shift_samples(
        moved, target, y_source=codes, y_target=predicted, tolerance=TOLERANCE, max_samples=None
    )


def new_condition_shift(
    source: NDArray, codes: NDArray[np.intp], target: NDArray, predicted: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the CSM of the rows whose prediction is negative, as a class of their own.

    That class has the shape of the source's largest. It competes with the source's classes, each
    placed where the other target rows say that it lies. So the value is low only for rows that lie
    together and apart from every known class.
    """
    is_new, means = predicted < 0, group_means(source, codes)
    steps = _class_steps(source, codes, target, predicted)
    is_absent = ~np.isin(np.arange(len(means)), predicted)
    steps[is_absent] = steps[predicted[~is_new]].mean(axis=0)
    largest = np.bincount(codes).argmax()
    stand_in = source[codes == largest] - means[largest] + target[is_new].mean(axis=0)
    return correlation_shift_samples(
        np.concatenate([source + steps[codes], stand_in]),
        target[is_new],
        y_source=np.pad(codes, (0, len(stand_in)), constant_values=-1),
        y_target=predicted[is_new],
        tolerance=TOLERANCE,
        max_samples=None,
    )


def _class_steps(
    source: NDArray, codes: NDArray[np.intp], target: NDArray, predicted: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the step from each class's mean to that of the rows predicted as it, or 0 if none."""
    means = group_means(source, codes)
    counts = np.bincount(predicted[predicted >= 0], minlength=len(means))[:, None]
    return (group_sums(target, predicted, len(means)) - counts * means) / np.maximum(counts, 1)
