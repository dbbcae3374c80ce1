import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skxfer import MKJDAClassifier, stack_domains
from skxfer.plotting import AdaptationDisplay, CrossDomainDisplay

STUDY = {
    "source": np.array(["a", "a", "$b"]),
    "target": np.array(["$b", "c", "c"]),
    "test_f1": np.array([0.9, 0.8, 1.0]),
    "unadapted_f1": np.array([0.5, np.nan, 0.7]),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("table", [dict, pd.DataFrame])
def test_a_study_is_drawn_with_sources_as_rows(table):
    display = CrossDomainDisplay.from_results(table(STUDY), metric="f1")
    display.figure_.canvas.draw()
    without, adapted = display.ax_
    assert_array_equal(adapted.images[0].get_array().filled(0), [[0, 1.0], [0.9, 0.8]])
    assert [label.get_text() for label in adapted.get_yticklabels()] == [r"\$b", "a"]
    assert [text.get_text() for text in without.texts] == ["0.70", "0.50"]
    assert without.images[0].get_clim() == adapted.images[0].get_clim() == (0.5, 1)
    assert adapted.get_title().endswith("0.90")


def test_a_study_of_other_metrics_names_them():
    with pytest.raises(ValueError, match=r"\['f1'\]"):
        CrossDomainDisplay.from_results(STUDY)


def test_true_labels_show_a_wrong_alignment(blobs):
    X_s, y_s, X_t, y_t = blobs(shift=0.1)
    names = np.array(["a", "b", "c", "d", "a longer name"])
    X, y = stack_domains(X_s, names[y_s], X_t)
    model, truth = MKJDAClassifier().fit(X, y), names[y_t + 1]
    display = AdaptationDisplay.from_estimator(model, X, y, y_target=truth)
    assert_array_equal(display.labels, np.r_[names[y_s], truth])
    assert display.ax_[1].get_title().endswith(" 0% right")
    assert_array_equal(AdaptationDisplay.from_estimator(model, X, y).labels, names[np.r_[y_s, y_t]])
    with pytest.raises(ValueError, match="each of the 120 rows"):
        AdaptationDisplay.from_estimator(model, X, y, y_target=y)


def test_equal_scores_get_one_colour_in_both_panels():
    study = STUDY | {"test_f1": np.ones(3), "unadapted_f1": np.ones(3)}
    axes = CrossDomainDisplay.from_results(study, metric="f1").ax_
    assert [ax.images[0].get_clim() for ax in axes] == [(0, 1), (0, 1)]
