"""The estimator whose sample is a recording, and the two functions that fit it in one call."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skxfer._utils.console import Progress
from skxfer._utils.errors import OnError
from skxfer._utils.labels import HEALTHY
from skxfer.adaptation import MKJDAClassifier
from skxfer.diagnosis import _labels
from skxfer.diagnosis._change import MAX_SEGMENTS, Baselines
from skxfer.diagnosis._decision import Decision
from skxfer.diagnosis._likeness import Likeness, Resemblance
from skxfer.diagnosis._orders import find_impacts
from skxfer.diagnosis._recordings import Measured, check_times, measure_all
from skxfer.diagnosis._results import Diagnosis, Ranking, Transfer
from skxfer.diagnosis._verdict import FAULTS, Verdict
from skxfer.metrics import diversity_shift, hybrid_transferability
from skxfer.signal import FingerprintTransformer, Measurement, Recording


class Diagnoser(ClassifierMixin, BaseEstimator):
    """Diagnose recordings from their orders, their likeness to labelled ones, and their change.

    Its sample is a :class:`~skxfer.Recording`. Each kind of evidence is absent when its inputs are:
    naming a part needs the bearing's orders, likeness needs labelled recordings of two classes,
    and change needs healthy recordings of the same ``machine`` and ``point``.

    Parameters
    ----------
    classifier : classifier, default=None
        The last step of the likeness. None is an :class:`~skxfer.MKJDAClassifier`, of which a copy
        is adapted to each point. Any other classifier learns from the source alone. To tune it,
        pass one explicitly, so that its parameters have names.
    healthy_label : str, int or Enum, default="normal"
        The healthy class, in any case. The default also stands for ``"healthy"``, ``"ok"``,
        ``"good"`` and ``"baseline"``.
    features : transformer, default=None
        The first step of the likeness, which turns segments of recordings into rows. None is a
        :class:`~skxfer.signal.FingerprintTransformer`. Any other makes the fit keep the samples.
    n_jobs : int, default=None
        Recordings to measure at once, through joblib.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the fit. With fewer than two, every label that the evidence can give.
    healthy_label_ : str, int or Enum
        The healthy class as the recordings spell it.
    likeness_ : dict of Pipeline
        The fitted `features` and `classifier`: under None as the source alone teaches them, and
        under each ``(machine, point)`` as adapted to it. They predict the position of a class
        among the source's sorted labels. Empty without two labelled classes.
    notes_ : list of str
        The labelled recordings that were left out, and other labels that may be mistakes.

    See Also
    --------
    diagnose : Fits and diagnoses in one call.
    skxfer.MKJDAClassifier : The adaptation, for rows of features.

    References
    ----------
    The MKJDA paper, doi:10.1038/s41598-023-31648-y, and the HTM paper, doi:10.3390/pr12091902.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> model = Diagnoser().fit(simulate_domain(machine=0))
    >>> model.predict(simulate_domain(machine=1, rpm=1301, sampling_rate=20_000)).tolist()
    ['normal', 'inner', 'outer', 'ball']
    """

    def __init__(
        self,
        classifier: Any = None,
        healthy_label: Hashable = HEALTHY,
        *,
        features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.classifier = classifier
        self.healthy_label = healthy_label
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn from the labelled recordings, and adapt to the unlabelled ones.

        A healthy recording is also the baseline of its ``machine`` and ``point``, if it names a
        machine. A run of recordings labelled ``"repaired"`` is a new baseline from then on.

        Parameters
        ----------
        X : iterable of Recording
            It may be empty. A generator is read once, and no waveform is kept.
        y : array-like of shape (n_recordings,), default=None
            Replaces the recordings' labels. None, NaN, -1 and ``"unknown"`` mean unlabelled.

        Returns
        -------
        self
            The fitted diagnoser.
        """
        if not (self.classifier is None or is_classifier(self.classifier)):
            raise ValueError(f"classifier must be a classifier; got {self.classifier!r}.")
        if not (self.features is None or hasattr(self.features, "transform")):
            raise ValueError(f"features must be a transformer; got {self.features!r}.")
        recordings = _labels.relabelled(self._measured(X), y)
        # Anchors that name no machine are of the target's, and so are later recordings.
        machines = {r.machine for r in recordings if r.in_target} - {None}
        self._unnamed = None
        if any(r.is_anchor for r in recordings):
            self._unnamed = machines.pop() if len(machines) == 1 else "target"
        recordings = [self._placed(r) if r.in_target else r for r in recordings]
        check_times(recordings)
        recordings, healthy, self.notes_ = _labels.read_labels(recordings, self.healthy_label)
        self.healthy_label_, kept, by_place = healthy, [], defaultdict(list)
        for i, r in enumerate(recordings):
            if text := self._objection(r):
                self.notes_.append(f"{r.name or f'Recording {i}'} was left out of the fit: {text}.")
                continue
            kept.append(r)
            if r.machine is not None:
                by_place[r.place].append(r)
        self._baselines = {place: Baselines(some, healthy) for place, some in by_place.items()}
        labels = _labels.in_order({r.label for r in kept} - {None})
        with config_context(transform_output="default"):
            self._models = {
                machine: self._fit_source(source, target, labels)
                for machine, (source, target) in _labels.split_roles(kept, healthy).items()
            }
        self.likeness_: dict[Hashable, Any] = {}
        for likeness, _ in reversed(self._models.values()):
            self.likeness_.update(likeness.pipelines())
        self._all_labels = self._models[None][1].labels
        self.classes_ = _labels.as_array(labels if len(labels) > 1 else self._all_labels)
        return self

    def predict(self, X: Any) -> NDArray:
        """Return the verdict's label for each recording. It is the same alone and in any batch.

        It may be none of `classes_`: a fault that only the evidence names, or ``"unknown"``. Among
        classes that are numbers, such a label is -1.
        """
        labels = [verdict.label for verdict in self._judge(self._measured(X))[0]]
        if all(map(_labels.is_number, self.classes_)):
            labels = [label if _labels.is_number(label) else -1 for label in labels]
        return _labels.as_array(labels)

    def predict_proba(self, X: Any) -> NDArray:
        """Return the probability of each of `classes_` for each recording.

        That of any other label, which says nothing between the classes, is shared out evenly.
        """
        probas = self._judge(self._measured(X))[1]
        probas = probas[:, [self._all_labels.index(label) for label in self.classes_]]
        return probas + (1 - probas.sum(axis=1, keepdims=True)).clip(0) / probas.shape[1]

    def transform(self, X: Any) -> NDArray:
        """Return the features on which recordings are likened, as a mean over their segments."""
        check_is_fitted(self, "classes_")
        likeness = self._models[None][0]
        if not likeness.sources:
            raise ValueError("A Diagnoser has features only if it was fitted on two classes.")
        with config_context(transform_output="default"):
            return likeness.rows(self._measured(X))

    def diagnose(self, X: Any) -> Diagnosis:
        """Judge recordings, with the reasons. Nothing is adapted, and no label sways a verdict.

        Parameters
        ----------
        X : iterable of Recording
            At any rate, length and speed.

        Returns
        -------
        Diagnosis
            A verdict for each recording, and the state of each machine.
        """
        recordings = self._measured(X)
        verdicts, _, likes = self._judge(recordings)
        transfer, notes = None, list(self.notes_)
        if self.likeness_:
            groups = self._by_model([self._placed(r) for r in recordings])
            shifts = [shift for likeness, _, group in groups for shift in likeness.shifts(group)]
            classes = {c for likeness, *_ in groups for c in likeness.classes}
            codes = {label: code for code, label in enumerate(classes)}
            novel = {segment for segment, like in likes.items() if like.is_novel}
            judged = (v for v in verdicts if v.status != "unjudged" or v.measurement in novel)
            found = [codes.get(v.label, -1) for v in judged]
            dsm = diversity_shift(list(codes.values()), found) if found and shifts else 0.0
            alike = [[likes[s] for s in r.running if s in likes] for r in recordings]
            transfer = _transfer(shifts, [some for some in alike if some], dsm)
        if count := sum(not v.measurement.evidence.bearings for v in verdicts):
            notes.append(
                f"{count} of {len(verdicts)} recordings have no fault orders, so no part of "
                "their bearing can be named from its impacts."
            )
        if count := sum(bool(v.iso_class) and not any(v.units) for v in verdicts if v.rpm):
            notes.append(f"{count} recordings have an ISO group but no unit, and so no zone.")
        return Diagnosis(verdicts, transfer, notes, self)

    def score(self, X: Any, y: ArrayLike | None = None) -> float:
        """Return the share of the labelled recordings that get their label."""
        check_is_fitted(self, "classes_")
        labelled = [r for r in _labels.relabelled(self._measured(X), y) if r.label is not None]
        if not labelled:
            raise ValueError("No recording has a label to score. For a target, use HTMScorer.")
        pairs = [(v.given_label, v.label) for v in self._judge(labelled)[0]]
        return float(np.mean([_labels.same_label(given, [said]) == said for given, said in pairs]))

    def _measured(self, X: Any) -> list[Measured]:
        keep = not isinstance(self.features, FingerprintTransformer | None)
        return measure_all("X", X, self.n_jobs, keep=keep)

    def _placed(self, r: Measured) -> Measured:
        is_unnamed = r.machine is None and self._unnamed is not None
        return replace(r, machine=self._unnamed) if is_unnamed else r

    def _objection(self, r: Measured) -> str | None:
        """Say why a labelled recording must be left out of the fit, if it must."""
        if r.label is not None and not r.running:
            return r.silence(r.segments[0])
        for segment in r.running if r.label == self.healthy_label_ else ():
            for found in find_impacts(r, segment, ()):
                if found.part in FAULTS and found.probability > 0.99:
                    return f"it is labelled {r.label!r} but strikes at the {found.part} order"
        return None

    def _fit_source(
        self, source: list[Measured], target: list[Measured], labels: list[Hashable]
    ) -> tuple[Likeness, Decision]:
        """Learn which findings each class of a source shows, and adapt its likeness to a target."""
        usual = [s.evidence for r in source if r.label == self.healthy_label_ for s in r.running]
        usual = usual[:: 1 + len(usual) // MAX_SEGMENTS]
        seen: dict[Hashable, list] = {c: [] for c in _labels.in_order({r.label for r in source})}
        for r in source:
            seen[r.label] += [find_impacts(r, segment, usual) for segment in r.running]
        features = FingerprintTransformer() if self.features is None else self.features
        classifier = MKJDAClassifier() if self.classifier is None else self.classifier
        likeness = Likeness(source, list(seen), (features, classifier))
        likeness.adapt([r for r in target if r.label is None or r.label in seen])
        return likeness, Decision(seen, usual, self.healthy_label_, labels)

    def _by_model(self, recordings: list[Measured]) -> list[tuple[Likeness, Decision, list]]:
        groups = defaultdict(list)
        for r in recordings:
            groups[r.machine if r.machine in self._models else None].append(r)
        return [(*self._models[machine], group) for machine, group in groups.items()]

    def _judge(
        self, given: list[Measured]
    ) -> tuple[list[Verdict], NDArray, dict[Measurement, Resemblance]]:
        """Return the verdicts, the probability of every label, and each segment's likeness."""
        check_is_fitted(self, "classes_")
        recordings = [self._placed(_labels.as_health(r, self.healthy_label_)) for r in given]
        check_times(recordings)
        likes, verdicts, probas = {}, [], np.empty((len(given), len(self._all_labels)))
        with config_context(transform_output="default"):
            for likeness, _, group in self._by_model(recordings):
                likes.update(likeness.compare(group))
        for i, r in enumerate(recordings):
            _, decision = self._models.get(r.machine, self._models[None])
            baseline = self._baselines[r.place].at(r.time) if r.place in self._baselines else None
            is_believed = not (r.is_anchor and self._objection(r))
            verdict, probas[i] = decision.judge(
                r if is_believed else replace(r, in_target=False), baseline, likes
            )
            verdicts.append(verdict if r.name else replace(verdict, name=f"recording {i}"))
        return verdicts, probas, likes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = False
        return tags


def _transfer(
    shifts: Sequence[NDArray], likes: Sequence[Sequence[Resemblance]], dsm: float
) -> Transfer:
    """Sum up the correlation shifts and the likeness of each recording that could be likened."""
    csm, error, changed, trust = 1.0, 0.0, 0.0, 0.0
    if shifts:
        csm = float(np.mean([shift.mean() for shift in shifts]))
        error = float(np.sqrt(sum(shift.var() / len(shift) for shift in shifts))) / len(shifts)
        changed = fmean(fmean(x.is_changed for x in some) for some in likes)
        trust = fmean(fmean(x.trust for x in some) for some in likes)
    bounds = np.clip(csm + error * np.array([0, -1.96, 1.96]), 0, 1).tolist()
    htm, low, high = (hybrid_transferability(bound, dsm) for bound in bounds)
    return Transfer("source", csm, dsm, htm, low, high, changed, trust)


def diagnose(
    source: Iterable[Recording],
    target: Iterable[Recording],
    *,
    healthy_label: Hashable = HEALTHY,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> Diagnosis:
    """Diagnose recordings, with or without labelled ones of another load, speed, sensor or machine.

    This fits a :class:`Diagnoser` on both sides, and judges the target.

    Parameters
    ----------
    source : iterable of Recording
        Labelled. It may be empty, or hold healthy recordings alone. Several domains may be joined,
        or given as a list or dict of lists.
    target : iterable of Recording
        One machine or a fleet, in any mix of conditions. Those with a label are used in the fit: a
        healthy one is the baseline of its ``machine`` and ``point``, or of the whole target if
        that names one machine at most. If all have a label, no verdict reads them, so that you
        can check the verdicts; a machine whose latest label is a fault is still in alarm.
    healthy_label : str or int, default="normal"
        The healthy class, in any case.
    n_jobs : int, default=None
        Recordings to measure at once, through joblib. Its processes take a second to start.
    progress : callable, default=None
        Called as ``progress(done, total)`` as the target is measured, unless it is a generator.
    on_error : callable, default=None
        Called as in :func:`~skxfer.io.iter_recordings` for a target recording that cannot be
        measured, which is then left out. By default the error is raised.

    Returns
    -------
    Diagnosis
        A verdict for each target recording, the state of each machine, and the shift.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> result = diagnose([], simulate_domain(machine=1, rpm=1200))
    >>> [verdict.label for verdict in result.recordings]
    ['normal', 'inner', 'outer', 'ball']
    """
    known = _source("the source", source, n_jobs)
    given = _target(target, n_jobs, progress, on_error)
    # With nothing left to diagnose, the labels can only be there to check the verdicts.
    is_check = all(r.label is not None for r in given)
    asked = [replace(r, label=None if is_check else r.label, in_target=True) for r in given]
    model = Diagnoser(healthy_label=healthy_label).fit(known + asked)
    result = model.diagnose(asked)
    if not is_check:
        return result
    labels = [_labels.as_health(r, model.healthy_label_).label for r in given]
    verdicts = [replace(v, given_label=x) for v, x in zip(result.recordings, labels, strict=True)]
    return replace(result, recordings=verdicts)


def rank_sources(
    candidates: Mapping[str, Sequence[Recording]] | Sequence[Sequence[Recording]],
    target: Sequence[Recording],
    *,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> Ranking:
    """Order labelled sources by how well they should transfer to a target.

    Parameters
    ----------
    candidates : dict or list of lists of Recording
        The sources, by name or by their place in the list.
    target, n_jobs, progress, on_error
        As in :func:`diagnose`.

    Returns
    -------
    Ranking
        Sources of the target's own machine, then other machines, each by rising HTM. A source that
        can teach nothing, with a CSM of 1, comes last.

    Examples
    --------
    >>> from skxfer.datasets import simulate_domain
    >>> candidates = {"other": simulate_domain(machine=1), "same": simulate_domain(rpm=1750)}
    >>> [transfer.name for transfer in rank_sources(candidates, simulate_domain())]
    ['same', 'other']
    """
    named = candidates if isinstance(candidates, Mapping) else dict(enumerate(candidates))
    if not named or any(isinstance(source, Recording) for source in named.values()):
        raise ValueError("candidates must be a dict or list of sources, each a list of Recordings.")
    measured: Any = _target(target, n_jobs, progress, on_error)
    transfers = []
    for name, given in named.items():
        source: Any = _source(f"source {name}", given, n_jobs)
        if len({r.label for r in source}) < 2:
            raise ValueError(f"Source {name} has fewer than two classes, so it cannot be ranked.")
        transfer = diagnose(source, measured).transfer or _transfer([], [], 0.0)
        transfers.append(replace(transfer, name=str(name)))
    return Ranking(sorted(transfers, key=lambda t: (t.csm == 1, t.trust < 0.5, t.htm)))


def _source(name: str, given: Any, n_jobs: int | None) -> list[Measured]:
    source = _labels.relabelled(measure_all(name.capitalize(), given, n_jobs))
    for index, r in enumerate(source):
        if r.label is None:
            raise ValueError(
                f"{r.name or f'Recording {index}'} in {name} has no label. "
                "Every source recording needs one."
            )
    return source


def _target(
    given: Any, n_jobs: int | None, progress: Progress | None, on_error: OnError | None
) -> list[Measured]:
    if not (target := measure_all("The target", given, n_jobs, progress, on_error=on_error)):
        raise ValueError("The target holds no recordings.")
    return _labels.relabelled(target)
