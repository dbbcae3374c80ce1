"""Detection of a signal that ran into the limit of its sensor or converter."""

import numpy as np
from numpy.typing import NDArray

_FEWEST_CLIPPED = 8
# The crest of a quantised sine holds up to 2.4 times the samples of the level below it.
_PILE_UP = 4


class ClippingWarning(UserWarning):
    """A recording's peaks are cut off, which adds harmonics and understates impacts."""


def count_clipped(signal: NDArray) -> int:
    """Count the samples that pile up at the highest or the lowest value."""
    low, high = float(signal.min()), float(signal.max())
    clipped = 0
    for limit, sign in ((high, 1), (low, -1)):
        same = 1e-6 * min(high - low, 2 * abs(limit))  # an overload alone may set the range
        at_limit = signal >= limit - same if sign > 0 else signal <= limit + same
        count = np.count_nonzero(at_limit)
        if _FEWEST_CLIPPED <= count < len(signal):
            rest = sign * signal[~at_limit].astype(np.float64)
            if count > _PILE_UP * np.count_nonzero(rest >= rest.max() - same):
                clipped += int(count)
    return clipped
