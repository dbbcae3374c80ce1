"""How far a row lies outside every cluster of a fit."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skxfer._utils.arrays import CACHE_SIZED, row_blocks, row_products
from skxfer._utils.kernels import squared_distances
from skxfer.adaptation._kernel import FARTHEST
from skxfer.adaptation._reduction import Reduction

REACH = 4.0  # standard deviations past the usual squared distance at which a row leaves its cluster
GAP_SHARE = 0.3  # of the squared gap between neighbouring classes; a nearer row always stays


class Reach:
    """The ball about each of some `centres` within which the rows `X` of its cluster fall.

    It is measured on all columns, as a new condition may lie outside the axes of the `reduction`.
    `means` are those of the classes.
    """

    def __init__(
        self, reduction: Reduction, means: NDArray, centres: NDArray, X: NDArray, clusters: NDArray
    ) -> None:
        self._reduction = reduction
        self._centres, means = self._scaled(centres), self._scaled(means)
        sizes = np.bincount(clusters, minlength=len(centres))
        steps = X - centres.astype(X.dtype)[clusters]
        steps *= reduction.scales.astype(X.dtype)
        # A new row also carries the error of the centre, which the rows that made it do not.
        squares = row_products(steps, steps) * ((sizes + 1) / np.maximum(sizes - 1, 1))[clusters]
        squares, clusters = squares[sizes[clusters] > 1], clusters[sizes[clusters] > 1]
        usual = squares.sum() / max(1, len(squares))
        totals = np.bincount(clusters, squares, len(sizes))
        self._radii = (totals + usual) / np.where(sizes > 1, sizes + 1, 1)
        spread = np.std(squares / (self._radii[clusters] + 1e-12)) if len(squares) else 0
        gap = np.median(np.sort(squared_distances(means, means))[:, 1])
        self._margins = np.maximum(REACH * spread * self._radii, GAP_SHARE * gap) + 1e-4

    def inside(self, X: NDArray) -> NDArray:
        """Return a score that falls from 1 to 0, and is one half at the edge of the best ball."""
        excess = np.empty(len(X))
        for block in row_blocks(len(X), X.shape[1], CACHE_SIZED):
            distances = squared_distances(self._scaled(X[block]), self._centres)
            excess[block] = np.min((distances - self._radii) / self._margins, axis=1)
        return expit(2 * REACH * (1 - excess))

    def _scaled(self, X: NDArray) -> NDArray:
        with np.errstate(over="ignore"):
            return ((X - self._reduction.mean) * self._reduction.scales).clip(-FARTHEST, FARTHEST)
