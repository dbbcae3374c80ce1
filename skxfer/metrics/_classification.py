"""How good a diagnosis was, given the true labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import multilabel_confusion_matrix, precision_recall_fscore_support
from sklearn.utils import check_consistent_length

from skxfer._utils.validation import check_labels

_AVERAGE = "average"


def diagnosis_report(y_true: ArrayLike, y_pred: ArrayLike) -> dict[Any, dict[str, float]]:
    """Give the specificity, precision, recall and F of each class, and their averages.

    Eqs. 9-12 of the MKJDA paper (doi:10.1038/s41598-023-31648-y), each class against the rest::

        specificity = TN / (TN + FP)      precision = TP / (TP + FP)
        recall      = TP / (TP + FN)      F         = 2TP / (2TP + FP + FN)

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels.

    Returns
    -------
    dict
        For each class in `y_true`, and for ``"average"`` (their unweighted mean), a dict with
        ``"specificity"``, ``"precision"``, ``"recall"`` and ``"f"``. A class that is never
        predicted has precision 0, and the only class in `y_true` has specificity 1. A label
        found only in `y_pred`, such as ``"unknown"``, counts as a miss of the true class.

    Examples
    --------
    >>> report = diagnosis_report(["ball", "ball", "normal"], ["ball", "normal", "normal"])
    >>> report["normal"]["specificity"], report["average"]["recall"]
    (0.5, 0.75)
    """
    truth, predicted = check_labels(y_true=y_true, y_pred=y_pred)
    classes = np.unique(truth).tolist()
    if _AVERAGE in classes:
        raise ValueError(f"The report keeps the name {_AVERAGE!r} for the mean. Rename that class.")
    precision, recall, f, _ = precision_recall_fscore_support(
        truth, predicted, labels=classes, average=None, zero_division=0
    )
    tn, fp = multilabel_confusion_matrix(truth, predicted, labels=classes)[:, 0].T
    table = np.column_stack([1 - fp / np.maximum(tn + fp, 1), precision, recall, f])
    rows = zip([*classes, _AVERAGE], [*table.tolist(), table.mean(axis=0).tolist()], strict=True)
    names = ("specificity", "precision", "recall", "f")
    return {label: dict(zip(names, row, strict=True)) for label, row in rows}


def false_alarm_rate(is_unseen: ArrayLike, is_flagged: ArrayLike) -> float:
    """Give the share of rows of known classes that were flagged as novel (FAR).

    Parameters
    ----------
    is_unseen, is_flagged : array-like of bool of shape (n_samples,)
        Whether the source lacks each row's class, and whether the row was called novel.

    Examples
    --------
    >>> false_alarm_rate([False, False, True], [True, False, True])
    0.5
    """
    unseen, flagged = _check_flags(is_unseen, is_flagged)
    if unseen.all():
        raise ValueError("The false alarm rate needs a known row, but is_unseen is all True.")
    return float(flagged[~unseen].mean())


def missing_alarm_rate(is_unseen: ArrayLike, is_flagged: ArrayLike) -> float:
    """Give the share of rows of unseen classes that were accepted as known (MAR).

    Parameters
    ----------
    is_unseen, is_flagged : array-like of bool of shape (n_samples,)
        As in :func:`false_alarm_rate`.

    Examples
    --------
    >>> missing_alarm_rate([False, True, True], [False, False, True])
    0.5
    """
    unseen, flagged = _check_flags(is_unseen, is_flagged)
    if not unseen.any():
        raise ValueError("The missing alarm rate needs an unseen row, but is_unseen is all False.")
    return float((~flagged[unseen]).mean())


def _check_flags(is_unseen: ArrayLike, is_flagged: ArrayLike) -> list[NDArray[np.bool_]]:
    flags = [np.asarray(is_unseen), np.asarray(is_flagged)]
    for name, flag in zip(("is_unseen", "is_flagged"), flags, strict=True):
        if flag.ndim != 1 or not np.isin(flag, (0, 1)).all():
            raise ValueError(f"{name} must hold one True or False a row, not labels or scores.")
    check_consistent_length(*flags)
    return [flag.astype(bool) for flag in flags]
