"""Checks of the classifier's labels against the evidence at the fault orders."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from skxfer.diagnosis._problem import UNKNOWN

# Shares from FaultEvidenceTransformer: scores of about 2.5, 2 and 1.
CLEAR, PRESENT, ABSENT = 0.8, 0.5, 0.05


class Physics:
    """Holds each window's evidence for each part, over what the healthy source shows."""

    def __init__(
        self, source: NDArray, labels: NDArray, target: NDArray, healthy: Hashable | None
    ) -> None:
        usual = {c: np.median(source[labels == c], axis=0) for c in np.unique(labels).tolist()}
        floor = usual.get(healthy, 0)
        self._usual = {label: shares - floor for label, shares in usual.items()}
        self._target, self._healthy = target - floor, healthy

    def strikes(self) -> NDArray[np.bool_]:
        """Flag the target windows that clearly strike at a fault order."""
        return self._target.max(axis=1) > CLEAR

    def confirms(self, rows: slice, label: Hashable) -> bool:
        """Tell whether a recording clearly strikes as `label` does, and no other class."""
        shares = np.median(self._target[rows], axis=0)
        alike = [name for name, usual in self._usual.items() if usual[shares.argmax()] > PRESENT]
        return bool(shares.max() > CLEAR) and alike == [label]

    def review(self, rows: slice, label: Hashable, baseline: Hashable) -> tuple[Hashable, bool]:
        """Return a recording's verdict, and whether the evidence disputes its windows' `label`.

        `baseline` is their label without adaptation.
        """
        if label not in self._usual:  # a class that only anchors have
            return label, False
        shares = np.median(self._target[rows], axis=0)
        adapted, unadapted, part = self._usual[label], self._usual[baseline], shares.argmax()
        if shares[part] > PRESENT and adapted[part] < ABSENT:  # it strikes; its class does not
            return baseline if unadapted[part] > PRESENT else label, True
        if baseline == self._healthy and adapted.max() > CLEAR and shares[part] < ABSENT:
            return UNKNOWN, True  # only adaptation finds a fault, and its impacts are missing
        return label, False
