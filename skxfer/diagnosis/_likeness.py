"""Evidence from likeness: which labelled recordings a segment resembles.

Likeness carries a label between two conditions of one machine, and means nothing between machines.
So it comes with a trust: the probability that the source is of the segment's own machine.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skxfer._utils.arrays import unit_sums
from skxfer._utils.kernels import squared_distances
from skxfer.adaptation import MKJDAClassifier
from skxfer.adaptation._loop import class_proba
from skxfer.diagnosis._recordings import Measured
from skxfer.metrics import correlation_shift_samples
from skxfer.signal import FingerprintTransformer, Measurement

# Log odds of one machine: a constant, and the weights of the best correlation of the resonances and
# of the lines. ``benchmarks/verdicts.py trust`` fits them.
SAME_MACHINE = (-3.4, 6.5, 13.9)
SAME_POINT = 3.0  # more, if the other recordings of its point are surely of that machine
MOST_TRUST = 0.95  # so that what stands out can outweigh any likeness
OTHER_SPEED = 1.1  # more than slip and a nominal speed's error
MAX_SEGMENTS, MAX_RECORDS = 8, 200  # in a fit: of one recording, and of one point

Piece = tuple[Measured, Measurement]  # a recording, and one of its segments


class Resemblance(NamedTuple):
    """The probability of each class with and without adaptation, and how far to trust them."""

    proba: NDArray
    unadapted: NDArray
    is_novel: bool
    trust: float

    @property
    def is_changed(self) -> bool:
        """Whether adaptation gives another class."""
        return bool(self.proba.argmax() != self.unadapted.argmax())


class Layout(NamedTuple):
    """What recordings must share to be likened: a band in Hz, and channels or 0 for their mean."""

    band: int
    n_channels: int

    @classmethod
    def of(cls, r: Measured) -> "Layout":
        """Return all that a recording has."""
        # The band is rounded down, so that rates which differ in their last digits share one.
        band = int(min(r.segments[0].edges[-1], 6000) // 256 * 256)
        is_whole = all(segment.is_alive.all() for segment in r.running)
        return cls(band, len(r.units) * is_whole)

    def shared_with(self, other: "Layout") -> "Layout":
        """Return what both have."""
        return Layout(min(self.band, other.band), self.n_channels * (self.n_channels == other[1]))


class Fit(NamedTuple):
    """A classifier, the fingerprints that it was fitted on, and which of those are novel.

    Those that are `trusted` are surely of the source's machine. `mean_trust` is the target's.
    """

    classifier: Any
    fingerprints: NDArray
    is_novel: NDArray[np.bool_]
    trusted: NDArray
    mean_trust: float = 0.0


class Source:
    """The labelled segments that cover one layout, and the Pipeline that is fitted on them."""

    def __init__(
        self, labelled: Sequence[tuple[Measured, int]], layout: Layout, steps: Any
    ) -> None:
        covering = [(r, code) for r, code in labelled if Layout.of(r).band >= layout.band]
        segments, self.groups = _some_segments([r for r, _ in covering])
        self.y, self.layout = np.array([code for _, code in covering])[self.groups], layout
        self.features, self.classifier = map(clone, steps)
        self.fingerprint = self._fitted(FingerprintTransformer(), segments)
        is_default = repr(self.features) == repr(FingerprintTransformer())
        self.features = self.fingerprint if is_default else self._fitted(self.features, segments)
        self.X, fingerprints = self.transform(segments)
        spectra = [self.fingerprint.short_spectra(segment) for _, segment in segments]
        self.spectra, self.spectra_y = np.vstack(spectra), self.y.repeat([len(s) for s in spectra])
        if isinstance(self.classifier, MKJDAClassifier):
            self.classifier.set_params(unlabeled=-1)
            if self.classifier.views is None and hasattr(self.features, "views_"):
                self.classifier.set_params(views=self.features.views_)
                if self.classifier.view_weights is None:
                    self.classifier.set_params(view_weights=self.features.view_weights_)
        classifier, none = clone(self.classifier).fit(self.X, self.y), np.zeros(len(self.y), bool)
        self.unadapted = Fit(classifier, fingerprints, none, fingerprints)

    def _fitted(self, features: Any, segments: Sequence[Piece]) -> Any:
        if isinstance(features, FingerprintTransformer):
            features.set_params(max_frequency=min(features.max_frequency, self.layout.band))
            features.set_params(pool_channels=features.pool_channels or not self.layout.n_channels)
        return features.fit(_samples(features, segments), self.y)

    def transform(self, segments: Sequence[Piece]) -> tuple[NDArray, NDArray]:
        """Return the classifier's row and the fingerprint of each segment."""
        fingerprints = self.fingerprint.transform(_samples(self.fingerprint, segments))
        if self.features is self.fingerprint:
            return fingerprints, fingerprints
        return self.features.transform(_samples(self.features, segments)), fingerprints

    def correlations(self, fingerprints: NDArray, trusted: NDArray) -> NDArray:
        """Return the best correlation of resonances and of lines, less what chance gives."""
        views = self.fingerprint.views_[:2]
        best = [np.max(fingerprints[:, view] @ trusted[:, view].T, axis=1) for view in views]
        # The channels of one recording are much alike, so only one's width tells what chance gives.
        widths = np.array([view.stop - view.start for view in views])
        return np.transpose(best) - 3 / np.sqrt(widths / (self.layout.n_channels or 1))

    def trust(self, fingerprints: NDArray, fit: Fit) -> NDArray:
        """Return the probability that each fingerprint is of the source's machine."""
        odds = self.correlations(fingerprints, fit.trusted) @ SAME_MACHINE[1:]
        return MOST_TRUST * expit(SAME_MACHINE[0] + odds + SAME_POINT * fit.mean_trust)

    def adapted(self, target: Sequence[Measured], anchors: Sequence[int]) -> Fit:
        """Fit to one point. `anchors` holds each recording's class, or -1."""
        segments, owner = _some_segments(target)
        (X, fingerprints), known = self.transform(segments), np.array(anchors)[owner]
        trust = self.trust(fingerprints, self.unadapted)
        if trust.max() < 0.01 or not isinstance(self.classifier, MKJDAClassifier):
            return self.unadapted
        # Each band of speeds is a domain, with a shift of its own.
        speeds = np.array([r.running[0].evidence.rpm or 0 for r in target])
        steps = np.unique(speeds)
        bands = np.searchsorted(steps[1:][steps[1:] > OTHER_SPEED * steps[:-1]], speeds, "right")
        classifier = clone(self.classifier).fit(
            np.concatenate([self.X, X]),
            np.r_[self.y, known],
            sample_domain=np.r_[np.ones(len(self.y)), -1 - bands[owner]],
            anchors=np.r_[np.zeros(len(self.y), bool), known >= 0],
            groups=np.r_[self.groups, len(self.groups) + owner],
        )
        return Fit(
            classifier,
            np.concatenate([self.unadapted.fingerprints, fingerprints]),
            np.r_[self.unadapted.is_novel, classifier.predict_novelty(X) & (known < 0)],
            # A fault can change a spectrum beyond recognition, but for the lines of its own point.
            np.concatenate([self.unadapted.trusted, fingerprints[trust > 0.9]]),
            trust.mean(),
        )

    def resemblances(self, segments: Sequence[Piece], fit: Fit) -> Iterator[Resemblance]:
        """Liken each segment. It is novel if the nearest one in the fit was."""
        X, fingerprints = self.transform(segments)
        unadapted = _proba(self.unadapted.classifier, X)
        proba = unadapted if fit is self.unadapted else _proba(fit.classifier, X)
        is_novel = fit.is_novel[squared_distances(fingerprints, fit.fingerprints).argmin(axis=1)]
        return map(Resemblance, proba, unadapted, is_novel, self.trust(fingerprints, fit))

    def shifts(self, recordings: Sequence[Measured]) -> list[NDArray]:
        """Return the correlation shift of each recording's short log spectra from the source's."""
        spectra = [np.vstack([*map(self.fingerprint.short_spectra, r.running)]) for r in recordings]
        every = correlation_shift_samples(self.spectra, np.vstack(spectra), y_source=self.spectra_y)
        return np.split(every, np.cumsum([len(rows) for rows in spectra])[:-1])


