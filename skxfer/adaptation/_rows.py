"""The rows of a fit, sorted into sources, targets and anchors."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from skxfer._utils.validation import FLOATS
from skxfer.domains import check_hidden, encode_labels, is_marker, label_vector, target_mask

MOST_REPEATS = 10  # times the number of rows, when weights are turned into repeats


@dataclass(frozen=True, eq=False)
class Rows:
    """What is known of each row of a fit.

    `source` and `target` hold row numbers, shuffled in an order that follows from the rows'
    contents, so the head of either is a random sample. They repeat a row as often as its weight
    asks.

    For each row, `codes` holds its place in `classes` if that is known, else -1; `domains` its
    domain, which is negative for a target; and `groups`, unless None, its group.
    """

    classes: NDArray
    codes: NDArray
    domains: NDArray
    groups: NDArray | None
    source: NDArray
    target: NDArray

    def groups_of(self, rows: NDArray) -> NDArray | None:
        """Return the groups of some rows, numbered from zero in the order in which they come."""
        if self.groups is None:
            return None
        _, first, numbers = np.unique(self.groups[rows], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[numbers]


def read_rows(
    estimator: Any,
    X: Any,
    y: Any,
    sample_domain: ArrayLike | None,
    anchors: ArrayLike | None,
    groups: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> tuple[NDArray, Rows]:
    """Check the arguments of an `estimator`'s ``fit``, and return `X` as an array with its rows."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    X, y = validate_data(estimator, X, dtype=FLOATS), label_vector(y)
    check_consistent_length(X, y)
    in_target, is_labelled = _roles(y, sample_domain, anchors, estimator.unlabeled)
    check_hidden(y[~is_labelled], estimator.unlabeled)
    domains = np.ones(len(y), int) if sample_domain is None else np.ravel(sample_domain)
    domains = np.where(in_target & (domains >= 0), -1, domains.astype(np.result_type(domains, int)))
    weights = _check_weights(sample_weight, len(y))
    classes, codes = _encode(y, is_labelled & (weights > 0))
    order = _sorted_rows(X, codes)
    sets = codes + (len(classes) + 1) * np.minimum(domains, 0)
    order = _repeated(order[weights[order] > 0], weights, sets)
    # Anchors of a class that the source lacks are all that is known of it, so they serve as both.
    in_source = ~in_target | (codes >= 0) & ~np.isin(codes, codes[~in_target])
    source, target = (_shuffled(order[side[order]]) for side in (in_source, in_target))
    return X, Rows(classes, codes, domains, _encode_groups(groups, len(y)), source, target)


def _roles(
    y: NDArray, sample_domain: ArrayLike | None, anchors: ArrayLike | None, unlabeled: Any
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Tell which rows are of a target, and which have a label that is to be used."""
    is_anchor = np.zeros(len(y), bool) if anchors is None else np.asarray(anchors)
    if is_anchor.dtype != bool or is_anchor.shape != y.shape:
        raise ValueError("anchors must hold one True or False a row.")
    in_target = target_mask(y, sample_domain, unlabeled) | is_anchor
    is_labelled = ~in_target | is_anchor
    if (marked := is_labelled & is_marker(y, unlabeled)).any():
        if not target_mask(y[is_labelled], None, unlabeled).any():  # the classes are -1 and 1
            if sample_domain is None and not in_target.any():
                warnings.warn(
                    "y holds only -1 and 1, which are read as two classes, so there is no target "
                    "to adapt to. Mark target rows with None or sample_domain, or use "
                    "stack_domains.",
                    stacklevel=4,
                )
        elif (marked & is_anchor).any():
            raise ValueError(f"An anchor is labelled {unlabeled!r}. Put its class in y.")
        else:
            raise ValueError(
                f"Source rows are labelled {unlabeled!r}. Give them a negative sample_domain."
            )
    if not is_labelled.any():
        raise ValueError("Every row is a target row. Add labelled rows of two or more classes.")
    return in_target, is_labelled


def _encode(y: NDArray, is_labelled: NDArray[np.bool_]) -> tuple[NDArray, NDArray[np.intp]]:
    codes = np.full(len(y), -1)
    classes, codes[is_labelled] = encode_labels(y[is_labelled])
    if classes.dtype.kind not in "iubU":
        check_classification_targets(check_array(classes, dtype=None, ensure_2d=False))
    if len(classes) < 2:
        raise ValueError("The labelled rows hold only one class. Add rows of another class.")
    return classes, codes


def _encode_groups(groups: ArrayLike | None, n_rows: int) -> NDArray[np.intp] | None:
    if groups is None:
        return None
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise ValueError(f"groups must hold one name or number for each of the {n_rows} rows.")
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def _check_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (n_rows,) or weights.min() < 0:
        raise ValueError(f"sample_weight must hold {n_rows} numbers, none of them negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a weight above zero.")
    return weights


def _sorted_rows(X: NDArray, codes: NDArray) -> NDArray[np.intp]:
    """Sort row numbers by keys that neither the rows' order nor the columns' changes."""
    order = np.argsort(largest := X.max(axis=1))
    if np.all(np.diff(largest[order]) > 0):
        return order
    return np.lexsort((codes, np.einsum("ij,ij->i", X, X, dtype=float), largest))


def _repeated(rows: NDArray, weights: NDArray, sets: NDArray) -> NDArray[np.intp]:
    """Repeat row numbers in proportion to their weights, by systematic resampling.

    The lightest row counts once. Where that would take too many repeats, each class and each target
    keeps its number of rows, so that light weights cannot delete it.
    """
    rows = rows[np.argsort(sets[rows], kind="stable")]
    weights, sets = weights[rows], np.unique(sets[rows], return_inverse=True)[1]
    unit = weights.min()
    if weights.mean() > MOST_REPEATS * unit:
        unit = (np.bincount(sets, weights) / np.bincount(sets))[sets]
    return rows.repeat(np.diff(np.floor(np.cumsum(weights / unit) + 0.5), prepend=0).astype(int))


def _shuffled(rows: NDArray) -> NDArray[np.intp]:
    return rows[np.random.default_rng(0).permutation(len(rows))]
