from dataclasses import replace

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats
from sklearn.pipeline import make_pipeline

from skxfer import FaultOrders, SpectrumTransformer, StatisticalFilter
from skxfer.datasets import simulate_domain
from skxfer.signal import (
    EnvelopeTransformer,
    FaultEvidenceTransformer,
    StatisticsTransformer,
    WaveletDenoiser,
    add_noise,
    envelope_evidence,
    make_windows,
    statistical_filter,
)

X = np.random.default_rng(0).normal(size=(60, 1024))
BEARINGS = [FaultOrders.from_geometry(n, ratio, 1) for n, ratio in ((9, 0.2), (8, 0.24), (15, 0.1))]


def test_power_is_welchs():
    expected = signal.welch(X, nperseg=256, scaling="spectrum", detrend=False)[1]
    assert_allclose(SpectrumTransformer("power").fit_transform(X)[:, 1:-1], 2 * expected[:, 2:-1])


@pytest.mark.parametrize(
    "transformer",
    [
        SpectrumTransformer(),
        SpectrumTransformer("lines"),
        EnvelopeTransformer(),
        FaultEvidenceTransformer(),
    ],
    ids=str,
)
@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_gain_and_offset_change_nothing(transformer, gain):
    assert_allclose(
        transformer.fit_transform(gain * (X + 3)), transformer.fit_transform(X), atol=1e-6
    )


def test_the_amplitude_of_whole_windows_is_the_root_of_their_power():
    amplitude, power = (SpectrumTransformer(s, segment_length=None) for s in ("amplitude", "power"))
    assert_allclose(amplitude.fit_transform(X) ** 2, power.fit_transform(X))


def test_lines_keep_a_tone_and_lose_a_resonance():
    coloured = signal.lfilter([1], [1, -0.5, 0.5], X) + np.sin(
        2 * np.pi * 100 * np.arange(1024) / 256
    )
    lines = SpectrumTransformer("lines").fit_transform(coloured).mean(axis=0)
    assert lines.argmax() == 99
    assert np.abs(lines[1:80]).max() < 0.3


def test_the_distinction_index_is_equation_1():
    scaled, y = X * np.repeat([1, 2], 30)[:, None], np.repeat([0, 1], 30)
    first, second = np.abs(np.fft.rfft(scaled))[:, 1:129].reshape(2, -1)
    expected = abs(first.mean() - second.mean()) / np.sqrt(first.var() + second.var())
    assert StatisticalFilter(4).fit(scaled, y).distinction_index_[0, 0] == pytest.approx(expected)


def test_the_filter_learns_from_labelled_rows_and_leaves_bounded_logs():
    band = signal.sosfilt(signal.butter(8, [0.55, 0.7], "band", output="sos"), X[::-1])
    y = np.repeat(["normal", "outer", "-1"], 20)
    rows = (
        X
        + 5 * band * (y == "outer")[:, None]
        + 9 * np.sin(np.arange(1024) / 5) * (y == "-1")[:, None]
    )
    fitted = StatisticalFilter(4, healthy_label="normal", remove="all").fit(rows, y)
    assert_array_equal(fitted.mask_, [False, False, True, False])
    assert np.ptp(SpectrumTransformer("log").fit_transform(fitted.transform(rows))) < 16


def test_the_filter_removes_loud_interference_and_nothing_else():
    band = signal.sosfilt(signal.butter(8, [0.55, 0.7], "band", output="sos"), X[::-1])
    y = np.repeat([0, 1], 30)
    rows, hum = X + 5 * band * y[:, None], 20 * np.sin(2 * np.pi * np.arange(1024) / 16)
    assert_array_equal(StatisticalFilter().fit_transform(rows, y), rows)
    assert np.std(StatisticalFilter().fit_transform(rows + hum, y) - rows) < 0.25


@pytest.mark.parametrize("marker", [None, "?"])
def test_the_filter_skips_the_marker_that_it_is_given(marker):
    y = np.repeat(np.array(["normal", "outer", marker], object), 20)
    assert StatisticalFilter(unlabeled=marker or -1).fit(X, y).pairs_ == [("normal", "outer")]


