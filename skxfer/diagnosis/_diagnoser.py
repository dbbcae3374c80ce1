"""The estimator whose sample is a recording."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skxfer.adaptation import MKJDAClassifier
from skxfer.diagnosis._baseline import MAX_SEGMENTS, Baselines
from skxfer.diagnosis._decision import Decision
from skxfer.diagnosis._diagnosis import Diagnosis
from skxfer.diagnosis._evidence import SegmentEvidence
from skxfer.diagnosis._judgement import Judgement
from skxfer.diagnosis._labels import HEALTHY, as_array, in_order, is_number, same_label
from skxfer.diagnosis._likeness import Likeness
from skxfer.diagnosis._orders import find_impacts
from skxfer.diagnosis._record import Record, as_records, check_times
from skxfer.diagnosis._training import (
    TARGET,
    as_health,
    objection,
    read_labels,
    relabelled,
    split_roles,
)
from skxfer.diagnosis._transfer import measure_transfer
from skxfer.signal import Evidence, FingerprintTransformer


class SourceModel(NamedTuple):
    """What is learnt from one source. `healthy` is the evidence in its healthy segments."""

    likeness: Likeness
    decision: Decision
    healthy: list[Evidence]


class Diagnoser(ClassifierMixin, BaseEstimator):
    """Diagnose recordings from their orders, their likeness to labelled ones, and their change.

    Its sample is a :class:`~skxfer.Recording`. Each kind of evidence is absent when its inputs are:
    naming a part needs the bearing's orders, likeness needs labelled recordings of two classes,
    and change needs healthy recordings of the same ``machine`` and ``point``.

    Parameters
    ----------
    classifier : classifier, default=None
        The last step of the likeness. None is an :class:`~skxfer.MKJDAClassifier`, of which a copy
        is adapted to each point. Any other classifier learns from the source alone.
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
        records = relabelled(self._measured(X), y)
        # Anchors that name no machine are of the target's, and so are later recordings.
        machines = {r.machine for r in records if r.in_target} - {None}
        self._unnamed = None
        if any(r.is_anchor for r in records):
            self._unnamed = machines.pop() if len(machines) == 1 else TARGET
        records = [self._placed(r) if r.in_target else r for r in records]
        check_times(records)
        records, healthy, self.notes_ = read_labels(records, self.healthy_label)
        self.healthy_label_ = healthy
        objections = [objection(record, healthy) for record in records]
        self.notes_ += [
            f"{records[i].name or f'Recording {i}'} was left out of the fit: {text}."
            for i, text in enumerate(objections)
            if text
        ]
        records = [r for r, text in zip(records, objections, strict=True) if not text]

        by_place = defaultdict(list)
        for record in records:
            if record.machine is not None:
                by_place[record.place].append(record)
        self._baselines = {place: Baselines(own, healthy) for place, own in by_place.items()}
        labels = in_order({record.label for record in records} - {None})
        with config_context(transform_output="default"):
            self._models = {
                machine: self._fit_source(source, target, labels)
                for machine, (source, target) in split_roles(records, healthy).items()
            }
        self.likeness_: dict[Hashable, Any] = {}
        for model in reversed(self._models.values()):
            self.likeness_.update(model.likeness.pipelines())
        self.classes_ = as_array(labels if len(labels) > 1 else self._models[None].decision.labels)
        return self

    def predict(self, X: Any) -> NDArray:
        """Return the verdict's label for each recording. It is the same alone and in any batch.

        It may be none of `classes_`: a fault that only the evidence names, or ``"unknown"``. Among
        classes that are numbers, such a label is -1.
        """
        labels = [judgement.label for judgement in self._judge(X)]
        if all(map(is_number, self.classes_)):
            labels = [label if is_number(label) else -1 for label in labels]
        return as_array(labels)

    def predict_proba(self, X: Any) -> NDArray:
        """Return the probability of each of `classes_` for each recording.

        That of any other label, which says nothing between the classes, is shared out evenly.
        """
        judgements = self._judge(X)
        labels = self._models[None].decision.labels
        probas = np.reshape([own.proba for own in judgements], (-1, len(labels)))
        probas = probas[:, [labels.index(label) for label in self.classes_]]
        return probas + (1 - probas.sum(axis=1, keepdims=True)).clip(0) / probas.shape[1]

    def transform(self, X: Any) -> NDArray:
        """Return the features on which recordings are likened, as a mean over their segments."""
        check_is_fitted(self, "classes_")
        likeness = self._models[None].likeness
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
        judgements, healthy = self._judge(X), self.healthy_label_
        verdicts = [
            own.verdict(
                own.record.name or f"recording {i}",
                is_anchor=own.record.is_anchor and not objection(own.record, healthy),
            )
            for i, own in enumerate(judgements)
        ]
        transfer = None
        if self.likeness_:
            groups = self._by_model([own.record for own in judgements])
            shifts = [own for model, group in groups for own in model.likeness.shifts(group)]
            transfer = measure_transfer(judgements, shifts)
        notes = list(self.notes_)
        if count := sum(not own.record.segments[0].evidence.bearings for own in judgements):
            notes.append(
                f"{count} of {len(judgements)} recordings have no fault orders, so no part of "
                "their bearing can be named from its impacts."
            )
        if count := sum(
            bool(v.iso_class and not v.zone and v.status == "healthy") for v in verdicts
        ):
            notes.append(f"{count} recordings have an ISO group but no unit, and so no zone.")
        return Diagnosis(verdicts, transfer, notes, self)

    def score(self, X: Any, y: ArrayLike | None = None) -> float:
        """Return the share of the labelled recordings that get their label."""
        check_is_fitted(self, "classes_")
        records = [r for r in relabelled(self._measured(X), y) if r.label is not None]
        if not records:
            raise ValueError("No recording has a label to score. For a target, use HTMScorer.")
        judgements = self._judge(records)
        return float(
            np.mean([same_label(j.record.label, [j.label]) == j.label for j in judgements])
        )

    def _measured(self, X: Any) -> list[Record]:
        keep = not isinstance(self.features, FingerprintTransformer | None)
        return as_records("X", X, self.n_jobs, keep=keep)

    def _placed(self, record: Record) -> Record:
        is_unnamed = record.machine is None and self._unnamed is not None
        return replace(record, machine=self._unnamed) if is_unnamed else record

    def _fit_source(
        self, source: list[Record], target: list[Record], labels: list[Hashable]
    ) -> SourceModel:
        """Learn which findings each class of a source shows, and adapt its likeness to a target."""
        usual = [s.evidence for r in source if r.label == self.healthy_label_ for s in r.running]
        usual = usual[:: 1 + len(usual) // MAX_SEGMENTS]
        seen: dict[Hashable, list] = {label: [] for label in in_order({r.label for r in source})}
        for record in source:
            seen[record.label] += [find_impacts(record, own, usual) for own in record.running]
        features = FingerprintTransformer() if self.features is None else self.features
        classifier = MKJDAClassifier() if self.classifier is None else self.classifier
        likeness = Likeness(source, list(seen), (features, classifier))
        likeness.adapt([r for r in target if r.label is None or r.label in seen])
        return SourceModel(likeness, Decision(seen, self.healthy_label_, labels), usual)

    def _by_model(self, records: list[Record]) -> list[tuple[SourceModel, list[Record]]]:
        groups = defaultdict(list)
        for record in records:
            groups[record.machine if record.machine in self._models else None].append(record)
        return [(self._models[machine], group) for machine, group in groups.items()]

    def _judge(self, X: Any) -> list[Judgement]:
        check_is_fitted(self, "classes_")
        records = [self._placed(as_health(r, self.healthy_label_)) for r in self._measured(X)]
        check_times(records)
        judged = {}
        for model, group in self._by_model(records):
            with config_context(transform_output="default"):
                likes = model.likeness.compare(group)
            for record in group:
                baselines = self._baselines.get(record.place)
                baseline = baselines.at(record.time) if baselines else None
                evidence = [
                    SegmentEvidence.of(record, segment, baseline, likes.get(segment), model.healthy)
                    for segment in record.segments
                ]
                judged[record] = Judgement(record, model.decision, evidence)
        return [judged[record] for record in records]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = False
        return tags
