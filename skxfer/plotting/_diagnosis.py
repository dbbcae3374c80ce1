"""Plots of a verdict, and of a machine's history."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skxfer._extras import require
from skxfer.diagnosis import MachineState, Verdict
from skxfer.plotting._base import COLOURS, Display

_REFERENCES = {"g": "mm/s²", "m/s2": "mm/s²", "mm/s": "mm/s", "in/s": "mm/s"}
_STATES = {
    "baseline": ("0.5", "s"),
    "healthy": (COLOURS[2], "o"),
    "alarm": (COLOURS[1], "^"),
    "unjudged": ("0.5", "x"),
}
_TAG = {"color": "0.3", "fontsize": "small", "verticalalignment": "top"}


@dataclass(eq=False)
class WaveformDisplay(Display):
    """Some ten revolutions of the strongest channel, from the stretch that decided a verdict.

    Parameters
    ----------
    verdict : Verdict
        One of a diagnosis's ``recordings``.
    """

    verdict: Verdict

    def _draw(self, *axes: Any) -> None:
        (ax,), stretch = axes, self.verdict.measurement
        seconds, lowest, highest = stretch.waveform.T
        ax.fill_between(stretch.start + seconds, lowest, highest, color="0.2", linewidth=0.6)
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

    def _draw(self, *axes: Any) -> None:
        (ax,), verdict, stretch = axes, self.verdict, self.verdict.measurement
        speed = (verdict.rpm or 0) / 60
        # From below the shaft speed, but from no frequency that the stretch is too short to show
        lowest = min(max(4 / stretch.duration, min(speed / 3, 10)), stretch.edges[-1] / 4)
        edges = lowest * 1.01 ** np.arange(int(np.log(stretch.edges[-1] / lowest) / np.log(1.01)))
        middles = np.sqrt(edges[1:] * edges[:-1])
        if self.channel in verdict.baselines:
            usual, position = verdict.baselines[self.channel]
            then = usual.levels(edges[edges < usual.edges[-1]])[position]
            ax.plot(middles[: len(then)], then, color="0.65", lw=1.2, label="baseline")
        now = stretch.levels(edges)[self.channel]
        ax.plot(middles, now, color=COLOURS[0], linewidth=0.8, label="this recording")
        ax.set(xscale="log", xlim=(lowest, middles[-1]), xlabel="Hz", ymargin=0.12)
        for order in (1, 2, 3):
            if lowest < order * speed < middles[-1]:
                ax.axvline(order * speed, color="0.5", linestyle=":", linewidth=0.8, zorder=0)
                ax.text(order * speed, 1, f" {order}×", transform=ax.get_xaxis_transform(), **_TAG)
        ticks = np.outer(10.0 ** np.arange(-1, 6), [1, 2, 5]).ravel()
        ticks = ticks[(ticks >= lowest) & (ticks <= middles[-1])]
        ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        ax.minorticks_off()
        ax.set_ylabel(f"dB re 1 {_REFERENCES[verdict.unit]}" if verdict.unit else "dB")
        if self.channel in verdict.baselines:
            place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
            ax.legend(**place, ncols=2, frameon=False, fontsize="small")


@dataclass(eq=False)
class TrendDisplay(Display):
    """A machine's severity over time, with its baseline, its alarms and their start.

    Parameters
    ----------
    machine : MachineState
        One of a diagnosis's ``machines``. Recordings without a time are left out.
    """

    machine: MachineState

    def _draw(self, *axes: Any) -> None:
        (ax,), timed = axes, [v for v in self.machine.history if v.time is not None]
        if not timed:
            raise ValueError("A trend needs recordings that have a time.")
        judged = [v for v in timed if v.status != "unjudged"]
        ax.plot([v.time for v in judged], [v.severity for v in judged], color="0.75", linewidth=1)
        for name, (colour, marker) in _STATES.items():
            if own := [v for v in timed if _state(v) == name]:
                heights = [v.severity * (v.status != "unjudged") for v in own]
                style = {"color": colour, "markersize": 4 if len(timed) < 60 else 2.5}
                ax.plot([v.time for v in own], heights, marker, label=name, **style)
        if self.machine.since is not None:
            ax.axvline(self.machine.since, color=COLOURS[1], linestyle=":", linewidth=1)
        top = 1.1 * max([10, *(v.severity for v in judged)])
        ax.set(ylim=(-0.05 * top, top), ylabel="Severity (dB)")
        dates = require("matplotlib.dates", "plot")
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        ax.legend(loc="upper left", frameon=False, fontsize="small", handletextpad=0)


def _state(verdict: Verdict) -> str:
    return "baseline" if verdict.is_anchor and verdict.status == "healthy" else verdict.status
