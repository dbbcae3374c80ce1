"""The search for the likely labellings of a target's clusters."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from skxfer._arrays import group_means, softmax
from skxfer._blocks import row_blocks
from skxfer._kernels import squared_distances
from skxfer.adaptation._likelihood import SCALES, Model

SHORTLIST = 3  # nearest classes that are tried for a cluster, or for all clusters of one label


def likely_labellings(model: Model) -> tuple[NDArray[np.intp], NDArray]:
    """Return the distinct labellings that a hill climb meets, and the probability of each.

    The last that it meets are the neighbours of the best, which hold most of the doubt about it.
    """
    found: dict[bytes, float] = {}
    trials, best = _starts(model), None
    while True:
        new = [key for key in dict.fromkeys(map(np.ndarray.tobytes, trials)) if key not in found]
        for block in row_blocks(len(new), len(model.centres) * len(model.means)):
            scores = model.log_posterior(_decode(new[block])).tolist()
            found.update(zip(new[block], scores, strict=True))
        before, best = best, max(found, key=found.__getitem__)
        if best == before:
            return _decode(list(found)), softmax(np.array([list(found.values())]))[0]
        trials = _neighbours(model, _decode([best])[0])


def _decode(keys: list[bytes]) -> NDArray[np.intp]:
    return np.frombuffer(b"".join(keys), np.intp).reshape(len(keys), -1)


def _starts(model: Model) -> NDArray[np.intp]:
    """Give all clusters one label, or each its nearest class, or each branch a class."""
    centres, means = model.centres, model.means
    n_clusters, unknown = len(centres), len(means)
    centred = centres - centres.mean(axis=0)
    # The first cost assumes no shift. The second is the same for any shift and scale.
    costs = np.array([squared_distances(centres, means), -centred @ means.T])
    starts = [np.full(n_clusters, label) for label in range(unknown + 1)]
    starts += [*costs.argmin(axis=2), squared_distances(centred, means).argmin(axis=1)]
    members = dict(enumerate(np.eye(n_clusters)))
    for node, (left, right) in enumerate(model.merges, start=n_clusters):
        if len(members) <= unknown + 1:
            branches = np.array(list(members.values()))
            own = branches / branches.sum(axis=1, keepdims=True) @ costs
            starts += list(np.array(list(_assignments(own)))[:, branches.argmax(axis=0)])
        members[node] = members.pop(left) + members.pop(right)
    if (anchored := model.anchors.any(axis=1)).any():
        given = model.anchors.argmax(axis=1)
        starts += [np.where(anchored, given, start) for start in starts]
        starts.append(given[anchored][squared_distances(centres, centres[anchored]).argmin(axis=1)])
    return np.array(starts, np.intp)


def _assignments(costs: NDArray) -> Iterator[NDArray]:
    """Give each branch a class of its own, at the least of each of the `costs`.

    A branch that is left over joins its nearest class. Then each in turn is tried as unknown.
    """
    n_branches, n_classes = costs.shape[1:]
    tried = list(costs)
    if n_branches > n_classes:
        tried += [np.column_stack([costs[-1], 1e6 * (1 - 2 * one)]) for one in np.eye(n_branches)]
    for cost in tried:
        labels = cost.argmin(axis=1)
        assigned, classes = linear_sum_assignment(cost)
        labels[assigned] = classes
        yield labels


def _neighbours(model: Model, labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Relabel one cluster, or all clusters of one label, or swap two labels."""
    n_clusters, unknown = len(labels), len(model.means)
    used, places = np.unique(labels, return_inverse=True)
    seen, known = group_means(model.centres, places), used < unknown
    # A class is expected at the common shift, and half way to where it is seen if it is seen.
    expected = SCALES[len(SCALES) // 2] * model.means
    if known.any():
        expected += np.mean(seen[known] - expected[used[known]], axis=0)
        expected[used[known]] = (expected[used[known]] + seen[known]) / 2
    nearest = squared_distances(np.concatenate([model.centres, seen]), expected).argsort(axis=1)
    options = np.column_stack([nearest[:, :SHORTLIST], np.full(len(nearest), unknown)])[:, :, None]
    chosen = np.concatenate([np.eye(n_clusters, dtype=bool), labels == used[:, None]])
    moved = np.where(chosen[:, None], options, labels)
    swapped = np.where(labels == options[n_clusters:], used[:, None, None], moved[n_clusters:])
    trials = moved, swapped, nearest[:n_clusters, 0]
    return np.concatenate([part.reshape(-1, n_clusters) for part in trials])
