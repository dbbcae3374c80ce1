"""The units of vibration, and which channel of one recording is which of another."""

from collections.abc import Sequence

# What each unit measures, and its size in mm/s² or mm/s. Units of one quantity are comparable.
QUANTITIES = {"g": "acceleration", "m/s2": "acceleration", "mm/s": "velocity", "in/s": "velocity"}
IN_MILLIMETRES = {"g": 9806.65, "m/s2": 1e3, "mm/s": 1, "in/s": 25.4}

Names = Sequence[str] | None


def match_channels(names: Names, count: int, others: Names, other_count: int) -> dict[int, int]:
    """Map the positions of `count` channels to those of the same channels among others.

    They are matched by name, in any case. Some formats name the channels of each file differently,
    so if no name is shared but their number is, they are matched by position.
    """
    exact = {name: place for place, name in enumerate(others or ())}
    folded = {name.casefold(): place for name, place in exact.items()}
    shared = {
        position: exact.get(name, folded[name.casefold()])
        for position, name in enumerate(names or ())
        if name.casefold() in folded
    }
    return shared if shared or count != other_count else {i: i for i in range(count)}
