"""How badly an assignment of target modes to source modes explains the target.

In each view, about the mean of the source's modes and in units of their variance::

    target mode = ρ · its source mode + a shift of the whole target
                  + a deviation of that source mode's condition + a little of its own

The last three are Gaussian, and the energy is minus twice the log likelihood at the variances that
fit best. Modes that share a source mode share its deviation, so they must lie close together.
Nothing here counts rows, which is why the class mix does not matter.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

NOVEL_SLOTS = 2  # stand-ins, after the source's modes, for conditions that it lacks
NOVEL_COST = 6.0  # a new condition is taken to be 20 times less likely than a known one
NOVEL_SPREAD = 1.3  # and to lie about as far from the mean as the known ones do
DIMENSIONS = 6.0  # independent ones in all views together; columns are far from independent
LEAST_CARRIED = 0.4
OWN_SHARE = 0.02  # of the deviation's variance
MOST_OWN = 0.1  # times the view's weight, or stray modes would excuse lumping distinct ones
NOISE_SHARE = 0.1  # of the sampling variance, most of which is in directions that do not matter
_DEVIATION, _SHIFT = (grid.ravel() for grid in np.meshgrid([0.3, 1, 3, 10], [1, 4]))


@dataclass(frozen=True, eq=False)
class Geometry:
    """Inner products of target (T) and source (S) modes, with the view as the first axis."""

    TT: NDArray
    TS: NDArray
    SS: NDArray
    carried: float  # ρ
    noise: NDArray  # variance of a target mode's centre
    weights: NDArray

    @classmethod
    def of(
        cls, source: list[NDArray], target: list[NDArray], noise: NDArray, weights: NDArray
    ) -> "Geometry":
        """Build it from each view's mode centres."""
        grams, scales = [], []
        for S, T in zip(source, target, strict=True):
            rows = np.concatenate([T, S]) - S.mean(axis=0)
            grams.append(rows @ rows.T)
            scales.append(S.var(axis=0).sum() + 0.05)  # a view may not separate the source at all
        gram, m = np.array(grams) / np.array(scales)[:, None, None], len(target[0])
        TT, TS, SS = gram[:, :m, :m], gram[:, :m, m:], gram[:, m:, m:]
        # What leaves the span of the source's modes did not carry over.
        spanned = np.einsum("vij,vij->v", TS @ np.linalg.pinv(SS, 1e-6, hermitian=True), TS)
        share = min(1.0, weights @ (spanned / (np.einsum("vii->v", TT) + 1e-12)))
        return cls(TT, TS, SS, max(share**0.7, LEAST_CARRIED), noise / scales, weights)

    def distances(self) -> NDArray:
        """Return each view's squared distances from target modes to source modes."""
        T, S = np.einsum("vii->vi", self.TT), np.einsum("vii->vi", self.SS)
        return (T[:, :, None] + S[:, None] - 2 * self.TS).clip(0)

    def target_distances(self) -> NDArray:
        """Return each view's squared distances between target modes."""
        T = np.einsum("vii->vi", self.TT)
        return (T[:, :, None] + T[:, None] - 2 * self.TT).clip(0)

    @cached_property
    def _expected(self) -> tuple[NDArray, NDArray]:
        """`TS` and `SS` with ρ times each source mode, and with the novel slots at the mean."""
        slots = 0, NOVEL_SLOTS
        return (
            np.pad(self.TS * self.carried, ((0, 0), (0, 0), slots)),
            np.pad(self.SS * self.carried**2, ((0, 0), slots, slots)),
        )

    def energy(self, assignments: NDArray, modes: NDArray | None = None) -> NDArray:
        """Return the energy of each line of `assignments`, for all target modes or for `modes`."""
        if modes is None:
            modes = np.broadcast_to(np.arange(assignments.shape[1]), assignments.shape)
        carried, (TS, SS) = self.carried, self._expected
        i, j, a, b = (
            modes[:, :, None],
            modes[:, None],
            assignments[:, :, None],
            assignments[:, None],
        )
        residuals = self.TT[:, i, j] - TS[:, i, b] - TS[:, j, a] + SS[:, a, b]  # view, line, i, j
        together = a == b
        sizes = together.sum(axis=2)
        novel = assignments >= self.SS.shape[1]
        of_group = np.sum(residuals * together, axis=3) / sizes
        within = np.einsum("vlii->vl", residuals) - of_group.sum(axis=2)

        own = np.minimum(OWN_SHARE * _DEVIATION, MOST_OWN / self.weights[:, None])
        own = (own + NOISE_SHARE * self.noise[:, None])[:, None]  # view, 1, grid
        variance = _DEVIATION[:, None] + own[..., None] / sizes[:, None]  # view, line, grid, i
        variance += (NOVEL_SPREAD * carried**2 * novel)[:, None]
        precision = 1 / (variance * sizes[:, None])
        shift = _SHIFT * _DEVIATION
        pooled = 1 + shift * precision.sum(axis=3)
        energy = (
            within[:, :, None] / own
            + np.sum(1 - 1 / sizes, axis=1)[:, None] * np.log(own)
            + np.sum(precision * of_group[:, :, None] - np.log(precision) / sizes[:, None], axis=3)
            - shift * np.sum((precision @ residuals) * precision, axis=3) / pooled
            + np.log(pooled)
        )
        fit = DIMENSIONS * self.weights @ energy.min(axis=2)
        return fit + NOVEL_COST * np.sum(novel / sizes, axis=1)
