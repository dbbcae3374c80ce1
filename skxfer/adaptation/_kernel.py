"""The kernel (Eq. 5 of the MKJDA paper), and the principal axes of the rows that it gives."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import inverse_root, row_blocks, unit_rows
from skxfer._utils.kernels import gaussian_mixture, squared_distances

EXACT_MATRICES = 6  # K, its centred copy, KHK, the axes and the eigensolver's workspace
ASSUMED_MEMORY = 2**35  # bytes, where the system does not say


@dataclass(frozen=True, eq=False)
class Kernel:
    """The kernel of rows with some `landmarks`.

    It sums Gaussian kernels with these `weights`, whose widths double and are centred on `width`.
    Without weights it is linear.
    """

    landmarks: NDArray
    width: float
    weights: NDArray | None

    def __call__(self, rows: NDArray) -> NDArray:
        """Return one line for each row, with one column for each landmark."""
        landmarks = self.landmarks.astype(rows.dtype, copy=False)
        if self.weights is None:
            return rows @ landmarks.T
        # Far from the origin, rounding would swamp the distances.
        distances = squared_distances(rows - landmarks[0], landmarks - landmarks[0])
        return gaussian_mixture(distances, self.width, self.weights)


def principal_axes(
    kernel: Kernel, rows: NDArray, weights: NDArray, *, as_published: bool
) -> tuple[NDArray, NDArray, NDArray]:
    """Diagonalise KHK, the scatter of `rows` that have these `weights`.

    Return the variances, largest first; the matrix that takes a row's kernel values to the axes;
    and the rows' coordinates on them.

    The axes are orthonormal in the kernel's feature space. The paper's are so in the space of K's
    own rows, which is what λ‖A‖² measures in its Eq. 6.
    """
    K = np.concatenate(
        [kernel(rows[block]) for block in row_blocks(len(rows), len(kernel.landmarks))]
    )
    if as_published and kernel.landmarks is rows:
        variances, axes = _eigenpairs(K, weights)
        return variances, axes, K @ axes
    # Nyström's approximation is K ≈ F Fᵀ. The ridge is for landmarks that repeat others.
    inner = kernel(kernel.landmarks)
    basis = inverse_root(inner + (1e-6 * inner.diagonal().mean() or 1) * np.eye(len(inner)))
    F = K @ basis
    if as_published:
        # With FᵀF = R Rᵀ, the rows of F R are the rows of K in orthonormal coordinates.
        gram = F.T @ F
        root = np.linalg.cholesky(gram + (1e-13 * np.trace(gram) or 1) * np.eye(len(gram)))
        F, basis = F @ root, basis @ root
    elif kernel.weights is not None:
        # All rows share a large part along their mean, which would outweigh all the rest.
        # A far row's kernels are all small, so subtracting the mean itself would swamp it.
        centre = unit_rows(weights[None] @ F)
        F, basis = F - F @ centre.T * centre, basis - basis @ centre.T * centre
    variances, axes = _eigenpairs(F, weights)
    return variances, basis @ axes, F @ axes


def check_exact_memory(n_rows: int) -> None:
    """Refuse an exact solve that the machine's memory cannot hold."""
    needed, held = EXACT_MATRICES * 8 * n_rows**2, ASSUMED_MEMORY
    if hasattr(os, "sysconf"):
        held = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > held:
        raise ValueError(
            f"solver='exact' needs about {needed / 2**30:.0f} GiB for {n_rows} rows, and this "
            f"machine has {held / 2**30:.0f}. Use solver='auto', whose memory grows linearly."
        )


def _eigenpairs(rows: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Return those of the weighted scatter that lie above rounding error, and at least one."""
    centred = rows - np.average(rows, axis=0, weights=weights)
    centred *= np.sqrt(weights)[:, None]
    centred = centred.T @ centred
    variances, axes = np.linalg.eigh(centred)
    rank = max(1, int(np.sum(variances > 1e-14 * variances[-1])))
    return np.maximum(variances[::-1][:rank], 1e-300), axes[:, ::-1][:, :rank].copy()
