"""How target rows are marked among source rows."""

import sys
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_consistent_length, column_or_1d

from skxfer._utils.validation import is_missing

__all__ = ["stack_domains", "target_mask"]

UNLABELED = -1


def stack_domains(X_source: Any, y_source: ArrayLike, X_target: Any) -> tuple[Any, NDArray]:
    """Stack labelled source rows on unlabelled target rows, ready for ``fit``.

    Parameters
    ----------
    X_source : array-like or list of Recording
        The source's samples: a table of shape (n_source, n_features), windows of shape
        (n_source, n_channels, n_samples), or a list of recordings.
    y_source : array-like of shape (n_source,)
        Their labels.
    X_target : array-like or list of Recording
        The target's samples, in the same form.

    Returns
    -------
    X : ndarray or DataFrame of length n_source + n_target
        Two pandas or polars DataFrames give a DataFrame, with the target's columns matched by
        name. Recordings give a one-dimensional array of objects, which splitters can index.
    y : ndarray of shape (n_source + n_target,)
        The labels, then -1 for each target row (``"-1"`` if the labels are strings). If the
        classes are -1 and 1, the target's rows get None.

    Examples
    --------
    >>> X, y = stack_domains([[0.0], [1.0]], ["normal", "outer"], [[0.2]])
    >>> y.tolist()
    ['normal', 'outer', '-1']
    """
    labels = label_vector(y_source)
    check_consistent_length(X_source, labels)
    if _is_blank(labels).any():
        raise ValueError("y_source has missing labels. Drop those rows or move them to X_target.")
    if labels.dtype.kind in "OT":
        labels = np.array(labels.tolist())
    if target_mask(labels).any():
        raise ValueError("y_source contains -1, which marks target rows. Rename that class.")
    if len(np.unique(labels)) < 2:
        raise ValueError("y_source has one class at most. Add rows of at least one other class.")
    if labels.dtype.kind in "ub":
        labels = labels.astype(np.int64)
    X = _stack_rows(X_source, X_target)
    marker: Any = str(UNLABELED) if labels.dtype.kind in "US" else labels.dtype.type(UNLABELED)
    if marker in labels.tolist():
        marker = None
    return X, np.concatenate([labels, np.full(len(X) - len(labels), marker)])


def target_mask(
    y: ArrayLike, sample_domain: ArrayLike | None = None, unlabeled: Any = UNLABELED
) -> NDArray[np.bool_]:
    """Tell which rows belong to the target domain.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Labels. A target row has `unlabeled`, its text, or a missing value: None, NaN or
        ``pd.NA``. Where the only numbers are -1 and 1, they are two classes, and only a missing
        value marks a target row.
    sample_domain : array-like of shape (n_samples,), default=None
        Negative on target rows, as in skada. Overrides the marker.
    unlabeled : int or str, default=-1
        The marker.

    Returns
    -------
    ndarray of shape (n_samples,)
        True on target rows.

    Examples
    --------
    >>> target_mask([0, 1, -1]).tolist()
    [False, False, True]
    """
    labels = label_vector(y)
    if sample_domain is not None:
        domain = column_or_1d(np.asarray(sample_domain))
        if len(domain) != len(labels) or domain.dtype.kind not in "iuf":
            raise ValueError("sample_domain must hold one number a row, negative on target rows.")
        return domain < 0
    marked = is_marker(labels, unlabeled)
    if unlabeled == -1 and labels.dtype.kind in "ifO":
        others = labels[~marked]
        if len(others) and np.all(others == 1):
            return _is_blank(labels)
    return marked


def target_mask_among(labels: NDArray, classes: ArrayLike, unlabeled: Any) -> NDArray[np.bool_]:
    """Return `target_mask` for some rows of a problem that has these `classes`.

    On their own, rows that are all 1 or -1 would pass for a binary problem.
    """
    return target_mask(np.concatenate([labels, classes]), None, unlabeled)[: len(labels)]


