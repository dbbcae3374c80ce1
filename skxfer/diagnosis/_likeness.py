"""Evidence from likeness: which labelled recordings a segment resembles.

Likeness carries a label between two conditions of one machine, and means nothing between machines.
So it comes with a trust: the probability that the source is of the segment's own machine.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skxfer._kernels import squared_distances
from skxfer.adaptation import MKJDAClassifier
from skxfer.diagnosis._record import Record
from skxfer.metrics import correlation_shift_samples
from skxfer.signal import FingerprintTransformer, Measurement

# Log odds of one machine: a constant, and the weights of the best correlation of the resonances and
# of the lines. ``benchmarks/decision.py`` fits them.
SAME_MACHINE = (-3.4, 6.7, 13.8)
BESIDE = 3.0  # more, if all that was fitted beside the segment is surely of that machine
MOST_TRUST = 0.95  # so that clear impacts outweigh any likeness
OTHER_SPEED = 1.1  # more than slip and a nominal speed's error
MAX_SEGMENTS, MAX_RECORDS = 8, 200  # in a fit: of one recording, and of one point
BAND_STEP = 256  # Hz, so that rates which differ in their last digits share a band

Segment = tuple[Record, Measurement]


class Resemblance(NamedTuple):
    """The probability of each class with and without adaptation, and how far to trust them."""

    proba: NDArray
    unadapted: NDArray
    is_novel: bool
    trust: float


class Layout(NamedTuple):
    """What recordings must share to be likened: a band in Hz, and channels or 0 for their mean."""

    band: int
    n_channels: int

    @classmethod
    def of(cls, record: Record) -> "Layout":
        """Return all that a record has."""
        top = min(record.segments[0].edges[-1], FingerprintTransformer().max_frequency)
        is_whole = all(segment.is_alive.all() for segment in record.running)
        return cls(int(top // BAND_STEP * BAND_STEP), len(record.units) * is_whole)

    def shared_with(self, other: "Layout") -> "Layout":
        """Return what both have."""
        return Layout(min(self.band, other.band), self.n_channels * (self.n_channels == other[1]))


@dataclass(frozen=True, eq=False)
class Fit:
    """A classifier, and the fingerprints that it was fitted on.

    Those that `is_trusted` are surely of the source's machine. `mean_trust` is the target's.
    """

    classifier: Any
    prints: NDArray
    is_trusted: NDArray[np.bool_]
    is_novel: NDArray[np.bool_]
    mean_trust: float = 0.0


class Source:
    """The labelled segments that cover one layout, and the Pipeline that they teach alone."""

    def __init__(self, labelled: Sequence[tuple[Record, int]], layout: Layout, steps: Any) -> None:
        covering = [(r, code) for r, code in labelled if Layout.of(r).band >= layout.band]
        segments, self.groups = _some_segments([record for record, _ in covering])
        self.y = np.array([code for _, code in covering])[self.groups]
        self.band = layout.band
        features, self.classifier = map(clone, steps)
        self.fingerprint = _narrowed(FingerprintTransformer(), layout)
        self.fingerprint.fit(_samples(self.fingerprint, segments), self.y)
        self.features = self.fingerprint
        if repr(features) != repr(FingerprintTransformer()):
            self.features = _narrowed(features, layout).fit(_samples(features, segments), self.y)
        self.X, prints = self.transform(segments)
        spectra = [self.fingerprint.short_spectra(segment) for _, segment in segments]
        self.spectra, self.spectra_y = np.vstack(spectra), self.y.repeat([len(s) for s in spectra])
        if isinstance(self.classifier, MKJDAClassifier):
            self.classifier.set_params(unlabeled=-1)
            if self.classifier.views is None and hasattr(self.features, "views_"):
                self.classifier.set_params(views=self.features.views_)
                if self.classifier.view_weights is None:
                    self.classifier.set_params(view_weights=self.features.view_weights_)
        every = np.ones(len(prints), bool)
        self.unadapted = Fit(clone(self.classifier).fit(self.X, self.y), prints, every, ~every)

    def transform(self, segments: Sequence[Segment]) -> tuple[NDArray, NDArray]:
        """Return the classifier's row and the fingerprint of each segment."""
        prints = self.fingerprint.transform(_samples(self.fingerprint, segments))
        if self.features is self.fingerprint:
            return prints, prints
        return self.features.transform(_samples(self.features, segments)), prints

    def correlations(self, prints: NDArray, trusted: NDArray) -> NDArray:
        """Return the best correlation of resonances and of lines, less what chance gives."""
        views = self.fingerprint.views_[:2]
        best = [np.max(prints[:, view] @ trusted[:, view].T, axis=1) for view in views]
        # The channels of one recording are much alike, so only the band tells what chance gives.
        n_bins = self.band / np.array([32, 4])
        return np.transpose(best) - 3 / np.sqrt(n_bins)

    def trust(self, prints: NDArray, fit: Fit) -> NDArray:
        """Return the probability that each fingerprint is of the source's machine."""
        odds = self.correlations(prints, fit.prints[fit.is_trusted]) @ SAME_MACHINE[1:]
        return MOST_TRUST * expit(SAME_MACHINE[0] + odds + BESIDE * fit.mean_trust)

    def adapted(self, target: Sequence[Record], anchors: Sequence[int]) -> Fit:
        """Fit to one point. `anchors` holds each record's class, or -1."""
        segments, owner = _some_segments(target)
        (X, prints), known, own = self.transform(segments), np.array(anchors)[owner], self.unadapted
        trust = self.trust(prints, own)
        if trust.max() < 0.01 or not isinstance(self.classifier, MKJDAClassifier):
            return own
        # Each band of speeds is a domain, with a shift of its own.
        speeds = np.array([record.running[0].evidence.rpm or 0 for record in target])
        steps = np.unique(speeds)
        bands = np.searchsorted(steps[1:][steps[1:] > OTHER_SPEED * steps[:-1]], speeds, "right")
        classifier = clone(self.classifier).fit(
            np.concatenate([self.X, X]),
            np.r_[self.y, known],
            sample_domain=np.r_[np.ones(len(self.y)), -1 - bands[owner]],
            anchors=np.r_[np.zeros(len(self.y), bool), known >= 0],
            groups=np.r_[self.groups, len(self.groups) + owner],
        )
        is_novel, is_trusted = classifier.predict_novelty(X) & (known < 0), trust > 0.9
        # A fault can change a spectrum past knowing, but it keeps the lines of that day's others.
        flags = np.r_[own.is_trusted, is_trusted], np.r_[own.is_novel, is_novel]
        return Fit(classifier, np.concatenate([own.prints, prints]), *flags, trust.mean())

    def resemblances(self, segments: Sequence[Segment], fit: Fit) -> list[Resemblance]:
        """Liken each segment. It is novel if the nearest one in the fit was."""
        X, prints = self.transform(segments)
        unadapted = _proba(self.unadapted.classifier, X)
        proba = unadapted if fit is self.unadapted else _proba(fit.classifier, X)
        is_novel = fit.is_novel[squared_distances(prints, fit.prints).argmin(axis=1)]
        return list(map(Resemblance, proba, unadapted, is_novel, self.trust(prints, fit)))

    def shifts(self, records: Sequence[Record]) -> list[NDArray]:
        """Return the correlation shift of each record's short log spectra from the source's."""
        spectra = [self._spectra(record.running) for record in records]
        every = correlation_shift_samples(self.spectra, np.vstack(spectra), y_source=self.spectra_y)
        return np.split(every, np.cumsum([len(own) for own in spectra])[:-1])

    def _spectra(self, segments: Sequence[Measurement]) -> NDArray:
        return np.vstack([self.fingerprint.short_spectra(segment) for segment in segments])


