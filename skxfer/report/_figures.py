"""The page's pictures."""

import base64
import io
from typing import Any

import numpy as np

from skxfer._extras import require
from skxfer.diagnosis import MachineState, Verdict
from skxfer.plotting import EnvelopeDisplay, SpectrumDisplay, TrendDisplay, WaveformDisplay
from skxfer.signal import Evidence

MAX_CHANNELS = 6
SPARK_WIDTH, SPARK_HEIGHT, SPARK_POINTS = 110, 26, 55
_WIDTH = 11.0  # inches
_IMPACTS = ("outer", "inner", "ball", "impacts")


def picture(verdict: Verdict, machine: MachineState | None) -> str:
    """Draw the trend, the waveform, the spectra and the envelope spectrum, as a data URL."""
    n_channels = len(verdict.measurement.spectrum)
    envelope = _envelope(verdict)
    # The room above each row of plots, its height, and the room below it, in inches
    rows = [(0.3, 1.45, 0.5), *[(0.3, 1.25, 0.25)] * min(n_channels, MAX_CHANNELS)]
    rows += [(0.85, 1.8, 0.95)] if envelope else [(0, 0, 0.25)]
    height = float(np.sum(rows))
    bottoms = height - np.cumsum(np.sum(rows, axis=1)) + [below for *_, below in rows]
    # A bare Figure leaves pyplot's state and backend alone.
    figure = require("matplotlib.figure", "plot").Figure(figsize=(_WIDTH, height), dpi=120)

    def axes(row: int, title: str, left: float = 0.07, right: float = 0.975, pad: float = 6) -> Any:
        ax = figure.add_axes((left, bottoms[row] / height, right - left, rows[row][1] / height))
        ax.set_title(title, loc="left", fontsize="medium", fontweight="bold", y=1, pad=pad)
        return ax

    several = n_channels > 1
    title = "Waveform" + " of the strongest channel" * several
    if machine is not None and machine.trend is not None:
        TrendDisplay(machine).plot(axes(0, "Trend", right=0.49))
        WaveformDisplay(verdict).plot(axes(0, title, left=0.57))
    else:
        WaveformDisplay(verdict).plot(axes(0, title))
    for channel in range(len(rows) - 2):
        ax = axes(1 + channel, "Spectrum" + f" of channel {channel}" * several)
        SpectrumDisplay(verdict, channel).plot(ax)
        ax.xaxis.label.set_visible(channel == len(rows) - 3)
    if envelope:
        EnvelopeDisplay(envelope, _found(verdict)).plot(axes(-1, "Envelope spectrum", pad=24))
    image = io.BytesIO()
    figure.savefig(image, format="webp", dpi="figure", pil_kwargs={"lossless": True, "method": 1})
    return "data:image/webp;base64," + base64.b64encode(image.getvalue()).decode()


def _envelope(verdict: Verdict) -> Evidence | None:
    """Return the envelope spectrum that a verdict rests on, even if it has no speed."""
    has_impacts = any(finding.part in _IMPACTS for finding in verdict.findings)
    return verdict.evidence or (verdict.measurement.evidence if has_impacts else None)


def sparkline(machine: MachineState, top: float) -> list[tuple[int, int]]:
    """Return a machine's severity over time in pixels, as the highest in each step."""
    if machine.trend is None:
        return []
    judged = [v for v in machine.history if v.status != "unjudged"]
    points = [(v.time.replace(tzinfo=None), v.severity) for v in judged if v.time]
    seconds = np.array([(moment - points[0][0]).total_seconds() for moment, _ in points])
    highest: dict[int, float] = {}
    for share, (_, severity) in zip(seconds / (seconds[-1] or 1), points, strict=True):
        step = round(share * SPARK_POINTS)
        highest[step] = max(severity, highest.get(step, 0))
    return [
        (step * SPARK_WIDTH // SPARK_POINTS, round(SPARK_HEIGHT * (1 - severity / top)))
        for step, severity in highest.items()
    ]


def _found(verdict: Verdict) -> dict[str, float]:
    """Return the order of each train of impacts. A ball's bursts have none but the bearing's."""
    bearing = next(iter(verdict.measurement.evidence.bearings.values()), None)
    orders = {f.part: f.order or getattr(bearing, f.part, None) for f in verdict.findings}
    return {part: order for part, order in orders.items() if order and part in _IMPACTS}
