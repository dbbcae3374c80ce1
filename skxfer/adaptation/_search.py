"""The search for the likely accounts of a target: starts, EM, and a hill climb on the labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from skxfer._utils.arrays import group_means, row_blocks, softmax
from skxfer._utils.kernels import squared_distances
from skxfer.adaptation._clusters import Clusters
from skxfer.adaptation._mixture import EMPTY, Mixture, responsibilities
from skxfer.adaptation._posterior import LEAST_WEIGHT, Model, Partitions, Sample

N_CUTS, N_STEPS, N_CLIMBS = 3, 2, 2  # cuts of the tree that EM refines, its steps, and hill climbs
SHORTLIST = 4  # nearest classes that a component may take in one step of a climb
MOST_ACCOUNTS = 12
LATER_WEIGHT = 1e-3  # of a class that the target lacks, as later rows may be of that class


def likely_accounts(model: Model, clusters: Clusters, places: NDArray[np.intp]) -> Mixture:
    """Search for the accounts of a target. `places` holds the cluster of each row of its sample."""
    members, labels, shares = _starts(model, clusters, places)
    partitions = model.partitions(members)
    for _ in range(N_STEPS):
        means = model.places(partitions, labels)[0]
        members = responsibilities(model.space, means, partitions.weights, model.sample.rows)
        partitions = model.partitions(_at_shares(members, model.sample.shares, shares))
    best = 1 + int(model.log_posterior(partitions, labels)[1:].argmax())
    model = model.with_spreads(partitions.take([0, best]))
    scores = model.log_posterior(partitions, labels)
    found = [(np.arange(len(labels)), labels, scores)]
    # The first partition has one component, which may be of any class. Of the others, those that
    # have as many components as a better one would climb to much the same accounts.
    sizes = np.sum(partitions.weights > LEAST_WEIGHT, axis=1)
    order = 1 + np.argsort(-scores[1:], kind="stable")
    distinct = order[np.sort(np.unique(sizes[order], return_index=True)[1])]
    for place in (0, *distinct[:N_CLIMBS]):
        for met, own in _climb(model, partitions.take([place]), labels[place], scores[place]):
            found.append((np.full(len(met), place), met, own))
    owners, labels, scores = map(np.concatenate, zip(*found, strict=True))
    kept = _distinct(model.sample, partitions.members.argmax(axis=1), owners, labels, scores)
    return _mixture(model, partitions.take(owners[kept]), labels[kept], scores[kept])


def _starts(model: Model, clusters: Clusters, places: NDArray[np.intp]) -> tuple[NDArray, ...]:
    """Return the members, labels and shares of the partitions from which EM starts.

    They are: one component; the best cuts of the clusters' tree; the source's classes where they
    are, and moved to the target's mean; and the anchors' classes where the anchors are.
    """
    sample, means = model.sample, model.space.means
    n_classes = len(means)
    slots = np.arange(2 * n_classes)
    branches, labels = _best_cuts(model, clusters, places, len(slots))
    cuts = (np.r_[0 * branches[:1], branches][:, None, places] == slots[:, None]).astype(float)
    centred = means - model.shares @ means + sample.shares @ sample.rows
    guesses = [centred, means]
    if len(taught := np.unique(codes := sample.codes[sample.codes >= 0])):
        seen = group_means(sample.rows[sample.codes >= 0], np.searchsorted(taught, codes))
        guesses.append(means + np.mean(seen - means[taught], axis=0))
        guesses[-1][taught] = seen
    own = np.tile(np.minimum(slots, n_classes - 1), (len(guesses), 1))
    weights = np.tile(np.pad(model.shares, (0, n_classes)), (len(guesses), 1))
    soft = responsibilities(model.space, np.array(guesses)[:, own[0]], weights, sample.rows)
    members = np.concatenate([cuts, soft])
    shares = members @ sample.shares
    shares[len(cuts)] = weights[0]  # centring is right only if the mix is the source's
    return members, np.concatenate([0 * labels[:1], labels, own]), shares


def _best_cuts(
    model: Model, clusters: Clusters, places: NDArray[np.intp], n_slots: int
) -> tuple[NDArray, NDArray]:
    """Return the branch of each cluster and the label of each branch, for the likeliest cuts."""
    sample, centres = model.sample, model.space(clusters.centres)
    branches, labels = map(np.array, zip(*_cuts(model, centres, clusters, n_slots), strict=True))
    weights, shares = np.bincount(places, sample.weights), np.bincount(places, sample.shares)
    coarse = replace(
        model, sample=Sample(centres, weights, shares, np.full(len(centres), -1), sample.size)
    )
    partitions = coarse.partitions((branches[:, None] == np.arange(n_slots)[:, None]).astype(float))
    best = np.argsort(-coarse.log_posterior(partitions, labels), kind="stable")[:N_CUTS]
    return branches[best], labels[best]


def _cuts(
    model: Model, centres: NDArray, clusters: Clusters, n_slots: int
) -> Iterator[tuple[NDArray, NDArray]]:
    """Cut the tree at many heights, and give each branch a class of its own as far as they go.

    A branch that is left over joins its nearest class. If there is just one, it may be unknown.
    """
    means = model.space.means
    # The first cost assumes no shift. The second is the same for any shift and scale.
    costs = np.array(
        [squared_distances(centres, means), (centres.mean(axis=0) - centres) @ means.T]
    )
    counts = {
        *np.geomspace(1, n_slots, 12).round().tolist(),
        *range(len(means) - 1, len(means) + 2),
    }
    for branches in clusters.cuts(counts):
        inside = branches == np.arange(branches.max() + 1)[:, None]
        for cost in inside / inside.sum(axis=1, keepdims=True) @ costs:
            assigned, classes = linear_sum_assignment(cost)
            for rest in (cost.argmin(axis=1), len(means))[: 1 + (len(cost) == len(means) + 1)]:
                labels = np.zeros(n_slots, np.intp)
                labels[: len(cost)], labels[assigned] = rest, classes
                yield branches, labels


def _at_shares(members: NDArray, of_rows: NDArray, shares: NDArray) -> NDArray:
    """Reweight the components by a few steps of Sinkhorn's iteration, towards these `shares`."""
    weights = np.ones(shares.shape)
    for _ in range(3):
        totals = members @ (of_rows / (weights[:, None] @ members)[:, 0])[:, :, None]
        weights = (shares + 1e-30) / (totals[:, :, 0] + 1e-12)
    members = members * weights[:, :, None] + 1e-30
    return members / members.sum(axis=1, keepdims=True)


