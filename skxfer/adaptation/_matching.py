"""Which source mode each target mode is."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from skxfer.adaptation._energy import NOVEL_SLOTS, Geometry
from skxfer.adaptation._search import best_assignment
from skxfer.adaptation._support import NOVEL, is_supported

PLAIN, FAIR = 0.35, 0.5  # of the squared distance to the next class
LONE_FAR = 0.3  # log of a squared distance, in variances of the source's modes
LONE_CHANCE = 0.7


def match(geometry: Geometry, classes: NDArray, known: NDArray) -> tuple[NDArray, ...]:
    """Return each target mode's best class, the chance that it is right, and whether it is novel.

    `classes` are those of the source's modes. `known` holds the class of each anchored target
    mode, and -1 for the others.
    """
    m = len(known)
    class_of = np.pad(classes, (0, NOVEL_SLOTS), constant_values=NOVEL)
    nearest, closeness, by_anchor = _nearest(geometry, classes, known)
    plain = np.where(closeness < PLAIN, nearest, -1)
    # One plain match can be chance, but a shift does not put two classes on two others.
    unshifted = len(set(plain) - {-1}) > 1
    known = np.where((known < 0) & (by_anchor | unshifted), plain, known)
    allowed = (known[:, None] < 0) | (known[:, None] == class_of)
    alone = _alone(geometry, allowed)
    home = alone.argmin(axis=1)

    joint, nearby, energies = best_assignment(geometry, alone, allowed)
    moved = np.flatnonzero(class_of[joint] != class_of[home]).tolist()
    sure = nearest[(closeness < FAIR) & (nearest == class_of[joint])]
    undone = [i for i in moved if not is_supported(geometry, i, joint, class_of, alone, sure)]
    joint[undone] = home[undone]
    labels = class_of[joint]

    by_itself = _least_by_class(alone, classes, classes.max() + 1)
    among_all = _least_by_class(energies, class_of[nearby.T], classes.max() + 1)
    chances = softmax(-(by_itself + among_all), axis=1)
    novel = labels == NOVEL
    distances, marks = _to_labelled(geometry, classes, labels)
    labels = np.where(novel, marks[distances.argmin(axis=1)], labels)
    chances = chances[np.arange(m), labels]
    if len(set(labels[~novel])) < 2:
        # A shift of the whole target explains any lone condition, so the energy cannot doubt it.
        far = geometry.weights @ np.log(geometry.distances()[:, np.arange(m), home] + 0.02)
        novel |= (far > LONE_FAR) & (chances < LONE_CHANCE)
    return labels, chances, novel


def joint_chances(geometry: Geometry) -> NDArray:
    """Return each target mode's chance of each source mode, by the energy alone."""
    m, k = geometry.TS.shape[1:]
    allowed = np.pad(np.ones((m, k), bool), ((0, 0), (0, NOVEL_SLOTS)))
    _, nearby, energies = best_assignment(geometry, _alone(geometry, allowed), allowed)
    return softmax(-_least_by_class(energies, nearby.T, k), axis=1)


def _alone(geometry: Geometry, allowed: NDArray) -> NDArray:
    """Return each target mode's energy on its own at each source mode, over its lowest."""
    m, k = geometry.TS.shape[1:]
    modes, choices = np.indices((m, k)).reshape(2, -1, 1)
    alone = np.where(allowed[:, :k], geometry.energy(choices, modes).reshape(m, k), np.inf)
    return alone - alone.min(axis=1, keepdims=True)


def _least_by_class(energies: NDArray, labels: NDArray, n_classes: int) -> NDArray:
    """Return, for each mode and class, the least of the `energies` at which it has that label."""
    return np.where(labels == np.arange(n_classes)[:, None, None], energies, np.inf).min(axis=2).T


def _nearest(geometry: Geometry, classes: NDArray, known: NDArray) -> tuple[NDArray, ...]:
    """Find each mode's nearest source mode or anchor.

    Return its class, its squared distance over that of the next class, and whether it is an
    anchor, which no shift lies between.
    """
    distances, labels = _to_labelled(geometry, classes, known)
    nearest = distances.argmin(axis=1)
    rival = np.where(labels != labels[nearest, None], distances, np.inf).min(axis=1)
    # A mode's distance from a rival counts only up to that between the source's own modes.
    closeness = distances.min(axis=1) / np.clip(rival, 1e-12, 2)
    return labels[nearest], closeness, nearest >= len(classes)


def _to_labelled(geometry: Geometry, classes: NDArray, labels: NDArray) -> tuple[NDArray, NDArray]:
    """Return distances to the source's modes and to the labelled target modes, and their labels."""
    each = np.concatenate([geometry.distances(), geometry.target_distances()[..., labels >= 0]], 2)
    return np.tensordot(geometry.weights, each, 1), np.r_[classes, labels[labels >= 0]]
