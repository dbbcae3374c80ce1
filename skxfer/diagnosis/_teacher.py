"""What one source teaches: how its classes look, and which states they show."""

from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from skxfer.diagnosis._baseline import MAX_SEGMENTS, Baseline
from skxfer.diagnosis._decision import FAULTS, Decision
from skxfer.diagnosis._grounds import Grounds
from skxfer.diagnosis._judgement import Judgement
from skxfer.diagnosis._labels import in_order
from skxfer.diagnosis._likeness import Likeness
from skxfer.diagnosis._orders import find_impacts
from skxfer.diagnosis._record import Record

CONTRADICTS = 0.99  # the probability of a part's fault at which a healthy label is not believed


class Teacher:
    """A source, adapted to a target. `labels` are those of the fit, and `steps` the likeness."""

    def __init__(
        self,
        source: Sequence[Record],
        target: Sequence[Record],
        healthy: Hashable,
        labels: Sequence[Hashable],
        steps: Any,
    ) -> None:
        classes = in_order({record.label for record in source})
        sound = [s.evidence for r in source if r.label == healthy for s in r.running]
        self.healthy = sound[:: 1 + len(sound) // MAX_SEGMENTS]
        seen = {
            label: [
                find_impacts(r, own, self.healthy)
                for r in source
                if r.label == label
                for own in r.running
            ]
            for label in classes
        }
        self.decision = Decision(seen, healthy, labels)
        self.likeness = Likeness(source, classes, steps) if len(classes) > 1 else None
        if self.likeness:
            self.likeness.adapt([r for r in target if r.label is None or r.label in seen])

    def judge(
        self, records: Sequence[Record], baselines: Sequence[Baseline | None]
    ) -> list[Judgement]:
        """Gather the evidence in each record, beside its baseline."""
        likes = self.likeness.compare(records) if self.likeness else [[]] * len(records)
        judgements = []
        for record, baseline, own in zip(records, baselines, likes, strict=True):
            like = dict(zip(record.running, own, strict=False))
            grounds = [
                Grounds.of(record, segment, baseline, like.get(segment), self.healthy)
                for segment in record.segments
            ]
            judgements.append(Judgement(record, self.decision, grounds))
        return judgements

    def shifts(self, records: Sequence[Record]) -> list[NDArray]:
        """Return the correlation shifts of the records that can be likened."""
        return self.likeness.shifts(records) if self.likeness else []

    def pipelines(self) -> dict[Hashable, Pipeline]:
        """Return the fitted likeness: unadapted under None, and adapted under each place."""
        return self.likeness.pipelines() if self.likeness else {}


def objection(record: Record, healthy: Hashable) -> str | None:
    """Say why a labelled record must not teach, if it must not."""
    if record.label is None:
        return None
    if not record.running:
        return record.silence(record.segments[0])
    if record.label == healthy:
        for found in (
            own for segment in record.running for own in find_impacts(record, segment, ())
        ):
            if found.part in FAULTS and found.probability > CONTRADICTS:
                return f"it is labelled {record.label!r} but strikes at the {found.part} order"
    return None
