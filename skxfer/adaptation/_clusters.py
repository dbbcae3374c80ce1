"""Cutting a target into more clusters than it has conditions."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from skxfer._utils.arrays import group_means
from skxfer._utils.kernels import nearest, squared_distances

SAMPLE_SIZE = 256


@dataclass(frozen=True, eq=False)
class Clusters:
    """The cluster of every row among the `labels`, and the clusters' `centres`.

    `covariance` is that within the clusters. `merges` is the rest of Ward's tree: each joins two
    clusters into one with the next number.
    """

    centres: NDArray
    labels: NDArray[np.intp]
    covariance: NDArray
    merges: list[list[int]]

    def cuts(self, counts: Container[float]) -> Iterator[NDArray[np.intp]]:
        """Yield the branch of each cluster, wherever the tree has one of these `counts` of them."""
        nodes = np.arange(n_clusters := len(self.centres))
        for done in range(n_clusters):
            if n_clusters - done in counts:
                yield np.unique(nodes, return_inverse=True)[1]
            for child in self.merges[done] if done < len(self.merges) else ():
                nodes[nodes == child] = n_clusters + done


def find_clusters(rows: NDArray, whitening: NDArray, n_clusters: int) -> Clusters:
    """Cluster shuffled `rows` by Ward's method, with distances taken after the `whitening`."""
    whitened = rows @ whitening.astype(rows.dtype)
    chosen = np.arange(min(len(rows), max(SAMPLE_SIZE, 4 * n_clusters)))
    found, merges = _cut_ward_tree(whitened[chosen].astype(float), n_clusters)
    labels, distances = nearest(whitened, group_means(whitened[chosen], found))
    # A rare condition may have no row in the sample, so the farthest rows join it.
    if len(far := np.flatnonzero(distances > 2 * distances[chosen].max())):
        chosen = np.r_[chosen, far[np.argsort(-distances[far])[:n_clusters]]]
        found, merges = _cut_ward_tree(whitened[chosen].astype(float), n_clusters)
        labels = nearest(whitened, group_means(whitened[chosen], found))[0]
    labels[chosen] = found
    centres = group_means(rows[chosen], found)
    residuals = rows[chosen] - centres[found]
    covariance = residuals.T @ residuals / max(1, len(chosen) - len(centres))
    return Clusters(centres, labels, covariance, merges)


def _cut_ward_tree(rows: NDArray, n_clusters: int) -> tuple[NDArray[np.intp], list[list[int]]]:
    """Return each row's cluster, and the merges above the cut."""
    if (n_rows := len(rows)) == 1:
        return np.zeros(1, np.intp), []
    n_clusters = min(n_clusters, n_rows)
    distances = np.sqrt(squareform(squared_distances(rows, rows), checks=False))
    tree = linkage(distances, "ward")[:, :2].astype(int)
    below, above = tree[: n_rows - n_clusters].tolist(), tree[n_rows - n_clusters :]
    nodes, merges = np.unique(above, return_inverse=True)
    labels = dict(zip(nodes.tolist(), range(n_clusters), strict=False))
    for node, (left, right) in reversed(list(enumerate(below, start=n_rows))):
        labels[left] = labels[right] = labels[node]
    return np.array([labels[row] for row in range(n_rows)]), merges.reshape(-1, 2).tolist()