def check_hidden(labels: NDArray, unlabeled: Any) -> None:
    """Refuse the `labels` of target rows unless they all say the same, and so say nothing.

    scikit-learn's splitters, scorers and supervised steps read all of `y`, whatever marks a row.
    """
    marked = is_marker(labels, unlabeled)
    if not marked.all() and (marked.any() or np.any(labels != labels[0])):
        raise ValueError(
            "The target's rows carry differing labels, which a search or a supervised step could "
            f"read. Hide them: give each the label {unlabeled!r}, as stack_domains does. To fit on "
            "some of them, mark those rows in anchors."
        )


def label_vector(y: ArrayLike) -> NDArray:
    """Return `y` as a vector in which missing labels are still missing."""
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray) and "nan" in labels:
        labels = np.asarray(y, object)  # NumPy turns a NaN among strings into text
    return labels if labels.ndim == 1 else column_or_1d(labels, warn=True)


def is_marker(labels: NDArray, marker: Any) -> NDArray[np.bool_]:
    """Tell which `labels` are the `marker`, its text or a missing value."""
    marked = _is_blank(labels)
    given = labels[~marked]
    if labels.dtype.kind in "UST":
        marked[~marked] = given.astype(str) == str(marker)
    elif labels.dtype.kind == "O":
        marked[~marked] = (given == marker) | (given == str(marker))
    else:
        marked[~marked] = given == marker
    return marked


def encode_labels(labels: NDArray) -> tuple[NDArray, NDArray[np.intp]]:
    """Return the sorted classes and each label's place among them.

    Labels that stood beside None are objects, and get back the type that they would have had.
    """
    if labels.dtype.kind == "O" and not any(isinstance(label, str) for label in labels):
        labels = np.array(labels.tolist())
    return np.unique(labels, return_inverse=True)


def _is_blank(labels: NDArray) -> NDArray[np.bool_]:
    """Tell which `labels` are None, NaN or ``pd.NA``."""
    if labels.dtype.kind in "OT":
        return np.array([label is None or is_missing(label) for label in labels.tolist()], bool)
    return labels != labels


def _stack_rows(source: Any, target: Any) -> Any:
    if sparse.issparse(source) or sparse.issparse(target):
        raise ValueError("Sparse matrices are not supported. Make them dense with X.toarray().")
    libraries = [_frame_library(X) for X in (source, target)]
    if all(libraries):
        if differing := set(source.columns) ^ set(target.columns):
            raise ValueError(f"Only one domain has the columns {sorted(map(str, differing))}.")
        if list(source.columns) != list(target.columns):
            target = target[list(source.columns)]
        if libraries == ["pandas", "pandas"]:
            return sys.modules["pandas"].concat([source, target], ignore_index=True)
        if libraries == ["polars", "polars"]:
            return sys.modules["polars"].concat([source, target], how="vertical_relaxed")
    # Windows keep the sampling rate that they carry.
    source, target = (
        X if isinstance(X, np.ndarray) and hasattr(X, "sampling_rate") else np.asarray(X)
        for X in (source, target)
    )
    are_objects = all(_holds_objects(X) for X in (source, target))
    if not are_objects and (source.ndim not in (2, 3) or source.shape[1:] != target.shape[1:]):
        raise ValueError(
            "X_source and X_target must both be tables with the same columns, windows with the "
            f"same channels and length, or lists of recordings; got shapes {source.shape} and "
            f"{target.shape}."
        )
    return np.concatenate([source, target])


def _frame_library(X: Any) -> str | None:
    """Name the library of a DataFrame, which can only exist once that library is imported."""
    imported = (name for name in ("pandas", "polars") if sys.modules.get(name))
    return next((name for name in imported if isinstance(X, sys.modules[name].DataFrame)), None)


def _holds_objects(X: NDArray) -> bool:
    """Tell whether `X` is a vector of samples that are not numbers, such as recordings."""
    return X.ndim == 1 and not any(isinstance(sample, Number | str) for sample in X)
