"""A source's rows, the classifiers that they teach, and the trust in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone

from skxfer._arrays import group_means
from skxfer._kernels import squared_distances
from skxfer._sampling import sampled_rows
from skxfer.adaptation import MKJDAClassifier
from skxfer.diagnosis._class_shift import class_shifts
from skxfer.diagnosis._record import Record
from skxfer.diagnosis._views import WEIGHTS, Layout
from skxfer.signal import Measurement

# Log odds that source and recording are of one machine: a constant, then the weights of CSM and of
# the best correlation of their spectra and of their lines. CSM alone takes another sensor for
# another machine, and another machine in noise for the same.
# ``benchmarks/decision.py`` fits them.
SAME_MACHINE = (-1.7, -2.3, 6.7, 14.4)
COMPANY = 2.0  # more, if all that was fitted beside it is surely of that machine
MOST_TRUST = 0.95  # so that clear impacts outweigh any likeness
WORTH_ADAPTING = 0.01
OTHER_SPEED = 1.1  # more than slip and a nominal speed's error
MAX_STRETCHES = 8  # of one recording in a fit
SURELY = 0.9  # trust
MARKED = 0.6  # tens of dB by which a class's line at 1x stands above all others'


@dataclass(frozen=True, eq=False)
class Adapted:
    """A classifier fitted to one machine.

    `rows` are those of its fit, which `is_trusted` if surely of the source's machine.
    """

    classifier: Any
    rows: NDArray
    is_trusted: NDArray[np.bool_]
    is_novel: NDArray[np.bool_]
    has_health: bool = True  # whether the fit found the machine's healthy state
    share_trusted: float = 0.0  # of the machine's own rows

    def novelty(self, X: NDArray) -> NDArray[np.bool_]:
        """Flag the rows that are nearest to a novel one. Any two recordings differ somewhat."""
        return self.is_novel[squared_distances(X, self.rows).argmin(axis=1)]


class Source:
    """The labelled stretches that cover one `Layout`, and the classifier that they teach alone."""

    def __init__(
        self, labelled: Sequence[tuple[Record, int]], layout: Layout, classifier: Any, healthy: int
    ) -> None:
        self.layout, self.healthy = layout, healthy
        covering = [(r, code) for r, code in labelled if Layout.of(r).n_fine >= layout.n_fine]
        stretches, self.groups = _stretches([record for record, _ in covering])
        self.y = np.array([code for _, code in covering])[self.groups]
        spectra = [layout.spectra(stretch) for stretch in stretches]
        self.spectra, self.spectra_y = np.vstack(spectra), self.y.repeat([len(s) for s in spectra])
        views = [layout.views(stretch) for stretch in stretches]
        edges = np.cumsum([0, *map(len, views[0])]).tolist()
        self.views = list(map(slice, edges[:-1], edges[1:]))
        X = np.array([np.concatenate(row) for row in views], np.float32)
        self.means = np.nansum(X, axis=0) / np.maximum(1, np.sum(X == X, axis=0, dtype=X.dtype))
        self.X = np.where(X == X, X, self.means)

        # The line at 1x transfers badly, so it counts only if it is what marks some class.
        rotor = group_means(self.X[:, self.views[-1]].max(axis=1, keepdims=True), self.y)[:, 0]
        is_marked = np.diff(np.sort(rotor))[-1] > MARKED and rotor.argmax() != healthy
        weights = [*WEIGHTS.values()]
        self.classifier = MKJDAClassifier() if classifier is None else clone(classifier)
        self.classifier.set_params(unlabeled=-1)
        if self.classifier.views is None:
            self.classifier.set_params(views=self.views)
            if self.classifier.view_weights is None:
                self.classifier.set_params(view_weights=[*weights[:-1], weights[-1] * is_marked])
        every = np.ones(len(X), bool)
        self.unadapted = Adapted(clone(self.classifier).fit(self.X, self.y), self.X, every, ~every)

    def rows(self, stretches: Sequence[Measurement]) -> NDArray:
        """Return the classifier's row for each stretch."""
        X = np.array([np.concatenate(self.layout.views(s)) for s in stretches], np.float32)
        return np.where(X == X, X, self.means)

    def distances(
        self, stretches: Sequence[Measurement], X: NDArray, trusted: NDArray
    ) -> tuple[list[NDArray], NDArray]:
        """Return each stretch's CSM at a few times, and the figures that `trust` takes."""
        spectra = [self.layout.spectra(stretch) for stretch in stretches]
        codes = np.unique(self.spectra_y, return_inverse=True)[1]
        kept = sampled_rows(self.spectra, codes, 500, np.random.RandomState(0))
        every = class_shifts(self.spectra, codes, kept, np.vstack(spectra), None)
        shifts = np.split(every, np.cumsum([len(rows) for rows in spectra])[:-1])
        alike = [np.max(X[:, view] @ trusted[:, view].T, axis=1) for view in self.views[:2]]
        # Less what chance gives, which is much in a narrow band
        alike[0] -= 3 / np.sqrt(self.layout.n_coarse)
        alike[1] -= 3 / np.sqrt(self.layout.n_fine)
        return shifts, np.column_stack([np.ones(len(X)), [own.mean() for own in shifts], *alike])

    def adapted(self, target: Sequence[Record], anchors: Sequence[int]) -> Adapted:
        """Fit to one machine. `anchors` holds each record's class, or -1."""
        stretches, owner = _stretches(target)
        known, X = np.array(anchors)[owner], self.rows(stretches)
        trusts = trust(self.distances(stretches, X, self.X)[1])
        if trusts.max() < WORTH_ADAPTING:
            return self.unadapted
        speeds = np.array([np.median([r.speed(s) or 0 for s in r.running()]) for r in target])
        steps = np.unique(speeds)
        bands = np.searchsorted(steps[1:][steps[1:] > OTHER_SPEED * steps[:-1]], speeds, "right")
        both = np.concatenate([self.X, X])
        classifier = clone(self.classifier).fit(
            both,
            np.r_[self.y, known],
            sample_domain=np.r_[np.ones(len(self.y)), -1 - bands[owner]],
            anchors=np.r_[np.zeros(len(self.y), bool), known >= 0],
            groups=np.r_[self.groups, len(self.groups) + owner],
        )
        is_novel = classifier.predict_novelty(X) & (known < 0)
        has_health = self.healthy < 0 or self.healthy in classifier.predict(X)[~is_novel]
        # A fault can change a spectrum past knowing, but it keeps the lines of that day's others.
        own = self.unadapted
        flags = np.r_[own.is_trusted, trusts > SURELY], np.r_[own.is_novel, is_novel]
        return Adapted(classifier, both, *flags, has_health, float(np.mean(trusts > SURELY)))


def trust(figures: NDArray, share_trusted: float = 0.0) -> NDArray:
    """Return the chance that likeness means anything, from `Source.distances`."""
    return MOST_TRUST * expit(figures @ SAME_MACHINE + COMPANY * share_trusted)


def _stretches(records: Sequence[Record]) -> tuple[list[Measurement], NDArray]:
    """Return some running stretches of each record, and the record of each."""
    running = [record.running() for record in records]
    chosen = [own[:: -(-len(own) // MAX_STRETCHES)] for own in running]
    owner = np.repeat(np.arange(len(records)), [len(own) for own in chosen])
    return [stretch for own in chosen for stretch in own], owner
