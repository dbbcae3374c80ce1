"""The search for the assignment of least energy."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from skxfer.adaptation._energy import Geometry

SHORTLIST = 4
FEW_MODES = 8  # with more, only the better of the two starts is followed
_BARRED = -1e9


def best_assignment(
    geometry: Geometry, alone: NDArray, allowed: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return a local best assignment, and those around it (itself first) with their energies.

    It starts from each mode's best partner `alone`, and from a one-to-one pairing. The novel slots
    open last, so that they take only what no arrangement of the known classes explains.
    """
    m, k = alone.shape
    # Only a mode's likeliest partners are tried, or the search would be cubic in the classes.
    likeness = _likeness(geometry, allowed[:, :k])
    tried = allowed.copy()
    tried[:, :k] &= (_ranks(alone) < SHORTLIST) | (_ranks(-likeness) < SHORTLIST)
    known_only = tried & (np.arange(tried.shape[1]) < k)
    starts = np.unique([alone.argmin(axis=1), _one_to_one(likeness)], axis=0)
    if m > FEW_MODES:
        starts = starts[[geometry.energy(starts).argmin()]]
    found = [_descend(geometry, start, known_only) for start in starts]
    joint = min(found, key=lambda result: result[2][0])[0]
    return _descend(geometry, joint, tried)


def _likeness(geometry: Geometry, allowed: NDArray) -> NDArray:
    """Return inner products after centring both domains, as suits a target of every condition."""
    spread = np.sqrt(np.einsum("vii->vi", geometry.TT).mean(axis=1) + 0.1)
    likeness = np.tensordot(geometry.weights / spread, geometry.TS, 1)
    return np.where(allowed, likeness - likeness.mean(axis=0), _BARRED)


def _ranks(values: NDArray) -> NDArray:
    return values.argsort(axis=1).argsort(axis=1)


def _one_to_one(likeness: NDArray) -> NDArray:
    """Pair as many modes as can be, and give the rest the partner that they are most like."""
    assignment = likeness.argmax(axis=1)
    modes, partners = linear_sum_assignment(likeness, maximize=True)
    possible = likeness[modes, partners] > _BARRED
    assignment[modes[possible]] = partners[possible]
    return assignment


def _descend(
    geometry: Geometry, assignment: NDArray, tried: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return a local best assignment, and those around it (itself first) with their energies."""
    while True:
        nearby = _neighbours(assignment, tried)
        energies = geometry.energy(nearby)
        if energies.min() >= energies[0] - 1e-9:
            return assignment.copy(), nearby, energies
        assignment = nearby[energies.argmin()]


def _neighbours(assignment: NDArray, allowed: NDArray) -> NDArray:
    """Return `assignment`, then each move of one mode, swap of two, and swap of two groups."""
    m, k = allowed.shape
    place = np.arange(m)
    mode, choice = np.indices((m, k)).reshape(2, -1, 1)
    moves = np.where(place == mode, choice, assignment)
    shared = np.flatnonzero(np.bincount(assignment, minlength=k) > 1)
    old, new = (grid.reshape(-1, 1) for grid in np.meshgrid(shared, np.arange(k)))
    groups = np.where(assignment == old, new, np.where(assignment == new, old, assignment))
    i, j = (index[:, None] for index in np.triu_indices(m, 1))
    swaps = np.where(place == i, assignment[j], np.where(place == j, assignment[i], assignment))
    lines = np.concatenate([moves, swaps, groups])
    same = lines == assignment
    wanted = np.all(allowed[place, lines] | same, axis=1) & ~same.all(axis=1)
    return np.vstack([assignment, lines[wanted]])
