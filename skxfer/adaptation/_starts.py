"""Where the loop starts from, and how much its answer from each start counts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import group_means
from skxfer._utils.kernels import nearest
from skxfer._utils.sampling import balanced_head
from skxfer.adaptation._domains import Matched, Sample, Source, mean_shift
from skxfer.adaptation._loop import SETTLED, Loop, Start, shared_labels
from skxfer.adaptation._reduction import Reduction, UnitViews, Views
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


class Target:
    """One target of a fit: the evidence that it gives, and the guesses that the loop starts from.

    `chosen` holds the row numbers of a sample of it, and `rows` their reduced coordinates.
    """

    def __init__(self, matched: Matched, domain: float, chosen: NDArray, rows: NDArray) -> None:
        self.matching, self.sample = matched.matching, matched.sample
        self.source, self.mixture = self.matching.source, self.matching.mixtures[domain]
        given = self.sample.rows
        self.is_member = given.domains[given.target] == domain
        self.chosen, self.rows, self.anchors = chosen, rows, given.codes[chosen]
        self.groups, self.classes = given.groups_of(chosen), np.eye(len(given.classes) + 1)
        # The rows of a group are judged by their mean.
        self.judged = rows if self.groups is None else group_means(rows, self.groups)[self.groups]

    def has_moved(self, X: NDArray) -> bool:
        """Test on all columns. The reduction keeps any gap between means, but drops most noise."""
        reduction, codes = self.matching.reduction, self.source.codes
        head = balanced_head(codes, max(TEST_SIZE, 8 * len(self.source.means)))
        sides = self.sample.chosen[head], self.sample.rows.target[self.is_member][:TEST_SIZE]
        source, target = (reduction.centred(X[side])[0] * reduction.scales for side in sides)
        return is_shifted(source, codes[head], target)

    def guesses(self, has_moved: bool) -> tuple[list[Guess], float]:
        """Return the matcher's guess and that of centring, and the unadapted answer's weight."""
        source, mixture = self.source, self.mixture
        # Anchors that the source gets wrong show a shift. But one class alone shows only its own,
        # which the unadapted answer learns from the anchors.
        several, dissent = 1 - mixture.single, 1 - self._nearest_classes(0)[1]
        seen = variety(source, self.rows) if has_moved else 0
        weight = ADAPTED_WEIGHT * several * max(seen, dissent)

        members = mixture.responsibilities(self.judged)
        labels = shared_labels(members @ self.classes[mixture.labels], self.anchors, self.groups)
        sureness = np.mean((members @ mixture.posterior)[np.arange(len(labels)), labels]) ** 2
        matched = Guess(labels, self._shift(labels), weight * sureness)

        step = self.sample.target[self.is_member].mean(axis=0) - source.shares @ source.means
        labels, agreement = self._nearest_classes(step)
        centred = Guess(labels, step, weight * (1 - sureness) * agreement)

        is_unknown = matched.labels == len(source.means)  # those rows take no part
        matched.labels[is_unknown] = centred.labels[is_unknown] = -1
        return [matched, centred], max(1 - several * dissent, LEAST_WEIGHT)

    def given_by(self, init: Init) -> Guess:
        """Return the guess of the user's `init`."""
        labels = shared_labels(init(self.chosen), self.anchors, self.groups)
        return Guess(labels, self._shift(labels), 1)

    def _shift(self, labels: NDArray) -> NDArray:
        return mean_shift(self.rows, self.classes[labels, :-1], self.source.means)

    def _nearest_classes(self, shift: Any) -> tuple[NDArray, float]:
        """Label the rows less a `shift`, and tell from 0 to 1 how well the anchors agree."""
        labels = nearest(self.judged - shift, self.source.means)[0]
        taught = np.unique(self.anchors[self.anchors >= 0])
        recalls = [np.mean(labels[self.anchors == code] == code) for code in taught]
        agreement = float(np.mean(recalls or 1) ** 2)
        return shared_labels(self.classes[labels], self.anchors, self.groups), agreement


def default_starts(
    X: NDArray, matched: Matched, views: Views, init: Init | None, size: int | None
) -> tuple[list[tuple[Start, Route]], NDArray[np.bool_]]:
    """Return the starts, the unadapted one last, and which clusters' targets have moved.

    Each target gives its own evidence, and at most `size` rows of them all are used.
    """
    matching, sample = matched.matching, matched.sample
    head = balanced_head(matching.labels[sample.rows.target], size)
    chosen, reduced = sample.rows.target[head], sample.target[head]
    has_moved, of_unadapted = np.zeros(len(matching.domains), bool), np.ones(len(matching.domains))
    # There is one line for the matcher's start, or for that of `init`, and one for centring.
    labels, weights = np.full((2, len(head)), -1), np.zeros((2, len(matching.domains)))
    shifts = np.tile(matching.shifts, (2, 1, 1))
    for domain in matching.mixtures:
        inside, clusters = sample.rows.domains[chosen] == domain, matching.domains == domain
        target = Target(matched, domain, chosen[inside], reduced[inside])
        if init:
            guesses, of_unadapted[clusters] = [target.given_by(init)], 0
        else:
            has_moved[clusters] = evidence = target.has_moved(X)
            guesses, of_unadapted[clusters] = target.guesses(evidence)
        for line, guess in enumerate(guesses):
            if guess.weight >= LEAST_WEIGHT:
                labels[line, inside], shifts[line, clusters], weights[line, clusters] = guess
    if np.count_nonzero(labels[0] != labels[1]) <= SETTLED * len(head):
        weights = weights.sum(axis=0, keepdims=True)  # one run serves for both
    starts = []
    for first, shift, weight in zip(labels, shifts, weights, strict=False):
        if (used := first >= 0).any():
            moved = reduced[used] - shift[matching.labels[chosen[used]]]
            start = _adapted_start(matching.source, sample.rows, chosen[used], moved, first[used])
            starts.append((start, Route(weight, shifts=shift)))
    start, reduction = _unadapted_start(X, sample, views, size)
    return [*starts, (start, Route(of_unadapted, reduction))], has_moved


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


def _adapted_start(
    source: Source, rows: Rows, chosen: NDArray, target: NDArray, labels: NDArray
) -> Start:
    """Move each class of the source that has anchors to where the target has that class."""
    anchors, moved = rows.codes[chosen], source.rows.copy()
    for code in np.unique(anchors[anchors >= 0]):
        moved[source.codes == code] += target[labels == code].mean(axis=0) - source.means[code]
    return Start(moved, source.codes, target, labels, anchors, rows.groups_of(chosen))


def _unadapted_start(
    X: NDArray, sample: Sample, views: Views, size: int | None
) -> tuple[Start, Reduction]:
    """Start from the labelled rows alone, in a reduction of their own."""
    if len((rows := sample.rows).target):
        sample = Sample(
            X, replace(rows, target=rows.target[rows.codes[rows.target] >= 0]), views, size
        )
    head = balanced_head(anchors := rows.codes[sample.rows.target], size)
    target = sample.target[head], anchors[head], anchors[head]
    return Start(sample.source, rows.codes[sample.chosen], *target, None), sample.reduction
