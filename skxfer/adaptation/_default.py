"""The default fit, from the first labels to an embedding with a classifier in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from skxfer._arrays import group_means, group_sums, inverse_root, unit_rows, unit_sums
from skxfer._sampling import balanced_head
from skxfer.adaptation._discriminant import Discriminant
from skxfer.adaptation._embedding import Embedding, Settings
from skxfer.adaptation._kernel import Kernel
from skxfer.adaptation._labelling import Labelling, sharpened
from skxfer.adaptation._matching import Matched, Matching
from skxfer.adaptation._passes import run_passes
from skxfer.adaptation._rows import Rows

# Separate classes span a few directions, which few landmarks find. Overlapping ones need many.
FEW_LANDMARKS, MANY_LANDMARKS = 48, 192
ROWS_A_LANDMARK = 12  # of the targets; more rows no longer move the embedding
DAMPING = (
    0.3  # the power of an unadapted classifier's probabilities, which are too sure of a target
)


@dataclass(frozen=True, eq=False)
class Adapted:
    """An `embedding` of reduced rows, and the `estimator` that was trained in it.

    For each cluster there is one of the `shifts` to take from its rows, and the mean of their first
    probabilities, its `chances`, which keep the doubt of the match.
    """

    matching: Matching
    embedding: Embedding
    estimator: Any
    shifts: NDArray
    chances: NDArray

    def embed(self, reduced: NDArray, clusters: NDArray) -> NDArray:
        """Embed reduced rows that lie in these `clusters`."""
        return self.embedding(self.matching.reduction.unwhiten(reduced - self.shifts[clusters]))


def fit_default(
    matched: Matched,
    rows: Rows,
    settings: Settings,
    init: Callable[[NDArray], NDArray] | None = None,
    unadapted: Callable[[NDArray], NDArray] | None = None,
) -> Adapted:
    """Remove each target's shift, run the passes, and train the estimator in their embedding.

    `init` gives the first probabilities of some row numbers, in place of the matching. `unadapted`
    gives those of a fit without the target, for a target that shows no shift.
    """
    matching, clusters = matched.matching, matched.matching.labels[rows.target]
    overlap = min(1, 2 * (1 - matching.purity[clusters].mean())) if len(clusters) else 1
    size = round(FEW_LANDMARKS * (MANY_LANDMARKS / FEW_LANDMARKS) ** overlap)
    size = max(size, settings.n_components, 3 * len(rows.classes))
    head = balanced_head(clusters, None if settings.solver == "exact" else ROWS_A_LANDMARK * size)
    chosen, clusters = rows.target[head], clusters[head]
    reduced = matched.target[head].astype(float, copy=False)
    if init and len(chosen):
        first = np.array(init(chosen), float)
    else:
        plain = unadapted and (lambda places: unit_sums(unadapted(chosen[places]) ** DAMPING))
        classify = _source_classifier(matched, rows, settings)
        first = matching.first_proba(reduced, clusters, classify, plain)
    anchors = rows.codes[chosen]
    first[anchors >= 0] = np.eye(len(rows.classes))[anchors[anchors >= 0]]
    chances = _chances(matching, first, clusters)
    labelling, shifts = _start(matching, rows, chosen, reduced, sharpened(first), bool(init))
    fitted = _train(matching, labelling, rows.classes, size, settings)
    return Adapted(matching, *fitted, shifts, chances)


def _source_classifier(
    matched: Matched, rows: Rows, settings: Settings
) -> Callable[[NDArray], NDArray]:
    """Return a classifier of reduced rows, which is fitted to the source when first needed."""
    alone = replace(settings, estimator=Discriminant(), report=lambda *_: None)
    fit = cache(lambda: fit_default(matched, replace(rows, target=rows.target[:0]), alone))

    def proba(reduced: NDArray) -> NDArray:
        embedded = fit().embedding(matched.matching.reduction.unwhiten(reduced))
        return unit_sums(fit().estimator.predict_proba(embedded) ** DAMPING)

    return proba


def _chances(matching: Matching, first: NDArray, clusters: NDArray) -> NDArray:
    """Return each cluster's mean `first` probabilities, or its posterior if there is one class.

    The first labels are then an unadapted classifier's, which knows nothing of a shift.
    """
    posterior = unit_sums(matching.proba[:, :-1] + 1e-12)
    chances = unit_sums(group_sums(first, clusters, len(posterior)) + 1e-6 * posterior)
    for places, match in matching.matches.values():
        chances[places] += match.single * (posterior[places] - chances[places])
    return chances


def _start(
    matching: Matching, rows: Rows, chosen: NDArray, reduced: NDArray, first: NDArray, given: bool
) -> tuple[Labelling, NDArray]:
    """Return what the passes start from, and each cluster's shift as the `first` labels show it.

    Labels that are `given` by the user's classifier are believed, whatever the match says.
    """
    source, clusters, anchored = matching.source, matching.labels[chosen], rows.codes[chosen] >= 0
    known = np.where(anchored, 1, matching.proba[clusters, :-1].sum(axis=1))
    shifts, steps = matching.shifts.copy(), reduced - first @ source.means
    trust, fixed, shares = np.ones(len(chosen)), anchored.astype(float), []
    for domain in np.unique(rows.domains[chosen]):
        (places, match), members = matching.matches[domain], rows.domains[chosen] == domain
        shift = known[members] @ steps[members] / (known[members].sum() + 1e-3)
        shifts[places] = shift if given else (1 - match.unshifted) * shift
        mixed, own = 0 if given else match.mixed, first[members].mean(axis=0)
        trust[members] = 1 - mixed
        fixed[members] += 0 if given else match.single
        shares.append((members, own + mixed * (match.shares - own)))
    moved = matching.reduction.unwhiten(reduced - shifts[clusters])
    groups = None if rows.groups is None else rows.groups[chosen]
    taught = np.isin(np.arange(len(rows.classes)), rows.codes[chosen])
    return Labelling(moved, first, trust, fixed, known, groups, shares, taught), shifts


def _train(
    matching: Matching, labelling: Labelling, classes: NDArray, n_landmarks: int, settings: Settings
) -> tuple[Embedding, Any]:
    source, unwhiten = matching.source, matching.reduction.unwhiten
    landmarks = both = np.concatenate([unwhiten(source.rows), labelling.rows])
    if settings.solver != "exact":
        # The means are landmarks too: under strong noise, single rows point elsewhere.
        sets = np.concatenate([source.codes, len(classes) + labelling.first.argmax(axis=1)])
        landmarks = np.concatenate([unwhiten(source.means), both[balanced_head(sets, n_landmarks)]])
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
