"""The two questions: what is wrong with this machine, and will this source transfer?"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from skxfer._utils.console import Progress
from skxfer._utils.errors import OnError
from skxfer.diagnosis._diagnoser import Diagnoser, measure_transfer
from skxfer.diagnosis._labels import HEALTHY, as_health, relabelled
from skxfer.diagnosis._measured import Measured, measure_all
from skxfer.diagnosis._results import Diagnosis, Ranking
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
    known = _source("the source", source, n_jobs)
    given = _target(target, n_jobs, progress, on_error)
    # With nothing left to diagnose, the labels can only be there to check the verdicts.
    is_check = all(r.label is not None for r in given)
    asked = [replace(r, label=None if is_check else r.label, in_target=True) for r in given]
    model = Diagnoser(healthy_label=healthy_label).fit(known + asked)
    result = model.diagnose(asked)
    if not is_check:
        return result
    pairs = zip(result.recordings, given, strict=True)
    verdicts = [replace(v, given_label=as_health(r, model.healthy_label_).label) for v, r in pairs]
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
        transfer = diagnose(source, measured).transfer or measure_transfer([], [], 0.0)
        transfers.append(replace(transfer, name=str(name)))
    return Ranking(sorted(transfers, key=lambda t: (t.csm == 1, t.trust < 0.5, t.htm)))


def _source(name: str, given: Any, n_jobs: int | None) -> list[Measured]:
    source = relabelled(measure_all(name.capitalize(), given, n_jobs))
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
    return relabelled(target)