def _climb(
    model: Model, partition: Partitions, labels: NDArray, score: float
) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield the labellings of one partition that a hill climb meets, and their scores.

    The last are the neighbours of the best, which hold most of the doubt about it.
    """
    while True:
        met = _neighbours(model, partition, labels)
        blocks = row_blocks(len(met), partition.means.size)
        scores = np.concatenate([model.log_posterior(partition, met[block]) for block in blocks])
        yield met, scores
        if not scores.max() > score + 1e-6:
            return
        labels, score = met[scores.argmax()], scores.max()


def _neighbours(model: Model, partition: Partitions, labels: NDArray) -> NDArray:
    """Relabel one component, swap two classes, or give all one class or each its nearest.

    The last leaves the source's class mix in one step, where each single step would lose.
    """
    used, unknown = np.flatnonzero(partition.weights[0] > EMPTY), len(model.shares)
    expected = model.places(partition, labels[None])[1][0]
    nearest = squared_distances(partition.means[0, used], expected).argsort(axis=1)[:, :SHORTLIST]
    new = np.column_stack([nearest, np.full(len(used), unknown)])[:, :, None]
    old = labels[used, None, None]
    moved = np.where(np.arange(len(labels)) == used[:, None, None], new, labels)
    swapped = np.where(labels == old, new, np.where(labels == new, old, labels))
    single = np.repeat(np.arange(unknown), len(labels))
    each = labels.copy()
    each[used] = squared_distances(partition.means[0, used], model.space.means).argmin(axis=1)
    return np.concatenate([own.reshape(-1, len(labels)) for own in (moved, swapped, single, each)])


def _distinct(
    sample: Sample, components: NDArray, owners: NDArray, labels: NDArray, scores: NDArray
) -> NDArray[np.intp]:
    """Return the places of the likeliest accounts, less those that repeat a better one."""
    order = np.argsort(-scores, kind="stable")[: 8 * MOST_ACCOUNTS]
    order = order[scores[order] > scores[order[0]] + np.log(1e-4)]
    said = np.take_along_axis(labels[order], components[owners[order]], axis=1)
    repeats = np.tril((said[:, None] != said) @ sample.weights < 2 * LEAST_WEIGHT, -1).any(axis=1)
    return order[~repeats][:MOST_ACCOUNTS]


def _mixture(model: Model, partitions: Partitions, labels: NDArray, scores: NDArray) -> Mixture:
    """Add to each account a light component for each class that it lacks."""
    classes = np.tile(np.arange(len(model.shares)), (len(labels), 1))
    in_use = np.where(partitions.shares > EMPTY, labels, -1)
    is_absent = np.all(in_use[:, None] != classes[:, :, None], axis=2)
    return Mixture(
        model.space,
        softmax(scores[None])[0],
        np.concatenate(model.places(partitions, labels), axis=1),
        np.hstack([partitions.shares, LATER_WEIGHT * is_absent]),
        np.hstack([labels, classes]),
    )
