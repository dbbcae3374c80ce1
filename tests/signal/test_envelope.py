"""The envelope spectrum, harmonic families and levels, on signals whose answers are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import hilbert, lfilter, periodogram, welch

from skxfer.signal import band_levels, envelope_spectrum, find_families

RATE = 12_000
SECONDS = np.arange(4 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(SECONDS))


def impacts(frequency, resonance=3000, jitter=0.003, seed=1, damping=900):
    intervals = np.random.default_rng(seed).normal(1, jitter, int(3.9 * frequency))
    strikes = np.zeros(len(SECONDS))
    strikes[np.cumsum(intervals * RATE / frequency).astype(int)] = 1
    pole = np.exp((-damping + 2j * np.pi * resonance) / RATE)
    ring = lfilter([1, 0, -1], np.poly([pole, pole.conjugate()]).real, strikes)
    return ring / ring.std()


def spectrum(signal):
    return envelope_spectrum(signal, RATE, max_frequency=1200, resolution=0.6)


def test_it_has_the_line_that_scipy_finds():
    modulated = NOISE * (1 + 0.5 * np.cos(2 * np.pi * 107 * SECONDS))
    frequencies, amplitude = spectrum(modulated)
    theirs, power = welch(np.abs(hilbert(modulated)), RATE, nperseg=2 * RATE)
    assert frequencies[amplitude[0].argmax()] == pytest.approx(theirs[power.argmax()], abs=0.3)


def test_the_amplitude_follows_the_modulation_and_not_the_gain_or_the_length():
    def height(depth, gain=1.0, n=None):
        signal = gain * NOISE * (1 + depth * np.cos(2 * np.pi * 100 * SECONDS))
        return spectrum(signal[:n])[1][0].max()

    assert height(0.4) == pytest.approx(2 * height(0.2), rel=0.1)
    assert height(0.4, gain=1e-20) == pytest.approx(height(0.4), rel=1e-3)
    assert height(0.4, n=2 * RATE) == pytest.approx(height(0.4), rel=0.1)


def test_a_batch_is_its_signals_one_by_one():
    batch = np.stack([NOISE, NOISE + impacts(90), 0 * NOISE]).reshape(3, 1, -1)
    amplitude = spectrum(batch)[1]
    assert_allclose(amplitude[1, 0], spectrum(batch[1, 0])[1], atol=1e-4)
    assert amplitude[2].max() < 1e-5


def test_each_family_is_found_once():
    found = find_families(*spectrum(NOISE + impacts(83) + impacts(131, 4500, seed=2)))
    deep = sorted(family.frequency for family in found if family.depth > 0.1)
    assert deep == pytest.approx([83, 131], rel=0.003)


def test_exactly_regular_impacts_are_not_taken_for_tones():
    assert (
        find_families(*spectrum(NOISE + 2 * impacts(96.3, jitter=0, damping=2000)))[0].depth > 0.15
    )


@pytest.mark.parametrize(
    "signal",
    [
        NOISE,
        NOISE * (1 + 0.3 * np.cos(2 * np.pi * 100 * SECONDS)),
        NOISE + sum(5 * np.sin(2 * np.pi * f * SECONDS) for f in (3900, 4000, 4100, 4200)),
    ],
    ids=["noise", "a smooth load", "tones that beat"],
)
def test_what_does_not_strike_has_no_deep_family(signal):
    assert all(family.depth < 0.07 for family in find_families(*spectrum(signal)))


def test_levels_are_scipys_periodogram_summed_in_bands():
    edges = np.array([10, 100, 1000, 5000]) + 0.125
    frequencies, power = periodogram(NOISE, RATE)
    expected = np.histogram(frequencies, edges, weights=power / 4)[0]
    assert_allclose(band_levels(NOISE, RATE, edges), 10 * np.log10(expected), atol=1e-3)


def test_a_tones_level_is_its_mean_square():
    tones = np.outer([1, 1e100], np.sqrt(2) * np.sin(2 * np.pi * 50.3 * SECONDS))
    assert_allclose(band_levels(tones, RATE, [30, 70])[:, 0], [0, 2000], atol=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: envelope_spectrum([1.0], RATE, max_frequency=9), "at least 2"),
        (lambda: envelope_spectrum([1, np.nan, 2], RATE, max_frequency=9), "NaN"),
        (lambda: envelope_spectrum(NOISE, RATE, max_frequency=0), "max_frequency"),
        (lambda: find_families([1, 2, 3], [1, 1, 1]), "evenly spaced from zero"),
        (lambda: find_families([0, 1, 2], [1, 1]), "one value for each frequency"),
        (lambda: band_levels(NOISE, RATE, [9, 3]), "rising"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
