"""Cutting a target into more clusters than it has conditions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from skxfer._arrays import group_means
from skxfer._kernels import nearest, squared_distances

SAMPLE_SIZE = 256


@dataclass(frozen=True, eq=False)
class Clusters:
    """`labels` holds the cluster of every row. The rest describes the sample that was clustered."""

    centres: NDArray
    labels: NDArray[np.intp]
    sizes: NDArray
    residuals: NDArray


def find_clusters(rows: NDArray, groups: NDArray | None, n_clusters: int) -> Clusters:
    """Cluster shuffled `rows` by Ward's method. The rows of one group count as one, their mean."""
    place_of_row: NDArray | slice = slice(None)
    if groups is not None:
        _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
        place_of_row = np.argsort(np.argsort(first))[codes]  # their names must not set their order
        rows = group_means(rows, place_of_row)
    sample = rows[: max(SAMPLE_SIZE, 4 * n_clusters)].astype(float)
    centres, found = _ward(sample, n_clusters)
    labels, distances = nearest(rows, centres)
    # A rare condition may have no row in the sample, so the farthest rows join it.
    if len(far := np.flatnonzero(distances > 2 * distances[: len(sample)].max())):
        sample = np.r_[sample, rows[far[np.argsort(-distances[far])[:n_clusters]]]]
        centres, found = _ward(sample, n_clusters)
        labels = nearest(rows, centres)[0]
    return Clusters(centres, labels[place_of_row], np.bincount(found), sample - centres[found])


def _ward(rows: NDArray, n_clusters: int) -> tuple[NDArray, NDArray[np.intp]]:
    found = np.arange(len(rows))
    if len(rows) > n_clusters:
        distances = np.sqrt(squareform(squared_distances(rows, rows), checks=False))
        found = fcluster(linkage(distances, "ward"), n_clusters, "maxclust") - 1
    return group_means(rows, found), found
