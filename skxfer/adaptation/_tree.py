"""Ward's tree of some rows, and what each branch separates."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform


class Tree:
    """Built from each view's squared `distances`, summed at their `scales`.

    Nodes are the rows and then the branches. `sides` holds each branch's two nodes, and `sizes`
    each node's rows. Results have the view as their first axis.
    """

    def __init__(self, distances: NDArray, scales: NDArray) -> None:
        self._distances, self._total = distances, np.tensordot(scales, distances, 1)
        self.n_rows = len(self._total)
        merges = linkage(np.sqrt(squareform(self._total, checks=False)), "ward")
        self.sides = merges[:, :2].astype(int)
        members = np.eye(2 * self.n_rows - 1, self.n_rows)
        for node, (left, right) in enumerate(self.sides.tolist(), start=self.n_rows):
            members[node] = members[left] + members[right]
        self.sizes = members.sum(axis=1)
        self._shares = members / self.sizes[:, None]
        self._to_rows = self._shares @ distances
        self._variances = np.einsum("vnr,nr->vn", self._to_rows, self._shares) / 2

    def gaps(self) -> NDArray:
        """Return the squared distance between the centres of each branch's sides."""
        left, right = self.sides.T
        across = np.einsum("vnr,nr->vn", self._to_rows[:, left], self._shares[right])
        return across - self._variances[:, self.sides].sum(axis=2)

    def noise(self, cap: NDArray) -> NDArray:
        """Return each node's variance, or that shown by its rows' neighbours, up to `cap`."""
        # Among many rows, the very nearest are often windows that overlap.
        rank = min(2, (self.n_rows - 1) // 60)
        others = self._total + np.diag(np.full(self.n_rows, np.inf))
        nearest = np.argpartition(others, rank, axis=1)[:, rank]
        of_rows = self._distances[:, np.arange(self.n_rows), nearest]
        of_rows -= np.minimum(of_rows, of_rows[:, nearest]) / 2  # the neighbour's part
        own = self._variances * self.sizes / np.maximum(self.sizes - 1, 1)
        return np.maximum(np.minimum(of_rows, cap) @ self._shares.T, np.minimum(own, cap))

    def variance_across(self, gaps: NDArray) -> NDArray:
        """Return the pooled variance of each branch's sides along the line between them."""
        along = (self._to_rows[:, self.sides[:, 0]] - self._to_rows[:, self.sides[:, 1]]) / 2
        shares = self._shares[self.sides]
        means, squares = (np.einsum("vnr,nsr->vns", x, shares) for x in (along, along**2))
        scatter = np.sum((squares - means**2) * self.sizes[self.sides], axis=2)
        return scatter / (gaps + 1e-12) / np.maximum(self.sizes[self.n_rows :] - 2, 1)

    def cut(self, ratios: NDArray, limit: int) -> NDArray[np.intp]:
        """Cut each branch whose ratio exceeds 1, and all above it, into `limit` parts at most."""
        sides, heights = self.sides.tolist(), [0.0] * self.n_rows
        for ratio, (left, right) in zip(ratios.tolist(), sides, strict=True):
            heights.append(max(ratio, heights[left], heights[right]))
        level = max(1.0, sorted(heights)[-min(limit, len(heights))])
        part = list(range(len(heights)))
        for node in reversed(range(self.n_rows, len(heights))):
            if heights[node] <= level:
                left, right = sides[node - self.n_rows]
                part[left] = part[right] = part[node]
        return np.unique(part[: self.n_rows], return_inverse=True)[1]
