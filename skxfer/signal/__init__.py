"""Recordings, windows, filters, spectra and features."""

from skxfer.signal.evidence._impacts import SIGNATURES, Evidence, Impacts, envelope_evidence
from skxfer.signal.evidence._measurement import Measurement, measure, measure_each
from skxfer.signal.recordings._bearing import BEARINGS, FaultOrders
from skxfer.signal.recordings._cutting import Segments, Windows, make_segments, make_windows
from skxfer.signal.recordings._noise import add_noise
from skxfer.signal.recordings._recording import Recording
from skxfer.signal.spectra._envelope import envelope_spectrum
from skxfer.signal.spectra._families import HarmonicFamily, find_families
from skxfer.signal.spectra._levels import band_levels
from skxfer.signal.spectra._power import power_spectrum
from skxfer.signal.spectra._velocity import iso_limits, iso_zone, velocity_rms
from skxfer.signal.speed._estimate import estimate_speed, follow_speed, resample_to_angle
from skxfer.signal.speed._tachometer import tachometer_speed
from skxfer.signal.transformers._envelope import EnvelopeTransformer
from skxfer.signal.transformers._evidence import FaultEvidenceTransformer
from skxfer.signal.transformers._filter import StatisticalFilter, statistical_filter
from skxfer.signal.transformers._fingerprint import FingerprintTransformer
from skxfer.signal.transformers._spectrum import SpectrumTransformer
from skxfer.signal.transformers._statistics import StatisticsTransformer
from skxfer.signal.transformers._wavelets import WaveletDenoiser

__all__ = [
    "BEARINGS",
    "SIGNATURES",
    "EnvelopeTransformer",
    "Evidence",
    "FaultEvidenceTransformer",
    "FaultOrders",
    "FingerprintTransformer",
    "HarmonicFamily",
    "Impacts",
    "Measurement",
    "Recording",
    "Segments",
    "SpectrumTransformer",
    "StatisticalFilter",
    "StatisticsTransformer",
    "WaveletDenoiser",
    "Windows",
    "add_noise",
    "band_levels",
    "envelope_evidence",
    "envelope_spectrum",
    "estimate_speed",
    "find_families",
    "follow_speed",
    "iso_limits",
    "iso_zone",
    "make_segments",
    "make_windows",
    "measure",
    "measure_each",
    "power_spectrum",
    "resample_to_angle",
    "statistical_filter",
    "tachometer_speed",
    "velocity_rms",
]
