"""Plots, as Display classes. They need the ``plot`` extra."""

from skxfer.plotting._adaptation import AdaptationDisplay, ConvergenceDisplay, SearchDisplay
from skxfer.plotting._diagnosis import (
    SpectrumDisplay,
    TrendDisplay,
    VelocitySpectrumDisplay,
    WaveformDisplay,
)
from skxfer.plotting._signal import EnvelopeDisplay, FilterDisplay
from skxfer.plotting._study import CrossDomainDisplay
from skxfer.plotting._transfer import ComponentsDisplay, RankingDisplay

__all__ = [
    "AdaptationDisplay",
    "ComponentsDisplay",
    "ConvergenceDisplay",
    "CrossDomainDisplay",
    "EnvelopeDisplay",
    "FilterDisplay",
    "RankingDisplay",
    "SearchDisplay",
    "SpectrumDisplay",
    "TrendDisplay",
    "VelocitySpectrumDisplay",
    "WaveformDisplay",
]
