import numpy as np
import pytest

from skxfer.diagnosis import Finding
from skxfer.diagnosis._decision import Decision
from skxfer.diagnosis._likeness import Resemblance


def label(classes, likeness, findings=(), could_show=True):
    decision = Decision({name: [[]] for name in classes}, [], "normal", classes)
    like = Resemblance(np.array(likeness), np.array(likeness), is_novel=False, trust=0.95)
    proba = decision.proba(findings, like, is_unchanged=False, could_show=could_show)
    assert proba.sum() == pytest.approx(1)
    return decision.labels[proba.argmax()]


@pytest.mark.parametrize(
    ("ball", "could_show", "expected"),
    [(0.75, True, "ball"), (0.75, False, "unknown"), (0.95, False, "ball")],
)
def test_likeness_alone_must_be_surer_to_name_a_fault_in_a_poor_signal(ball, could_show, expected):
    likeness = [ball, 0.8 * (1 - ball), 0.2 * (1 - ball)]
    assert label(["ball", "inner", "normal"], likeness, could_show=could_show) == expected


@pytest.mark.parametrize("classes", [["ball", "normal"], ["ball", "outer"], ["rub", "normal"]])
@pytest.mark.parametrize("probability", [0.55, 0.9, 1])
def test_orders_outrank_likeness(classes, probability):
    assert label(classes, [1, 0], [Finding("outer", 3.6, 9, "", probability)]) == "outer"


@pytest.mark.parametrize(("taught", "expected"), [("bent", "bent"), ("ball", "unbalance")])
def test_a_source_may_teach_another_cause_of_a_line_at_the_shafts_speed(taught, expected):
    assert label([taught, "normal"], [1, 0], [Finding("unbalance", 1, 9, "")]) == expected