class Likeness:
    """A source, and its adaptation to each point of each machine.

    Recordings with a lower rate or other channels get a fit of their own, so that they take nothing
    from the rest.
    """

    def __init__(self, source: Sequence[Record], classes: list[Hashable], steps: Any) -> None:
        self.classes, self.steps = classes, steps
        self.labelled = [(record, classes.index(record.label)) for record in source]
        # The widest band in which every class has a recording
        band = min(max(Layout.of(r).band for r in source if r.label == c) for c in classes)
        counts = {Layout.of(record).n_channels for record in source}
        self.layout = Layout(band, counts.pop() if len(counts) == 1 else 0)
        self.sources: dict[Layout, Source] = {}
        self.fits: dict[tuple[Hashable, Layout], Fit] = {}

    def adapt(self, target: Sequence[Record]) -> None:
        """Adapt to each point's unlabelled records. Its labelled ones show the shift directly."""
        for (place, layout), indices in self._grouped(target).items():
            records = [target[i] for i in indices[:: -(-len(indices) // MAX_RECORDS)]]
            codes = [self.classes.index(r.label) if r.label is not None else -1 for r in records]
            if -1 in codes:
                self.sources[layout] = self.source(layout)
                self.fits[place, layout] = self.sources[layout].adapted(records, codes)
        if not self.sources and self.layout.band:
            self.sources[self.layout] = self.source(self.layout)

    def compare(self, records: Sequence[Record]) -> list[list[Resemblance]]:
        """Liken each running segment of each record. No record affects another."""
        found: list[list[Resemblance]] = [[] for _ in records]
        for (place, layout), indices in self._grouped(records).items():
            source = self.source(layout)
            segments = [(records[i], own) for i in indices for own in records[i].running]
            fit = self.fits.get((place, layout), source.unadapted)
            resemblances = iter(source.resemblances(segments, fit))
            for i in indices:
                found[i] = [next(resemblances) for _ in records[i].running]
        return found

    def shifts(self, records: Sequence[Record]) -> list[NDArray]:
        """Return `Source.shifts` for the records that can be likened, in any order."""
        groups: dict[Layout, list[Record]] = defaultdict(list)
        for (_, layout), indices in self._grouped(records).items():
            groups[layout] += [records[i] for i in indices]
        return [
            own for layout, group in groups.items() for own in self.source(layout).shifts(group)
        ]

    def rows(self, records: Sequence[Record]) -> NDArray:
        """Return the mean of each record's rows, in the layout that all of the fit's share."""
        source = self.source(reduce(Layout.shared_with, self.sources))
        rows = (source.transform([(r, own) for own in r.running or r.segments]) for r in records)
        return np.array([X.mean(axis=0) for X, _ in rows])

    def pipelines(self) -> dict[Hashable, Pipeline]:
        """Return the fitted steps: unadapted under None, and adapted under each place."""
        fits = {(None, layout): source.unadapted for layout, source in self.sources.items()}
        return {
            place: Pipeline(
                [("features", self.sources[layout].features), ("classifier", fit.classifier)]
            )
            for (place, layout), fit in sorted(
                (fits | self.fits).items(), key=lambda own: own[0][1]
            )
        }

    def source(self, layout: Layout) -> Source:
        """Return the source in a layout. One that the fit did not meet is made but not kept."""
        return self.sources.get(layout) or Source(self.labelled, layout, self.steps)

    def _grouped(self, records: Sequence[Record]) -> dict[tuple[Hashable, Layout], list[int]]:
        groups: dict[tuple[Hashable, Layout], list[int]] = defaultdict(list)
        for i, record in enumerate(records):
            layout = self.layout.shared_with(Layout.of(record))
            if record.running and layout.band:
                groups[record.place, layout].append(i)
        return groups


def _narrowed(features: Any, layout: Layout) -> Any:
    if isinstance(features, FingerprintTransformer):
        features.set_params(max_frequency=min(features.max_frequency, layout.band))
        features.set_params(pool_channels=features.pool_channels or not layout.n_channels)
    return features


def _samples(features: Any, segments: Sequence[Segment]) -> list[Any]:
    """Return the measurements for a fingerprint, and for other features the segments' samples."""
    if isinstance(features, FingerprintTransformer):
        return [segment for _, segment in segments]
    samples = []
    for record, segment in segments:
        assert record.recording is not None
        first, size = (
            round(own * segment.sampling_rate) for own in (segment.start, segment.duration)
        )
        signal = record.recording.signal[first : first + size]
        samples.append(replace(record.recording, signal=signal, rpm=segment.evidence.rpm))
    return samples


def _some_segments(records: Sequence[Record]) -> tuple[list[Segment], NDArray]:
    """Return some running segments of each record, and the position of each one's record."""
    chosen = [r.running[:: -(-len(r.running) // MAX_SEGMENTS)] for r in records]
    owner = np.repeat(np.arange(len(records)), [len(own) for own in chosen])
    return [(r, segment) for r, own in zip(records, chosen, strict=True) for segment in own], owner


def _proba(model: Any, X: NDArray) -> NDArray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    return 1.0 * (model.predict(X)[:, None] == model.classes_)
