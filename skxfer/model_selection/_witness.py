"""What the fold's own modes say of each target row's class, whatever a candidate predicts.

Each function returns one line a target row, with its belief in each class.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skxfer.adaptation import MKJDAClassifier
from skxfer.adaptation._energy import Geometry
from skxfer.adaptation._kernel import unit_rows
from skxfer.adaptation._matching import joint_chances
from skxfer.adaptation._mmd import group_sums
from skxfer.adaptation._modes import ModeFinder
from skxfer.adaptation._survey import MAX_CLASSES, SOURCE_CAUTION
from skxfer.domains import UNLABELED


def by_rows(views: list[NDArray], codes: NDArray) -> NDArray:
    """Believe the default classifier. The first rows of `views` have the classes `codes`."""
    labels = np.pad(codes, (0, len(views[0]) - len(codes)), constant_values=UNLABELED)
    if not codes.any():
        return np.ones((len(labels) - len(codes), 1))
    edges = np.cumsum([0, *(view.shape[1] for view in views)])
    model = MKJDAClassifier(views=[slice(*pair) for pair in pairwise(edges)])
    return np.eye(codes.max() + 1)[model.fit(np.hstack(views), labels).transduction_[len(codes) :]]


def by_patterns(patterns: list[NDArray], codes: NDArray) -> NDArray:
    """Find the target's modes in the first of `patterns`, and match them by their means in all.

    One short window shows its resonances, but hardly its lines or its envelope. The mean of a mode
    does, once it is back at unit length: noise shortens it, and so does a milder fault.
    """
    n_source, n_classes = len(codes), codes.max() + 1
    if not 1 < n_classes <= MAX_CLASSES:
        return by_rows(patterns, codes)
    first = _at_unit_distance(patterns[0])
    finder = ModeFinder([first[:n_source]], codes, np.ones(1))
    modes = finder.find([first[n_source:]], 2 * n_classes, SOURCE_CAUTION)
    if not modes.any():
        # A shift explains any lone condition, so a healthy machine must not be pushed to a fault.
        return np.zeros((len(modes), n_classes))
    groups = np.r_[codes, n_classes + modes]
    means = [
        _at_unit_distance(unit_rows(group_sums(rows, groups, groups.max() + 1)))
        for rows in patterns
    ]
    source, target = [M[:n_classes] for M in means], [M[n_classes:] for M in means]
    weights = np.full(len(means), 1 / len(means))
    return joint_chances(Geometry.of(source, target, 0 * weights, weights))[modes]


def _at_unit_distance(X: NDArray) -> NDArray:
    """Scale patterns to a mean squared distance of one, unless they hardly differ."""
    return X / np.sqrt(2 * X.var(axis=0).sum() + 1e-3)
