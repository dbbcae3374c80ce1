"""Reading the rows or recordings that a search hands to a splitter or a scorer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_consistent_length

from skxfer.domains import UNLABELED, encode_labels, label_vector, target_mask, target_mask_among
from skxfer.signal import Recording


def are_recordings(X: Any) -> bool:
    """Tell whether the samples of `X` are recordings, and not rows of numbers."""
    return np.iterable(X) and isinstance(next(iter(X), None), Recording)


def read_domains(
    X: Any,
    y: ArrayLike | None,
    sample_domain: ArrayLike | None,
    unlabeled: Any,
    classes: ArrayLike = (),
) -> tuple[NDArray[np.intp], NDArray, NDArray[np.intp]]:
    """Return the numbers of the source samples, their labels, and the target samples' numbers.

    No label of a target sample leaves this function. Without `y`, recordings give their own labels.
    `classes` are those of the whole problem.
    """
    if y is None:
        if not are_recordings(X):
            raise ValueError("y is missing. It tells target rows from source rows.")
        y = np.array([recording.label for recording in X], object)
    check_consistent_length(X, y)
    labels = label_vector(y)
    if sample_domain is None and np.size(classes):
        is_target = target_mask_among(labels, classes, unlabeled)
    else:
        is_target = target_mask(labels, sample_domain, unlabeled)
    names, codes = encode_labels(labels[~is_target])
    return np.flatnonzero(~is_target), names[codes], np.flatnonzero(is_target)


def marker_of(estimator: Any) -> Any:
    """Return the label by which `estimator`, or the last part of it that has one, knows targets."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    markers = [value for name, value in parameters.items() if name.split("__")[-1] == "unlabeled"]
    return markers[-1] if markers else UNLABELED


def has_learnt_marker(estimator: Any) -> bool:
    """Tell whether a fitted `estimator` took the target for one more class."""
    classes = getattr(estimator, "classes_", ())
    return bool(len(classes) and target_mask(classes, None, marker_of(estimator)).any())


def take(X: Any, rows: NDArray[np.intp]) -> Any:
    """Select rows, keeping a DataFrame's column names."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if issparse(X):
        return X.tocsr()[rows]
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]
