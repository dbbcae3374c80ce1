"""Plots of spectra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer._extras import require
from skxfer.plotting._base import COLOURS, Display
from skxfer.signal import (
    Evidence,
    Recording,
    SpectrumTransformer,
    StatisticalFilter,
    envelope_evidence,
)

_PARTS = dict(zip(("outer", "inner", "ball", "cage"), COLOURS, strict=False))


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

    def _n_panels(self) -> int:
        return 2

    def _draw(self, *axes: Any) -> None:
        left, right = axes
        left.plot(self.frequencies, self.before, color="0.7", label="before")
        left.plot(self.frequencies, self.after, color=COLOURS[0], linewidth=1, label="after")
        left.set(ylabel="Mean amplitude", title="Spectrum")
        width = self.frequencies[-1] / len(self.mask)
        middles = (np.arange(len(self.mask)) + 0.5) * width
        for chosen, colour, name in (
            (self.mask, COLOURS[0], "kept"),
            (~self.mask, "0.7", "removed"),
        ):
            if chosen.any():
                right.bar(
                    middles[chosen], self.index[chosen], 0.9 * width, color=colour, label=name
                )
        right.set(ylabel="Highest distinction index", title="Bands")
        for ax in axes:
            ax.set(xlabel=f"Frequency ({self.unit})", xlim=(0, self.frequencies[-1]))
            ax.legend(frameon=False)


@dataclass(eq=False)
class EnvelopeDisplay(Display):
    """The envelope spectrum in orders and in Hz, with the bearing's orders marked.

    Each part's first three harmonics and the cage are marked at the bearing's orders. What was
    found is marked at its measured order, with the sidebands that such a fault has: a shaft order
    apart for the inner race, and a cage order apart for a ball.

    Parameters
    ----------
    evidence : Evidence
        From a verdict, or from :func:`~skxfer.signal.envelope_evidence`. Without a speed it is
        drawn in Hz alone.
    found : dict, default=None
        The measured order of each part that was found. By default, the one that stands out most.
    """

    evidence: Evidence
    found: Mapping[str, float] | None = None

    @classmethod
    def from_recording(cls, recording: Recording, *, ax: Any = None) -> Self:
        """Plot a recording, at its measured speed."""
        return cls(envelope_evidence(recording)).plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), evidence = axes, self.evidence
        bearing = next(iter(evidence.bearings.values()), None)
        found = self.found
        if found is None:
            part = evidence.part
            found = {part: evidence.measured_orders[part]} if part else {}
        speed = (evidence.rpm or 60) / 60
        places = evidence.frequencies / speed
        orders = [*found.values(), *((bearing.inner, bearing.ball) if bearing else [6.0])]
        highest = min(3.3 * max(orders), places[-1]) if evidence.rpm else places[-1]
        shown = (places > 0.2) & (places <= highest)
        decibels = 10 * np.log10(np.maximum(evidence.ratio[shown], 1e-3))
        ax.plot(places[shown], decibels, color="0.15", linewidth=0.8, zorder=3)
        # One least height for all, so that noise does not look like peaks.
        top = max(30, decibels.max(initial=0) + 6)
        ax.set(xlim=(0, highest), ylim=(-3, top), xlabel="Hz", ylabel="dB over the floor")
        if not evidence.rpm:
            return
        ax.set_xlabel(f"Order (multiples of the shaft speed, {evidence.rpm:,.0f} rpm)")
        hertz = ax.secondary_xaxis("top", functions=(lambda x: x * speed, lambda f: f / speed))
        hertz.set_xlabel("Hz")
        if bearing:
            for part in ("outer", "inner", "ball", "cage"):
                if part not in found:
                    order = getattr(bearing, part)
                    marks = order * np.arange(1, 2 if part == "cage" else 4)
                    _mark(ax, marks, f"{part} {order:.2f}×", _PARTS[part], ":", 1)
        spacings = {"inner": 1.0, "ball": bearing.cage if bearing else 0}
        for part, order in found.items():
            colour, harmonics = _PARTS.get(part, COLOURS[4]), np.arange(order, highest, order)[:12]
            name = f"{part} {order:.2f}× ({order * speed:,.1f} Hz)"
            _mark(ax, harmonics, name, colour, "-", 2)
            if spacing := spacings.get(part):
                sides = np.add.outer(harmonics[:3], spacing * np.array([-2, -1, 1, 2])).ravel()
                name = f"sidebands ±{spacing:.3g}×"
                ax.plot(sides, 0 * sides + top - 1.5, "v", color=colour, markersize=4, label=name)
        if bearing or found:
            place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "borderaxespad": 0}
            place["bbox_transform"] = ax.transAxes + _points_down(ax, 34)
            ax.legend(
                **place,
                ncols=int(ax.bbox.width / ax.figure.dpi / 1.8) or 1,
                frameon=False,
                fontsize="small",
            )


def _mark(ax: Any, orders: NDArray, name: str, colour: str, style: str, width: float) -> None:
    for index, order in enumerate(orders):
        label = None if index else name
        ax.axvline(order, color=colour, linestyle=style, linewidth=width, alpha=0.7, label=label)


def _points_down(ax: Any, points: float) -> Any:
    shift = require("matplotlib.transforms", "plot").ScaledTranslation
    return shift(0, -points / 72, ax.figure.dpi_scale_trans)
