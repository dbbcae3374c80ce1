"""The rows of a fit, sorted into source, target and anchors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets

from skxfer._blocks import CACHE_SIZED, row_blocks
from skxfer._sampling import shuffled_rows
from skxfer.domains import encode_labels, is_marker, label_vector, target_mask, target_mask_among

OUTLYING = 4.0  # times the distance of the farthest class or target domain


class Rows:
    """Row numbers in a shuffled order that follows from the rows, not from their places or a seed.

    `source` and `target` leave out gross outliers, such as a recorder's overload code. For each row
    of `X`, `codes` holds its place in `classes` if that is known, else -1; `domains` its domain;
    and `groups`, unless None, its group.
    """

    def __init__(
        self,
        X: NDArray,
        y: NDArray,
        sample_domain: ArrayLike | None,
        anchors: ArrayLike | None,
        groups: ArrayLike | None,
        unlabeled: Any,
    ) -> None:
        is_target = target_mask(y, sample_domain, unlabeled)
        is_anchor = np.zeros(len(y), bool) if anchors is None else np.asarray(anchors)
        if is_anchor.dtype != bool or is_anchor.shape != y.shape:
            raise ValueError("anchors must hold one True or False a row.")
        if is_marker(y[is_anchor], unlabeled).any():
            raise ValueError(f"An anchor is labelled {unlabeled!r}. Put its class in y.")
        labelled = ~is_target | is_anchor
        if sample_domain is not None and target_mask(y[labelled], None, unlabeled).any():
            raise ValueError(
                f"Source rows are labelled {unlabeled!r}. Give them a negative sample_domain."
            )
        if not labelled.any():
            raise ValueError("Every row is a target row. Add labelled rows of two or more classes.")
        self.codes = codes = np.full(len(y), -1)
        self.classes, codes[labelled] = encode_labels(y[labelled])
        check_classification_targets(self.classes[codes[labelled]])
        self.n_classes = len(self.classes)
        if self.n_classes < 2:
            raise ValueError("The labelled rows hold only one class. Add rows of another class.")
        # Anchors of a class that the source lacks are all that is known of it, so they teach it.
        in_source = np.isin(codes, codes[~is_target & ~is_anchor])
        is_target = ~labelled | (is_anchor & in_source)
        self.domains = np.zeros(len(y)) if sample_domain is None else np.ravel(sample_domain)
        self.groups = None if groups is None else _encode_groups(groups, len(y))

        # Each side is shuffled on its own, so that the source's order owes nothing to the target.
        key = _projection(X)
        source, target = (
            side[shuffled_rows(key[side], codes[side], np.random.RandomState(0))]
            for side in (np.flatnonzero(~is_target), np.flatnonzero(is_target))
        )
        middle = source[np.argsort(key[source, 0])[len(source) // 2]]
        outlying = _outliers(X, X[middle], np.where(labelled, codes, self.domains.clip(max=-1)))
        self.source, self.target = source[~outlying[source]], target[~outlying[target]]


def labelled_accuracy(model: Any, X: ArrayLike, y: Any, sample_weight: ArrayLike | None) -> float:
    """Return a model's accuracy on the rows whose label is not its marker."""
    predicted, y = model.predict(X), label_vector(y)
    kept = ~target_mask_among(y, model.classes_, model.unlabeled)
    if not kept.any():
        raise ValueError("No row has a label to score. For target rows, use HTMScorer.")
    weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
    classes, codes = encode_labels(y[kept])
    return float(accuracy_score(classes[codes], predicted[kept], sample_weight=weights))


def _encode_groups(groups: ArrayLike, n_rows: int) -> NDArray[np.intp]:
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise ValueError(f"groups must hold one name or number for each of the {n_rows} rows.")
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def _projection(X: NDArray) -> NDArray:
    """Return one fixed projection of the rows, as a column, which stands for them in a sort."""
    direction = np.random.RandomState(0).standard_normal(X.shape[1]) / X.shape[1]
    return np.einsum("ij,j->i", X, direction.astype(X.dtype))[:, None]


def _outliers(X: NDArray, typical: NDArray, sets: NDArray) -> NDArray[np.bool_]:
    """Flag the rows that lie far further from a `typical` one than most rows of any set do."""
    squares = np.empty(len(X))
    with np.errstate(over="ignore"):
        for block in row_blocks(len(X), X.shape[1], CACHE_SIZED):
            steps = X[block] - typical
            squares[block] = np.einsum("ij,ij->i", steps, steps)
    order = np.lexsort((squares, sets))
    _, starts, counts = np.unique(sets[order], return_index=True, return_counts=True)
    usual = squares[order[starts + (counts - 1) // 2]].max()
    return squares > OUTLYING**2 * (usual or np.inf)
