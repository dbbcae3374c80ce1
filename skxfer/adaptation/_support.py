"""Whether a mode has reason to leave the class that it fits best on its own.

The energy pushes distinct modes towards distinct classes. Unchecked, that would turn healthy
machines that merely differ into faults.
"""

import numpy as np
from numpy.typing import NDArray

from skxfer.adaptation._energy import Geometry

NOVEL = -1
# The cosine that a move needs rises with its reluctance: the energy that the mode alone gives up.
LEAST_SUPPORT, SUPPORT_SLOPE, MOST_SUPPORT = 0.05, 0.2, 0.5
RELUCTANT, STRONG_SUPPORT = 4.0, 0.8
FARTHER = 0.7  # log of a ratio of squared distances


def is_supported(
    geometry: Geometry, i: int, joint: NDArray, class_of: NDArray, alone: NDArray, sure: NDArray
) -> bool:
    """Judge the move of mode `i` in the assignment `joint`.

    `alone` is each mode's energy on its own at each source mode, over its lowest. `class_of` gives
    the class of each source mode and novel slot, and `sure` the classes that match plainly.
    """
    labels, homes, weights = class_of[joint], alone.argmin(axis=1), geometry.weights
    home, new = homes[i], labels[i]
    apart = weights @ geometry.target_distances()[:, i]
    if new != NOVEL and alone[i, joint[i]] > RELUCTANT:
        others = np.flatnonzero((labels != new) & (labels != NOVEL))
        cosines = [weights @ _cosines(geometry, joint, i, j) for j in others.tolist()]
        return bool(cosines and np.median(cosines) > STRONG_SUPPORT)

    holders = np.flatnonzero(labels == class_of[home])
    if not len(holders):
        # A shift moved it. But it may not join modes that are less like it than its own class is.
        settled = (labels == new) & (joint == homes)
        from_home = weights @ geometry.distances()[:, i, home]
        return bool(not settled.any() or apart[settled].min() < from_home)

    j = holders[apart[holders].argmin()]
    if new == NOVEL:
        # Two matched classes show the size of the shift. One must do so by a much closer match.
        far = weights @ np.log(geometry.distances()[:, [i, j], [home, joint[j]]] + 0.05)
        return bool(len(set(labels) - {NOVEL}) > 1 or far[0] - far[1] > FARTHER)
    if len(sure) and class_of[home] not in sure:
        return True  # the machine is the source's, so its modes differ by their condition
    needed = min(LEAST_SUPPORT + SUPPORT_SLOPE * alone[i, joint[i]], MOST_SUPPORT)
    return bool(_cosines(geometry, joint, i, j).max() >= needed)


def _cosines(geometry: Geometry, joint: NDArray, i: int, j: int) -> NDArray:
    """Return, for each view, how well two target modes differ as their source modes do."""
    TT, TS, SS, a, b = geometry.TT, geometry.TS, geometry.SS, joint[i], joint[j]
    along = TS[:, i, a] - TS[:, i, b] - TS[:, j, a] + TS[:, j, b]
    in_target = TT[:, i, i] + TT[:, j, j] - 2 * TT[:, i, j]
    in_source = SS[:, a, a] + SS[:, b, b] - 2 * SS[:, a, b]
    return along / np.sqrt((in_target + 0.05) * (in_source + 0.05))
