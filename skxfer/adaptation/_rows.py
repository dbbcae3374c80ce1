"""The rows of a fit, sorted into sources, targets and anchors."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from skxfer._utils.arrays import CACHE_SIZED, row_blocks
from skxfer._utils.sampling import shuffled_rows
from skxfer._utils.validation import FLOATS
from skxfer.domains import encode_labels, is_marker, label_vector, target_mask

OUTLYING = 4.0  # times the distance of the farthest class or target domain
MOST_REPEATS = 10  # times the number of rows, when weights are turned into repeats


@dataclass(frozen=True, eq=False)
class Rows:
    """What is known of each row of a fit.

    `source` and `target` hold row numbers, shuffled in an order that follows from the rows'
    contents, so the head of either is a random sample. They repeat a row as often as its weight
    asks, and leave out gross outliers, such as a recorder's overload code.

    For each row, `codes` holds its place in `classes` if that is known, else -1; `domains` its
    domain, which is negative for a target; and `groups`, unless None, its group.
    """

    classes: NDArray
    codes: NDArray
    domains: NDArray
    groups: NDArray | None
    source: NDArray
    target: NDArray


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
    key, rng = _sort_key(X), np.random.RandomState(0)
    has_hidden_labels = not is_marker(y[~is_labelled], estimator.unlabeled).all()
    estimator._hidden_target = np.sort(key[in_target]) if has_hidden_labels else None
    repeats = _repeats(sample_weight, key)
    classes, codes = _encode(y, is_labelled & (repeats > 0))
    domains = np.ones(len(y), int) if sample_domain is None else np.ravel(sample_domain)
    domains = np.where(in_target & (domains >= 0), -1, domains.astype(np.result_type(domains, int)))
    # Anchors of a class that the source lacks are all that is known of it, so they serve as both.
    in_source = ~in_target | (codes >= 0) & ~np.isin(codes, codes[~in_target])
    source, target = (_shuffled(key, codes, repeats * side, rng) for side in (in_source, in_target))
    middle = source[np.argsort(key[source])[len(source) // 2]]
    sets = np.where(codes >= 0, codes, np.minimum(domains, -1))
    outlying = _outliers(X, X[middle], sets, np.r_[source, target])
    source, target = source[~outlying[source]], target[~outlying[target]]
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


def are_among(X: NDArray, keys: NDArray) -> bool:
    """Tell whether all rows of `X` are, but for rounding, among those with these sorted `keys`."""
    own, tolerance = _sort_key(X), 1e-5 * np.abs(keys).mean()
    ends = np.searchsorted(keys, own + tolerance, "right")
    return bool(np.all(ends > np.searchsorted(keys, own - tolerance)))


def _sort_key(X: NDArray) -> NDArray:
    """Return one fixed projection of the rows, which stands for their contents."""
    direction = np.random.RandomState(0).standard_normal(X.shape[1]) / X.shape[1]
    return np.einsum("ij,j->i", X, direction.astype(X.dtype))


def _repeats(sample_weight: ArrayLike | None, key: NDArray) -> NDArray[np.intp]:
    """Turn weights into whole numbers of repeats, by systematic resampling."""
    if sample_weight is None:
        return np.ones(len(key), np.intp)
    weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != key.shape or weights.min() < 0:
        raise ValueError(f"sample_weight must hold {len(key)} numbers, none of them negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a weight above zero.")
    unit = max(weights[weights > 0].min(), weights.mean() / MOST_REPEATS)
    order, repeats = np.argsort(key), np.empty(len(key), np.intp)
    repeats[order] = np.diff(np.floor(np.cumsum(weights[order] / unit) + 0.5), prepend=0)
    return repeats


def _shuffled(key: NDArray, codes: NDArray, repeats: NDArray, rng: Any) -> NDArray[np.intp]:
    rows = np.repeat(np.arange(len(key)), repeats)
    rng.seed(0)  # so that the source's order owes nothing to the target
    return rows[shuffled_rows(key[rows, None], codes[rows], rng)]


def _outliers(X: NDArray, typical: NDArray, sets: NDArray, used: NDArray) -> NDArray[np.bool_]:
    """Flag the rows that lie far further from a `typical` one than most rows of any set do."""
    squares = np.empty(len(X))
    with np.errstate(over="ignore"):
        for block in row_blocks(len(X), X.shape[1], CACHE_SIZED // 4):
            steps = X[block] - typical
            squares[block] = np.einsum("ij,ij->i", steps, steps)
    order = used[np.lexsort((squares[used], sets[used]))]
    _, starts, counts = np.unique(sets[order], return_index=True, return_counts=True)
    usual = squares[order[starts + (counts - 1) // 2]].max()
    return squares > OUTLYING**2 * (usual or np.inf)
