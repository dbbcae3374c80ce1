"""Cutting a target into more clusters than it has conditions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from skxfer._arrays import group_means
from skxfer._kernels import nearest, squared_distances

SAMPLE_SIZE = 256


@dataclass(frozen=True, eq=False)
class Clusters:
    """`labels` holds the cluster of every row, and `sizes` and `residuals` describe a sample.

    `merges` is the rest of Ward's tree. Each joins two clusters into one with the next number.
    """

    centres: NDArray
    labels: NDArray[np.intp]
    sizes: NDArray
    residuals: NDArray
    merges: list[list[int]]


def find_clusters(rows: NDArray, groups: NDArray | None, n_clusters: int) -> Clusters:
    """Cluster shuffled `rows` by Ward's method. The rows of one group count as one, their mean."""
    place_of_row: NDArray | slice = slice(None)
    if groups is not None:
        _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
        place_of_row = np.argsort(np.argsort(first))[codes]  # their names must not set their order
        rows = group_means(rows, place_of_row)
    sample = rows[: max(SAMPLE_SIZE, 4 * n_clusters)].astype(float)
    found, merges = _cut_ward_tree(sample, n_clusters)
    labels, distances = nearest(rows, centres := group_means(sample, found))
    # A rare condition may have no row in the sample, so the farthest rows join it.
    if len(far := np.flatnonzero(distances > 2 * distances[: len(sample)].max())):
        sample = np.concatenate([sample, rows[far[np.argsort(-distances[far])[:n_clusters]]]])
        found, merges = _cut_ward_tree(sample, n_clusters)
        labels = nearest(rows, centres := group_means(sample, found))[0]
    residuals = sample - centres[found]
    return Clusters(centres, labels[place_of_row], np.bincount(found), residuals, merges)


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
