"""How a pass turns its scores into the target's next labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skxfer._utils.arrays import CACHE_SIZED, group_means, row_blocks, softmax, unit_sums
from skxfer._utils.kernels import squared_distances

SCORE_SPREAD = 3.0  # to which a row's log probabilities are damped, so that labels can still move
MATCH_WEIGHT = 0.2  # the power of the match's probabilities, which are too sure
FIRST_WEIGHT = 0.5  # the power of the first labels, as a prior in every pass
N_NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Labelling:
    """What is known of the targets' `rows` before the passes.

    Each has its `first` class probabilities, which stay if it is `fixed`. It has the probability of
    being `known`, and one of the `groups` if there are any. `shares` pairs the rows of each target
    with the class shares that it is expected to have. `anchors` holds the class of each anchor, and
    -1 for the other rows.
    """

    rows: NDArray
    first: NDArray
    fixed: NDArray
    known: NDArray
    groups: NDArray | None
    shares: list[tuple[NDArray, NDArray]]
    anchors: NDArray[np.intp]

    def revised(self, scores: NDArray) -> Self:
        """Weigh the first labels against the `scores` of a classifier of the labelled rows.

        The match takes the classes for round, and that classifier knows their shapes. So it decides
        where classes overlap. Between separate clusters the match is so sure that it prevails.
        """
        prior = MATCH_WEIGHT * np.log(self.first + 1e-30)
        return replace(self, first=self._with_prior(scores, prior))

    def next(self, scores: NDArray) -> NDArray:
        """Return labels that agree with the `scores`, the first labels, shares and neighbours."""
        proba = self._with_prior(scores, FIRST_WEIGHT * np.log(self.first + 0.01))
        return self._held(_sharpened(self._smoothed(proba)))

    def _with_prior(self, scores: NDArray, prior: NDArray) -> NDArray:
        damping = max(1, scores.std(axis=1).mean() / SCORE_SPREAD)
        proba = softmax(scores / damping + prior)
        for members, shares in self.shares:
            proba[members] = _to_shares(proba[members], shares)
        return self._held(proba)

    def _held(self, proba: NDArray) -> NDArray:
        return np.where(self.fixed[:, None], self.first, proba)

    def _smoothed(self, proba: NDArray) -> NDArray:
        """Average probabilities within groups, or else propagate them among neighbours."""
        if self.groups is not None:
            return group_means(proba, self.groups)[self.groups]
        sure = proba.max(axis=1) > 0.5
        if np.all(sure & (proba.argmax(axis=1) == self.first.argmax(axis=1))):
            return proba  # nothing is in dispute, so the neighbours need not be found
        smoothed = proba
        for _ in range(3):
            smoothed = 0.8 * (self._neighbours @ smoothed) + 0.2 * proba
        return smoothed

    @cached_property
    def _neighbours(self) -> sparse.csr_array:
        """The matrix that averages a row with its nearest, and with those to which it is so."""
        rows, k = self.rows.astype(np.float32), min(N_NEIGHBOURS, len(self.rows) // 8)
        near = np.empty((len(rows), k + 1), np.intp)
        for block in row_blocks(len(rows), len(rows), CACHE_SIZED):
            near[block] = squared_distances(rows[block], rows).argpartition(k, axis=1)[:, : k + 1]
        starts, shape = np.arange(0, near.size + 1, k + 1), (len(rows), len(rows))
        graph = sparse.csr_array((np.ones(near.size), near.ravel(), starts), shape)
        graph = graph + graph.T
        return sparse.diags_array(1 / graph.sum(axis=1)) @ graph


def _sharpened(proba: NDArray) -> NDArray:
    """Square probabilities, so that a class's mean owes little to the rows of other classes."""
    return unit_sums(proba**2 + 1e-12)


def _to_shares(proba: NDArray, shares: NDArray) -> NDArray:
    """Reweight the classes by a few steps of Sinkhorn's iteration, towards these `shares`.

    Left free, a pass would deal the edge of a large class out to an absent one, and the next pass
    would draw more rows after it.
    """
    weights = np.ones(len(shares))
    for _ in range(5):
        weights = shares / ((1 / (proba @ weights)) @ proba)
        weights /= weights.max()
    return unit_sums(proba * weights)
