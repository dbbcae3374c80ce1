"""Recordings, windows, filters, spectra and features."""

from skxfer.signal._bearing import BEARINGS, FaultOrders
from skxfer.signal._inspection import Evidence, envelope_evidence
from skxfer.signal._measurement import Measurement, measure
from skxfer.signal._noise import add_noise
from skxfer.signal._recording import Recording
from skxfer.signal._segments import Segments, make_segments
from skxfer.signal._spectrum import power_spectrum
from skxfer.signal._speed import estimate_speed, follow_speed, resample_to_angle
from skxfer.signal._tachometer import tachometer_speed
from skxfer.signal._velocity import iso_zone, velocity_rms
from skxfer.signal._windows import Windows, make_windows
from skxfer.signal.transformers._envelope import EnvelopeTransformer
from skxfer.signal.transformers._evidence import FaultEvidenceTransformer
from skxfer.signal.transformers._filter import StatisticalFilter, statistical_filter
from skxfer.signal.transformers._spectrum import SpectrumTransformer
from skxfer.signal.transformers._statistics import StatisticsTransformer
from skxfer.signal.transformers._wavelets import WaveletDenoiser

__all__ = [
    "BEARINGS",
    "EnvelopeTransformer",
    "Evidence",
    "FaultEvidenceTransformer",
    "FaultOrders",
    "Measurement",
    "Recording",
    "Segments",
    "SpectrumTransformer",
    "StatisticalFilter",
    "StatisticsTransformer",
    "WaveletDenoiser",
    "Windows",
    "add_noise",
    "envelope_evidence",
    "estimate_speed",
    "follow_speed",
    "iso_zone",
    "make_segments",
    "make_windows",
    "measure",
    "power_spectrum",
    "resample_to_angle",
    "statistical_filter",
    "tachometer_speed",
    "velocity_rms",
]
