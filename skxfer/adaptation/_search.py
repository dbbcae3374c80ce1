"""The search for the likely labellings of the target's clusters."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from skxfer._arrays import group_means
from skxfer._blocks import row_blocks
from skxfer._kernels import squared_distances
from skxfer.adaptation._likelihood import Model

TEMPER = 6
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
            found.update(zip(new[block], model.log_posterior(_decode(new[block])), strict=True))
        if best == (best := max(found, key=found.__getitem__)):
            return _decode(list(found)), softmax(np.array(list(found.values())) / TEMPER)
        trials = _neighbours(model, _decode([best])[0])


def _decode(keys: list[bytes]) -> NDArray[np.intp]:
    return np.frombuffer(b"".join(keys), np.intp).reshape(len(keys), -1)


def _starts(model: Model) -> NDArray[np.intp]:
    """Give all clusters one label, or each its nearest class, or each branch its own class."""
    centres, means = model.centres, model.means
    n_clusters, unknown = len(centres), len(means)
    centred = centres - centres.mean(axis=0)
    costs = np.array([squared_distances(centres, means), -centred @ means.T])
    starts = [np.full(n_clusters, label) for label in range(unknown + 1)]
    starts += [*costs.argmin(axis=2), squared_distances(centred, means).argmin(axis=1)]
    members = dict(enumerate(np.eye(n_clusters)))
    merges = linkage(centres, "ward")[:-1, :2].astype(int).tolist() if n_clusters > 1 else []
    for step in range(len(merges) + 1):
        if len(members) <= unknown + 1:
            branches = np.array(list(members.values()))
            for cost in branches / branches.sum(axis=1, keepdims=True) @ costs:
                labels = np.full(len(branches), unknown)
                assigned, classes = linear_sum_assignment(cost)
                labels[assigned] = classes
                starts.append(labels[branches.argmax(axis=0)])
        if step < len(merges):
            members[n_clusters + step] = members.pop(merges[step][0]) + members.pop(merges[step][1])
    if (anchored := model.anchors.any(axis=1)).any():
        given = model.anchors.argmax(axis=1)
        starts += [np.where(anchored, given, start) for start in starts]
        starts.append(given[anchored][squared_distances(centres, centres[anchored]).argmin(axis=1)])
    return np.array(starts, np.intp)


def _neighbours(model: Model, labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Relabel one cluster, or all clusters of one label, or swap two labels."""
    n_clusters, unknown = len(labels), len(model.means)
    used, places = np.unique(labels, return_inverse=True)
    seen, known = group_means(model.centres, places), used < unknown
    # Where each class is expected: as far as it was seen there, and else at the common shift
    expected = 0.6 * model.means
    if known.any():
        expected += np.mean(seen[known] - expected[used[known]], axis=0)
        expected[used[known]] = (expected[used[known]] + seen[known]) / 2
    distances = squared_distances(np.r_[model.centres, seen], expected)
    options = np.c_[distances.argsort(axis=1)[:, :SHORTLIST], np.full(len(distances), unknown)]
    chosen = np.r_[np.eye(n_clusters, dtype=bool), labels == used[:, None]]
    moved = np.where(chosen[:, None], options[:, :, None], labels)
    swapped = np.where(
        labels == options[n_clusters:, :, None], used[:, None, None], moved[n_clusters:]
    )
    trials = moved, swapped, options[:n_clusters, 0]
    return np.concatenate([part.reshape(-1, n_clusters) for part in trials])
