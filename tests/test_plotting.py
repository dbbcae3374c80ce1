from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skxfer import (
    HTMScorer,
    MKJDAClassifier,
    Recording,
    SpectrumTransformer,
    StatisticalFilter,
    diagnose,
    plotting,
)
from skxfer.datasets import simulate_domain, simulate_fleet
from skxfer.diagnosis import Transfer
from skxfer.signal import BEARINGS


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_filter(windows):
    fitted = StatisticalFilter(threshold=0.8, remove="all").fit(*windows[:2])
    display = plotting.FilterDisplay.from_estimator(fitted, windows[0], sampling_rate=12_000)
    assert len(display.ax_[1].containers[0]) == fitted.mask_.sum()
    assert display.after.sum() < display.before.sum()
    assert display.frequencies[-1] == 6000


def test_envelope_marks_the_fault_orders_on_the_given_axes():
    ax = plt.subplots()[1]
    assert plotting.EnvelopeDisplay.from_recording(simulate_domain(["outer"])[0], ax=ax).ax_ is ax
    spectrum = ax.lines[0]
    (marker,) = (line for line in ax.lines if line.get_label().endswith("Hz)"))
    assert marker.get_label().startswith("outer")
    assert spectrum.get_xdata()[spectrum.get_ydata().argmax()] == pytest.approx(
        marker.get_xdata()[0], rel=0.02
    )


@pytest.mark.parametrize(("part", "spacing"), [("inner", 1), ("ball", 0.3983)])
def test_envelope_marks_sidebands_and_cage_and_gives_hertz(part, spacing):
    display = plotting.EnvelopeDisplay.from_recording(simulate_domain([part])[0])
    ax, evidence = display.ax_, display.evidence
    marks = {line.get_label().split()[0]: line.get_xdata() for line in reversed(ax.lines)}
    assert marks["cage"][0] == 0.3983
    assert_allclose(marks["sidebands"][:4] - marks[part][0], spacing * np.array([-2, -1, 1, 2]))
    orders, decibels = ax.lines[0].get_data()
    assert np.interp(marks["sidebands"][1:3], orders, decibels).min() > 15
    display.figure_.canvas.draw()
    assert ax.child_axes[0].get_xlim()[1] == pytest.approx(ax.get_xlim()[1] * evidence.rpm / 60)


def test_a_machine_that_has_lost_its_balance():
    fleet = simulate_fleet(1, 6, faults={1: ("unbalance", 5)})
    (machine,) = diagnose([], fleet).machines
    lines = {line.get_label(): line for line in plotting.TrendDisplay(machine).plot().ax_.lines}
    assert [len(lines[key].get_xdata()) for key in ("baseline", "healthy", "alarm")] == [3, 1, 2]
    then, now = plotting.SpectrumDisplay(machine.present, channel=2).plot().ax_.lines[:2]
    peak = now.get_ydata().argmax()
    assert now.get_xdata()[peak] == pytest.approx(2950 / 60, rel=0.03)
    assert now.get_ydata()[peak] - then.get_ydata().max() > 10
    ax = plotting.WaveformDisplay(machine.present).plot().ax_
    assert ax.get_ylabel() == "g"
    assert ax.dataLim.ymax == pytest.approx(fleet[-1].signal.max(), rel=0.25)


def test_envelope_marks_every_stated_order_and_names_each_cause():
    (recording,) = simulate_domain(["outer"])
    bearings = {"$DE": BEARINGS["6205"], "NDE": BEARINGS["6203"]}
    stated = replace(recording, fault_orders=bearings, forcing_orders={"gear mesh": 23})
    ax = plotting.EnvelopeDisplay.from_recording(stated).ax_
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[0].startswith(r"\$DE outer 3.5")
    assert sum(label.endswith("stated") for label in labels) == 9
    assert ax.get_xlim()[1] > 23
    vanes = replace(recording, fault_orders=None, forcing_orders={"vanes": 3.585})
    legend = plotting.EnvelopeDisplay.from_recording(vanes).ax_.get_legend()
    assert legend.get_texts()[0].get_text().startswith("vanes 3.5")


