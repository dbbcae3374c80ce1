"""Plots of spectra."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skxfer.plotting._base import COLOURS, Display
from skxfer.signal import (
    Evidence,
    Recording,
    SpectrumTransformer,
    StatisticalFilter,
    envelope_evidence,
)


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
    """The envelope spectrum, with the first three harmonics of each fault order marked.

    Parameters
    ----------
    evidence : Evidence
        From a verdict, or from :func:`~skxfer.signal.envelope_evidence`.
    """

    evidence: Evidence

    @classmethod
    def from_recording(cls, recording: Recording, *, ax: Any = None) -> Self:
        """Plot a recording that has an ``rpm``."""
        return cls(envelope_evidence(recording)).plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), evidence, bearing = axes, self.evidence, self.evidence.fault_orders
        highest = 3.2 * max(bearing.inner, bearing.ball) if bearing else 20
        shown = (evidence.orders > 0.2) & (evidence.orders <= highest)
        decibels = 10 * np.log10(evidence.ratio[shown])
        ax.plot(evidence.orders[shown], decibels, color="0.15", linewidth=0.9, zorder=3)
        if bearing:
            parts = zip(("outer", "inner", "ball"), COLOURS, ("-", "--", ":"), strict=False)
            for part, colour, style in parts:
                order = getattr(bearing, part)
                for harmonic in (1, 2, 3):
                    name = f"{part} {order:.2f}×" if harmonic == 1 else None
                    ax.axvline(harmonic * order, color=colour, linestyle=style, label=name)
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        # One least height for all, so that noise does not look like peaks.
        ax.set(xlim=(0, highest), ylim=(-8, max(30, decibels.max() + 2)))
        ax.set(xlabel="Order (multiples of shaft speed)", ylabel="dB over the floor")