def test_the_filter_does_not_read_the_labels_of_a_routed_target():
    y, domain = np.repeat([0, 1, 2], 20), np.repeat([1, 1, -1], 20)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StatisticalFilter(), SpectrumTransformer())
        assert pipeline.fit(X, y, sample_domain=domain)[0].pairs_ == [(0, 1)]


def test_the_default_spectrum_names_a_resonance_a_tone_and_a_rate_of_impacts():
    time = np.arange(1024)
    strikes = 0.3 * X + 9 * (time % 64 == 5) + 9 * (time % 64 == 7)
    rows = signal.lfilter([1], [1, 0, 0.8], strikes * X[::-1]) + np.sin(2 * np.pi * time * 0.375)
    spectrum = SpectrumTransformer(sampling_rate=1024)
    mean, names = spectrum.fit_transform(rows).mean(axis=0), spectrum.get_feature_names_out()
    parts = np.array([name.split("_")[0] for name in names])
    peak = {p: spectrum.frequencies_[parts == p][mean[parts == p].argmax()] for p in set(parts)}
    assert peak["resonance"] == pytest.approx(256, abs=12)
    assert (peak["line"], peak["envelope"] % 16) == (384, 0)


def test_a_healthy_signal_filtered_against_itself_is_zero():
    assert not statistical_filter(X[0], X[0]).any()


@pytest.mark.parametrize("rpm", [700, 1800])
def test_envelope_peaks_stay_at_their_order_at_any_speed(rpm):
    rows = make_windows(simulate_domain(["outer"], rpm=rpm)).X
    envelope = EnvelopeTransformer(revolutions=20)
    assert_allclose(
        envelope.fit(rows).orders_[envelope.transform(rows).argmax(axis=1)], 3.58, rtol=0.05
    )


@pytest.mark.parametrize("bearing", BEARINGS, ids=["9 balls", "8 balls", "15 balls"])
@pytest.mark.parametrize("speed_error", [0.97, 1.03])
def test_evidence_points_at_the_part_for_any_bearing(bearing, speed_error):
    conditions = ["normal", "outer", "inner", "ball"]
    recordings = [
        replace(r, rpm=r.rpm * speed_error)
        for r in simulate_domain(conditions, fault_orders=bearing, severity=2)
    ]
    windows = make_windows(recordings)
    shares = FaultEvidenceTransformer(bearing).fit_transform(windows.X)
    expected = np.eye(4, k=-1)[windows.recording]
    assert np.all(shares[expected == 0] < 0.5)
    assert np.mean(shares[expected == 1] > 0.5) > 0.85
    assert [envelope_evidence(r).part for r in recordings] == [None, *conditions[1:]]


def test_no_fact_is_read_from_a_column():
    with pytest.raises(ValueError, match="must be a FaultOrders"):
        FaultEvidenceTransformer("columns").fit(X)
    with pytest.raises(ValueError, match="revolutions must be"):
        EnvelopeTransformer("column").fit_transform(X)


def test_statistics_agree_with_scipy():
    statistics = StatisticsTransformer()
    values = dict(
        zip(statistics.fit(X).get_feature_names_out(), statistics.transform(X).T, strict=True)
    )
    assert len(values) == 19
    assert_allclose(values["skewness"], stats.skew(X, axis=1))
    assert_allclose(values["kurtosis"], stats.kurtosis(X, axis=1, fisher=False))
    assert_allclose(values["frequency_centre"], 0.25, atol=0.02)
    assert not statistics.transform(0 * X).any()


@pytest.mark.parametrize("snr", [-4, 10])
def test_noise_has_the_ratio_asked_for(snr):
    noise = add_noise(X + 7, snr, random_state=0) - X - 7
    assert 10 * np.log10(X.var() / noise.var()) == pytest.approx(snr, abs=0.1)


def test_wavelets_keep_an_impact_and_remove_noise():
    rows = 0.1 * X
    rows[:, 500] += 10
    denoised = WaveletDenoiser().fit_transform(rows)
    assert denoised[:, 500].min() > 9
    assert denoised[:, :400].std() < 0.06
