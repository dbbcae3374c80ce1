"""Plots of a verdict, and of a machine's history."""

from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any

import numpy as np

from skxfer._utils.errors import require
from skxfer._utils.sensors import QUANTITIES
from skxfer._utils.validation import check_option
from skxfer.diagnosis import MachineState, Verdict
from skxfer.plotting._base import COLOURS, Display, plain
from skxfer.signal import iso_limits

_REFERENCES = {"acceleration": "mm/s²", "velocity": "mm/s"}
_STATES = {
    "baseline": ("0.5", "s"),
    "healthy": (COLOURS[2], "o"),
    "warning": (COLOURS[4], "D"),
    "alarm": (COLOURS[1], "^"),
    "not judged": ("0.5", "x"),
}
_ZONES = {"A": "#e3f3ea", "B": "#f2f8e9", "C": "#fdf1cc", "D": "#fbe0da"}
_ABOVE = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "frameon": False}
_TAG = {"color": "0.3", "fontsize": "small", "verticalalignment": "top"}


@dataclass(eq=False)
class WaveformDisplay(Display):
    """Some ten revolutions of the strongest channel, from the segment that decided a verdict.

    Parameters
    ----------
    verdict : Verdict
        One of a diagnosis's ``recordings``.
    """

    verdict: Verdict

    def _draw(self, ax: Any) -> None:
        segment = self.verdict.measurement
        seconds, lowest, highest = segment.waveform.T
        ax.fill_between(segment.start + seconds, lowest, highest, color="0.2", linewidth=0.6)
        unit = (self.verdict.unit or "As in the file").replace("s2", "s²")
        ax.set(xlabel="Seconds", ylabel=unit, xmargin=0)
        ax.locator_params(nbins=5)


@dataclass(eq=False)
class SpectrumDisplay(Display):
    """One channel's spectrum in bands 1% wide, over its baseline's if it has one.

    Parameters
    ----------
    verdict : Verdict
        One of a diagnosis's ``recordings``.
    channel : int, default=0
        Its position in the recording.
    """

    verdict: Verdict
    channel: int = 0

    def _draw(self, ax: Any) -> None:
        verdict, segment = self.verdict, self.verdict.measurement
        speed = (verdict.rpm or 0) / 60
        # From below the shaft speed, but from no frequency that the segment is too short to show
        lowest = min(max(4 / segment.duration, min(speed / 3, 10)), segment.edges[-1] / 4)
        edges = lowest * 1.01 ** np.arange(int(np.log(segment.edges[-1] / lowest) / np.log(1.01)))
        middles = np.sqrt(edges[1:] * edges[:-1])
        if self.channel in verdict.baselines:
            usual, position = verdict.baselines[self.channel]
            then = usual.levels(edges[edges < usual.edges[-1]])[position]
            ax.plot(middles[: len(then)], then, color="0.65", lw=1.2, label="baseline")
        now = segment.levels(edges)[self.channel]
        ax.plot(middles, now, color=COLOURS[0], linewidth=0.8, label="this recording")
        ax.set(xscale="log", xlim=(lowest, middles[-1]), xlabel="Hz", ymargin=0.12)
        for order in (1, 2, 3):
            if lowest < order * speed < middles[-1]:
                ax.axvline(order * speed, color="0.5", linestyle=":", linewidth=0.8, zorder=0)
                ax.text(order * speed, 1, f" {order}×", transform=ax.get_xaxis_transform(), **_TAG)
        ticks = np.outer(10.0 ** np.arange(-1, 6), [1, 2, 5]).ravel()
        ticks = ticks[(ticks >= lowest) & (ticks <= middles[-1])]
        ax.set_xticks(ticks, [f"{hz:g}" if hz < 1000 else f"{hz / 1000:g}k" for hz in ticks])
        ax.minorticks_off()
        unit = verdict.units[self.channel]
        ax.set_ylabel(f"dB re 1 {_REFERENCES[QUANTITIES[unit]]}" if unit else "dB")
        ax.legend(**_ABOVE, ncols=2, fontsize="small")


