"""Plots of spectra."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._utils.errors import require
from skxfer.plotting._base import COLOURS, Display, plain
from skxfer.signal import (
    Evidence,
    Impacts,
    Recording,
    SpectrumTransformer,
    StatisticalFilter,
    envelope_evidence,
)

_PARTS = dict(zip(("outer", "inner", "ball", "cage"), COLOURS, strict=False))
_CAUSES = {"unknown": "no known cause", "slow": "a slower part", "forcing": ""}
VISIBLE = 0.06  # the depth from which a family is marked; noise makes shallower ones


@dataclass(eq=False)
class FilterDisplay(Display):
    """The mean spectrum before and after a statistical filter, beside its distinction indices.

    Parameters
    ----------
    frequencies, before, after : ndarray of shape (n_bins,)
        The mean amplitude spectra.
    index, mask : ndarray of shape (n_bands,)
        Each band's highest distinction index, and whether it is kept.
    unit : str
        Of the frequencies.
    """

    frequencies: NDArray
    before: NDArray
    after: NDArray
    index: NDArray
    mask: NDArray
    unit: str
    _n_panels = 2

    @classmethod
    def from_estimator(
        cls,
        estimator: StatisticalFilter,
        X: ArrayLike,
        *,
        sampling_rate: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot what a fitted filter does to the windows `X`, on two axes."""
        spectrum = SpectrumTransformer(
            "amplitude", segment_length=1024, sampling_rate=sampling_rate
        )
        before, after = (
            np.asarray(spectrum.fit_transform(rows)).mean(axis=0)
            for rows in (X, estimator.transform(X))
        )
        index = estimator.distinction_index_.max(axis=0)
        unit = "Hz" if sampling_rate else "cycles a sample"
        return cls(spectrum.frequencies_, before, after, index, estimator.mask_, unit).plot(ax)

    def _draw(self, left: Any, right: Any) -> None:
        left.plot(self.frequencies, self.before, color="0.7", label="before")
        left.plot(self.frequencies, self.after, color=COLOURS[0], linewidth=1, label="after")
        left.set(ylabel="Mean amplitude", title="Spectrum")
        width = self.frequencies[-1] / len(self.mask)
        middles = (np.arange(len(self.mask)) + 0.5) * width
        for bands, colour, name in (self.mask, COLOURS[0], "kept"), (~self.mask, "0.7", "removed"):
            if bands.any():
                right.bar(middles[bands], self.index[bands], 0.9 * width, color=colour, label=name)
        right.set(ylabel="Highest distinction index", title="Bands")
        for ax in (left, right):
            ax.set(xlabel=f"Frequency ({self.unit})", xlim=(0, self.frequencies[-1]))
            ax.legend(frameon=False)


