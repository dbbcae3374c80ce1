"""The default passes: align the classes, classify the target, and repeat until it settles."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skxfer._arrays import group_means, inverse_root, softmax, unit_sums
from skxfer.adaptation._embedding import Settings

RIDGE = 0.2  # times the regularization
MMD_WEIGHT = 0.5
SCORE_SPREAD = 3.0  # to which a row's log probabilities are damped, so that labels can still move
FIRST_WEIGHT = 0.2  # the power of the first labels, as a prior in every pass
SETTLED = 0.002  # share of labels that may still change
VARIANCE_WEIGHT = 0.01
SHARE_POWER = 1
STEPS = 3
TARGET_WEIGHT = 0.5
SHARPEN = 2


@dataclass(frozen=True, eq=False)
class Target:
    """The targets' rows in kernel coordinates, and each one's `first` class probabilities.

    A row has the probability of being `known`, and one of the `domains`; its label stays if it is
    `anchored`. `smooth` averages probabilities over rows that should agree.
    """

    rows: NDArray
    first: NDArray
    known: NDArray
    anchored: NDArray[np.bool_]
    domains: NDArray
    smooth: Callable[[NDArray], NDArray]
    shares: list


def run_passes(
    source: NDArray, codes: NDArray, target: Target, settings: Settings
) -> tuple[NDArray, NDArray]:
    """Return the projection of the last pass, and the class probabilities of the target's rows.

    A pass finds the directions that keep the classes apart at the least cost. The cost is the
    scatter within the classes of both domains, plus the MMD between them, plus the regularization.
    """
    means = group_means(source, codes)
    residuals = (source - means[codes]) / np.sqrt(len(means) * np.bincount(codes))[codes, None]
    fixed = (1 - TARGET_WEIGHT) * residuals.T @ residuals
    fixed.flat[:: len(fixed) + 1] += RIDGE * settings.regularization
    weights = target.known / (target.known.sum() + 1e-9)
    weighted = target.rows * np.sqrt(weights)[:, None]
    fixed += TARGET_WEIGHT * weighted.T @ weighted
    proba = target.first
    for _ in range(settings.max_iter):
        members = proba * weights[:, None]
        shares, sums = members.sum(axis=0), members.T @ target.rows
        # A class's mean in the source counts as one row, and stands in where the target lacks it.
        one_row = 1 / (target.known.sum() + 1e-9)
        seen = (sums + one_row * means) / (shares + one_row)[:, None]
        explained = seen.T @ (sums - members.T @ proba @ seen / 2)
        terms, balance = _mmd_terms(seen - means, shares, settings.balance)
        cost = fixed - TARGET_WEIGHT * (explained + explained.T) + MMD_WEIGHT * terms.T @ terms
        centres = means + TARGET_WEIGHT * (seen - means)
        directions = np.linalg.solve(cost, centres.T)
        scores = target.rows @ directions - np.sum(centres.T * directions, axis=0) / 2
        before, proba = proba, _relabel(scores, target) if len(scores) else proba
        changed = np.count_nonzero(proba.argmax(axis=1) != before.argmax(axis=1)) / max(
            1, len(proba)
        )
        steps = centres - centres.mean(axis=0)
        between = np.sum((steps @ directions) ** 2) / len(steps) or 1
        mmd = np.linalg.norm(terms @ directions) / np.sqrt(between)
        settings.report(balance, float(mmd), changed)
        if changed <= SETTLED:
            break
    variance = np.atleast_2d(np.cov(np.r_[source, target.rows].T, bias=True))
    kept = steps.T @ steps / len(steps) + VARIANCE_WEIGHT * variance
    return _leading_directions(kept, cost, settings.n_components), proba


def _mmd_terms(gaps: NDArray, shares: NDArray, balance: float | str) -> tuple[NDArray, float]:
    """Return the marginal and conditional terms of the MMD, at the target's class shares, and μ."""
    marginal, conditional = shares @ gaps, np.sqrt(shares)[:, None] * gaps
    if isinstance(balance, str):
        lengths = np.linalg.norm(marginal), np.linalg.norm(conditional)
        balance = float(lengths[1] / (sum(lengths) or 1))
    return np.r_[[np.sqrt(1 - balance) * marginal], np.sqrt(balance) * conditional], float(balance)


def _relabel(scores: NDArray, target: Target) -> NDArray:
    """Turn scores into labels that agree with the first ones, their shares and their neighbours."""
    damping = max(1, scores.std(axis=1).mean() / SCORE_SPREAD)
    proba = softmax(scores / damping + FIRST_WEIGHT * np.log(target.first + 0.01))
    for domain, shares in zip(np.unique(target.domains), target.shares, strict=True):
        inside = target.domains == domain
        proba[inside] = _to_shares(proba[inside], shares**SHARE_POWER)
    proba[target.anchored] = target.first[target.anchored]
    proba = unit_sums(target.smooth(proba) ** SHARPEN)
    proba[target.anchored] = target.first[target.anchored]
    return proba


def _to_shares(proba: NDArray, shares: NDArray) -> NDArray:
    """Reweight the classes by a few steps of Sinkhorn's iteration, towards these `shares`.

    Left free, a pass would deal the edge of a large class out to an absent one, and the next pass
    would draw more rows after it.
    """
    weights = np.ones(len(shares))
    for _ in range(STEPS):
        weights = shares / ((1 / (proba @ weights)) @ proba) + 1e-30
        weights /= weights.max()
    return unit_sums(proba * weights)


def _leading_directions(kept: NDArray, cost: NDArray, n_components: int) -> NDArray:
    """Solve ``kept a = θ cost a`` for the largest θ, and for no more than the rank of `kept`."""
    whitening = inverse_root(cost)
    values, vectors = np.linalg.eigh(whitening.T @ kept @ whitening)
    rank = int(np.clip(np.sum(values > 1e-12 * values[-1]), 1, n_components))
    return whitening @ vectors[:, ::-1][:, :rank]
