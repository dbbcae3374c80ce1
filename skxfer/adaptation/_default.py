"""The default fit, from the first labels to an embedding with a classifier in it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from skxfer._arrays import group_means, group_sums, inverse_root, unit_rows, unit_sums
from skxfer._blocks import row_blocks
from skxfer._kernels import squared_distances
from skxfer._sampling import balanced_head
from skxfer.adaptation._discriminant import Discriminant
from skxfer.adaptation._embedding import Embedding, Settings
from skxfer.adaptation._kernel import Kernel
from skxfer.adaptation._matching import Matched
from skxfer.adaptation._passes import Target, run_passes
from skxfer.adaptation._rows import Rows

# Separate classes span a few directions, which few landmarks find. Overlapping ones need many.
FEW_LANDMARKS, MANY_LANDMARKS = 48, 192
OVERLAP = 0.3
ROWS_A_LANDMARK = 12  # of the targets; more rows no longer move the embedding
N_NEIGHBOURS = 10
WIDTH = 2.0
KERNEL_UN = 1
EVEN2 = 1.0


def fit_default(
    matched: Matched, rows: Rows, init: Callable[[NDArray], NDArray] | None, settings: Settings
) -> tuple[Embedding, Any, NDArray, NDArray]:
    """Remove each target's shift, run the passes, and train the estimator in their embedding.

    `init` gives the first probabilities of some row numbers, in place of the matching. With the
    embedding and the estimator come, for each cluster, the shift to take from its reduced rows and
    their mean first probabilities, which keep the doubt of the match.
    """
    matching, source = matched.matching, matched.matching.source
    clusters = matching.labels[rows.target]
    overlap = min(1, (1 - matching.purity[clusters].mean()) / OVERLAP) if len(clusters) else 1
    size = round(FEW_LANDMARKS * (MANY_LANDMARKS / FEW_LANDMARKS) ** overlap)
    size = max(size, settings.n_components, 3 * len(rows.classes))
    head = balanced_head(clusters, None if settings.solver == "exact" else ROWS_A_LANDMARK * size)
    chosen, clusters, reduced = (
        rows.target[head],
        clusters[head],
        matched.target[head].astype(float),
    )

    def unadapted(reduced: NDArray) -> NDArray:
        alone = replace(settings, estimator=Discriminant(), report=lambda *_: None)
        embedding, estimator, *_ = fit_default(
            matched, replace(rows, target=rows.target[:0]), None, alone
        )
        return estimator.predict_proba(embedding(reduced))

    first = (
        init(chosen)
        if init and len(chosen)
        else matching.first_proba(reduced, clusters, unadapted if KERNEL_UN else None)
    )
    anchored, domains = rows.codes[chosen] >= 0, rows.domains[chosen]
    first[anchored] = np.eye(len(rows.classes))[rows.codes[chosen[anchored]]]
    chances = unit_sums(
        group_sums(first, clusters, len(matching.proba)) + 1e-6 * matching.proba[:, :-1] + 1e-18
    )
    first = unit_sums(first**2 + 1e-12)
    known = np.where(anchored, 1, matching.proba[clusters, :-1].sum(axis=1))
    shifts, steps = matching.shifts.copy(), reduced - first @ source.means
    shares = []
    for domain, (_, match) in matching.matches.items() if len(chosen) else ():
        own = first[domains == domain].mean(axis=0)
        shares.append(own + min(1, EVEN2 * match.mixed) * (source.shares - own))
        weights = known * (domains == domain)
        shifts[(matching.domains == domain) & ~matching.is_source] = (
            (1 - match.unshifted) * weights @ steps / (weights.sum() + 1e-3)
        )
    reduced -= shifts[clusters]

    both, n_source = np.r_[source.rows, reduced], len(source.rows)
    sets = np.r_[source.codes, len(rows.classes) + first.argmax(axis=1)]
    landmarks = (
        both if settings.solver == "exact" else np.r_[source.means, both[balanced_head(sets, size)]]
    )
    width = WIDTH * settings.bandwidth * 2 * both.var(axis=0).sum() or 1
    kernel = Kernel(np.ones(1), width, settings.mixture)
    features, whitening = _kernel_coordinates(kernel, both, landmarks, source.codes)
    smooth = _smoother(reduced, None if rows.groups is None else rows.groups[chosen])
    target = Target(features[n_source:], first, known, anchored, domains, smooth, shares)
    projection, proba = run_passes(features[:n_source], source.codes, target, settings)

    # The source alone cannot show along which directions the target is merely noisy.
    codes = np.r_[source.codes, np.where(known > 0.5, proba.argmax(axis=1), -1)]
    embedded = unit_rows(features[codes >= 0] @ projection)
    estimator = clone(settings.estimator).fit(embedded, rows.classes[codes[codes >= 0]])
    embedding = Embedding(None, kernel, [landmarks], whitening @ projection)
    return embedding, estimator, shifts, chances


def _kernel_coordinates(
    kernel: Kernel, rows: NDArray, landmarks: NDArray, codes: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the rows' Nyström coordinates at unit length, and the matrix that gives them.

    They are centred on the source's classes, whose rows come first and have `codes`.
    """
    inner = kernel([landmarks], [landmarks])
    whitening = inverse_root(inner + 1e-4 * (inner.diagonal().mean() or 1) * np.eye(len(inner)))
    values = kernel([rows], [landmarks])
    centre = group_means(values[: len(codes)], codes).mean(axis=0) @ whitening
    # A far row's Gaussian kernels are all small, so a fixed offset would outweigh them and send it
    # to the most scattered class. The direction of the centre is removed instead.
    if kernel.mixture is not None:
        whitening -= np.outer(whitening @ centre, centre) / (centre @ centre)
    return unit_rows(values @ whitening), whitening


def _smoother(rows: NDArray, groups: NDArray | None) -> Callable[[NDArray], NDArray]:
    """Return a function that averages probabilities within groups, or else among neighbours."""
    if groups is not None and len(groups):
        codes = np.unique(groups, return_inverse=True)[1]
        return lambda proba: group_means(proba, codes)[codes]
    graph = cache(lambda: _mutual_neighbours(rows.astype(np.float32)))

    def propagate(proba: NDArray) -> NDArray:
        if proba.max(axis=1).min() > 0.9:
            return proba
        smoothed = proba
        for _ in range(3):
            smoothed = 0.8 * (graph() @ smoothed) + 0.2 * proba
        return smoothed

    return propagate


def _mutual_neighbours(rows: NDArray) -> sparse.csr_array:
    """Return the matrix that averages each row with those that count it among their nearest."""
    k, blocks = min(N_NEIGHBOURS, len(rows) // 8), []
    for block in row_blocks(len(rows), len(rows)):
        distances = squared_distances(rows[block], rows)
        distances[:, block].flat[:: len(distances) + 1] = -1
        blocks.append(np.argpartition(distances, k, axis=1)[:, : k + 1])
    near = np.concatenate(blocks)
    graph = sparse.csr_array((np.ones(near.size), near.ravel(), np.arange(0, near.size + 1, k + 1)))
    graph = graph.multiply(graph.T)
    return sparse.diags_array(1 / graph.sum(axis=1)) @ graph
