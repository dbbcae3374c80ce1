"""Reading the rows or recordings that a search hands to a splitter or a scorer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_consistent_length

from skxfer.domains import UNLABELED, label_vector, target_mask, target_mask_among
from skxfer.signal import Recording

CACHED_FOLDS = 10  # for which a scorer remembers what the candidates of a search share
NO_TARGET = (
    "The scorer finds no target rows. Label them -1 in y, as stack_domains does: sample_domain "
    "reaches a scorer only with metadata routing on. cv=TransductiveSplit() and cv=DomainKFold() "
    "put target rows in every fold. For the accuracy on labelled rows, call "
    "search.best_estimator_.score(X, y)."
)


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

    Without `y`, recordings give their own labels. `classes` are those of the whole problem.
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
    known = labels[~is_target]
    if known.dtype.kind == "O":  # as they stood beside None
        known = np.array(known.tolist())
    return np.flatnonzero(~is_target), known, np.flatnonzero(is_target)


def read_fold(
    estimator: Any, X: Any, y: ArrayLike | None, sample_domain: ArrayLike | None
) -> tuple[NDArray[np.intp], NDArray, NDArray[np.intp]]:
    """Return `read_domains` by the marker that `estimator` uses."""
    classes = getattr(estimator, "classes_", ())
    source, labels, target = read_domains(X, y, sample_domain, marker_of(estimator), classes)
    # Without routing, a search gives sample_domain to fit alone. The labels that it was meant to
    # hide would then be scored as the source's.
    if not len(target) and sample_domain is None:
        raise ValueError(NO_TARGET)
    return source, labels, target


def marker_of(estimator: Any) -> Any:
    """Return the label by which `estimator`, or the last part of it that has one, knows targets."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    markers = [value for name, value in parameters.items() if name.split("__")[-1] == "unlabeled"]
    return markers[-1] if markers else UNLABELED


def take(X: Any, rows: NDArray[np.intp]) -> Any:
    """Select rows, keeping a DataFrame's column names."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def score_request(scorer: object, *names: str) -> MetadataRequest:
    """Ask scikit-learn to route the metadata `names` to `scorer`."""
    request = MetadataRequest(owner=type(scorer).__name__)
    for name in names:
        request.score.add_request(param=name, alias=True)
    return request
