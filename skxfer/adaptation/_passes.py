"""The default passes: align the classes, classify the target, and repeat until it settles."""

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.arrays import group_means, inverse_root
from skxfer.adaptation._embedding import Settings
from skxfer.adaptation._labelling import Labelling

RIDGE = 50  # times the regularization, over the source's rows, as a prior is outweighed by data
SETTLED = 0.002  # the share of labels that may still change
VARIANCE_WEIGHT = 0.01  # of all variance, beside that between classes, in what the embedding keeps


def run_passes(
    features: NDArray, codes: NDArray, labelling: Labelling, settings: Settings
) -> tuple[NDArray, NDArray]:
    """Return the projection of the last pass, and the class to teach for each row, or -1.

    `features` holds the kernel coordinates of the source's rows, which have `codes`, and then the
    target's. A pass finds the directions that keep the classes apart at the least cost, which is
    the scatter within the classes of both domains, plus the MMD between them, plus a ridge. The
    scatters of all rows never change, so a pass only updates them by a term for each class.
    """
    source, target = features[: len(codes)], features[len(codes) :]
    means, n_known = group_means(source, codes), labelling.known.sum() + 1e-9
    residuals = (source - means[codes]) / np.sqrt(len(means) * np.bincount(codes))[codes, None]
    weights = labelling.known / n_known
    weighted = target * np.sqrt(weights)[:, None]
    ridge = RIDGE * settings.regularization / len(source)
    fixed = residuals.T @ residuals + ridge * np.eye(source.shape[1])
    if len(target):
        labelling = labelling.revised(_first_scores(fixed, means, target, labelling.anchors))
    fixed += weighted.T @ weighted
    proba, taught = labelling.first, np.isin(range(len(means)), labelling.anchors)
    for _ in range(settings.max_iter):
        members = proba * weights[:, None]
        shares, sums = members.sum(axis=0), members.T @ target
        # A class's mean in the source counts as one row, and stands in where the target lacks it.
        seen = (n_known * sums + means) / (n_known * shares + 1)[:, None]
        explained = seen.T @ (sums - members.T @ proba @ seen / 2)
        terms, balance = _mmd_terms(seen - means, shares, settings.balance)
        cost = fixed - explained - explained.T + terms.T @ terms
        centres = np.where(taught[:, None], seen, (means + seen) / 2)
        directions, offsets = _discriminant(cost / 2, centres)
        scores = target @ directions - offsets
        before, proba = proba, labelling.next(scores) if len(target) else proba
        changed = np.sum(proba.argmax(axis=1) != before.argmax(axis=1)) / max(1, len(target))
        steps = centres - centres.mean(axis=0)
        spread = np.linalg.norm(steps @ directions) / np.sqrt(len(steps)) or 1
        settings.report(balance, float(np.linalg.norm(terms @ directions) / spread), changed)
        if changed <= SETTLED:
            break
    centred = features - features.mean(axis=0)
    kept = steps.T @ steps / len(steps) + VARIANCE_WEIGHT / len(centred) * (centred.T @ centred)
    # Source rows that lie where the target has another class must not contradict the anchors.
    said = np.argmax(source @ directions - offsets, axis=1)
    overruled = (said != codes) & taught[said] & taught[codes]
    labels = np.where(labelling.known > 0.5, proba.argmax(axis=1), -1)
    labels = np.concatenate([np.where(overruled, -1, codes), labels])
    return _leading_directions(kept, cost, settings.n_components), labels


def _first_scores(scatter: NDArray, means: NDArray, target: NDArray, anchors: NDArray) -> NDArray:
    """Score the target by a discriminant that has seen no labels but those that were given."""
    members = anchors == np.arange(len(means))[:, None]
    centres = (members @ target + means) / (members.sum(axis=1) + 1)[:, None]
    directions, offsets = _discriminant(scatter, centres)
    return target @ directions - offsets


def _discriminant(scatter: NDArray, centres: NDArray) -> tuple[NDArray, NDArray]:
    """Return the directions and offsets of the linear discriminant of classes at these centres."""
    directions = np.linalg.solve(scatter, centres.T)
    return directions, np.sum(centres.T * directions, axis=0) / 2


def _mmd_terms(gaps: NDArray, shares: NDArray, balance: float | str) -> tuple[NDArray, float]:
    """Return the marginal and conditional terms of the MMD, at the target's class shares, and μ."""
    marginal, conditional = shares @ gaps, np.sqrt(shares)[:, None] * gaps
    if isinstance(balance, str):
        lengths = np.linalg.norm(marginal), np.linalg.norm(conditional)
        balance = float(lengths[1] / (sum(lengths) or 1))
    return np.vstack([np.sqrt(1 - balance) * marginal, np.sqrt(balance) * conditional]), balance


def _leading_directions(kept: NDArray, cost: NDArray, n_components: int) -> NDArray:
    """Solve ``kept a = θ cost a`` for the largest θ, and for no more than the rank of `kept`."""
    whitening = inverse_root(cost)
    values, vectors = np.linalg.eigh(whitening.T @ kept @ whitening)
    rank = int(np.clip(np.sum(values > 1e-12 * values[-1]), 1, n_components))
    return whitening @ vectors[:, ::-1][:, :rank]
