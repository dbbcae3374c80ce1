"""Eq. 8 of the MKJDA paper, in the coordinates in which KHK is diagonal."""

import numpy as np
from numpy.typing import NDArray

KRYLOV_BLOCKS = 8
TOLERANCE = 1e-9


def leading_directions(
    variances: NDArray, gaps: NDArray, regularization: float, n_components: int
) -> NDArray:
    """Solve ``D a = θ (W Wᵀ + λ I) a`` for the largest θ, each `a` at unit length.

    `variances` is the diagonal of D, descending, and `gaps` is W, with a column for each term of
    the MMD. By Woodbury's identity the problem is symmetric, ``(D - U Uᵀ) u = λ θ u``, with a U
    as narrow as W.
    """
    left, singular, _ = np.linalg.svd(gaps, full_matrices=False)
    removed = singular**2 / (singular**2 + regularization)
    root = np.sqrt(variances)[:, None]
    count = min(n_components, len(variances))
    vectors = root * _top_eigenvectors(variances, root * left * np.sqrt(removed), count)
    along = left.T @ vectors
    kept = regularization / (singular**2 + regularization)  # 1 - removed would lose its digits
    directions = (vectors - left @ along) + left @ (kept[:, None] * along)
    return directions / np.linalg.norm(directions, axis=0)


def _top_eigenvectors(diagonal: NDArray, update: NDArray, count: int) -> NDArray:
    """Leading eigenvectors of ``diag(diagonal) - update @ update.T``.

    Past the first few coordinates an eigenvector is ``(diagonal - θ)⁻¹ update c``, with θ well
    above the diagonal there, so a short Krylov space holds it. The residual says whether it did;
    if not, more coordinates are taken in full, and in the end all.
    """
    size, rank = update.shape
    head = count + rank + 16
    while head + 2 * KRYLOV_BLOCKS * rank < size:
        tail, rest = diagonal[head:, None], update[head:]
        steps = np.polynomial.chebyshev.chebvander(2 * tail / tail[0] - 1, KRYLOV_BLOCKS - 1)
        space = np.linalg.qr((rest[:, :, None] * steps).reshape(len(rest), -1))[0]
        reduced = np.concatenate([update[:head], space.T @ rest])
        matrix = -reduced @ reduced.T
        matrix[range(head), range(head)] += diagonal[:head]
        matrix[head:, head:] += space.T @ (tail * space)
        values, small = _largest(matrix, count)
        vectors = np.concatenate([small[:head], space @ small[head:]])
        residual = (tail - values) * vectors[head:] - rest @ (update.T @ vectors)
        if np.all(np.linalg.norm(residual, axis=0) <= TOLERANCE * values + 1e-15 * diagonal[0]):
            return vectors
        head *= 2
    return _largest(np.diag(diagonal) - update @ update.T, count)[1]


def _largest(matrix: NDArray, count: int) -> tuple[NDArray, NDArray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]
