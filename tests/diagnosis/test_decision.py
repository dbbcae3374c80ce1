import numpy as np
import pytest

from skxfer.diagnosis._decision import Decision
from skxfer.diagnosis._likeness import Resemblance


@pytest.mark.parametrize(
    ("likeness", "could_show", "label"),
    [(0.75, True, "ball"), (0.75, False, "unknown"), (0.95, False, "ball")],
)
def test_likeness_alone_must_be_surer_to_name_a_fault_in_a_poor_signal(likeness, could_show, label):
    classes = ["ball", "inner", "normal"]
    decision = Decision({name: [[]] for name in classes}, "normal", classes)
    proba = np.array([likeness, 0.8 * (1 - likeness), 0.2 * (1 - likeness)])
    like = Resemblance(proba, proba, is_novel=False, trust=0.95)
    found = decision.proba([], like, is_unchanged=False, could_show=could_show)
    assert decision.labels[found.argmax()] == label
