"""One target's clusters, matched to the source's classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skxfer._arrays import group_sums, unit_sums
from skxfer.adaptation._clusters import find_clusters
from skxfer.adaptation._likelihood import Model, Priors
from skxfer.adaptation._search import likely_labellings
from skxfer.adaptation._source import Source

SAMPLE_SIZE = 1024
OWN_SHARE = 0.3  # of a class's deviation that is believed before the passes have seen its rows
POOL = 0.5
EXTRA = 8
EVEN = 1.0


@dataclass(frozen=True, eq=False)
class Match:
    """The `centres` of a target's clusters, and then the expected places of the classes it lacks.

    `posterior` holds each one's probability of each class, and last of an unknown condition.
    `purity` is near one if its rows, classified one by one, agree. `expected` holds the place of
    each class in this target. `single` is the probability that the target has one class only, and
    `unshifted` that it has not moved at all.

    Mixed clusters say little of the class shares, so the source's stand in with the weight `mixed`.
    """

    centres: NDArray
    posterior: NDArray
    purity: NDArray
    expected: NDArray
    single: float = 0.0
    unshifted: float = 0.0
    mixed: float = 0.0

    def proba(
        self,
        source: Source,
        rows: NDArray,
        clusters: NDArray,
        unadapted: Callable[[NDArray], NDArray],
    ) -> NDArray:
        """Give rows their cluster's label as far as that is pure and known, and else their own.

        The `unadapted` classifier decides if there is no shift. It has half of the say if there is
        one class, which alone cannot show a shift.
        """
        pooled = unit_sums(self.posterior[:, :-1] + 1e-12)[clusters]
        trust = (self.purity * (1 - self.posterior[:, -1]))[clusters, None]
        proba = trust * pooled + (1 - trust) * source.proba(rows, self.expected)
        proba += self.single * (pooled - proba)
        if (say := 1 - (1 - self.unshifted) * (1 - (1 - POOL) * self.single)) > 0.01:
            proba += say * (unadapted(rows) - proba)
        return proba


def match_target(
    source: Source, rows: NDArray, codes: NDArray, groups: NDArray | None, priors: Priors
) -> tuple[Match, NDArray[np.intp]]:
    """Match a target's shuffled `rows`, and return the cluster of each too.

    `codes` holds the class of each anchor, and -1 for the other rows.
    """
    n_classes = len(source.means)
    clusters = find_clusters(rows, groups, 2 * n_classes + EXTRA)
    n_clusters, sample = len(clusters.centres), rows[:SAMPLE_SIZE].astype(float)
    anchors = np.zeros((n_clusters, n_classes + 1))
    np.add.at(anchors, (clusters.labels[codes >= 0], codes[codes >= 0]), 1)
    spread = source.spread(sample) if groups is None else None
    labellings, chances = likely_labellings(Model(source, clusters, anchors, spread, priors))
    posterior = np.zeros(anchors.shape)
    np.add.at(posterior, (np.arange(n_clusters), labellings), chances[:, None])
    expected, scale = _expected_means(source.means, clusters.centres, posterior[:, :-1] + 1e-12)
    match = Match(clusters.centres, posterior, np.ones(n_clusters), expected)
    if groups is None:
        single = float(chances @ np.all(labellings == labellings[:, :1], axis=1))
        labels = clusters.labels[: len(sample)]
        match = _checked(match, source, sample, labels, scale, single, bool(anchors.any()))
    return _with_absent_classes(match), clusters.labels


def _expected_means(means: NDArray, centres: NDArray, proba: NDArray) -> tuple[NDArray, float]:
    """Fit the shift and the scale ρ to labelled `centres`. Return each class's place, and ρ."""
    counts = proba.sum(axis=0)
    seen, presence = proba.T @ centres / counts[:, None], np.minimum(counts, 1)
    weights = presence / presence.sum()
    steps = means - weights @ means
    products, squares = (weights @ np.sum(steps * other, axis=1) + 1e-9 for other in (seen, steps))
    scale = float(np.clip(products / squares, 0.3, 1.5))
    expected = weights @ seen + scale * steps
    return expected + OWN_SHARE * presence[:, None] * (seen - expected), scale


def _checked(
    match: Match,
    source: Source,
    rows: NDArray,
    labels: NDArray,
    scale: float,
    single: float,
    anchored: bool,
) -> Match:
    """Check a match of clusters against their `rows`: are they pure, and have they moved at all?"""

    def votes(means: NDArray) -> NDArray:
        sums = group_sums(source.proba(rows, means), labels, len(match.centres))
        return unit_sums(sums + 1e-6 * match.posterior[:, :-1] + 1e-18)

    purity = np.sum(votes(match.expected) ** 2, axis=1) ** 2
    impurity = 1 - purity[labels].mean()
    centred = rows.mean(axis=0) + scale * (source.means - source.shares @ source.means)
    expected, posterior = (
        match.expected + EVEN * impurity * (centred - match.expected),
        match.posterior,
    )
    # Anchors may say that rows are not of the class on which they lie.
    unshifted = 0.0 if anchored else source.unshifted(rows[:512], expected)
    if unshifted > 0.01:
        unknown = posterior[:, -1:] * source.lacks(match.centres)[:, None]
        posterior = posterior + unshifted * (
            np.c_[(1 - unknown) * votes(source.means), unknown] - posterior
        )
        expected += unshifted * (source.means - expected)
    mixed = (1 - single) * (1 - unshifted) * impurity
    return Match(match.centres, posterior, purity, expected, single, unshifted, mixed)


def _with_absent_classes(match: Match) -> Match:
    """Add a cluster for each class that the target lacks, as later rows may be of that class."""
    absent = np.flatnonzero(match.posterior[:, :-1].sum(axis=0) < 0.5)
    return replace(
        match,
        centres=np.r_[match.centres, match.expected[absent]],
        posterior=np.r_[match.posterior, np.eye(len(match.expected) + 1)[absent]],
        purity=np.r_[match.purity, np.ones(len(absent))],
    )
