"""The matcher's model of one target, and the search for its likely hypotheses.

A target is a mixture of Gaussian components. In the coordinates of a :class:`Space`::

    a component's mean = ρ · the mean of its class + a shift + a deviation of its own

All components share the shift. An unknown condition counts as one more class, whose mean lies amid
the others. The target is first cut into many small clusters. A *hypothesis* joins those into
components, and gives each component a class.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform
from scipy.special import logit, softmax

from skxfer._utils.arrays import group_means, row_products, shrunk_whitening
from skxfer._utils.kernels import nearest, squared_distances

TREE_SIZE = 256  # rows in Ward's tree
OUTSIDE_WEIGHT = 0.2  # of a squared distance in the directions that part no classes
LEAST_VARIANCE = 0.005  # along one direction, so that no row is ever quite sure of its class
# Windows of one recording are not independent, and recordings of one condition differ. So the mean
# of a whole target is taken to have at least this error, however many rows it has.
ERROR_VARIANCE = 0.0008
# The priors on the means: Gaussian for ρ and the deviations, and Student's t for the shift
SCALE, SCALE_VARIANCE = 0.8, 0.016  # below one, as not all that sets a class apart carries over
DEVIATION_VARIANCE = 0.024
SHIFT_VARIANCE, SHIFT_POWER = 0.03, 4.5
# The priors on the labels, as log odds
SEVERAL_CLASSES = -6.3  # times the log of the number of classes, as there are many such labellings
SAME_MIX = 7.7  # times the same, if the classes have the source's shares
MIX_TOLERANCE = 0.0014  # the squared Hellinger distance from those shares that takes away one
REPEATED_CLASS = -4.6  # each time that the further components of classes double in number
# The log likelihood of all of a class's anchors in components of other classes. One anchor a class
# then overrules any match, and yet a wrong one among several is not worth a component of its own.
MISLABELLED = -30.0
MOST_ANCHORS = 10  # of a class that count as independent, as they are often of one recording
TEMPERATURE = 4.0  # divides the log posterior, as the model is only roughly true


class Clusters:
    """Many small clusters of a target's shuffled `rows`, by Ward's method after a `whitening`.

    They have `centres`, and a `covariance` within them. Each row has one of the `labels`.
    """

    def __init__(self, rows: NDArray, whitening: NDArray, n_clusters: int) -> None:
        whitened = rows @ whitening
        chosen = np.arange(min(len(rows), max(TREE_SIZE, 4 * n_clusters)))
        self._grow(whitened[chosen], n_clusters)
        self.labels, distances = nearest(whitened, group_means(whitened[chosen], self._leaves))
        # A rare condition may have no row in the tree, so the farthest rows join it.
        if len(far := np.flatnonzero(distances > 2 * distances[chosen].max())):
            chosen = np.r_[chosen, far[np.argsort(-distances[far])[:n_clusters]]]
            self._grow(whitened[chosen], n_clusters)
            self.labels = nearest(whitened, group_means(whitened[chosen], self._leaves))[0]
        self.labels[chosen] = self._leaves
        self.centres = group_means(rows, self.labels)
        residuals = rows[chosen] - self.centres[self._leaves]
        self.covariance = residuals.T @ residuals / max(1, len(chosen) - len(self.centres))

    def branches(self, count: int) -> NDArray[np.intp]:
        """Return each cluster's branch, where the tree has at most `count` of them."""
        branches = np.empty(len(self.centres), np.intp)
        branches[self._leaves] = self._cut(min(count, len(branches)))
        return np.unique(branches, return_inverse=True)[1]

    def _grow(self, rows: NDArray, n_clusters: int) -> None:
        distances = np.sqrt(squareform(squared_distances(rows, rows), checks=False))
        self._tree = linkage(distances, "ward") if len(rows) > 1 else None
        self._leaves = self._cut(n_clusters)

    def _cut(self, count: int) -> NDArray[np.intp]:
        if self._tree is None:
            return np.zeros(1, np.intp)
        # In SciPy 1.13, the criterion "maxclust" misses the right cut near both ends of the tree.
        height = self._tree[-count, 2] if count <= len(self._tree) else 0
        return np.unique(fcluster(self._tree, height, "distance"), return_inverse=True)[1]


