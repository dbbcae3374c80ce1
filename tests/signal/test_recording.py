import numpy as np
import pytest

from skxfer import Recording
from skxfer.signal import BEARINGS

TWO = np.random.default_rng(0).normal(size=(100, 2))


def test_each_channel_has_a_name_and_a_unit():
    recording = Recording(TWO, 1000, channel_names=["H", "V"], unit=["g", None])
    assert (recording.channel_names, recording.units) == (("H", "V"), ("g", None))
    assert Recording(TWO, 1000, unit=["g", "g"]).unit == "g"
    assert Recording(TWO, 1000, unit="g").units == ("g", "g")


def test_bearings_are_listed_by_name():
    assert Recording(TWO, 1000).bearings == {}
    assert Recording(TWO, 1000, fault_orders=BEARINGS["6205"]).bearings == {"": BEARINGS["6205"]}
    assert Recording(TWO, 1000, fault_orders=BEARINGS).bearings == BEARINGS


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"channel_names": ["H"]}, "each of the 2 channels"),
        ({"channel_names": "HV"}, "each of the 2 channels"),
        ({"channel_names": ["H", "H"]}, "must differ"),
        ({"unit": ["g", "volt"]}, "unit must be one of"),
        ({"fault_orders": {"DE": 3.5}}, "must be a FaultOrders"),
        ({"forcing_orders": [5]}, "must be a dict"),
        ({"forcing_orders": {"vanes": -5}}, "'vanes' must be a finite number above 0"),
    ],
)
def test_facts_that_cannot_be_right_are_refused(facts, message):
    with pytest.raises(ValueError, match=message):
        Recording(TWO, 1000, **facts)
