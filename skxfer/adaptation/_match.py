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
NEGLIGIBLE = 0.05  # a weight that is not worth the work of what it weighs
MIXED, PURE = 0.55, 0.75  # mean purities at which clusters count for nothing, and in full


@dataclass(frozen=True, eq=False)
class Match:
    """The `centres` of a target's clusters, and then the expected places of the classes it lacks.

    `posterior` holds each one's probability of each class, and last of an unknown condition.
    `purity` is near one if its rows, classified one by one, agree. `expected` holds the place of
    each class in this target, and `presence` the probability that it is there.

    Three cases call for more than the clusters' labels, each with its weight: the target is a
    `single` class; it is `unshifted`; or its clusters are too `mixed` to show the class shares, so
    that `shares` near the source's stand in and give the `centring` shift.
    """

    centres: NDArray
    posterior: NDArray
    purity: NDArray
    expected: NDArray
    presence: NDArray
    single: float = 0.0
    unshifted: float = 0.0
    mixed: float = 0.0
    centring: NDArray | float = 0.0
    shares: NDArray | float = 0.0

    def one_by_one(self, source: Source, rows: NDArray) -> NDArray:
        """Classify rows by their distances from the expected places of the classes present."""
        return unit_sums(source.proba(rows, self.expected) * (self.presence + self.mixed + 0.01))

    def proba(
        self,
        source: Source,
        rows: NDArray,
        clusters: NDArray,
        classify: Callable[[NDArray], NDArray],
    ) -> NDArray:
        """Give rows their cluster's label as far as that is pure and known, and else their own.

        `classify` is a classifier of the source alone.
        """
        pooled = unit_sums(self.posterior[:, :-1] + 1e-12)[clusters]
        trust = (self.purity * (1 - self.posterior[:, -1]))[clusters, None]
        proba = trust * pooled + (1 - trust) * self.one_by_one(source, rows)
        if self.mixed > NEGLIGIBLE:
            proba += self.mixed * (
                unit_sums(classify(rows - self.centring) * self.shares / source.shares) - proba
            )
        return proba


def match_target(
    source: Source, rows: NDArray, codes: NDArray, groups: NDArray | None, priors: Priors
) -> tuple[Match, NDArray[np.intp]]:
    """Match a target's shuffled `rows`, and return the cluster of each too.

    `codes` holds the class of each anchor, and -1 for the other rows.
    """
    n_classes = len(source.means)
    clusters = find_clusters(rows, groups, 2 * n_classes + 8)
    n_clusters, sample = len(clusters.centres), rows[:SAMPLE_SIZE].astype(float, copy=False)
    anchors = np.zeros((n_clusters, n_classes + 1))
    np.add.at(anchors, (clusters.labels[codes >= 0], codes[codes >= 0]), 1)
    spread = source.spread(sample) if groups is None else None
    labellings, chances = likely_labellings(Model(source, clusters, anchors, spread, priors))
    places = (labellings + (n_classes + 1) * np.arange(n_clusters)).ravel()
    posterior = np.bincount(places, chances.repeat(n_clusters), anchors.size).reshape(anchors.shape)
    used = np.zeros((len(labellings), n_classes + 1))
    np.put_along_axis(used, labellings, 1, axis=1)
    presence = chances @ used[:, :-1] + 1e-12
    # Without anchors, only a part of a class's own deviation is believed.
    belief = presence * np.where(anchors[:, :-1].any(axis=0), 1, 0.3)
    expected, scale = _expected_means(source.means, clusters.centres, posterior, presence, belief)
    match = Match(clusters.centres, posterior, np.ones(n_clusters), expected, presence)
    if groups is None:
        single = float(chances @ np.all(labellings == labellings[:, :1], axis=1))
        labels = clusters.labels[: len(sample)]
        match = _with_purity(match, source, sample, labels, scale)
        if not anchors.any():  # which show the shift, even of a single class
            match = replace(match, single=single, mixed=match.mixed * (1 - single))
            match = _with_no_shift(match, source, sample, labels)
    return _with_absent_classes(match), clusters.labels


def _expected_means(
    means: NDArray, centres: NDArray, posterior: NDArray, presence: NDArray, belief: NDArray
) -> tuple[NDArray, float]:
    """Fit the shift and the scale ρ to labelled `centres`. Return each class's place, and ρ."""
    seen = unit_sums(posterior[:, :-1].T + 1e-12) @ centres
    weights = presence / presence.sum()
    steps = means - weights @ means
    products, squares = (weights @ np.sum(steps * other, axis=1) + 1e-9 for other in (seen, steps))
    scale = float(np.clip(products / squares, 0.3, 1.5))
    expected = weights @ seen + scale * steps
    return expected + belief[:, None] * (seen - expected), scale


def _votes(match: Match, proba: NDArray, labels: NDArray) -> NDArray:
    """Average the rows' `proba` in each cluster. One with no rows keeps its posterior."""
    sums = group_sums(proba, labels, len(match.centres))
    return unit_sums(sums + 1e-6 * match.posterior[:, :-1] + 1e-18)


def _with_purity(
    match: Match, source: Source, rows: NDArray, labels: NDArray, scale: float
) -> Match:
    """Rate the clusters. The purity is the square of the chance that two of their rows agree."""
    proba = match.one_by_one(source, rows)
    purity, agreement = (
        np.sum(_votes(match, votes, labels) ** 2, axis=1) ** 2
        for votes in (proba, np.eye(proba.shape[1])[proba.argmax(axis=1)])
    )
    # If the match is sure, unsure rows that all choose the same class do not make a cluster mixed.
    agreement *= match.posterior.max(axis=1) ** 2
    mean_purity = max(purity[labels].mean(), agreement[labels].mean())
    # The source's shares can stand in only as far as its classes are present.
    present = match.presence.mean()
    mixed = float(np.interp(mean_purity, [MIXED, PURE], [1, 0]) * present**2)
    shares = source.shares * (match.presence + present * (1 - match.presence))
    shares /= shares.sum()
    middle, mean = shares @ source.means, rows.mean(axis=0)
    expected = match.expected + mixed * (mean + scale * (source.means - middle) - match.expected)
    return replace(
        match, purity=purity, expected=expected, mixed=mixed, shares=shares, centring=mean - middle
    )


def _with_no_shift(match: Match, source: Source, rows: NDArray, labels: NDArray) -> Match:
    """Weigh the match against the plainer account that the target has not moved at all."""
    if (unshifted := source.unshifted(rows, match.expected)) <= NEGLIGIBLE:
        return match
    unknown = match.posterior[:, -1:] * source.lacks(match.centres)[:, None]
    known = (1 - unknown) * _votes(match, source.proba(rows, source.means), labels)
    return replace(
        match,
        posterior=match.posterior + unshifted * (np.hstack([known, unknown]) - match.posterior),
        expected=match.expected + unshifted * (source.means - match.expected),
        unshifted=unshifted,
        mixed=match.mixed * (1 - unshifted),
    )


def _with_absent_classes(match: Match) -> Match:
    """Add a cluster for each class that the target lacks, as later rows may be of that class."""
    absent = np.flatnonzero(match.posterior[:, :-1].sum(axis=0) < 0.5)
    return replace(
        match,
        centres=np.concatenate([match.centres, match.expected[absent]]),
        posterior=np.concatenate([match.posterior, np.eye(len(match.expected) + 1)[absent]]),
        purity=np.concatenate([match.purity, np.ones(len(absent))]),
    )