class Space:
    """Coordinates in which the class `means` have a mean of zero and a variance near one.

    A direction counts for less if the source or the target is noisy along it, as their covariances
    within classes and clusters show. It also does if it parts no classes, because a new sensor
    moves rows mostly there.

    `noise` is the variance within the classes, summed over all directions. `variance` is that along
    one of the directions that part the classes.
    """

    def __init__(self, means: NDArray, of_source: NDArray, of_target: NDArray) -> None:
        whitening = shrunk_whitening(of_source + of_target)
        self.origin = means.mean(axis=0)
        means = (means - self.origin) @ whitening
        variances, axes = np.linalg.eigh(means @ means.T)
        kept = variances > 1e-10 * variances[-1]
        span = means.T @ (axes[:, kept] / np.sqrt(variances[kept]))
        noise = whitening.T @ of_source @ whitening
        between, within = np.sum(means**2) / len(means), np.trace(noise) + 1e-12
        inside = np.sum(span * (noise @ span)) + 1e-12
        # Classes whose means all but coincide must not magnify every distance.
        unit = between + 0.05 * (between + within)
        outside = np.sqrt(OUTSIDE_WEIGHT)
        matrix = outside * whitening + (1 - outside) * (whitening @ span) @ span.T
        self.matrix, self.means = matrix / np.sqrt(unit), means / np.sqrt(unit)
        self.noise = (inside + OUTSIDE_WEIGHT * (within - inside)) / unit
        self.variance = inside / unit / max(1, span.shape[1])

    def __call__(self, rows: NDArray) -> NDArray:
        """Return the coordinates of reduced rows."""
        return (rows - self.origin) @ self.matrix


class Match(NamedTuple):
    """The likeliest hypothesis: each cluster's component, and each component's class and share.

    `posterior` holds each component's probability of each class, and last of an unknown condition,
    over all hypotheses. `single` is the highest probability that the whole target is a given class.
    """

    components: NDArray[np.intp]
    labels: NDArray[np.intp]
    shares: NDArray
    posterior: NDArray
    single: float


class Priors(NamedTuple):
    """The probabilities that a target has a single class, and that it has an unknown condition."""

    single: float
    unknown: float


class Partition(NamedTuple):
    """The `components` of the clusters, and what each of those holds.

    `log_likelihood` is that of the rows about the components' `means`.
    """

    components: NDArray[np.intp]
    weights: NDArray
    shares: NDArray
    means: NDArray
    anchors: NDArray
    log_likelihood: float


