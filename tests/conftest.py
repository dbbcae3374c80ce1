import os

# Read when SciPy is imported; without it scikit-learn skips one of its estimator checks.
os.environ["SCIPY_ARRAY_API"] = "1"
os.environ["MPLBACKEND"] = "agg"

import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Draw four separate classes; the target is shifted most of the way from one to the next."""

    def draw(source=(30,) * 4, target=(30,) * 4, shift=0.7, seed=0, width=24):
        rng = np.random.default_rng(seed)
        centres = 2 * rng.normal(size=(5, width))
        labels = [np.repeat(np.arange(len(counts)), counts) for counts in (source, target)]
        X_s, X_t = (centres[y] + 0.5 * rng.normal(size=(len(y), width)) for y in labels)
        return X_s, labels[0], X_t + shift * (centres[1] - centres[0]), labels[1]

    return draw


@pytest.fixture(scope="session")
def windows():
    """Raw windows of one machine at two speeds: stacked rows, labels, recordings and the truth."""
    from skxfer.datasets import simulate_domain
    from skxfer.signal import make_windows

    conditions = ("normal", "outer", "looseness")
    domains = [simulate_domain(conditions, rpm=rpm, duration=2) for rpm in (1800, 1700)]
    cut = make_windows([*domains[0], *domains[1]], 1024)
    in_target = cut.recording >= len(conditions)
    return cut.X, np.where(in_target, "-1", cut.labels), cut.recording, cut.labels[in_target]
