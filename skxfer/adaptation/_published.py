"""The iteration as published: align, classify the target, and repeat until its labels settle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from skxfer._utils.arrays import group_means, group_sums, unit_rows
from skxfer._utils.kernels import convex_weights
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._basis import Basis, exact_basis, nystroem_basis
from skxfer.adaptation._eigen import leading_directions
from skxfer.adaptation._embedding import Embedding, Settings
from skxfer.adaptation._kernel import Kernel, Views
from skxfer.adaptation._mmd import BALANCE_ROWS, dynamic_balance, mmd_terms
from skxfer.adaptation._rows import Rows

LANDMARKS = 1024  # this iteration turns a small difference into other labels, so it needs many
ROWS_A_LANDMARK = 12  # of each domain; more rows no longer move the embedding
BALANCE_AXES = 30


def fit_published(
    X: NDArray,
    rows: Rows,
    views: Sequence[Any] | None,
    weights: ArrayLike | None,
    settings: Settings,
) -> tuple[Embedding, Any]:
    """Return the embedding of the last pass, and the estimator that was trained in it."""
    n_classes = len(rows.classes)
    n_landmarks = max(LANDMARKS, 2 * settings.n_components, 4 * n_classes)
    limit = None if settings.solver == "exact" else ROWS_A_LANDMARK * n_landmarks
    source, target = rows.source[balanced_head(rows.codes[rows.source], limit)], rows.target[:limit]
    sample = X[np.r_[source, target]]
    split = Views(sample, views, centre=settings.mixture is not None)
    weights = convex_weights("view_weights", weights, len(split.columns))
    kernel = Kernel(weights, settings.bandwidth, settings.mixture)
    if limit is None or (settings.solver == "auto" and len(sample) <= 3 * n_landmarks):
        basis = exact_basis(sample, split, kernel)
    else:
        # The target's rows are dealt out, to get as many landmarks as the source's.
        sets = np.r_[rows.codes[source], n_classes + np.arange(len(target)) % n_classes]
        # The means are landmarks too: under strong noise, single rows point elsewhere.
        chosen = np.r_[group_means(sample, sets), sample[balanced_head(sets, n_landmarks)]]
        # Single precision is twice as fast, and far finer than the error of taking a sample.
        dtype = np.float32 if len(sample) < len(rows.source) + len(rows.target) else X.dtype
        basis = nystroem_basis(sample, split, kernel, chosen, dtype)
    projection, estimator = _iterate(basis, rows, source, target, settings)
    if basis.whitening is not None:
        projection = basis.whitening @ projection
    return Embedding(split, kernel, basis.landmarks, projection), estimator


def _iterate(
    basis: Basis, rows: Rows, source: NDArray, target: NDArray, settings: Settings
) -> tuple[NDArray, Any]:
    codes, anchors = rows.codes[source], rows.codes[target]
    given = np.r_[codes, anchors]
    labels, balance = np.full(len(target), -1), 0.0
    for _ in range(settings.max_iter):
        if np.any(labels >= 0):
            balance = _balance(basis, codes, labels, settings.balance)
        gaps, length = _gaps(basis, codes, labels.clip(0), balance)
        directions = leading_directions(
            basis.variances, gaps, settings.regularization, settings.n_components
        )
        projection = basis.axes @ directions
        embedded = unit_rows(basis.factor @ projection.astype(basis.factor.dtype, copy=False))
        estimator = clone(settings.estimator)
        estimator.fit(embedded[given >= 0], rows.classes[given[given >= 0]])
        before, labels = labels, anchors.copy()
        if (asked := anchors < 0).any():
            predicted = estimator.predict(embedded[len(codes) :][asked])
            labels[asked] = np.searchsorted(rows.classes, predicted)
        spread = basis.variances @ np.sum(directions**2, axis=1) / len(embedded)
        changed = np.count_nonzero(labels != before) / max(1, len(labels))
        mmd = length * np.linalg.norm(directions.T @ gaps) / np.sqrt(spread)
        settings.report(balance, float(mmd), changed)
        if not changed:
            break
    return projection, estimator


def _gaps(basis: Basis, codes: NDArray, labels: NDArray, balance: float) -> tuple[NDArray, float]:
    """Return ``QᵀKV`` for ``M = V Vᵀ``, and the scale that makes its columns gaps of means."""
    if not len(labels):
        return np.zeros((len(basis.variances), 1)), 0.0
    n_classes = codes.max() + 1
    sets = np.r_[codes, n_classes + labels]
    counts = np.bincount(sets, minlength=2 * n_classes)
    terms = mmd_terms(counts[:n_classes], counts[n_classes:], balance)
    norm = np.sqrt(np.linalg.norm(terms.T @ (counts[:, None] * terms)))
    sums = group_sums(basis.factor, sets, len(counts)) @ basis.axes
    return sums.T @ (terms / norm), float(norm / np.sqrt(n_classes))


def _balance(basis: Basis, codes: NDArray, labels: NDArray, balance: float | str) -> float:
    if not isinstance(balance, str):
        return float(balance)
    size = BALANCE_ROWS * (codes.max() + 1)
    source, target = balanced_head(codes, size), balanced_head(labels, size)
    axes, factor = basis.axes[:, :BALANCE_AXES], basis.factor
    return dynamic_balance(
        factor[source] @ axes, codes[source], factor[len(codes) + target] @ axes, labels[target]
    )
