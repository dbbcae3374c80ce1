"""What is wrong with this machine?"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from skxfer._utils.console import Progress
from skxfer._utils.errors import OnError
from skxfer.diagnosis._diagnoser import Diagnoser
from skxfer.diagnosis._diagnosis import Diagnosis
from skxfer.diagnosis._labels import HEALTHY
from skxfer.diagnosis._record import Record, as_records
from skxfer.diagnosis._training import as_health, relabelled
from skxfer.signal import Recording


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
    known = as_source("the source", source, n_jobs)
    records = relabelled(as_target(target, n_jobs, progress, on_error), None)
    # With nothing left to diagnose, the labels can only be there to check the verdicts.
    is_check = all(record.label is not None for record in records)
    asked = [replace(r, label=None if is_check else r.label, in_target=True) for r in records]
    model = Diagnoser(healthy_label=healthy_label).fit(known + asked)
    result = model.diagnose(asked)
    if is_check:
        given = [as_health(record, model.healthy_label_).label for record in records]
        verdicts = [
            replace(v, given_label=own) for v, own in zip(result.recordings, given, strict=True)
        ]
        result = replace(result, recordings=verdicts)
    return result


def as_source(name: str, given: Any, n_jobs: int | None) -> list[Record]:
    """Measure a source, and refuse a recording without a label."""
    records = relabelled(as_records(name.capitalize(), given, n_jobs), None)
    for index, record in enumerate(records):
        if record.label is None:
            raise ValueError(
                f"{record.name or f'Recording {index}'} in {name} has no label. "
                "Every source recording needs one."
            )
    return records


def as_target(
    given: Any, n_jobs: int | None, progress: Progress | None, on_error: OnError | None
) -> list[Record]:
    """Measure a target, and refuse an empty one."""
    if not (records := as_records("The target", given, n_jobs, progress, on_error=on_error)):
        raise ValueError("The target holds no recordings.")
    return records