@dataclass(eq=False)
class VelocitySpectrumDisplay(Display):
    """One channel's velocity spectrum in mm/s on linear axes, over its baseline's if it has one.

    The height of a line is its RMS. The shaft's orders and the forcing orders are marked. The plot
    covers ten orders, the forcing orders, and every strong line up to 1,000 Hz.

    Parameters
    ----------
    verdict : Verdict
        One of a diagnosis's ``recordings``.
    channel : int, default=0
        Its position in the recording. It must have a unit.
    """

    verdict: Verdict
    channel: int = 0

    def _draw(self, ax: Any) -> None:
        verdict, segment = self.verdict, self.verdict.measurement
        if not (unit := verdict.units[self.channel]):
            raise ValueError(f"Channel {self.channel} of {verdict.name} has no unit.")
        if self.channel in verdict.baselines:
            usual, position = verdict.baselines[self.channel]
            then = usual.velocity_spectrum(position, unit)
            ax.fill_between(*then, color="0.7", linewidth=1, label="baseline")
        frequencies, now = segment.velocity_spectrum(self.channel, unit)
        ax.plot(frequencies, now, color=COLOURS[0], linewidth=0.9, label="this recording")
        speed, forcing = (segment.evidence.rpm or 0) / 60, segment.evidence.forcing_orders
        strong = frequencies[(now > 0.2 * now.max(initial=0)) & (frequencies < 1000)]
        highest = max([10 * speed or 1000, *strong, *(speed * order for order in forcing.values())])
        highest = min(1.1 * highest, segment.edges[-1])
        ax.set(xlim=(0, highest), xlabel="Hz", ylabel="mm/s RMS")
        ax.set_ylim(0, 1.2 * max(ax.dataLim.ymax, 0.01))
        top = ax.get_xaxis_transform()
        for order in range(1, 11):
            if 0 < order * speed < highest:
                ax.axvline(order * speed, color="0.6", linestyle=":", linewidth=0.8, zorder=0)
                if order in (1, 10) or speed > highest / (30 if order < 4 or order == 5 else 15):
                    ax.text(order * speed, 1, f"{order}×", transform=top, ha="center", **_TAG)
        for name, forced in forcing.items():
            if 0 < (hertz := forced * speed) < highest:
                ax.axvline(hertz, color=COLOURS[3], linestyle="--", linewidth=1, zorder=0)
                text = f"{plain(name)} {forced:g}×"
                ax.text(hertz, 0.9, text, transform=top, rotation=90, ha="right", **_TAG)
        ax.legend(**_ABOVE, ncols=2, fontsize="small")


@dataclass(eq=False)
class TrendDisplay(Display):
    """A machine's severity or velocity over time, with its baseline, its alarms and their start.

    Parameters
    ----------
    machine : MachineState
        One of a diagnosis's ``machines``, which gets a line for each point, or one of its
        ``points``. Recordings without a time are left out.
    quantity : {"severity", "velocity"}, default="severity"
        The velocity RMS is in mm/s, over the zones of ISO 20816-3 if the machine's class is known.
    """

    machine: MachineState
    quantity: str = "severity"

    def _draw(self, ax: Any) -> None:
        check_option("quantity", self.quantity, ("severity", "velocity"))
        machine, is_velocity = self.machine, self.quantity == "velocity"
        timed = (verdict for verdict in machine.history if verdict.time is not None)
        heights = {v: height for v in timed if (height := self._height(v)) is not None}
        if not heights:
            lacking = "a time and a unit" if is_velocity else "a time"
            raise ValueError(f"A trend needs recordings that have {lacking}.")

        def draw(verdicts: list[Verdict], style: str, **options: Any) -> None:
            if verdicts:
                ax.plot([v.time for v in verdicts], [*map(heights.get, verdicts)], style, **options)

        points = machine.points or [machine]
        for point, colour in zip(points, cycle(COLOURS if len(points) > 1 else ["0.6"])):
            judged = [v for v in point.history if v in heights and v.status != "unjudged"]
            draw(judged, "-", color=colour, lw=1, label=plain(point.point) * (len(points) > 1))
        size = 4 if len(heights) < 60 else 2.5
        for name, (colour, marker) in _STATES.items():
            verdicts = [verdict for verdict in heights if _state(verdict) == name]
            draw(verdicts, marker, color=colour, markersize=size, label=name)
        if machine.since is not None:
            ax.axvline(machine.since, color=COLOURS[1], linestyle=":", linewidth=1)
        iso_class = next((v.iso_class for v in reversed(heights) if v.iso_class), None)
        limits = iso_limits(*iso_class) if is_velocity and iso_class else ()
        top = 1.15 * max([0.1 if is_velocity else 10, *limits, *heights.values()])
        ax.set(ylim=(-0.04 * top, top), ylabel="mm/s RMS" if is_velocity else "Severity (dB)")
        if limits:
            _shade_zones(ax, [0, *limits, top])
        dates = require("matplotlib.dates", "plot")
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        ax.legend(**_ABOVE, ncols=5, fontsize="small", handletextpad=0.1, columnspacing=0.6)

    def _height(self, verdict: Verdict) -> float | None:
        if self.quantity == "velocity":
            return verdict.velocity_rms
        return 0.0 if verdict.status == "unjudged" else verdict.severity


def _shade_zones(ax: Any, edges: list[float]) -> None:
    for (zone, colour), (low, high) in zip(_ZONES.items(), pairwise(edges), strict=True):
        ax.axhspan(low, high, color=colour, linewidth=0, zorder=0)
        if high - low > 0.06 * edges[-1]:  # else its letter would run into its neighbours'
            place = {"transform": ax.get_yaxis_transform(), "verticalalignment": "center"}
            ax.text(1.01, (low + high) / 2, zone, **_TAG | place)


def _state(verdict: Verdict) -> str:
    if verdict.status == "unjudged":
        return "not judged"
    return "baseline" if verdict.is_anchor and verdict.status == "healthy" else verdict.status
