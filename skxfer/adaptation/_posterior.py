"""The model of a target, and the posterior probability of an account of it.

A target is a mixture of Gaussian components. In the coordinates of a :class:`Space`::

    a component's mean = ρ · the mean of its class + a shift + a deviation of its own

All components share the shift. An unknown condition counts as one more class, whose mean lies amid
the others. A *partition* deals the rows out to components, a *labelling* gives each component a
class, and an *account* is a partition with a labelling.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, logsumexp

from skxfer._utils.arrays import group_means, row_products, unit_sums
from skxfer.adaptation._source import Source, Space

# Windows of one recording are not independent, and recordings of one condition differ. So the mean
# of a whole target is taken to have at least this error, however many rows it has.
ERROR_VARIANCE = 0.0008
# The priors on the means: Gaussian for ρ and the deviations, and Student's t for the shift
SCALE, SCALE_VARIANCE = 0.8, 0.016  # below one, as not all that sets a class apart carries over
DEVIATION_VARIANCE = 0.024
SHIFT_VARIANCE, SHIFT_POWER = 0.03, 4.5
# The priors on a labelling, as log odds
SEVERAL_CLASSES = -6.3  # times the log of the number of classes, as there are many such labellings
SAME_MIX = 7.7  # times the same, if the classes have the source's shares
MIX_TOLERANCE = 0.0014  # the squared Hellinger distance from those shares that takes away one
REPEATED_CLASS = -4.6  # each time that the further components of classes double in number
# The likelihood of an anchor in a component of another class. One anchor a class then overrules any
# match, and yet a wrong one among several is not worth a component of its own.
MISLABELLED = 1e-13
LEAST_WEIGHT = 0.02  # of a component that counts as present


class Priors(NamedTuple):
    """The probabilities that a target has a single class, and that it has an unknown condition."""

    single: float
    unknown: float


@dataclass(frozen=True, eq=False)
class Sample:
    """Some `rows` of a target. Their `weights` and their `shares` each sum to one.

    A row's share is the part of the target that it stands for. Its weight in the likelihood is
    higher if its cluster is small, so that a rare fault has a say. `codes` holds the class of each
    anchor, and -1 for the other rows. `size` is the number of rows in the whole target.
    """

    rows: NDArray
    weights: NDArray
    shares: NDArray
    codes: NDArray
    size: int


class Partitions(NamedTuple):
    """Several partitions of a sample. The first axis runs over them, the next over components.

    `members` holds each row's probability of each component. `weights`, `shares` and `means` are
    the components' totals, and `fits` the log likelihoods of the rows about those means.
    """

    members: NDArray
    weights: NDArray
    shares: NDArray
    means: NDArray
    fits: NDArray

    def take(self, places: NDArray | list[int]) -> Self:
        """Return the partitions at some places."""
        return type(self)(*(values[places] for values in self))


class Regression(NamedTuple):
    """Each account's ρ and shift, and its components' deviations with their precisions."""

    scales: NDArray
    shifts: NDArray
    deviations: NDArray
    precisions: NDArray


@dataclass(frozen=True, eq=False)
class Model:
    """The model of one target's `sample`.

    `spreads` raises the log odds of a target that is one class alone; see :meth:`with_spreads`.
    """

    space: Space
    source: Source
    sample: Sample
    priors: Priors
    spreads: NDArray | float = 0.0

    @property
    def shares(self) -> NDArray:
        """The share of each class in the source."""
        return self.source.shares

    @cached_property
    def class_means(self) -> NDArray:
        """The mean of each class, and last that of an unknown condition."""
        return np.concatenate([self.space.means, 0 * self.space.means[:1]])

    @cached_property
    def error(self) -> float:
        """The variance of the mean of the whole target, along one direction."""
        return ERROR_VARIANCE + 1 / (self.sample.size * self.space.precision)

    def partitions(self, members: NDArray) -> Partitions:
        """Sum up the components that have these `members`, as the M step of EM does."""
        rows, weights = self.sample.rows, self.sample.weights
        totals = members @ weights + 1e-9
        sums = members.reshape(-1, len(rows)) @ (weights[:, None] * rows)
        means = sums.reshape(*totals.shape, -1) / totals[:, :, None]
        squares = np.sum(weights @ rows**2) - np.einsum("pk,pkd,pkd->p", totals, means, means)
        # Each mean fits a part of the noise, as in Akaike's criterion.
        squares += np.sum(totals > LEAST_WEIGHT, axis=1) * self.space.noise / len(rows)
        # With these entropies, cutting one Gaussian in two gains nothing.
        entropy = np.sum(totals * np.log(totals), axis=1)
        entropy -= np.sum(members * np.log(members + 1e-30), axis=1) @ weights
        fits = (entropy / self.space.precision - squares / 2) / self.error
        return Partitions(members, totals, members @ self.sample.shares, means, fits)

    def with_spreads(self, partitions: Partitions) -> Self:
        """Allow for classes that are wider than the others, given one component and then several.

        Several components fit one wide class better than a single component does. What they gain on
        a class's own rows in the source is therefore no evidence against that class alone.
        """
        weights, precision = partitions.weights[1], self.space.precision
        steps = partitions.means[1] - weights @ partitions.means[1]
        products = steps @ self.space.matrix.T @ self.source.residuals.T / np.sqrt(self.space.size)
        offsets = np.log(weights) - precision * row_products(steps, steps) / 2
        gains = logsumexp(precision * products + offsets[:, None], axis=0)
        spreads = group_means(gains[:, None], self.source.codes)[:, 0] / (precision * self.error)
        most = max(0, partitions.fits[1] - partitions.fits[0])
        return replace(self, spreads=np.append(spreads.clip(0, most), 0))

    def log_posterior(self, partitions: Partitions, labels: NDArray) -> NDArray:
        """Score labellings: one for each of the `partitions`, or any number for a single one."""
        scales, shifts, deviations, precisions = self.regress(partitions, labels)
        squares = row_products(precisions, np.einsum("akd,akd->ak", deviations, deviations))
        squares += (scales - SCALE) ** 2 / SCALE_VARIANCE
        of_shifts = SHIFT_POWER * np.log1p(row_products(shifts, shifts) / SHIFT_VARIANCE)
        scores = partitions.fits - squares / 2 - of_shifts + self._log_prior(partitions, labels)
        if (anchors := np.flatnonzero(self.sample.codes >= 0)).size:
            agrees = labels[:, :, None] == self.sample.codes[anchors]
            scores += np.log(
                np.sum(agrees * partitions.members[:, :, anchors], 1) + MISLABELLED
            ).sum(1)
        return scores

    def regress(self, partitions: Partitions, labels: NDArray) -> Regression:
        """Regress the components' means on those of their classes, by weighted least squares."""
        precisions = 1 / (DEVIATION_VARIANCE + self.error / partitions.weights)
        centring, classes = unit_sums(precisions)[:, None], self.class_means[labels]
        middle, of_classes = centring @ partitions.means, centring @ classes
        seen, classes = partitions.means - middle, classes - of_classes
        products, squares = (
            np.sum(precisions * np.einsum("akd,akd->ak", own, classes), 1)
            for own in (seen, classes)
        )
        scales = (products + SCALE / SCALE_VARIANCE) / (squares + 1 / SCALE_VARIANCE)
        shifts = middle[:, 0] - scales[:, None] * of_classes[:, 0]
        deviations = seen - scales[:, None, None] * classes
        return Regression(scales, shifts, deviations, np.broadcast_to(precisions, labels.shape))

    def places(self, partitions: Partitions, labels: NDArray) -> tuple[NDArray, NDArray]:
        """Return where each account expects its components, and where the classes.

        A component of few rows is drawn towards its class.
        """
        scales, shifts, deviations, precisions = self.regress(partitions, labels)
        doubted = self.error / partitions.weights * precisions
        components = partitions.means - doubted[:, :, None] * deviations
        return components, scales[:, None, None] * self.space.means + shifts[:, None]

    def _log_prior(self, partitions: Partitions, labels: NDArray) -> NDArray:
        """Favour a single class, or else the source's class mix among the known conditions."""
        classes = (labels[:, :, None] == np.arange(len(self.shares) + 1)).astype(float)
        present = (partitions.weights[:, None] @ classes)[:, 0] > LEAST_WEIGHT
        n_classes = present.sum(axis=1)
        repeats = np.maximum(np.sum(partitions.weights > LEAST_WEIGHT, axis=1) - n_classes, 0)
        shares = unit_sums((partitions.shares[:, None] @ classes)[:, 0, :-1] + 1e-12)
        hellinger, size = 1 - np.sqrt(shares) @ np.sqrt(self.shares), np.log(len(self.shares))
        mix = SEVERAL_CLASSES * size + np.logaddexp(0, SAME_MIX * size - hellinger / MIX_TOLERANCE)
        single, unknown = logit(self.priors).clip(-1e6, 1e6)
        mix = np.where(n_classes == 1, single + np.sum(present * self.spreads, axis=1), mix)
        return mix + REPEATED_CLASS * np.log2(1 + repeats) + unknown * present[:, -1]
