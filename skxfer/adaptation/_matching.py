"""All domains of a fit: the sources pooled, and each target matched to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.arrays import (
    CACHE_SIZED,
    group_means,
    group_sums,
    row_blocks,
    row_products,
    unit_sums,
)
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation import _weighting
from skxfer.adaptation._clusters import SAMPLE_SIZE
from skxfer.adaptation._match import Match, match_target, mean_step
from skxfer.adaptation._novelty import Reach
from skxfer.adaptation._posterior import Priors
from skxfer.adaptation._reduction import Reduction
from skxfer.adaptation._rows import Rows
from skxfer.adaptation._source import Source
from skxfer.domains import target_mask

DOMAIN_SAMPLE = 1024  # rows of the sources, and of the targets, that set the reduction
SOURCE_ODDS = 5  # in variances of the noise, by which a row must lie nearer to a source


@dataclass(frozen=True, eq=False)
class Reduced:
    """The rows of a fit in reduced coordinates: a sample of the sources, and all of the targets.

    `chosen` holds the sample's row numbers, and `sets` tells which class of which source each is.
    Those sets have `domains` and `classes`.
    """

    reduction: Reduction
    source: NDArray
    target: NDArray
    chosen: NDArray
    sets: NDArray
    domains: NDArray
    classes: NDArray


class Matching:
    """The clusters of all domains in one table. Each class of each source is one, and comes first.

    For each cluster there is its place among the `centres`, in the coordinates of `reduction`; its
    `means` in the columns of X; its `posterior` probability of each class, and last of an unknown
    condition; its domain, among `domains`; and, for a source, the `shifts` to the pooled `source`.
    `labels` holds the cluster of each target row of the fit, and -1 for the others. Each target has
    one of the `matches`.
    """

    def __init__(
        self, X: NDArray, rows: Rows, reduced: Reduced, best_source: float, priors: Priors
    ) -> None:
        self.reduction, n_classes = reduced.reduction, len(rows.classes)
        means = group_means(reduced.source, reduced.sets)
        shifts = _source_shifts(means, reduced, best_source) * bool(len(rows.target))
        shares = np.bincount(rows.codes[rows.source]) / len(rows.source)
        self.source = Source(
            reduced.source - shifts[reduced.sets], rows.codes[reduced.chosen], shares
        )
        self.labels, self.matches = np.full(len(X), -1), {}
        lines = [(means, np.eye(n_classes + 1)[reduced.classes], reduced.domains)]
        for members, match in _match_each(self.source, rows, reduced.target, priors):
            self.labels[members] = sum(len(line[0]) for line in lines) + match.labels
            self.matches[domain := rows.domains[members[0]]] = match
            lines.append((match.centres, match.posterior, np.full(len(match.centres), domain)))
        self.centres, self.posterior, self.domains = map(np.concatenate, zip(*lines, strict=True))
        self.is_source = np.arange(len(self.centres)) < len(means)
        self.shifts = np.r_[shifts, np.zeros_like(self.centres[len(means) :])]
        self._describe(X, rows, reduced)

    def locate(self, reduced: NDArray, sample_domain: ArrayLike | None) -> NDArray[np.intp]:
        """Return the nearest cluster of each row, among those of its domain if the fit had that.

        A row of no stated domain is taken to be of a target, unless it is clearly of a source.
        """
        if sample_domain is not None:
            in_target = target_mask(np.zeros(len(reduced)), sample_domain)
        # A row's own squared length is the same for every cluster, and is left out.
        centres = self.centres @ self.source.whitening
        directions = (-2 * self.source.whitening @ centres.T).astype(reduced.dtype)
        handicap = SOURCE_ODDS * self.source.covariance.diagonal().mean() + 1e-9
        offsets = row_products(centres, centres) + handicap * self.is_source
        found = np.empty(len(reduced), np.intp)
        for block in row_blocks(len(reduced), len(centres), CACHE_SIZED):
            distances = reduced[block] @ directions + offsets
            if sample_domain is not None:
                misses = 2 * (in_target[block, None] == self.is_source)
                misses += np.ravel(sample_domain)[block, None] != self.domains
                distances[misses > misses.min(axis=1, keepdims=True)] = np.inf
            found[block] = distances.argmin(axis=1)
        return found

    def class_proba(self, reduced: NDArray, clusters: NDArray) -> NDArray:
        """Return each row's probability of each class, given that it is of a known condition."""
        return unit_sums(self._proba(reduced, clusters, tempered=True)[:, :-1] + 1e-12)

    def known(self, X: NDArray, sample_domain: ArrayLike | None) -> NDArray:
        """Return the probability that each row lies within a cluster of a known condition."""
        reduced = self.reduction(X)
        unknown = self._proba(reduced, self.locate(reduced, sample_domain))[:, -1]
        return (1 - unknown).clip(0, 1) * self._reach.inside(X)

    def _proba(self, reduced: NDArray, clusters: NDArray, tempered: bool = False) -> NDArray:
        """Ask each target's mixture. A row in one of a source's `clusters` gets its class."""
        proba, domains = self.posterior[clusters], self.domains[clusters]
        in_target = ~self.is_source[clusters]
        for domain, match in self.matches.items():
            inside = in_target & (domains == domain)
            mixture = match.mixture.tempered() if tempered else match.mixture
            proba[inside] = mixture.proba(reduced[inside])
        return proba

    def _describe(self, X: NDArray, rows: Rows, reduced: Reduced) -> None:
        """Find the mean and the reach of each cluster in the columns of X, from a sample."""
        size = max(SAMPLE_SIZE, 8 * len(self.centres))
        head = balanced_head(reduced.sets, size)
        target = rows.target[balanced_head(self.labels[rows.target], size)]
        sample = X[np.r_[reduced.chosen[head], target]]
        clusters = np.r_[reduced.sets[head], self.labels[target]]
        sizes = np.bincount(clusters, minlength=len(self.centres))
        self.means = group_sums(sample, clusters, len(sizes)) / np.maximum(sizes, 1)[:, None]
        self.class_means = group_means(self.means[self.is_source], reduced.classes)
        self.has_target_rows = (sizes > 0) & ~self.is_source
        for domain in self.matches:
            own = (self.domains == domain) & ~self.is_source
            seen, absent = own & (sizes > 0), own & (sizes == 0)
            shift = mean_step(self.means[seen], self.posterior[seen, :-1], self.class_means)
            self.means[absent] = self.posterior[absent, :-1] @ self.class_means + shift
        self._reach = Reach(self.reduction, self.class_means, self.means, sample, clusters)