class Likeness:
    """A source, and its adaptation to each point of each machine.

    Recordings with a lower rate or other channels get a fit of their own, so that they take nothing
    from the rest. With fewer than two classes the band is empty, and nothing is likened.
    """

    def __init__(self, source: Sequence[Measured], classes: list[Hashable], steps: Any) -> None:
        self.classes, self.steps = classes, steps
        self.labelled = [(r, classes.index(r.label)) for r in source]
        # The widest band in which every class has a recording
        bands = [max(Layout.of(r).band for r in source if r.label == c) for c in classes]
        counts = {Layout.of(r).n_channels for r in source}
        n_channels = counts.pop() if len(counts) == 1 else 0
        self.layout = Layout(min(bands) if len(classes) > 1 else 0, n_channels)
        self.sources: dict[Layout, Source] = {}
        self.fits: dict[tuple[Layout, Hashable], Fit] = {}

    def adapt(self, target: Sequence[Measured]) -> None:
        """Adapt to each point's unlabelled recordings. Its labelled ones are anchors."""
        for layout, place, group in self._groups(target):
            recordings = group[:: -(-len(group) // MAX_RECORDS)]
            codes = [-1 if r.label is None else self.classes.index(r.label) for r in recordings]
            if -1 in codes:
                self.sources[layout] = self.source(layout)
                self.fits[layout, place] = self.sources[layout].adapted(recordings, codes)
        if not self.sources and self.layout.band:
            self.sources[self.layout] = self.source(self.layout)

    def compare(self, recordings: Sequence[Measured]) -> dict[Measurement, Resemblance]:
        """Liken each running segment of each recording. No recording affects another."""
        found: dict[Measurement, Resemblance] = {}
        for layout, place, group in self._groups(recordings):
            source, segments = self.source(layout), [(r, s) for r in group for s in r.running]
            fit = self.fits.get((layout, place), source.unadapted)
            measurements = [segment for _, segment in segments]
            found.update(zip(measurements, source.resemblances(segments, fit), strict=True))
        return found

    def shifts(self, recordings: Sequence[Measured]) -> Iterator[NDArray]:
        """Yield `Source.shifts` for the recordings that can be likened, in any order."""
        unplaced = [replace(r, machine=None, point=None) for r in recordings]
        for layout, _, group in self._groups(unplaced):
            yield from self.source(layout).shifts(group)

    def rows(self, recordings: Sequence[Measured]) -> NDArray:
        """Return the mean of each recording's rows, in the layout that all of the fit's share."""
        source = self.source(reduce(Layout.shared_with, self.sources))
        rows = (source.transform([(r, s) for s in r.running or r.segments]) for r in recordings)
        return np.array([X.mean(axis=0) for X, _ in rows])

    def pipelines(self) -> Iterator[tuple[Hashable, Pipeline]]:
        """Yield the unadapted steps under None, and each place's. Wider bands come last."""
        fits = {(layout, None): source.unadapted for layout, source in self.sources.items()}
        for (layout, place), fit in sorted((fits | self.fits).items(), key=lambda pair: pair[0][0]):
            features = self.sources[layout].features
            yield place, Pipeline([("features", features), ("classifier", fit.classifier)])

    def source(self, layout: Layout) -> Source:
        """Return the source in a layout. One that the fit did not meet is made but not kept."""
        return self.sources.get(layout) or Source(self.labelled, layout, self.steps)

    def _groups(
        self, recordings: Sequence[Measured]
    ) -> list[tuple[Layout, Hashable, list[Measured]]]:
        """Group the recordings that can be likened by their layout and their place."""
        groups = defaultdict(list)
        for r in recordings if self.layout.band else ():
            layout = self.layout.shared_with(Layout.of(r))
            if r.running and layout.band:
                groups[layout, r.place].append(r)
        return [(*key, group) for key, group in groups.items()]


def _samples(features: Any, segments: Sequence[Piece]) -> list[Any]:
    """Return the measurements for a fingerprint, and for other features the segments' samples."""
    if isinstance(features, FingerprintTransformer):
        return [segment for _, segment in segments]
    return [r.pieces[r.segments.index(segment)] for r, segment in segments]


def _some_segments(recordings: Sequence[Measured]) -> tuple[list[Piece], NDArray]:
    """Return some running segments of each recording, and the position of each one's recording."""
    chosen = [r.running[:: -(-len(r.running) // MAX_SEGMENTS)] for r in recordings]
    owner = np.repeat(np.arange(len(recordings)), [len(some) for some in chosen])
    return [(r, s) for r, some in zip(recordings, chosen, strict=True) for s in some], owner


def _proba(model: Any, X: NDArray) -> NDArray:
    if isinstance(model, MKJDAClassifier):
        # A recording gives few rows. From so few the classifier seldom proves a shift, and keeps
        # the unadapted answer. So its vote only tempers the posterior of its matcher.
        votes, posterior = class_proba(model, X) + 0.01, model.matcher_.predict_proba(X) + 0.01
        return unit_sums(votes**0.25 * posterior**1.5)
    return class_proba(model, X)
