"""Every transformer takes windows of several channels, and recordings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skxfer import MKJDAClassifier, Recording, SpectrumTransformer, StatisticalFilter, stack_domains
from skxfer.datasets import simulate_domain
from skxfer.signal import (
    EnvelopeTransformer,
    StatisticsTransformer,
    WaveletDenoiser,
    make_segments,
    make_windows,
)

NOISE = np.random.default_rng(0).normal(size=(240_000, 3))
WINDOWS = NOISE[:20_480].T.reshape(3, 20, 1024).swapaxes(0, 1)
LABELS = np.arange(20) % 2
each_transformer = pytest.mark.parametrize(
    "transformer", [SpectrumTransformer(), StatisticsTransformer(), EnvelopeTransformer()], ids=str
)
each_filter = pytest.mark.parametrize(
    "step", [StatisticalFilter(remove="all", threshold=0.8), WaveletDenoiser()], ids=str
)


def recording(names="xyz", rate=8000, length=8000, **facts):
    signal = NOISE[:length, ["xyz".index(name) for name in names]]
    return Recording(signal, rate, **{"rpm": 1500, "channel_names": list(names), **facts})


@each_transformer
def test_channels_are_joined_as_by_hand(transformer):
    fitted = clone(transformer).set_output(transform="pandas")
    frame = fitted.fit_transform(WINDOWS)
    alone = [clone(fitted).fit_transform(WINDOWS[:, channel]) for channel in range(3)]
    assert_allclose(frame, np.hstack(alone), atol=1e-9)
    assert frame.columns[-1] == f"channel2_{alone[2].columns[-1]}"
    with pytest.raises(ValueError, match=r"2 channel.*fitted on 3"):
        fitted.transform(WINDOWS[:, :2])


@each_transformer
def test_channels_are_matched_by_name(transformer):
    fitted = clone(transformer).fit([recording("xyz"), recording("yx")])
    capitals = recording("xy", channel_names=["X", "Y"])
    rows = fitted.transform([recording("yx"), capitals, recording("zxy")])
    assert_allclose(rows, rows[[0, 0, 0]], atol=1e-9)
    assert fitted.get_feature_names_out()[0].startswith("y_")
    for other in (None, ["a", "b"]):  # no name in common, so by position
        assert_allclose(
            fitted.transform([recording("yx", channel_names=other)]), rows[:1], atol=1e-9
        )
    with pytest.raises(ValueError, match=r"pump lacks the channels \['y'\]"):
        fitted.transform([recording("xz", name="pump")])
    with pytest.raises(ValueError, match="Recording 1 has 3 channel"):
        fitted.transform([recording("xy"), recording(channel_names=None)])


@each_transformer
@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series])
def test_recordings_of_any_rate_length_and_speed_get_the_same_columns(transformer, container):
    recordings = [recording(), recording(rate=12_345, length=30_011, rpm=900)]
    recordings = [replace(r, signal=r.signal.astype(np.float32)) for r in recordings]
    fitted = clone(transformer).fit(WINDOWS).fit(container(recordings))
    rows = fitted.transform(container(recordings))
    assert rows.shape == (2, len(fitted.get_feature_names_out()))
    assert rows.dtype == np.float32
    assert_array_equal(fitted.transform(recordings[1:]), rows[1:])
    assert not hasattr(fitted, "n_features_in_")


def test_a_tone_keeps_its_column_at_any_rate_and_in_any_unit():
    def tone(rate, gain, unit):
        return Recording(gain * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate), rate, unit=unit)

    spectrum = SpectrumTransformer("amplitude")
    rows = spectrum.fit_transform([tone(10_000, 2, "g"), tone(44_100, 2 * 9.80665, "m/s2")])
    assert set(spectrum.get_feature_names_out()[rows.argmax(axis=1)]) == {"amplitude_1000Hz"}
    assert_allclose(rows.max(axis=1), 2, rtol=1e-3)


def test_neither_rate_nor_length_shows_in_the_features():
    fast, slow = recording("x", 48_000, 240_000), recording("y", 12_000, 240_000)
    assert np.abs(np.subtract(*SpectrumTransformer("log").fit_transform([fast, slow]))).max() < 0.4
    short = recording("y", 12_000, 20_000)
    statistics = StatisticsTransformer().set_output(transform="pandas").fit_transform([slow, short])
    assert_allclose(*statistics["spectral_mean"], rtol=0.03)


@pytest.mark.parametrize(
    ("transformer", "facts", "message"),
    [
        (SpectrumTransformer(), {"sampling_rate": 4000}, "pump is sampled at 4000 Hz"),
        (SpectrumTransformer(), {"signal": NOISE[:500]}, "pump is too short"),
        (SpectrumTransformer(), {"signal": np.ones((8000, 3))}, "pump.* constant"),
        (EnvelopeTransformer(), {"rpm": None}, "pump has no rpm"),
    ],
)
def test_a_recording_that_lacks_something_is_named(transformer, facts, message):
    fitted = clone(transformer).fit([recording()])
    with pytest.raises(ValueError, match=message):
        fitted.transform([recording(), replace(recording(name="pump"), **facts)])


def test_the_wrong_kind_of_input_is_explained():
    with pytest.raises(ValueError, match="fitted on windows"):
        SpectrumTransformer().fit(WINDOWS).transform([recording()])
    with pytest.raises(ValueError, match=r"Pass \[recording\]"):
        SpectrumTransformer().fit(recording())
    with pytest.raises(ValueError, match="Item 1 is a str"):
        SpectrumTransformer().fit([recording(), "pump.csv"])


@each_filter
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_filters_return_the_kind_that_they_were_given(step, output):
    step = clone(step).set_output(transform=output)
    filtered = step.fit_transform(WINDOWS, LABELS)
    assert filtered.shape == WINDOWS.shape
    assert_allclose(filtered[:, 1], step.transform(WINDOWS[:, 1]), atol=1e-9)
    given = [recording(name="pump"), recording("x", 12_000, 9001)]
    found = step.fit_transform(given, [0, 1])
    assert [(r.signal.shape, r.sampling_rate, r.name) for r in found] == [
        (r.signal.shape, r.sampling_rate, r.name) for r in given
    ]
    assert found[1].signal.std() < 0.9 * given[1].signal.std()
    assert step.transform(np.array(given)).shape == (2,)


def test_the_filter_removes_the_same_hum_at_each_rate():
    def sine(hz, rate):
        return np.sin(2 * np.pi * hz * np.arange(2 * rate) / rate)

    rates, faults = [8000, 20_000] * 2, [0, 0, 1, 1]
    clean = [
        NOISE[: 2 * rate, 0] / 10 + fault * sine(2030, rate) + (1 - fault) * sine(2730, rate)
        for rate, fault in zip(rates, faults, strict=True)
    ]
    given = [Recording(x + 9 * sine(550, rate), rate) for x, rate in zip(clean, rates, strict=True)]
    for found, expected in zip(
        StatisticalFilter().fit_transform(given, faults), clean, strict=True
    ):
        assert np.std(found.signal - expected) < 0.1


def test_the_three_steps_run_on_recordings():
    source, target = (
        make_segments(simulate_domain(["normal", "outer"], duration=3, **facts), revolutions=8)
        for facts in ({"rpm": 1800}, {"rpm": 1500, "sampling_rate": 20_000})
    )
    pipeline = make_pipeline(StatisticalFilter(), SpectrumTransformer(), MKJDAClassifier())
    pipeline.set_output(transform="pandas").fit(*stack_domains(source.X, source.labels, target.X))
    assert pipeline.score(target.X, target.labels) == 1
    assert cross_val_score(pipeline, source.X, source.labels, cv=2).min() == 1


def test_windows_keep_their_channels_together_and_their_rate():
    windows = make_windows([recording("xy"), recording("yx")], 1000, keep_channels=True)
    assert windows.X.shape == (16, 2, 1000)
    assert_array_equal(windows.X[:8], windows.X[8:])
    assert_array_equal(windows.X[:8].reshape(16, -1), make_windows([recording("xy")], 1000).X)
    assert_array_equal(windows.start[:8], np.arange(8) / 8)
    assert_array_equal(make_windows([recording("zyx")], like=windows).X, windows.X[:8])
    other = make_windows([recording("xy", 9000)], 1000, keep_channels=True)
    for step in (SpectrumTransformer(), StatisticalFilter()):
        with pytest.raises(ValueError, match="9000 Hz do not go with those cut at 8000 Hz"):
            step.fit(windows.X, windows.recording).transform(other.X)


@pytest.mark.parametrize(
    "rpm", [700, 2400, np.linspace(900, 1800, 40_000)], ids=["slow", "fast", "run-up"]
)
def test_the_envelope_peaks_at_its_order_at_each_recordings_own_speed(rpm):
    turns = np.cumsum(np.broadcast_to(rpm, 40_000)) / 60 / 10_000
    modulated = NOISE[:40_000, 0] * (1 + 0.5 * np.cos(2 * np.pi * 5.4 * turns))
    envelope = EnvelopeTransformer()
    peaks = envelope.fit_transform([Recording(modulated, 10_000, rpm=rpm)])[0]
    assert envelope.orders_[peaks > peaks.max() / 2] == pytest.approx(5.4, rel=0.06)