@dataclass(frozen=True, eq=False)
class Matched:
    """A `matching`, its weights, and the reduced rows of the targets, in the order of the fit.

    The `rows` are those of the fit, without the sources that transfer badly.
    """

    matching: Matching
    rows: Rows
    source_weights: NDArray
    view_weights: NDArray
    target: NDArray


def match_domains(
    X: NDArray, rows: Rows, views: Sequence[Any], view_weights: NDArray, priors: Priors
) -> Matched:
    """Match the targets. Several sources or views are first tried, and weighted by the result."""
    sources = np.unique(rows.domains[rows.domains >= 0])
    reduced, misfits = _reduce(X, rows, views, view_weights), np.zeros(max(1, len(sources)))
    if len(rows.target) and len(sources) > 1:
        misfits = np.array([_misfit(source, rows, reduced) for source in sources])
    weights = _weighting.source_weights(misfits)
    if np.ptp(weights):
        # Anchors that stand in for a class count as a source of their own.
        domains = rows.domains[rows.source]
        places = np.where(domains >= 0, np.searchsorted(sources, domains), len(sources))
        kept = _weighting.kept_rows(np.r_[weights, 1], places, rows.codes[rows.source])
        rows = replace(rows, source=rows.source[kept])
        reduced = _reduce(X, rows, views, view_weights)
    best = sources[weights.argmax()] if len(sources) else -1
    matching = Matching(X, rows, reduced, best, priors)
    if len(rows.target) and np.count_nonzero(view_weights) > 1:
        seen = matching.has_target_rows
        facts = matching.class_means, matching.means[seen], matching.posterior[seen, :-1]
        view_weights = _weighting.view_weights(view_weights, views, *facts)
        reduced = _reduce(X, rows, views, view_weights)
        matching = Matching(X, rows, reduced, best, priors)
    return Matched(matching, rows, weights, view_weights, reduced.target)


