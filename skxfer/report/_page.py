"""A diagnosis as one self-contained page."""

from collections.abc import Mapping
from datetime import datetime
from importlib.metadata import version

from skxfer._utils.errors import require
from skxfer._utils.seal import BLANK_SEAL, seal
from skxfer.diagnosis import Diagnosis
from skxfer.diagnosis._verdict import STATUSES
from skxfer.report import _figures, _words
from skxfer.report._overview import Overview
from skxfer.report._words import State

MAX_PLOTTED = 30  # points or recordings
ALL_PLOTTED = 12  # among so few, the healthy are plotted too
MAX_CHANNELS = 6, 2  # that are drawn on a page with so few, and on a longer one
MAX_ROWS = 300  # of recordings, of notes and of unreadable files


def to_html(
    result: Diagnosis,
    *,
    title: str = "Vibration diagnosis",
    inputs: Mapping[str, str] | None = None,
    unreadable: Mapping[str, object] | None = None,
) -> str:
    """Write a diagnosis as a page that needs no other file. It needs the ``plot`` extra.

    The page lists the machines worst first, with each of their points, and then the evidence for
    each finding. To stay light, it plots the worst 30 and lists 300 recordings at most.

    Parameters
    ----------
    result : Diagnosis
        From :func:`~skxfer.diagnose`.
    title : str, default="Vibration diagnosis"
        The page's heading.
    inputs : dict, default=None
        What the result cannot know of itself, such as ``{"Source": "rig", "Channel": "x+y"}``.
    unreadable : dict, default=None
        The error of each file that was left out, by its name.

    Returns
    -------
    str
        HTML, to be saved as UTF-8.
    """
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    overview = Overview(result, unreadable)
    singles = [v for v in sorted(overview.singles, key=_urgency) if not v.is_anchor]
    cases: list[State] = [p for p in overview.points if p.present not in result.left_out]
    # Each machine's worst point comes before the second of any, so that one cannot fill the page.
    others = {point for machine in overview.machines for point in machine.points[1:]}
    cases += singles
    cases.sort(key=lambda case: (case.status == "healthy", case in others, _urgency(case)[0]))
    n_findings = sum(case.status != "healthy" for case in cases)
    chosen = set(cases if len(cases) <= ALL_PLOTTED else cases[: min(n_findings, MAX_PLOTTED)])
    shown = [case for case in (*overview.points, *singles) if case in chosen]
    page = environment.get_template("page.html").render(
        seal=BLANK_SEAL,
        version=version("skxfer"),
        title=title,
        written=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        inputs=inputs or {},
        result=result,
        overview=overview,
        words=_words,
        figures=_figures,
        max_rows=MAX_ROWS,
        listed=sorted(overview.listed, key=_urgency),
        cases=shown,
        max_channels=MAX_CHANNELS[len(shown) > ALL_PLOTTED],
        n_findings=n_findings,
        links={_words.present(case): f"case-{i}" for i, case in enumerate(shown, 1)},
        top=max([20, *(v.severity for m in overview.machines for v in m.history)]),
        period=sorted(overview.when(moment) for moment in overview.times),
    )
    return seal(page)


def _urgency(state: State) -> tuple[int, bool, float]:
    return STATUSES.index(state.status), _words.present(state).is_anchor, -state.severity