@pytest.mark.parametrize("hertz", [25.0, 24.75, 24.6])
@pytest.mark.parametrize("unit", ["g", "m/s2", "mm/s", "in/s"])
def test_the_height_of_a_line_is_its_velocity_rms(unit, hertz):
    def line(order, rms):
        omega = 2 * np.pi * order * hertz
        scale = {"g": omega / 9806.65, "m/s2": omega / 1000, "mm/s": 1, "in/s": 1 / 25.4}[unit]
        return scale * rms * np.sqrt(2) * np.sin(omega * np.arange(10_000) / 5000 + order)

    facts = {"rpm": 60 * hertz, "unit": unit, "forcing_orders": {"mesh": 23}}
    (verdict,) = diagnose([], [Recording(line(1, 6) + line(23, 2), 5000, **facts)]).recordings
    ax = plotting.VelocitySpectrumDisplay(verdict).plot().ax_
    frequencies, velocities = ax.lines[0].get_data()
    for order, rms in ((1, 6), (23, 2)):
        near = np.abs(frequencies - order * hertz) < 1.5
        assert velocities[near].max() == pytest.approx(rms, rel=0.06)
    assert {"1×", "mesh 23×"} <= {text.get_text() for text in ax.texts}
    with pytest.raises(ValueError, match="has no unit"):
        plotting.VelocitySpectrumDisplay(replace(verdict, units=(None,))).plot()


def test_the_velocity_trend_has_a_line_for_each_point_over_the_zones():
    (machine,) = diagnose([], simulate_fleet(1, 4, points=("DE", "NDE"))).machines
    ax = plotting.TrendDisplay(machine, "velocity").plot().ax_
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    for point in machine.points:
        assert_allclose(lines[point.point], [v.velocity_rms for v in point.history])
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts[:3]] == [
        (zone, pytest.approx(middle)) for zone, middle in zip("ABC", (0.7, 2.1, 3.65), strict=True)
    ]


def test_adaptation_and_convergence(windows):
    X, y, *_ = windows
    pipeline = make_pipeline(SpectrumTransformer(), MKJDAClassifier(target_prior="source")).fit(
        X, y
    )
    for ax in plotting.AdaptationDisplay.from_estimator(pipeline, X, y).ax_:
        assert sum(len(points.get_offsets()) for points in ax.collections) == len(X)
    line = plotting.ConvergenceDisplay.from_estimator(pipeline).ax_.lines[0]
    assert_allclose(line.get_ydata(), pipeline[-1].history_["changed"])
    with pytest.raises(ValueError, match="needs 2 axes"):
        plotting.AdaptationDisplay.from_estimator(pipeline, X, y, ax=plt.gca())


def test_search(blobs):
    X_s, y_s, X_t, y_t = blobs()
    grid = {"n_components": [1, 20], "kernel": ["rbf", "linear"]}
    search = GridSearchCV(MKJDAClassifier(), grid, scoring=HTMScorer(), cv=2)
    search.fit(np.r_[X_s, X_t], np.r_[y_s, 0 * y_t - 1])
    axes = plotting.SearchDisplay.from_search(search).ax_
    assert [ax.get_xlabel() for ax in axes] == ["kernel", "n_components"]
    assert max(axes[1].lines[0].get_ydata()) == search.best_score_


def test_components(blobs):
    display = plotting.ComponentsDisplay.from_domains(*blobs()[::2])
    assert_allclose(display.ax_[0].lines[0].get_ydata(), display.components.cumulative_variance)


def test_ranking_keeps_a_name_that_looks_like_a_formula():
    ax = plotting.RankingDisplay.from_ranking(
        [Transfer(r"$\x$", 0.2, 0.5, 0.35, 0.3, 0.4, 0, 1)]
    ).ax_
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(0.35)
    assert ax.get_yticklabels()[0].get_text() == r"\$\x\$"
