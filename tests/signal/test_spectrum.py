import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from skxfer.signal import power_spectrum

X = np.random.default_rng(0).normal(size=(2, 3, 3001)) + 4


@pytest.mark.parametrize("scaling", ["density", "spectrum"])
@pytest.mark.parametrize("window", ["hann", "boxcar"])
@pytest.mark.parametrize(
    ("length", "overlap", "n_fft"),
    [(256, 0.5, None), (255, 0.5, None), (100, 0, 333), (3001, 0, None)],
)
def test_it_equals_scipys_welch(scaling, window, length, overlap, n_fft):
    shared = {"window": window, "scaling": scaling}
    found = power_spectrum(X, 500, segment_length=length, overlap=overlap, n_fft=n_fft, **shared)
    expected = signal.welch(
        X, 500, nperseg=length, noverlap=int(overlap * length), nfft=n_fft, **shared
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-12)


def test_each_segment_equals_scipys_spectrogram():
    expected = signal.spectrogram(X, 500, "hann", 128, 96)[2].swapaxes(-1, -2)
    found = power_spectrum(X, 500, segment_length=128, overlap=0.75, average=None)[1]
    assert_allclose(found, expected, atol=1e-12)


def test_a_long_strided_float32_signal_needs_little_memory():
    channels = np.random.default_rng(0).standard_normal((2_000_000, 2), np.float32).T
    tracemalloc.start()
    power = power_spectrum(channels)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert power.dtype == np.float32
    assert peak < channels.nbytes / 4
    assert_allclose(power[:, 2:-1], 2, rtol=0.05)


def test_integers_do_not_overflow():
    counts = (X * 3000).astype(np.int16)
    assert_allclose(power_spectrum(counts)[1], power_spectrum(counts.astype(float))[1])


@pytest.mark.parametrize(
    "setting", [{"overlap": 1}, {"n_fft": 100}, {"average": "max"}, {"sampling_rate": 0}], ids=str
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        power_spectrum(X, **setting)
