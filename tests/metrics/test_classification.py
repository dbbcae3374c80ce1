import pytest

from skxfer.metrics import diagnosis_report, false_alarm_rate, missing_alarm_rate


def test_report_gives_each_class_and_the_unweighted_mean():
    report = diagnosis_report([0, 0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1, 0, 0])
    assert list(report) == [0, 1, 2, "average"]
    assert report[0] == pytest.approx(
        {"specificity": 2 / 4, "precision": 3 / 5, "recall": 3 / 4, "f": 6 / 9}
    )
    assert report[2] == {"specificity": 1, "precision": 0, "recall": 0, "f": 0}
    assert report["average"]["specificity"] == pytest.approx((2 / 4 + 5 / 6 + 1) / 3)


def test_a_label_that_is_only_predicted_counts_as_a_miss():
    report = diagnosis_report(["normal", "normal"], ["normal", "unknown"])
    assert list(report) == ["normal", "average"]
    assert report["average"]["recall"] == 0.5


def test_alarm_rates_divide_by_their_own_rows():
    unseen, flagged = [0, 0, 0, 0, 1, 1, 1], [1, 0, 0, 0, 1, 0, 0]
    assert false_alarm_rate(unseen, flagged) == 1 / 4
    assert missing_alarm_rate(unseen, flagged) == 2 / 3


@pytest.mark.parametrize(
    ("metric", "first", "second", "message"),
    [
        (false_alarm_rate, [True], [True], "needs a known row"),
        (missing_alarm_rate, [False], [True], "needs an unseen row"),
        (false_alarm_rate, [False], [0.3], "is_flagged must hold"),
        (false_alarm_rate, [False, True], [True], "inconsistent numbers"),
        (diagnosis_report, ["average"], ["average"], "Rename that class"),
    ],
)
def test_bad_input_is_named(metric, first, second, message):
    with pytest.raises(ValueError, match=message):
        metric(first, second)
