"""The page's pictures."""

import base64
import io

import numpy as np

from skxfer._utils.errors import require
from skxfer.diagnosis import MachineState, Verdict
from skxfer.plotting import (
    EnvelopeDisplay,
    SpectrumDisplay,
    TrendDisplay,
    VelocitySpectrumDisplay,
    WaveformDisplay,
)
from skxfer.report._words import channel_names

SPARK_WIDTH, SPARK_HEIGHT, SPARK_POINTS = 88, 22, 44

Plot = EnvelopeDisplay | SpectrumDisplay | TrendDisplay | VelocitySpectrumDisplay | WaveformDisplay


def trends(point: MachineState) -> dict[str, Plot]:
    """Return the plots of a point's history by their captions."""
    timed = [verdict for verdict in point.history if verdict.time is not None]
    plots: dict[str, Plot] = {}
    if len({verdict.time for verdict in timed if verdict.velocity_rms is not None}) > 1:
        plots["Trend of the velocity"] = TrendDisplay(point, "velocity")
    if len({verdict.time for verdict in timed}) > 1:
        plots["Trend of the severity"] = TrendDisplay(point)
    return plots


def spectra(verdict: Verdict, n_channels: int) -> dict[str, Plot]:
    """Return the plots of a recording by their captions, with `n_channels` channels at most."""
    plots: dict[str, Plot] = {}
    names, segment = channel_names(verdict), verdict.measurement
    for channel in _chosen_channels(verdict, n_channels):
        whose = f" of channel {names[channel]}" * (len(names) > 1)
        if verdict.units[channel]:
            plots[f"Velocity spectrum{whose}"] = VelocitySpectrumDisplay(verdict, channel)
        plots[f"Spectrum{whose}"] = SpectrumDisplay(verdict, channel)
    # Impacts can decide a verdict even though no speed was found.
    if verdict.evidence or (verdict.findings and segment.evidence.impacts):
        plots["Envelope spectrum"] = EnvelopeDisplay(segment.evidence)
    plots["Waveform" + " of the strongest channel" * (len(names) > 1)] = WaveformDisplay(verdict)
    return plots


def _chosen_channels(verdict: Verdict, most: int) -> list[int]:
    """Choose among the live channels: first those with findings, then by their velocity."""
    names, found = channel_names(verdict), {finding.channel for finding in verdict.findings}
    segment = verdict.measurement
    alive = [i for i in np.argsort(-segment.velocities).tolist() if segment.is_alive[i]]
    return sorted(sorted(alive, key=lambda i: names[i] not in found)[:most])


def picture(plot: Plot) -> str:
    """Draw a plot as a data URL. Each is a picture of its own, so that a phone can stack them."""
    # In inches: the width, the height of the axes, and the room above and below them
    width, height, above, below = 5.4, 1.45, 0.25, 0.47
    if isinstance(plot, EnvelopeDisplay):
        height, above = 1.7, 0.47
    # A bare Figure leaves pyplot's state and backend alone.
    figure = require("matplotlib.figure", "plot").Figure(figsize=(width, height), dpi=130)
    plot.plot(ax := figure.add_axes((0.125, 0, 0.84, 1)))
    if isinstance(plot, EnvelopeDisplay) and ax.get_legend():
        below += 0.05 + ax.get_legend().get_window_extent().height / figure.dpi
    total = height + above + below
    figure.set_figheight(total)
    ax.set_position((0.125, below / total, 0.84, height / total))
    canvas = require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
    canvas.draw()
    pixels = require("PIL.Image", "plot").fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
    # A palette halves the size.
    pixels.quantize(64, method=2).save(image := io.BytesIO(), "webp", lossless=True, method=1)
    return "data:image/webp;base64," + base64.b64encode(image.getvalue()).decode()


def sparkline(point: MachineState, top: float) -> list[tuple[int, int]]:
    """Return a point's severity over time in pixels, as the highest in each step."""
    if point.trend is None:
        return []
    judged = [(v.time, v.severity) for v in point.history if v.time and v.status != "unjudged"]
    seconds = np.array([(moment - judged[0][0]).total_seconds() for moment, _ in judged])
    highest: dict[int, float] = {}
    for share, (_, severity) in zip(seconds / (seconds[-1] or 1), judged, strict=True):
        step = round(share * SPARK_POINTS)
        highest[step] = max(severity, highest.get(step, 0))
    return [
        (step * SPARK_WIDTH // SPARK_POINTS, round(SPARK_HEIGHT * (1 - severity / top)))
        for step, severity in highest.items()
    ]