@dataclass(eq=False)
class EnvelopeDisplay(Display):
    """The envelope spectrum in orders and in Hz, with what was stated and what was found.

    Broken lines mark the orders of each bearing and the forcing orders. Each family of impacts has
    its harmonics marked, and is named by its cause. One that is deep enough for a fault gets solid
    lines, and the places where its signature would have sidebands.

    Parameters
    ----------
    evidence : Evidence
        From a verdict, or from :func:`~skxfer.signal.envelope_evidence`. Without a speed it is
        drawn in Hz alone.
    """

    evidence: Evidence

    @classmethod
    def from_recording(cls, recording: Recording, *, ax: Any = None) -> Self:
        """Plot a recording, at its measured speed."""
        return cls(envelope_evidence(recording)).plot(ax)

    def _draw(self, ax: Any) -> None:
        evidence = self.evidence
        speed = (evidence.rpm or 60) / 60  # so that without one, an order is 1 Hz
        places, families = evidence.frequencies / speed, self._families()
        highest = places[-1]
        if evidence.rpm:
            orders = [x.frequency / speed for x in families if x.depth > x.limit]
            orders += [max(b.inner, b.ball) for b in evidence.bearings.values()] or [6.0]
            others = [x.frequency / speed for x in families]
            others += evidence.forcing_orders.values()
            highest = min(highest, max(3.3 * max(orders), 1.15 * max(others, default=0)))
        shown = (places > 0.2) & (places <= highest)
        decibels = 10 * np.log10(np.maximum(evidence.ratio[shown], 1e-3))
        ax.plot(places[shown], decibels, color="0.15", linewidth=0.8, zorder=3)
        # One least height for all, so that noise does not look like peaks.
        top = max(30, decibels.max(initial=0) + 8)
        ax.set(xlim=(0, highest), ylim=(-3, top), xlabel="Hz", ylabel="dB over the floor")
        for family in families:
            self._mark_family(ax, family, speed)
        if evidence.rpm:
            ax.set_xlabel(f"Order (multiples of the shaft speed, {evidence.rpm:,.0f} rpm)")
            hertz = ax.secondary_xaxis("top", functions=(lambda x: x * speed, lambda f: f / speed))
            hertz.set_xlabel("Hz")
            self._mark_stated(ax)
        if ax.get_legend_handles_labels()[0]:
            place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "borderaxespad": 0}
            offset_copy = require("matplotlib.transforms", "plot").offset_copy
            place["bbox_transform"] = offset_copy(ax.transAxes, ax.figure, y=-34, units="points")
            columns = int(ax.bbox.width / ax.figure.dpi / 2.2) or 1
            ax.legend(**place, ncols=columns, frameon=False, fontsize="small", columnspacing=1)

    def _families(self) -> list[Impacts]:
        """Return the deepest families, with one for each known cause."""
        first: dict[object, Impacts] = {}
        for x in self.evidence.impacts:
            if x.depth > min(VISIBLE, x.limit):
                first.setdefault(x.frequency if x.cause == "unknown" else (x.cause, x.owner), x)
        return sorted(first.values(), key=lambda x: x.depth <= x.limit)[:5]

    def _mark_family(self, ax: Any, family: Impacts, speed: float) -> None:
        order, rpm = family.frequency / speed, self.evidence.rpm
        harmonics = np.arange(order, ax.get_xlim()[1], order)[:12]
        colour = _PARTS.get(family.cause, COLOURS[4 if family.cause == "unknown" else 5])
        name = f"{plain(family.owner)} {_CAUSES.get(family.cause, family.cause)}".strip()
        name += f" {order:.2f}× ({family.frequency:,.1f} Hz)" if rpm else f" {order:,.1f} Hz"

        def mark_at_top(orders: NDArray, share: float, marker: str, **style: Any) -> None:
            heights = np.full(len(orders), share * ax.get_ylim()[1])
            ax.plot(orders, heights, marker, color=colour, markersize=4, **style)

        if family.depth <= family.limit:
            mark_at_top(harmonics, 0.92, "o", fillstyle="none", label=name)
            return
        _mark(ax, harmonics, name, colour, "-", 2)
        if family.signature and (source := family.signature.sidebands):
            spacing = self.evidence.bearings[family.owner].cage if source == "cage" else 1
            sidebands = np.add.outer(harmonics[:3], spacing * np.array([-2, -1, 1, 2])).ravel()
            mark_at_top(sidebands, 0.97, "v", label=f"sidebands would lie at ±{spacing:.3g}×")

    def _mark_stated(self, ax: Any) -> None:
        """Mark three harmonics of a single bearing. Several would fill the plot with them."""
        bearings, forcing = self.evidence.bearings, self.evidence.forcing_orders
        for (name, bearing), style in zip(bearings.items(), cycle([":", "--", "-."])):
            for part, colour in _PARTS.items():
                order = getattr(bearing, part)
                multiples = [1] if len(bearings) > 1 or part == "cage" else [1, 2, 3]
                label = f"{plain(name)} {part} {order:.2f}×, stated".strip()
                _mark(ax, order * np.array(multiples), label, colour, style, 1)
        for (name, order), colour in zip(forcing.items(), cycle(COLOURS[7:])):
            _mark(ax, np.array([order]), f"{plain(name)} {order:g}×, stated", colour, "--", 1)


def _mark(ax: Any, orders: NDArray, name: str, colour: str, style: str, width: float) -> None:
    for index, order in enumerate(orders):
        label = None if index else name
        ax.axvline(order, color=colour, linestyle=style, linewidth=width, alpha=0.7, label=label)
