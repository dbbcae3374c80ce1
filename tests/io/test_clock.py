import numpy as np
import pytest

from skxfer.io import read_recording


@pytest.fixture
def timed(tmp_path):
    def timed(times, name="time", form="%.17g"):
        signal = np.random.default_rng(0).normal(size=len(times))
        table = np.c_[times, signal]
        np.savetxt(tmp_path / "a.csv", table, [form, "%.5f"], ",", header=f"{name},a", comments="")
        return tmp_path / "a.csv"

    return timed


@pytest.mark.parametrize("rate", [1000, 2560, 12_000, 25_600, 51_200])
@pytest.mark.parametrize("form", ["%.3f", "%.4f", "%.6f", "%g", "%.4e"])
def test_rounded_times_give_the_exact_rate(timed, rate, form):
    assert read_recording(timed(np.arange(rate // 2) / rate, form=form)).sampling_rate == rate


def test_an_odd_rate_is_not_rounded_away(timed):
    assert read_recording(timed(np.arange(999) / 12_345.6)).sampling_rate == 12_345.6


@pytest.mark.parametrize(
    ("name", "per_second"),
    [("Time (ms)", 1e3), ("t_us", 1e6), ("Zeit [µs]", 1e6), ("elapsedMillis", 1e3), ("t/ns", 1e9)],
)
def test_the_unit_of_time_is_minded(timed, name, per_second):
    assert read_recording(timed(np.arange(999) / 1000 * per_second, name)).sampling_rate == 1000


def test_seconds_since_1970_give_the_rate(timed):
    assert read_recording(timed(1.7e9 + np.arange(5000) / 25_600)).sampling_rate == 25_600


def test_slight_jitter_is_accepted(timed):
    jitter = np.random.default_rng(1).uniform(-0.2, 0.2, 2000)
    assert read_recording(timed((np.arange(2000) + jitter) / 1000)).sampling_rate == 1000


@pytest.mark.parametrize(
    ("times", "name", "cause"),
    [
        (np.arange(999) / 12, "time", "names no unit"),
        (np.arange(999), "time", "no sampling rate"),
        (np.arange(30_000) // 12_000, "time [s]", "too coarsely"),
    ],
)
def test_an_unclear_rate_is_asked_for(timed, times, name, cause):
    with pytest.raises(ValueError, match=f"{cause}.*Give the sampling rate"):
        read_recording(timed(times, name))
    assert read_recording(timed(times, name), sampling_rate=12_000).sampling_rate == 12_000


@pytest.mark.parametrize(("rate", "form"), [(1000, "%.3f"), (12_000, "%.6f"), (12_000, "%.4f")])
@pytest.mark.parametrize("given", [False, True])
def test_one_lost_sample_is_refused(timed, rate, form, given):
    path = timed(np.delete(np.arange(3000), 1500) / rate, form=form)
    with pytest.raises(ValueError, match="not evenly spaced"):
        read_recording(path, sampling_rate=rate if given else None)


@pytest.mark.parametrize(
    "ticks", [np.r_[:500, :500], np.r_[:500, 500:1500:2], np.r_[999:0:-1], np.r_[:500, 499:999]]
)
def test_restarted_changing_reversed_or_repeated_time_is_refused(timed, ticks):
    with pytest.raises(ValueError, match="not evenly spaced"):
        read_recording(timed(ticks / 1000))


def test_a_given_rate_must_agree_with_the_file(timed):
    path = timed(np.arange(999) * 0.000083)
    assert read_recording(path, sampling_rate=12_000).sampling_rate == 12_000
    with pytest.raises(ValueError, match=r"48000 Hz was given, but .* gives 12048"):
        read_recording(path, sampling_rate=48_000)
