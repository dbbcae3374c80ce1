"""One target's conditions, matched to the source's classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import group_means
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._clusters import Clusters, find_clusters
from skxfer.adaptation._mixture import Mixture, responsibilities
from skxfer.adaptation._posterior import LEAST_WEIGHT, Model, Priors, Sample
from skxfer.adaptation._search import likely_accounts
from skxfer.adaptation._source import Source

SAMPLE_SIZE = 192
PLAUSIBLE, SURE = 0.25, 0.8  # posterior probabilities


@dataclass(frozen=True, eq=False)
class Match:
    """The `mixture` of a target, and the components of its likeliest account, as clusters.

    The clusters have reduced `centres`, and a `posterior` probability of each class and last of an
    unknown condition. Those with rows are followed by the expected places of the classes that the
    target lacks. `labels` holds the cluster of each row.

    A target `is_undecided` if it may well be a single class, but is not surely one of them: it has
    several components, or a second account is plausible too. It cannot show a shift then.
    """

    mixture: Mixture
    centres: NDArray
    posterior: NDArray
    labels: NDArray[np.intp]
    is_undecided: bool


def match_target(
    source: Source, rows: NDArray, codes: NDArray, groups: NDArray | None, priors: Priors
) -> Match:
    """Match a target's shuffled `rows`. The rows of one group count as one, their mean.

    `codes` holds the class of each anchor, and -1 for the other rows.
    """
    n_rows, place_of_row = len(rows), np.arange(len(rows))
    if groups is not None:
        _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
        place_of_row = np.argsort(np.argsort(first))[numbers]  # names must not set their order
        rows, of_rows, codes = group_means(rows, place_of_row), codes, np.full(len(first), -1)
        np.maximum.at(codes, place_of_row, of_rows)
    clusters = find_clusters(rows, source.whitening, 2 * len(source.means) + 8)
    space = source.space(clusters.covariance, n_rows / len(rows))
    chosen, weights, shares = _choose_rows(clusters, codes)
    sample = Sample(space(rows[chosen]), weights, shares, codes[chosen], len(rows))
    model = Model(space, source, sample, priors)
    mixture = likely_accounts(model, clusters, clusters.labels[chosen])

    best = mixture.best()
    members = responsibilities(space, best.means, best.weights, space(clusters.centres))[0]
    components = np.unique(members.argmax(axis=0), return_inverse=True)[1]
    inside = (
        components[clusters.labels[chosen]] == np.arange(components.max() + 1)[:, None]
    ) * shares
    inside /= inside.sum(axis=1, keepdims=True)
    proba = mixture.proba(rows[chosen])
    centres, posterior = _with_absent_classes(source, inside @ rows[chosen], inside @ proba)
    is_undecided = not np.any(codes >= 0) and _is_undecided(mixture)
    labels = components[clusters.labels][place_of_row]
    return Match(mixture, centres, posterior, labels, is_undecided)


def mean_step(rows: NDArray, proba: NDArray, means: NDArray) -> NDArray:
    """Return the mean step to `rows` from the `means` of the classes that `proba` gives them."""
    return (proba.sum(axis=1) @ rows - proba.sum(axis=0) @ means) / (proba.sum() + 1e-9)


def _choose_rows(clusters: Clusters, codes: NDArray) -> tuple[NDArray[np.intp], NDArray, NDArray]:
    """Return the places of some rows of every cluster and some anchors, with weights and shares."""
    anchors, size = np.flatnonzero(codes >= 0), max(SAMPLE_SIZE, 3 * len(clusters.centres))
    chosen = np.union1d(
        balanced_head(clusters.labels, size), anchors[balanced_head(codes[anchors], size // 3)]
    )
    sizes, own = np.bincount(clusters.labels), clusters.labels[chosen]
    shares = (sizes / np.bincount(own))[own] / sizes.sum()
    weights = shares / (sizes + sizes.mean())[own]
    return chosen, weights / weights.sum(), shares


def _with_absent_classes(
    source: Source, centres: NDArray, posterior: NDArray
) -> tuple[NDArray, NDArray]:
    """Add a cluster for each class that the target lacks, at the shift that the others show."""
    shift = mean_step(centres, posterior[:, :-1], source.means)
    absent = np.flatnonzero(posterior[:, :-1].sum(axis=0) < 0.5)
    return (
        np.concatenate([centres, source.means[absent] + shift]),
        np.concatenate([posterior, np.eye(posterior.shape[1])[absent]]),
    )


def _is_undecided(mixture: Mixture) -> bool:
    top = np.take_along_axis(mixture.labels, mixture.weights.argmax(axis=1)[:, None], axis=1)
    is_single = np.sum(mixture.weights * (mixture.labels == top), axis=1) > 0.99
    single, is_split = mixture.chances[is_single], np.sum(mixture.weights[0] > LEAST_WEIGHT) > 1
    has_rival = np.any(mixture.chances[1:] > PLAUSIBLE)
    return bool(single.sum() > PLAUSIBLE and single.max() < SURE and (is_split or has_rival))