@dataclass(eq=False)
class Model:
    """The model of a target's `clusters`, whose points are each the mean of `size` rows.

    `anchors` counts those of each class in each cluster. `shares` are the source's classes'.
    """

    space: Space
    clusters: Clusters
    size: float
    anchors: NDArray
    shares: NDArray
    priors: Priors

    def __post_init__(self) -> None:
        self.centres = self.space(self.clusters.centres)
        self.means = np.r_[self.space.means, 0 * self.space.means[:1]]
        self.sizes = np.bincount(self.clusters.labels)
        # A small cluster weighs more than its share, so that a rare fault has a say.
        self.weights = self.sizes / (self.sizes + self.sizes.mean())
        self.weights /= self.weights.sum()
        self.n_anchors = self.anchors.sum(axis=0)
        self.anchors = self.anchors / self.n_anchors.clip(1)
        self.variance = self.space.variance / self.size + LEAST_VARIANCE
        self.error = ERROR_VARIANCE + self.variance / self.sizes.sum()

    def match(self) -> Match:
        """Score the hypotheses that the search proposes."""
        # Of the hypotheses that give each cluster the same class, the best stands for all.
        found: dict[bytes, tuple] = {}

        def consider(partition: Partition, labellings: Iterable[NDArray[np.intp]]) -> None:
            for labels in labellings:
                score, key = self._log_posterior(partition, labels), labels[partition.components]
                if score > found.get(key.tobytes(), (-np.inf,))[0]:
                    found[key.tobytes()] = score, key, partition, labels

        for partition in map(self._partition, self._cuts()):
            consider(partition, self._labellings(partition))
        # Any one component of the best so far may be an unknown condition.
        *_, partition, labels = max(found.values(), key=lambda entry: entry[0])
        consider(partition, np.where(np.eye(len(labels)), len(self.shares), labels))
        scores, classes, partitions, labellings = zip(*found.values(), strict=True)
        weights, best = softmax(np.divide(scores, TEMPERATURE)), int(np.argmax(scores))
        posterior = np.tensordot(weights, np.eye(len(self.means))[np.array(classes)], 1)
        components, shares = partitions[best].components, partitions[best].shares
        members = np.eye(len(shares))[components].T * self.sizes / self.sizes.sum()
        single = weights[np.ptp(classes, axis=1) == 0].max()
        return Match(
            components, labellings[best], shares, members @ posterior / shares[:, None], single
        )

    def _cuts(self) -> Iterator[NDArray[np.intp]]:
        """Cut the tree at many heights, and at each near the number of classes.

        Classes that overlap are no branches of it. So the clusters are also joined by their nearest
        class, with the target centred on the source.
        """
        n_classes = len(self.shares)
        counts = {*np.geomspace(1, 2 * n_classes, 12).round(), *range(n_classes - 1, n_classes + 2)}
        yield from (self.clusters.branches(int(count)) for count in sorted(counts))
        centred = self.centres - np.average(self.centres, 0, self.sizes)
        classes = nearest(centred + self.shares @ self.space.means, self.space.means)[0]
        yield np.unique(classes, return_inverse=True)[1]

    def _labellings(self, partition: Partition) -> Iterator[NDArray[np.intp]]:
        """Give each component a class of its own as far as they go, or else its nearest.

        If just one component is left over, it may be unknown.
        """
        means, unknown = self.space.means, len(self.shares)
        if len(partition.means) == 1:
            yield from np.arange(unknown)[:, None]
            return
        # The first cost assumes no shift. The second is the same for any shift and scale.
        centred = partition.means - partition.weights @ partition.means
        for cost in squared_distances(partition.means, means), -centred @ means.T:
            cost = cost + MISLABELLED * partition.anchors
            yield (closest := cost.argmin(axis=1))
            assigned, classes = linear_sum_assignment(cost)
            for rest in (closest, unknown)[: 1 + (len(cost) == unknown + 1)]:
                labels = np.full(len(cost), rest)
                labels[assigned] = classes
                yield labels

    def _partition(self, components: NDArray[np.intp]) -> Partition:
        members = np.eye(components.max() + 1)[components].T
        weights = members @ self.weights
        means = members * self.weights @ self.centres / weights[:, None]
        steps = self.centres - means[components]
        # Each mean fits a part of the noise, as in Akaike's criterion.
        fitted = len(means) * self.space.noise / self.size / min(self.sizes.sum(), TREE_SIZE)
        squares = self.weights @ row_products(steps, steps) + fitted
        # With the entropy of the weights, cutting one Gaussian in two gains nothing.
        log_likelihood = (self.variance * weights @ np.log(weights) - squares / 2) / self.error
        shares = members @ self.sizes / self.sizes.sum()
        return Partition(components, weights, shares, means, members @ self.anchors, log_likelihood)

    def _log_posterior(self, partition: Partition, labels: NDArray[np.intp]) -> float:
        """Regress the components' means on those of their classes, and add the priors."""
        precisions = 1 / (DEVIATION_VARIANCE + self.error / partition.weights)
        centring, classes = precisions / precisions.sum(), self.means[labels]
        middle, of_classes = centring @ partition.means, centring @ classes
        seen, classes = partition.means - middle, classes - of_classes
        scale = (precisions @ row_products(seen, classes) + SCALE / SCALE_VARIANCE) / (
            precisions @ row_products(classes, classes) + 1 / SCALE_VARIANCE
        )
        shift, deviations = middle - scale * of_classes, seen - scale * classes
        return float(
            partition.log_likelihood
            - precisions @ row_products(deviations, deviations) / 2
            - (scale - SCALE) ** 2 / SCALE_VARIANCE / 2
            - SHIFT_POWER * np.log1p(shift @ shift / SHIFT_VARIANCE)
            + self._log_likelihood_of_anchors(partition, labels)
            + self._log_prior(partition, labels)
        )

    def _log_likelihood_of_anchors(self, partition: Partition, labels: NDArray[np.intp]) -> float:
        """An anchor lies in its class, and is the likelier at its place the smaller the class is.

        Without the second part, healthy anchors would favour calling the whole target healthy.
        """
        members = labels[:, None] == np.arange(len(self.shares))
        agreeing, shares = np.sum(partition.anchors * members, axis=0), partition.shares @ members
        counts = np.minimum(self.n_anchors, MOST_ANCHORS)
        misplaced = partition.anchors.sum() - agreeing.sum()
        return MISLABELLED * misplaced - counts * agreeing @ np.log(shares + 1e-9)

    def _log_prior(self, partition: Partition, labels: NDArray[np.intp]) -> float:
        """Favour a single class, or else the source's class mix among the known conditions."""
        shares = np.bincount(labels, partition.shares, len(self.means))
        single, unknown = logit(self.priors).clip(-1e6, 1e6)
        n_classes, size = np.count_nonzero(shares), np.log(len(self.shares))
        hellinger = 1 - np.sqrt(shares[:-1] / (shares[:-1].sum() or 1)) @ np.sqrt(self.shares)
        mix = SEVERAL_CLASSES * size + np.logaddexp(0, SAME_MIX * size - hellinger / MIX_TOLERANCE)
        repeats = REPEATED_CLASS * np.log2(1 + len(labels) - n_classes)
        return (single if n_classes == 1 else mix) + repeats + unknown * (shares[-1] > 0)
