"""Faults of the recorder: dead channels, lost samples and overloads."""

import numpy as np
from numpy.typing import NDArray

SHORTEST_DROPOUT = 32  # equal samples in a row; neither a live sensor nor clipping gives so many
SPIKE, OVERLOAD = 3.0, 1000.0  # times the level that 99% of the samples stay below


def repair(samples: NDArray, out: NDArray) -> tuple[float, NDArray, tuple[str, ...]]:
    """Write one channel to `out`, centred and over its peak, with the recorder's faults bridged.

    Return the peak, which is zero for a channel that is constant most of the time; the start and
    stop of each dropout as shares of the length; and what was done, in words.
    """
    gaps = _dropouts(samples)
    n_lost, remarks, peak = sum(stop - start for start, stop in gaps), [], 0.0
    if 2 * n_lost < len(samples):
        centred = samples - _quantile(samples, 0.5)
        if count := _bridge_spikes(centred):
            remarks.append(f"had {count} overloaded sample{'s' * (count > 1)}, now bridged")
        if n_lost:
            _bridge_dropouts(centred, gaps)
            remarks.append(f"lost {n_lost / len(samples):.1%} of its samples, now bridged")
        peak = float(max(centred.max(), -centred.min()))
    if not peak:
        return 0.0, gaps[:0], ("is dead",)
    np.divide(centred, peak, out=out, casting="unsafe")
    out -= out.mean()
    return peak, gaps / len(samples), tuple(remarks)


def _quantile(samples: NDArray, share: float) -> np.floating:
    """Return a quantile of about a thousand of the samples."""
    some = np.sort(samples[:: 1 + len(samples) // 1000 | 1])
    return some[int((len(some) - 1) * share)]


def _dropouts(samples: NDArray) -> NDArray:
    """Return where each long run of equal samples starts and stops, one run a row."""
    sparse = samples[:: SHORTEST_DROPOUT // 4]
    repeats = sparse[1:] == sparse[:-1]
    if not np.any(repeats[2:] & repeats[1:-1] & repeats[:-2]):
        return np.zeros((0, 2), int)
    changes = np.r_[0, 1 + np.flatnonzero(samples[1:] != samples[:-1]), len(samples)]
    lengths = np.diff(changes)
    # A coarse converter repeats its values anyway, so a run must also be far longer than usual.
    is_long = lengths >= SHORTEST_DROPOUT * np.median(lengths)
    is_long |= 2 * lengths >= len(samples)
    return np.c_[changes[:-1], changes[1:]][is_long]


def _bridge_spikes(centred: NDArray) -> int:
    """Interpolate over impossible samples in place, and return how many were overloads.

    A large sample between two small ones is electrical, as no anti-alias filter passes it. But
    if such samples come regularly they are impacts, from a sensor that has no such filter.
    """
    magnitudes = np.abs(centred)
    level = _quantile(magnitudes, 0.99)
    places = np.flatnonzero(magnitudes > SPIKE * float(level))
    if not len(places):
        return 0
    before, sizes, after = (magnitudes.take(places + step, mode="wrap") for step in (-1, 0, 1))
    is_overload = (sizes / OVERLOAD > level) & (level > 0)
    is_alone = np.maximum(before, after) < sizes / 4
    spoiled = places[is_overload | (is_alone & ~_is_regular(places[is_alone]))]
    beside = np.setdiff1d(np.r_[spoiled - 1, spoiled + 1].clip(0, len(centred) - 1), spoiled)
    if len(beside):
        centred[spoiled] = np.interp(spoiled, beside, centred[beside])
    return int(is_overload.sum())


def _is_regular(places: NDArray) -> np.bool_:
    """Tell whether most intervals between many places are within a tenth of the usual one."""
    intervals = np.diff(places)
    if len(intervals) < 16:
        return np.False_
    return np.mean(np.abs(intervals / np.median(intervals) - 1) < 0.1) > 0.5


def _bridge_dropouts(centred: NDArray, gaps: NDArray) -> None:
    """Fill each gap in place, fading from the mirror image of one side into that of the other.

    The filling has the signal's own spectrum and level, and it joins both sides without a step.
    """
    is_kept = np.ones(len(centred), bool)
    for start, stop in gaps:
        is_kept[start:stop] = False
    kept, n_lost = centred[is_kept], 0
    for start, stop in gaps:
        steps, place = np.arange(stop - start), start - n_lost
        left = kept.take(place - 1 - steps, mode="wrap")
        right = kept.take(place + steps[::-1], mode="wrap")
        fade = np.pi / 2 * (steps + 0.5) / len(steps)
        centred[start:stop] = np.cos(fade) * left + np.sin(fade) * right
        n_lost += len(steps)
