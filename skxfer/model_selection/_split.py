"""Splitters for source and target together, as stacked rows or as a list of recordings."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_consistent_length, column_or_1d

from skxfer._utils.sampling import rank_in_class
from skxfer._utils.validation import check_count
from skxfer.domains import UNLABELED
from skxfer.model_selection._fold import are_recordings, read_domains

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


class DomainKFold(BaseCrossValidator):
    """Folds with the target and every source class on both sides, and no leak between sides.

    By default whole recordings are held out, which needs `n_splits` recordings of each source
    class and of the target. With fewer, as with one recording a class, set `gap`: each recording
    is then cut into consecutive blocks, and the windows that overlap a test block are left out
    of training. Blocks of one recording still share its mounting and its one bearing, so accuracy
    on them is higher than it would be on a new recording.

    Parameters
    ----------
    n_splits : int, default=3
        Number of folds, at least 2.
    gap : int, default=None
        Cut recordings into blocks, and drop this many training rows on each side of a test
        block. Windows of `length` samples that start `hop` apart need
        ``ceil(length / hop) - 1``: 0 without overlap, 1 at half, 3 at three quarters.
    unlabeled : int or str, default=-1
        The label that marks target rows.

    Examples
    --------
    >>> y = [0, 0, 1, 1, -1, -1]
    >>> recording = [0, 1, 2, 3, 4, 5]
    >>> [test.tolist() for _, test in DomainKFold(2).split(y, y, recording)]
    [[0, 2, 4], [1, 3, 5]]

    One recording a class, with windows that overlap by half:

    >>> y = np.repeat([0, 1, -1], 4)
    >>> next(DomainKFold(2, gap=1).split(y, y, groups=y))
    (array([ 3,  7, 11]), array([0, 1, 4, 5, 8, 9]))
    """

    __metadata_request__split: ClassVar = {"groups": True, "sample_domain": True}

    def __init__(self, n_splits: int = 3, *, gap: int | None = None, unlabeled: Any = UNLABELED):
        check_count("n_splits", n_splits, least=2)
        if gap is not None:
            check_count("gap", gap, least=0)
        self.n_splits = n_splits
        self.gap = gap
        self.unlabeled = unlabeled

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **_: Any) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self,
        X: Any,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> Iterator[Split]:
        """Yield the row numbers of each training and test fold.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or list of Recording
            Source and target rows. With `gap`, each recording's rows must be in time order.
        y : array-like of shape (n_samples,), default=None
            Labels, with the marker or None on target rows. Recordings give their own.
        groups : array-like of shape (n_samples,), default=None
            The recording of each row. In a list of recordings each is its own group, unless you
            group them, as by machine.
        sample_domain : array-like of shape (n_samples,), default=None
            Negative on target rows. Overrides the marker.
        """
        source, labels, n_rows = _both_domains(X, y, sample_domain, self.unlabeled)
        if groups is None and are_recordings(X):
            groups = np.arange(n_rows)
        if groups is None:
            raise ValueError(
                "DomainKFold needs each row's recording. Pass it as groups, as in "
                "search.fit(X, y, groups=recording)."
            )
        check_consistent_length(X, groups)
        recording = np.unique(column_or_1d(groups), return_inverse=True)[1]
        classes, codes = np.unique(labels, return_inverse=True)
        names = [*(f"class {label!r}" for label in classes.tolist()), "the target"]
        stratum = np.full(n_rows, len(classes))
        stratum[source] = codes

        if self.gap is None:
            fold = _deal_recordings(recording, stratum, self.n_splits)
            advice = "recordings. Lower n_splits, or set gap to cut rows of windows into blocks"
        else:
            fold = _cut_blocks(recording, stratum, self.n_splits)
            advice = "rows. Lower n_splits or gap"
        splits = []
        for number in range(self.n_splits):
            test = fold == number
            train = ~_widen(test, recording, self.gap or 0)
            for side in (train, test):
                if len(absent := np.setdiff1d(stratum, stratum[side])):
                    raise ValueError(
                        f"To be on both sides of {self.n_splits} folds, {names[absent[0]]} "
                        f"needs more {advice}."
                    )
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
        yield from splits


class TransductiveSplit(BaseCrossValidator):
    """One split that trains on every row and tests on every row.

    The target rows to be diagnosed are the ones adapted to, and their labels are not known, so
    a label-free scorer such as :class:`CSMScorer` needs none held out. Each candidate is fitted
    once, exactly as it will be used. Do not use it with a scorer of source accuracy, which would
    be measured on training rows.

    Parameters
    ----------
    unlabeled : int or str, default=-1
        The label that marks target rows.

    Examples
    --------
    >>> y = [0, 1, -1]
    >>> list(TransductiveSplit().split(y, y))
    [(array([0, 1, 2]), array([0, 1, 2]))]
    """

    __metadata_request__split: ClassVar = {"sample_domain": True}

    def __init__(self, *, unlabeled: Any = UNLABELED):
        self.unlabeled = unlabeled

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **_: Any) -> int:
        """Return 1."""
        return 1

    def split(
        self,
        X: Any,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> Iterator[Split]:
        """Yield all row numbers twice. The arguments are those of :meth:`DomainKFold.split`."""
        *_, n_rows = _both_domains(X, y, sample_domain, self.unlabeled)
        yield np.arange(n_rows), np.arange(n_rows)


def _both_domains(
    X: Any, y: ArrayLike | None, sample_domain: ArrayLike | None, unlabeled: Any
) -> tuple[NDArray[np.intp], NDArray, int]:
    """Return the numbers of the source samples, their labels, and the number of all samples."""
    source, labels, target = read_domains(X, y, sample_domain, unlabeled)
    if not len(source) or not len(target):
        raise ValueError(
            f"There are no {'source' if len(target) else 'target'} rows. Label target rows, "
            f"and only those, {unlabeled!r} (see stack_domains) or None, or route sample_domain "
            "here."
        )
    return source, labels, len(source) + len(target)


def _deal_recordings(recording: NDArray, stratum: NDArray, n_splits: int) -> NDArray[np.intp]:
    """Give each recording, longest first, to the fold that has least of what it holds."""
    counts = np.zeros((recording.max() + 1, stratum.max() + 1))
    np.add.at(counts, (recording, stratum), 1)
    shares = counts / counts.sum(axis=0)
    held = np.zeros((n_splits, shares.shape[1]))
    fold = np.empty(len(shares), np.intp)
    for number in np.argsort(-shares.sum(axis=1), kind="stable"):
        fold[number] = np.argmin(held @ shares[number])
        held[fold[number]] += shares[number]
    return fold[recording]


def _cut_blocks(recording: NDArray, stratum: NDArray, n_splits: int) -> NDArray[np.intp]:
    """Number the consecutive blocks of each recording, for each label that it holds."""
    part = recording * (stratum.max() + 1) + stratum
    return rank_in_class(part) * n_splits // np.bincount(part)[part]


def _widen(test: NDArray[np.bool_], recording: NDArray, gap: int) -> NDArray[np.bool_]:
    """Mark the rows within `gap` rows of a test row of their recording."""
    place = recording * (len(test) + gap) + rank_in_class(recording)
    tested = np.sort(place[test])
    return np.searchsorted(tested, place - gap) < np.searchsorted(tested, place + gap, "right")