def _reduce(X: NDArray, rows: Rows, views: Sequence[Any], view_weights: NDArray) -> Reduced:
    n_classes = len(rows.classes)
    domains, places = np.unique(rows.domains[rows.source].clip(-1), return_inverse=True)
    keys, sets = np.unique(places * n_classes + rows.codes[rows.source], return_inverse=True)
    head = balanced_head(sets, max(DOMAIN_SAMPLE, 32 * len(keys)))
    chosen, (target, rest) = rows.source[head], np.split(rows.target, [DOMAIN_SAMPLE])
    every = np.r_[sets[head], len(keys) + np.unique(rows.domains[target], return_inverse=True)[1]]
    reduction, sample = Reduction.fit(X[np.r_[chosen, target]], every, views, view_weights)
    target = np.r_[sample[len(head) :].astype(X.dtype), reduction(X, rest)]
    kinds = domains[keys // n_classes], keys % n_classes
    return Reduced(reduction, sample[: len(head)], target, chosen, sets[head], *kinds)


def _match_each(
    source: Source, rows: Rows, target: NDArray, priors: Priors
) -> Iterator[tuple[NDArray, Match]]:
    """Yield each target's row numbers, and its match."""
    domains = rows.domains[rows.target]
    for domain in np.unique(domains):
        members = rows.target[inside := domains == domain]
        groups = None if rows.groups is None else rows.groups[members]
        yield members, match_target(source, target[inside], rows.codes[members], groups, priors)


def _misfit(domain: float, rows: Rows, reduced: Reduced) -> float:
    """Match the targets to one source alone, and return the mean of what is left.

    A single class or an unknown condition is all but ruled out, as either suits any source alike.
    """
    if not (own := reduced.domains[reduced.sets] == domain).any():
        return np.inf
    classes, codes = np.unique(rows.codes[reduced.chosen[own]], return_inverse=True)
    source = Source(reduced.source[own], codes, np.bincount(codes) / len(codes))
    anchors = np.where(np.isin(rows.codes, classes), np.searchsorted(classes, rows.codes), -1)
    total, priors = 0.0, Priors(single=1e-9, unknown=0)
    for _, match in _match_each(source, replace(rows, codes=anchors), reduced.target, priors):
        shares = np.bincount(match.labels, minlength=len(match.centres)) / len(match.labels)
        partners = source.means[match.posterior[:, :-1].argmax(axis=1)]
        total += len(match.labels) * _weighting.source_misfit(match.centres, partners, shares)
    return total / len(rows.target)


def _source_shifts(means: NDArray, reduced: Reduced, best: float) -> NDArray:
    """Return each source's mean step from the `best` one, over the classes that both have."""
    shifts, in_best = np.zeros_like(means), reduced.domains == best
    for domain in set(reduced.domains[(reduced.domains >= 0) & ~in_best]):
        own = reduced.domains == domain
        pair = reduced.classes[own], reduced.classes[in_best]
        shared, mine, theirs = np.intersect1d(*pair, return_indices=True)
        if len(shared):
            shifts[own] = np.mean(means[own][mine] - means[in_best][theirs], axis=0)
    return shifts
