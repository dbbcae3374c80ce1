"""The default fit, from the first labels to an embedding with a classifier in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from skxfer._utils.arrays import group_means, inverse_root, unit_rows, unit_sums
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._embedding import Embedding, Settings
from skxfer.adaptation._kernel import Kernel
from skxfer.adaptation._labelling import Labelling
from skxfer.adaptation._match import mean_step
from skxfer.adaptation._matching import Matched, Matching
from skxfer.adaptation._passes import run_passes
from skxfer.adaptation._rows import Rows
from skxfer.adaptation._source import Source

# Separate classes span a few directions, which few landmarks find. Overlapping ones need many.
FEW_LANDMARKS, MANY_LANDMARKS = 48, 192
ROWS_A_LANDMARK = 12  # of the targets; more rows no longer move the embedding

Labeller = Callable[[NDArray], NDArray]  # gives the class probabilities of some row numbers


@dataclass(frozen=True, eq=False)
class Adapted:
    """An `embedding` of reduced rows, and the `estimator` that was trained in it.

    For each cluster there is one of the `shifts` to take from its rows.
    """

    embedding: Embedding
    estimator: Any
    shifts: NDArray

    def embed(self, reduced: NDArray, clusters: NDArray) -> NDArray:
        """Embed reduced rows that lie in these `clusters`."""
        return self.embedding(reduced - self.shifts[clusters])


def fit_default(
    matched: Matched, settings: Settings, init: Labeller | None, unadapted: Labeller
) -> Adapted:
    """Remove each target's shift, run the passes, and train the estimator in their embedding.

    `init` gives the first probabilities in place of the matching. `unadapted` gives those of a fit
    on the source alone, which an undecided target keeps.
    """
    matching, rows = matched.matching, matched.rows
    clusters = matching.labels[rows.target]
    purity = np.sum(matching.posterior[clusters] ** 2, axis=1) ** 2
    overlap = min(1, 2 * (1 - purity.mean())) if len(clusters) else 1
    size = round(FEW_LANDMARKS * (MANY_LANDMARKS / FEW_LANDMARKS) ** overlap)
    size = max(size, settings.n_components, 3 * len(rows.classes))
    head = balanced_head(clusters, None if settings.solver == "exact" else ROWS_A_LANDMARK * size)
    chosen, reduced = rows.target[head], matched.target[head].astype(float, copy=False)
    labelling, shifts = _start(matching, rows, chosen, reduced, init, unadapted)
    return Adapted(*_train(matching.source, labelling, rows.classes, size, settings), shifts)


def _start(
    matching: Matching,
    rows: Rows,
    chosen: NDArray,
    reduced: NDArray,
    init: Labeller | None,
    unadapted: Labeller,
) -> tuple[Labelling, NDArray]:
    """Return what the passes start from, and each cluster's shift as the first labels show it."""
    anchors, n_classes = rows.codes[chosen], len(rows.classes)
    groups = None if rows.groups is None else np.unique(rows.groups[chosen], return_inverse=True)[1]
    judged = reduced if groups is None else group_means(reduced, groups)[groups]
    first, known, fixed = np.empty((len(chosen), n_classes)), np.ones(len(chosen)), anchors >= 0
    shifts, shares, clusters = matching.shifts.copy(), [], matching.labels[chosen]
    sizes = np.bincount(matching.labels[rows.target])
    stands_for = sizes[clusters] / np.bincount(clusters)[clusters]
    for domain, match in matching.matches.items():
        own = np.flatnonzero(rows.domains[chosen] == domain)
        if match.is_undecided and not init:
            first[own], fixed[own] = unadapted(chosen[own]), True
        else:
            proba = match.mixture.best().proba(judged[own])
            first[own] = init(chosen[own]) if init else unit_sums(proba[:, :-1] + 1e-30)
            first[own[fixed[own]]] = np.eye(n_classes)[anchors[own[fixed[own]]]]
            known[own] = np.where(fixed[own], 1, proba[:, :-1].sum(axis=1))
            shift = mean_step(reduced[own], first[own] * known[own, None], matching.source.means)
            shifts[(matching.domains == domain) & ~matching.is_source] = shift
        expected = first[own].sum(axis=0)
        if not (init or match.is_undecided):
            # The sample holds more than their part of the rows of small clusters.
            expected *= match.mixture.class_shares() / (stands_for[own] @ first[own] + 1e-30)
        shares.append((own, expected / expected.sum()))
    moved = reduced - shifts[clusters]
    return Labelling(moved, first, fixed, known, groups, shares, anchors), shifts


def _train(
    source: Source, labelling: Labelling, classes: NDArray, n_landmarks: int, settings: Settings
) -> tuple[Embedding, Any]:
    landmarks = both = np.concatenate([source.rows, labelling.rows])
    if settings.solver != "exact":
        # The means are landmarks too: under strong noise, single rows point elsewhere.
        sets = np.concatenate([source.codes, len(classes) + labelling.first.argmax(axis=1)])
        landmarks = np.concatenate([source.means, both[balanced_head(sets, n_landmarks)]])
    mean_distance = 2 * both.var(axis=0).sum() or 1
    kernel = Kernel(np.ones(1), 2 * settings.bandwidth * mean_distance, settings.mixture)
    features, whitening = _kernel_coordinates(kernel, both, landmarks, source.codes)
    projection, codes = run_passes(features, source.codes, labelling, settings)
    # It learns from both domains: the source cannot show where the target is merely noisy.
    embedded = unit_rows(features @ projection)[codes >= 0]
    estimator = clone(settings.estimator).fit(embedded, classes[codes[codes >= 0]])
    return Embedding(None, kernel, [landmarks], whitening @ projection), estimator


def _kernel_coordinates(
    kernel: Kernel, rows: NDArray, landmarks: NDArray, codes: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the rows' Nyström coordinates at unit length, and the matrix that gives them.

    They are centred on the source's classes, whose rows come first and have `codes`.
    """
    inner = kernel([landmarks], [landmarks])
    whitening = inverse_root(inner + 1e-4 * (inner.diagonal().mean() or 1) * np.eye(len(inner)))
    values = kernel([rows], [landmarks])
    # A far row's Gaussian kernels are all small, so a fixed offset would outweigh them and send it
    # to the most scattered class. The direction of the centre is removed instead.
    if kernel.mixture is not None:
        centre = group_means(values[: len(codes)], codes).mean(axis=0) @ whitening
        whitening -= np.outer(whitening @ centre, centre) / (centre @ centre)
    return unit_rows(values @ whitening), whitening
