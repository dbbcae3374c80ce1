"""Evidence from orders: what strikes, on any machine."""

from collections.abc import Sequence
from dataclasses import replace
from math import exp, log10

from scipy.special import expit

from skxfer.diagnosis._recordings import Measured
from skxfer.diagnosis._verdict import Finding
from skxfer.signal import Evidence, Impacts, Measurement

HEALTHY_DEPTH = 0.05  # of a healthy bearing's impacts; sizes count from it
GROWN = 1.5  # times its depth in the baseline, at which a family is no longer the usual one
BURSTS, HUMP = 0.45, 0.25  # the log ratios at which bursts, and a ball as their cause, are even


def find_impacts(r: Measured, segment: Measurement, usual: Sequence[Evidence]) -> list[Finding]:
    """List what strikes in a segment, each with the probability that it is a fault.

    Healthy bearings show their orders in any long spectrum, so it is the depth that counts and not
    the significance. What the machine's `usual` evidence also shows must have grown.
    """
    if r.is_short(segment):
        return []
    evidence, found = segment.evidence, []
    for impacts in evidence.impacts:
        limit = impacts.limit
        if impacts.cause in ("shaft", "slow") and not r.stated_rpm:
            limit /= 3  # with no word on the speed, a fault may have been taken for the shaft
        if impacts.depth > limit / 2:
            grown = GROWN * _usual_depth(impacts, evidence, usual)
            # A part's line may be faint in the baseline. Any other family that it had is known.
            limit = max(limit, grown) if impacts.signature else limit + grown
        if (probability := impacts.probability(limit)) > 1e-3 or impacts.signature:
            found.append(_finding(r, evidence, impacts, probability))
    found += _bursts(evidence, max([BURSTS, *(other.bursts + BURSTS for other in usual)]))
    if evidence.probability == 1:
        return found
    # A part is named only as surely as the speed is known.
    named = [x for x in found if x.part != "impacts"]
    unnamed: dict = {"part": "impacts", "order": None, "bearing": None}
    return [
        *(x for x in found if x.part == "impacts"),
        *(replace(x, probability=evidence.probability * x.probability) for x in named),
        *(replace(x, **unnamed, text="there are regular impacts") for x in named),
    ]


def _usual_depth(impacts: Impacts, evidence: Evidence, usual: Sequence[Evidence]) -> float:
    """Return the depth that nine in ten usual segments stay below, at this order or frequency."""
    depths = []
    for other in usual:
        ratio = (evidence.rpm or 1) / (other.rpm or evidence.rpm or 1)
        # Its second harmonic may stand in for a family that is no part's.
        scales = [1, ratio] if impacts.signature else [1, ratio, 2, 2 * ratio, 0.5, ratio / 2]
        gaps = ((x, x.frequency * k / impacts.frequency - 1) for x in other.impacts for k in scales)
        depths.append(max((x.depth for x, gap in gaps if abs(gap) < 0.02), default=0.0))
    return sorted(depths)[len(depths) * 9 // 10] if depths else 0.0


def _finding(r: Measured, evidence: Evidence, impacts: Impacts, probability: float) -> Finding:
    size = 20 * log10(max(impacts.depth, HEALTHY_DEPTH) / HEALTHY_DEPTH)
    order = impacts.frequency * 60 / evidence.rpm if evidence.rpm else None
    channel = r.channel(impacts.channel)
    text = "harmonics of" if impacts.height else "impacts at"
    text += f" {order:.2f}x" if order else f" {impacts.frequency:.1f} Hz"
    text += f" ({impacts.frequency:.1f} Hz)" if order and not impacts.signature else ""
    text += f" in channel {channel}" if channel else ""
    if signature := impacts.signature:
        expected = getattr(evidence.bearings[impacts.owner], signature.order)
        text += f" match the {signature.order}{'-race' * (signature.name != 'ball')} order"
        text += f" of {expected:.2f}x" + f" of bearing {impacts.owner}" * bool(impacts.owner)
        if impacts.height:
            text += f", {impacts.height:.0f} dB over the spectrum's floor, as in a late fault"
        else:
            text += f", {size:.0f} dB over a healthy bearing's"
    elif impacts.cause == "shaft":
        text += ", in step with the shaft"
    elif impacts.cause != "unknown":
        text += ", as from a slower part"
    elif order:
        text += ", which is no order of a stated bearing"
    part, bearing = (signature.name, impacts.owner) if signature else ("impacts", "")
    return Finding(
        part, order, size, text, probability, impacts.frequency, bearing or None, channel
    )


def _bursts(evidence: Evidence, limit: float) -> list[Finding]:
    """Bursts are a ball's only with a hump at its order. A pump's flow comes in bursts too."""
    probability = 0.95 * float(expit(8 * (evidence.bursts - limit)))
    if probability < 1e-3:
        return []
    size = max(0.0, 10 * log10(exp(evidence.bursts)))
    unnamed = Finding("impacts", None, size, "the vibration comes in slow bursts", probability)
    text = "impacts come in bursts, with a hump at the ball order"
    of_ball = float(expit(10 * (evidence.ball_hump - HUMP))) if evidence.bearings else 0.0
    return [Finding("ball", None, size, text, probability * of_ball), unnamed]
