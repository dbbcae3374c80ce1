"""The default spectrum's envelope is in shaft orders where recordings state their speed."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

from skxfer import Recording, SpectrumTransformer
from skxfer.datasets import simulate_domain
from skxfer.signal import EnvelopeTransformer, StatisticsTransformer, make_segments

NOISE = np.random.default_rng(0).normal(size=40_000)


def struck(rpm, order=5.4):
    turns = np.cumsum(np.broadcast_to(rpm, 40_000)) / 60 / 10_000
    return Recording(NOISE * (1 + 0.5 * np.cos(2 * np.pi * order * turns)), 10_000, rpm=rpm)


def envelope_peak(recording):
    spectrum = SpectrumTransformer().set_output(transform="pandas")
    return spectrum.fit_transform([recording]).filter(like="envelope").iloc[0].idxmax()


@pytest.mark.parametrize("rpm", [700, 2400, np.linspace(900, 1800, 40_000)])
def test_a_defect_keeps_its_column_at_any_speed(rpm):
    order = envelope_peak(struck(rpm)).removeprefix("envelope_").removesuffix("x")
    assert float(order) == pytest.approx(5.4, rel=0.04)


def test_without_a_speed_the_envelope_is_in_hertz():
    assert envelope_peak(replace(struck(1200), rpm=None)) == "envelope_107.42188Hz"


def test_a_fit_without_speeds_ignores_a_later_one():
    bare = replace(struck(1200), rpm=None)
    assert_allclose(*SpectrumTransformer().fit([bare]).transform([bare, struck(1200)]), atol=1e-6)


@pytest.mark.parametrize("rpm", [None, 0])
def test_a_recording_without_a_speed_among_others_is_named(rpm):
    mixed = [struck(1200), replace(struck(1200), rpm=rpm, name="pump")]
    for call in (SpectrumTransformer().fit, SpectrumTransformer().fit(mixed[:1]).transform):
        with pytest.raises(ValueError, match=r"pump has no rpm.*estimate_speed.*make_windows"):
            call(mixed)
    assert SpectrumTransformer("log").fit_transform(mixed).shape == (2, 128)


def test_less_than_a_revolution_shows_no_order():
    with pytest.raises(ValueError, match=r"lasts 4 s, and one revolution 6 s"):
        SpectrumTransformer().fit([struck(10)])


@pytest.mark.parametrize("error", [0.97, 1, 1.03])
def test_faults_are_told_apart_across_speeds_that_are_roughly_stated(error):
    source = make_segments(simulate_domain(rpm=1800), revolutions=8)
    slower = [replace(r, rpm=error * r.rpm) for r in simulate_domain(rpm=1200)]
    target = make_segments(slower, revolutions=8)
    pipeline = make_pipeline(SpectrumTransformer(), NearestCentroid())
    assert pipeline.fit(source.X, source.labels).score(target.X, target.labels) > 0.9


@pytest.mark.parametrize(
    "transformer", [SpectrumTransformer(), EnvelopeTransformer(), StatisticsTransformer()], ids=str
)
def test_a_row_does_not_depend_on_the_recordings_beside_it(transformer):
    speeds = [700, 2400, np.linspace(900, 1800, 40_000)]
    segments = make_segments([struck(rpm) for rpm in speeds], seconds=1).X
    segments = np.random.default_rng(0).permutation(segments)
    fitted = clone(transformer).fit(segments)
    alone = np.vstack([fitted.transform([segment]) for segment in segments])
    assert_allclose(fitted.transform(segments), alone, atol=1e-4)
