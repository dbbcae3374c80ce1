"""Will this source transfer?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from skxfer._utils.console import Progress, format_table
from skxfer._utils.errors import OnError
from skxfer.diagnosis._diagnose import as_source, as_target, diagnose
from skxfer.diagnosis._transfer import Transfer, measure_transfer
from skxfer.signal import Recording


class Ranking(list[Transfer]):
    """A :class:`Transfer` for each source, best first.

    ``str`` gives it as a table, and ``pandas.DataFrame(ranking)`` as a data frame.
    """

    def __str__(self) -> str:
        rows = [
            [
                t.name,
                *(f"{x:.3f}" for x in (t.csm, t.dsm, t.htm)),
                f"{t.low:.3f} to {t.high:.3f}",
                f"{t.trust:.0%}",
            ]
            for t in self
        ]
        return format_table(
            [["source", "CSM", "DSM", "HTM", "95% interval", "same machine"], *rows]
        )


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
    target : list of Recording
        As in :func:`diagnose`.
    n_jobs : int, default=None
        Recordings to measure at once, through joblib.
    progress : callable, default=None
        Called as ``progress(done, total)`` as the target's recordings are measured.
    on_error : callable, default=None
        Called as in :func:`~skxfer.io.iter_recordings` for a target recording that cannot be
        measured, which is then left out. By default the error is raised.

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
    records: Any = as_target(target, n_jobs, progress, on_error)
    transfers = []
    for name, given in named.items():
        source: Any = as_source(f"source {name}", given, n_jobs)
        if len({record.label for record in source}) < 2:
            raise ValueError(f"Source {name} has fewer than two classes, so it cannot be ranked.")
        transfer = diagnose(source, records, n_jobs=None).transfer or measure_transfer([], [])
        transfers.append(replace(transfer, name=str(name)))
    return Ranking(sorted(transfers, key=lambda t: (t.csm == 1, t.trust < 0.5, t.htm)))
