"""Where the loop starts from, and how much its answer from each start counts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import group_means
from skxfer._utils.kernels import nearest
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._loop import SETTLED, Loop, Start, shared_labels
from skxfer.adaptation._matching import Matched, Sample, mean_shift
from skxfer.adaptation._reduction import UnitViews, Views
from skxfer.adaptation._rows import Rows
from skxfer.adaptation._shift import is_shifted, variety

TEST_SIZE = 192  # rows of each domain in the test for a shift
ADAPTED_WEIGHT = 2.2  # of both adapted answers together, against 1 for the unadapted
LEAST_WEIGHT = 0.05  # below which a start is not worth a run
ROWS_A_LANDMARK = 12  # of each domain, for the published method; more no longer move the embedding

Init = Callable[[NDArray], NDArray]  # gives the class probabilities of some row numbers


class Route(NamedTuple):
    """How rows reach the answer from one start, and what `weights` that has in each cluster.

    They go through the start's own `reduction`. If it has none they go through the matcher's, and
    lose the `shifts` of their clusters.
    """

    weights: NDArray
    reduction: Callable[[NDArray], NDArray] | None = None
    shifts: Any = None

    def __call__(self, X: NDArray, reduced: NDArray, clusters: NDArray) -> NDArray:
        """Return the coordinates of rows `X`, which the matcher has `reduced` and located."""
        if self.reduction:
            return self.reduction(X)
        return reduced - self.shifts.astype(reduced.dtype)[clusters]


class Guess(NamedTuple):
    """First `labels` for one target, the `shift` that goes with them, and their `weight`."""

    labels: NDArray
    shift: NDArray
    weight: float


class Starts:
    """The starts of the default method, on at most `size` rows of the targets.

    Each target is asked for its own evidence. `is_shifted` tells, for each of the matcher's
    clusters, whether its target has moved.
    """

    def __init__(self, X: NDArray, matched: Matched, init: Init | None, size: int | None) -> None:
        self.X, self.size, (self.matching, self.sample, *_) = X, size, matched
        rows, domains = self.sample.rows, self.matching.domains
        head = balanced_head(self.matching.labels[rows.target], size)
        self.chosen, self.target = rows.target[head], self.sample.target[head]
        self.anchors, self.clusters = rows.codes[self.chosen], self.matching.labels[self.chosen]
        self.is_shifted, self.of_unadapted = np.zeros(len(domains), bool), np.ones(len(domains))
        # There is one line for the matcher's start, or for that of `init`, and one for centring.
        self.labels, self.weights = np.full((2, len(head)), -1), np.zeros((2, len(domains)))
        self.shifts = np.tile(self.matching.shifts, (2, 1, 1))
        for domain in self.matching.mixtures:
            inside, clusters = rows.domains[self.chosen] == domain, domains == domain
            if init:
                guesses, self.of_unadapted[clusters] = [self._given(init, inside)], 0
            else:
                self.is_shifted[clusters] = has_moved = self._has_moved(domain)
                guesses, self.of_unadapted[clusters] = self._guesses(domain, inside, has_moved)
            for line, guess in enumerate(guesses):
                if guess.weight >= LEAST_WEIGHT:
                    self.labels[line, inside], self.shifts[line, clusters] = guess[:2]
                    self.weights[line, clusters] = guess.weight

    def adapted(self) -> Iterator[tuple[Start, Route]]:
        """Yield the starts that have a weight. Two with the same labels are one."""
        source, weights = self.matching.source, self.weights
        if np.count_nonzero(self.labels[0] != self.labels[1]) <= SETTLED * len(self.chosen):
            weights = weights.sum(axis=0, keepdims=True)
        for labels, shifts, weight in zip(self.labels, self.shifts, weights, strict=False):
            if (used := labels >= 0).any():
                target, labels = (self.target - shifts[self.clusters])[used], labels[used]
                kept = ~self._overruled(target, labels)[source.codes]
                facts = labels, self.anchors[used], self.sample.rows.groups_of(self.chosen[used])
                yield (
                    Start(source.rows[kept], source.codes[kept], target, *facts),
                    Route(weight, shifts=shifts),
                )

    def unadapted(self, views: Views) -> tuple[Start, Route]:
        """Return the start that knows the labelled rows alone, as a fit without a target does."""
        sample, rows = self.sample, self.sample.rows
        if len(rows.target):
            labelled = replace(rows, target=rows.target[rows.codes[rows.target] >= 0])
            sample = Sample(self.X, labelled, views, self.size)
        head = balanced_head(anchors := rows.codes[sample.rows.target], self.size)
        target = sample.target[head], anchors[head], anchors[head], None
        start = Start(sample.source, rows.codes[sample.chosen], *target)
        return start, Route(self.of_unadapted, sample.reduction)

    def _has_moved(self, domain: float) -> bool:
        """Test on all columns. The reduction keeps any gap between means, but drops most noise."""
        rows, source, reduction = self.sample.rows, self.matching.source, self.matching.reduction
        head = balanced_head(source.codes, max(TEST_SIZE, 8 * len(rows.classes)))
        sides = (
            self.sample.chosen[head],
            rows.target[rows.domains[rows.target] == domain][:TEST_SIZE],
        )
        of_source, of_target = (reduction.centred(self.X[i])[0] * reduction.scales for i in sides)
        return is_shifted(of_source, source.codes[head], of_target)

    def _guesses(
        self, domain: float, inside: NDArray, has_moved: bool
    ) -> tuple[list[Guess], float]:
        """Return the matcher's guess and that of centring, and the unadapted answer's weight."""
        source, mixture, rows = (
            self.matching.source,
            self.matching.mixtures[domain],
            self.sample.rows,
        )
        target, anchors = self.target[inside], self.anchors[inside]
        groups, classes = rows.groups_of(self.chosen[inside]), np.eye(len(rows.classes) + 1)
        places = np.unique(anchors[anchors >= 0], return_inverse=True)[1]
        judged = target if groups is None else group_means(target, groups)[groups]

        def nearest_classes(shift: Any) -> tuple[NDArray, float]:
            """Label the target less a shift, and tell how well that agrees with the anchors."""
            labels = nearest(judged - shift, source.means)[0]
            hits = np.bincount(places, (labels == anchors)[anchors >= 0]) / np.bincount(places)
            return shared_labels(classes[labels], anchors, groups), np.mean(hits) ** 2 if len(
                hits
            ) else 1.0

        # Anchors that the source gets wrong show a shift. But one class alone shows only its own,
        # which the unadapted answer learns from the anchors.
        several, dissent = 1 - mixture.single, 1 - nearest_classes(0)[1]
        weight = several * max(has_moved and variety(source.rows, source.codes, target), dissent)
        members = mixture.responsibilities(judged)
        labels = shared_labels(members @ classes[mixture.labels], anchors, groups)
        sureness = np.mean((members @ mixture.posterior)[np.arange(len(labels)), labels]) ** 2
        shift = mean_shift(target, classes[labels, :-1], source.means)
        labels[is_unknown := labels == len(rows.classes)] = -1  # those rows take no part
        step = self.sample.target[rows.domains[rows.target] == domain].mean(axis=0)
        step -= source.shares @ source.means
        centred, agreement = nearest_classes(step)
        centred[is_unknown] = -1
        weights = ADAPTED_WEIGHT * weight * np.array([sureness, (1 - sureness) * agreement])
        return [*map(Guess, (labels, centred), (shift, step), weights)], max(
            1 - several * dissent, LEAST_WEIGHT
        )

    def _given(self, init: Init, inside: NDArray) -> Guess:
        chosen, means = self.chosen[inside], self.matching.source.means
        labels = shared_labels(
            init(chosen), self.anchors[inside], self.sample.rows.groups_of(chosen)
        )
        return Guess(labels, mean_shift(self.target[inside], np.eye(len(means))[labels], means), 1)

    def _overruled(self, target: NDArray, labels: NDArray) -> NDArray[np.bool_]:
        """Flag the source's classes that lie where anchors show another, and have anchors too."""
        source, (present, codes) = self.matching.source, np.unique(labels, return_inverse=True)
        places = group_means(target, codes) @ source.whitening
        there = present[nearest(source.means @ source.whitening, places)[0]]
        is_taught = np.isin(classes := np.arange(len(source.means)), self.anchors)
        return is_taught & is_taught[there] & (there != classes)


def published_start(
    X: NDArray, rows: Rows, views: Views, init: Init | None, loop: Loop, n_clusters: int
) -> tuple[Start, Route]:
    """Return the paper's start, with no shift removed and no first labels but those of `init`."""
    size = loop.n_landmarks and ROWS_A_LANDMARK * loop.n_landmarks
    source, target = rows.source[balanced_head(rows.codes[rows.source], size)], rows.target[:size]
    scaled = UnitViews(X[np.r_[source, target]], views, standardise=loop.kernel_weights is not None)
    anchors, groups = rows.codes[target], rows.groups_of(target)
    labels = shared_labels(init(target), anchors, groups) if init and len(target) else anchors
    start = Start(scaled(X[source]), rows.codes[source], scaled(X[target]), labels, anchors, groups)
    return start, Route(np.ones(n_clusters), scaled)
