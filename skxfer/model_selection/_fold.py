"""Reading the test fold that a search hands to a scorer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_consistent_length, column_or_1d

from skxfer.domains import UNLABELED, target_mask, target_mask_among


def target_rows(
    estimator: Any, X: Any, y: ArrayLike | None, sample_domain: ArrayLike | None
) -> NDArray[np.bool_]:
    """Tell which rows of a fold are target rows, by the marker that `estimator` uses."""
    if y is None:
        raise ValueError("The scorer needs y, with the source's labels and the target's marker.")
    check_consistent_length(X, y)
    if sample_domain is not None:
        return target_mask(y, sample_domain)
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    markers = [value for name, value in parameters.items() if name.split("__")[-1] == "unlabeled"]
    labels = column_or_1d(np.asarray(y))
    classes = getattr(estimator, "classes_", labels)
    return target_mask_among(labels, classes, markers[-1] if markers else UNLABELED)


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
