"""Each example runs, draws its figures, and shows what the manual says that it shows."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch):
    def run_example(name, n_figures):
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        assert len(plt.get_fignums()) == n_figures
        return names

    plt.close("all")
    monkeypatch.setattr(plt, "show", lambda: None)
    yield run_example
    plt.close("all")


def test_the_search_finds_a_pipeline_that_beats_the_unadapted_one(run):
    names = run("tune_a_pipeline", 2)
    assert names["search"].best_params_["spectrumtransformer__scale"] == "combined"
    assert names["unadapted"] < 0.95 < names["adapted"]


def test_spectra_carry_between_speeds_and_orders_between_machines(run):
    names = run("study_across_domains", 2)
    study = names["studies"]["Spectra"]
    pairs = zip(study["source"], study["target"], strict=True)
    same_machine = np.array([source.split()[0] == target.split()[0] for source, target in pairs])
    assert study["test_score"][same_machine].min() > 0.95
    assert study["test_score"][~same_machine].mean() < 0.9
    assert names["studies"]["Fault orders"]["unadapted_score"].min() == 1


def test_the_failing_machine_is_the_only_alarm(run):
    worst, *others = run("watch_a_plant", 3)["machines"]
    assert (worst.name, worst.label, worst.since.month) == ("fan-02", "outer", 6)
    assert [machine.status for machine in others] == 3 * ["healthy"]
