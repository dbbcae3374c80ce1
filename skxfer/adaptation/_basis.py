"""The one decomposition of the published iteration: the principal axes of K's rows."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import inverse_root, row_blocks
from skxfer.adaptation._kernel import Kernel, Views

EXACT_MATRICES = 6  # K, its centred copy, KHK, the axes and the eigensolver's workspace
ASSUMED_MEMORY = 2**35  # bytes, where the system does not say


@dataclass(frozen=True, eq=False)
class Basis:
    """``KHK = Q diag(variances) Qᵀ``, held as ``KQ = factor @ axes``.

    A new row's line of `factor` is its kernel with the `landmarks`, times `whitening` if any.
    """

    landmarks: list[NDArray]
    whitening: NDArray | None
    factor: NDArray
    axes: NDArray
    variances: NDArray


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


def exact_basis(X: NDArray, views: Views, kernel: Kernel) -> Basis:
    """Decompose the whole kernel matrix, in double precision."""
    rows = views.split(X.astype(np.float64, copy=False))
    K = np.empty((len(X), len(X)))
    for block in row_blocks(*K.shape):
        K[block] = kernel([part[block] for part in rows], rows)
    centred = K - K.mean(axis=0)
    scatter = centred.T @ centred
    del centred
    variances, axes = _principal_axes(scatter)
    return Basis(rows, None, K, axes, variances)


def nystroem_basis(X: NDArray, views: Views, kernel: Kernel, chosen: NDArray, dtype: Any) -> Basis:
    """Decompose ``K ≈ F Fᵀ`` in `dtype`, where F comes from the kernel with the `chosen` rows."""
    candidates = views.split(chosen)
    inner = kernel(candidates, candidates)
    # The ridge keeps landmarks that repeat others from amplifying rounding errors.
    ridge = 100 * np.finfo(dtype).eps * np.trace(inner) / len(inner) ** 0.5 or 1
    whitening = inverse_root(inner + ridge * np.eye(len(inner))).astype(dtype)
    landmarks = [part.astype(dtype, copy=False) for part in candidates]
    factor = np.empty((len(X), len(whitening)), dtype)
    gram, mean = np.zeros(whitening.shape), np.zeros(len(whitening))
    for block in row_blocks(len(X), max(X.shape[1], len(whitening))):
        factor[block] = kernel(views.split(X[block], dtype), landmarks) @ whitening
        precise = factor[block].astype(np.float64)
        gram += precise.T @ precise
        mean += precise.sum(axis=0) / len(X)
    # With FᵀF = R Rᵀ, the rows of F R are the rows of K in orthonormal coordinates.
    root = np.linalg.cholesky(gram + (1e-13 * np.trace(gram) or 1) * np.eye(len(gram)))
    variances, axes = _principal_axes(root.T @ (gram - len(X) * np.outer(mean, mean)) @ root)
    return Basis(landmarks, whitening, factor, root @ axes, variances)


def _principal_axes(scatter: NDArray) -> tuple[NDArray, NDArray]:
    """Eigenpairs above rounding error, largest first, and always at least one."""
    variances, axes = np.linalg.eigh(scatter)
    rank = max(1, int(np.sum(variances > 1e-14 * variances[-1])))
    return np.maximum(variances[::-1][:rank], 1e-300), axes[:, ::-1][:, :rank].copy()
