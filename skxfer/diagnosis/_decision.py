"""The one model that weighs orders, change and likeness, and its verdict in words.

Orders and change give findings, and these give the probability of each *state*: a named fault,
something unnamed, or nothing. A named fault keeps its probability, whatever the segment resembles.
The other two stand as they are if the source is of another machine. If it is of the same, each
class weighs its likeness times the probability that a recording of that class is in this state.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import log10

import numpy as np
from numpy.typing import NDArray

from skxfer._utils.labels import UNKNOWN
from skxfer.diagnosis._change import Baseline, Change
from skxfer.diagnosis._labels import in_order, same_label
from skxfer.diagnosis._likeness import Resemblance
from skxfer.diagnosis._orders import find_impacts
from skxfer.diagnosis._recordings import Measured
from skxfer.diagnosis._verdict import FAULTS, Finding, Verdict
from skxfer.signal import Evidence, Measurement, iso_limits

UNNAMED, QUIET = len(FAULTS), len(FAULTS) + 1  # the states after the `FAULTS`
UNSEEN = 0.2  # the probability of a fault in a quiet machine of which nothing else is known
UNCHANGED = 0.1  # the share of such faults that also leave every level as it was
FAULT_HIDES = 0.3  # the probability that a fault shows nothing, or nothing that has a name
HEALTH_SHOWS = 0.005  # that something stands out in a healthy recording
SAME_ORDER = 5.0  # the likelihood ratio of unnamed impacts at an order that a class had
SLOW_RPM = 600  # below it, impacts are too sparse to raise a level


class Decision:
    """Turns findings and likeness into a probability for each of `labels`.

    `seen` holds the findings in each segment of each class of the source, and `usual` the evidence
    in its healthy ones. `taught` holds every label of the fit, also those of other machines.
    """

    def __init__(
        self,
        seen: Mapping[Hashable, Sequence[Sequence[Finding]]],
        usual: Sequence[Evidence],
        healthy: Hashable,
        taught: Sequence[Hashable],
    ) -> None:
        names = [same_label(fault, taught) for fault in FAULTS]
        self.labels, self.usual = in_order({*taught, healthy, UNKNOWN, *names}), usual
        self.healthy, self.unknown = self.labels.index(healthy), self.labels.index(UNKNOWN)
        self.faults, self.classes = ([*map(self.labels.index, some)] for some in (names, seen))
        self.is_fault = np.not_equal(self.classes, self.healthy)
        self.orders = [_orders(chain(*segments)) for segments in seen.values()]
        highest = [np.max([*map(_states, segments)], axis=0) for segments in seen.values()]
        shown = np.reshape(highest, (-1, QUIET + 1))
        # A class is the source's word for a named fault if it has that name, or if it has a name
        # that we do not know and clearly showed that fault.
        is_other = (self.is_fault & ~np.isin(self.classes, self.faults))[:, None]
        is_clear = shown[:, :UNNAMED] > 0.9
        self.is_word = np.equal.outer(self.classes, self.faults) | (is_other & is_clear)
        # Such a class may also show a part faintly. One that shows none may be a kind of unbalance.
        self.may_be = is_other * shown[:, :UNNAMED]
        self.may_be[:, FAULTS.index("unbalance")] = is_other[:, 0] & ~self.is_word.any(axis=1)
        # The probability that each class shows something unnamed, and that it shows nothing
        of_faults = np.maximum([1 - shown[:, QUIET], shown[:, QUIET]], FAULT_HIDES)
        self.shows = np.where(self.is_fault, of_faults, [[HEALTH_SHOWS], [1.0]])

    def proba(
        self,
        findings: Sequence[Finding],
        like: Resemblance | None,
        *,
        is_unchanged: bool,
        could_show: bool,
    ) -> NDArray:
        """Weigh one segment. Health needs a baseline, a likeness, or that a fault `could_show`."""
        states, hidden = _states(findings), UNCHANGED if is_unchanged else 1
        named, (unnamed, quiet) = states[:UNNAMED], states[UNNAMED:]
        cleared = quiet * (1 - UNSEEN * hidden) * (could_show or is_unchanged)
        weights = np.zeros(len(self.labels))
        weights[self.healthy], weights[self.unknown] = cleared, unnamed + quiet - cleared
        if like:
            alike = np.zeros(len(self.labels))
            if like.is_novel:
                alike[self.unknown] = unnamed + quiet
            else:
                likelihood = unnamed * self._shows_unnamed(findings)
                likelihood += quiet * self.shows[1] * np.where(self.is_fault, hidden, 1)
                # A fault needs evidence. Where only likeness names it, its doubt goes to "unknown".
                # In a poor signal, a class may be alike only because its lines are buried too.
                sure = np.where(self.is_fault, like.proba ** (1 if could_show else 2), 1)
                alike[self.classes] = like.proba * likelihood * sure
                alike[self.unknown] = like.proba * likelihood @ (1 - sure)
                if self.is_fault.all():  # such a source cannot say what health looks like
                    alike[self.healthy] = 2 * FAULT_HIDES * cleared
            weights += like.trust * (alike - weights)
            weights *= (unnamed + quiet) / (weights.sum() or 1)
            # Likeness gives a named fault another name only if that class may be this fault.
            renamed = like.trust * (not like.is_novel) * like.proba[:, None] * self.may_be * named
            weights[self.classes] += renamed.sum(axis=1)
            named = named - renamed.sum(axis=0)
        claims = self.is_word * ((like.proba[:, None] if like else 1) + 1e-6)
        weights[self.classes] += claims / np.maximum(claims.sum(axis=0), 1e-12) @ named
        weights[self.faults] += named * ~self.is_word.any(axis=0)
        return weights

    def _shows_unnamed(self, findings: Sequence[Finding]) -> NDArray:
        """Without a stated bearing, the source still teaches at which order a class strikes."""
        if not (orders := _orders(x for x in findings if x.part == "impacts")):
            return self.shows[0]
        is_same = [any(abs(order / orders[0] - 1) < 0.06 for order in had) for had in self.orders]
        return np.where(is_same, SAME_ORDER, HEALTH_SHOWS)

    def judge(
        self, r: Measured, baseline: Baseline | None, likes: Mapping[Measurement, Resemblance]
    ) -> tuple[Verdict, NDArray]:
        """Return a recording's verdict, and the probability of each label.

        Its most urgent segments decide, so a fault that starts late is not outvoted.
        """
        judged = [self._judge(r, segment, baseline, likes.get(segment)) for segment in r.segments]
        urgency = ("unjudged", "healthy", "warning", "alarm")
        ranks = [(urgency.index(v.status), v.label != UNKNOWN) for v, _ in judged]
        highest = max(ranks)
        deciding = [pair for pair, rank in zip(judged, ranks, strict=True) if rank == highest]
        proba = np.array([p for _, p in deciding]).mean(axis=0)
        verdict, best = max(deciding, key=lambda pair: (proba[pair[1].argmax()], pair[1].max()))
        reason, start = verdict.reason, deciding[0][0].measurement.start
        if start and verdict.status in ("alarm", "warning"):
            reason += f"; it shows from {start:.0f} s"
        reason += "".join(f"; {x}" for x in _remarks(r, verdict.measurement) if x not in reason)
        status = "warning" if (verdict.status, r.zone) == ("healthy", "C") else verdict.status
        reason, confidence = f"{reason[0].upper()}{reason[1:]}.", float(proba[best.argmax()])
        return replace(verdict, confidence=confidence, reason=reason, status=status), proba

    def _judge(
        self, r: Measured, segment: Measurement, baseline: Baseline | None, like: Resemblance | None
    ) -> tuple[Verdict, NDArray]:
        """Judge one segment.

        An obstacle is a reason why it cannot be called healthy, whatever it shows. With a weakness
        it can be, but only by a baseline or by likeness.
        """
        evidence, weakness, obstacle = segment.evidence, r.weakness(segment), r.silence(segment)
        change = baseline.compare(r, segment) if baseline and not obstacle else None
        # Likeness counts only if the source is more likely of this machine than not.
        impacts, like = [], like if like and like.trust > 0.5 else None
        if obstacle or (change and change.is_silent):
            obstacle, change, like = change.unseen if change else obstacle, None, None
        else:
            usual = baseline.evidence if baseline else self.usual if like else ()
            impacts, obstacle = find_impacts(r, segment, usual), change.unseen if change else None
            if evidence.rival_rpm:
                obstacle = "its speed is in doubt"
            elif r.is_short(segment) and (evidence.rpm or SLOW_RPM) < SLOW_RPM:
                obstacle = weakness
        too_high = _zone_d(r)
        findings = [*impacts, *(change.findings if change else ()), *too_high]
        # Levels alone clear a recording only at a point that was never recorded better.
        is_fair = not weakness or bool(baseline and baseline.is_weak)
        is_unchanged = bool(change and change.is_same_speed and is_fair)

        def weigh(like: Resemblance | None) -> NDArray:
            proba = self.proba(findings, like, is_unchanged=is_unchanged, could_show=not weakness)
            if obstacle:
                proba[self.unknown] += proba[self.healthy]
                proba[self.healthy] = 0
            return proba

        proba, likely = weigh(like), _likely(findings)
        unadapted = weigh(like._replace(proba=like.unadapted, is_novel=False)) if like else proba
        best = int(proba.argmax())
        is_alike = bool(like and self.classes[like.proba.argmax()] == best)
        label, clauses = self.labels[best], [finding.text for finding in likely]
        if best == self.healthy:
            status, likely, clauses = "healthy", [], _health(r, segment, change, is_alike)
        elif best != self.unknown or any(x.is_overall for x in likely):
            status = "alarm"
        elif obstacle or (weakness and not (is_fair and likely)):
            status = "unjudged"
            clauses.insert(0, f"this cannot be judged: {obstacle or weakness}")
        else:
            status = "warning"
        # An anchor keeps its label, but health covers neither zone D nor what was not heard.
        is_healthy = r.label == self.labels[self.healthy]
        if r.is_anchor and not (is_healthy and (too_high or obstacle)):
            proba = unadapted = np.eye(len(self.labels))[self.labels.index(r.label)]
            label, clauses = r.label, ["its label was given, and used in the fit"]
            status, likely = ("healthy", []) if is_healthy else ("alarm", likely)
        elif status in ("alarm", "warning"):
            if best == self.unknown and likely:
                clauses[0] = f"something {'has changed' if change else 'stands out'}: {clauses[0]}"
            if best == self.unknown and like and like.is_novel:
                clauses.append("it resembles no class of the source")
            elif is_alike and label not in [finding.part for finding in likely]:
                clauses.append(f"it resembles the source's {label} recordings")
            clauses = clauses or ["the evidence is faint, and divided between health and a fault"]
            clauses += [obstacle] if obstacle else []
        # A depth is relative to the level, so the severity is the sum of the two.
        sizes = [x.size for x in impacts if x.part != "impacts" or x.probability > 0.5]
        rise = max(0.0, change.rise if change else 0.0, *(x.size for x in too_high))
        return Verdict(
            name=r.name or "",
            label=label,
            confidence=float(proba.max()),
            reason="; ".join(clauses),
            findings=likely,
            status=status,
            severity=max(sizes, default=0.0) + rise,
            rpm=r.rpm,
            stated_rpm=r.stated_rpm,
            velocity_rms=r.velocity,
            zone=None if obstacle and r.zone in ("A", "B") else r.zone,
            evidence=evidence if r.rpm and not r.is_short(segment) else None,
            measurement=segment,
            baselines=change.typical if change else {},
            machine=r.machine,
            point=r.point,
            time=r.time,
            sampling_rate=segment.sampling_rate,
            channel_names=r.channel_names,
            units=r.units,
            iso_class=r.iso_class,
            given_label=r.label,
            is_anchor=r.is_anchor,
            baseline_label=self.labels[unadapted.argmax()],
        ), proba


def _ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Put named faults first, the largest in front, and then overall levels and impacts."""
    by_size = sorted(findings, key=lambda x: 0 if x.part == "level" else -x.size)
    return sorted(by_size, key=lambda x: (x.part not in FAULTS, not x.is_overall))


def _states(findings: Iterable[Finding]) -> NDArray:
    """Return the probability of each state: the first finding that is real sets the state."""
    states, none_yet = [0.0] * QUIET, 1.0
    for x in _ranked(findings):
        states[FAULTS.index(x.part) if x.part in FAULTS else UNNAMED] += none_yet * x.probability
        none_yet *= 1 - x.probability
    return np.array([*states, none_yet])


def _orders(findings: Iterable[Finding]) -> list[float]:
    return [x.order for x in _ranked(findings) if x.order and x.probability > 0.5]


def _likely(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that are likelier faults than not, each part once, the headline first."""
    found = _ranked(x for x in findings if x.probability > 0.5)
    first: dict[object, Finding] = {}
    for x in found:
        first.setdefault((x.part, x.bearing) if x.part in FAULTS else x.text, x)
    # Bursts and doubtful speeds add nothing to a named part, and one strike has many families.
    is_named = any(x.part in ("outer", "inner", "ball") for x in found)
    unnamed = [x for x in found if x.part == "impacts" and (x.order or not is_named)]
    return [x for x in first.values() if x.part != "impacts" or x in unnamed[:2]]


def _zone_d(r: Measured) -> list[Finding]:
    if not (r.zone == "D" and r.velocity and r.iso_class):
        return []
    size = 20 * log10(r.velocity / iso_limits(*r.iso_class)[-1])
    return [Finding("level", None, size, f"{r.velocity:.1f} mm/s is in zone D", is_overall=True)]


def _health(r: Measured, segment: Measurement, change: Change | None, is_alike: bool) -> list[str]:
    evidence, clauses = segment.evidence, []
    if not r.is_short(segment):
        deep = [x for x in evidence.impacts if x.depth > x.limit]
        if deep and evidence.rpm:
            order = 60 * deep[0].frequency / evidence.rpm
            clauses.append(f"the impacts at {order:.2f}x are no clear fault here")
        elif evidence.bearings and evidence.rpm:
            clauses.append("no fault order stands out")
        else:
            clauses.append("no strong impacts show at any order")
    if change:
        text = f"its levels are at most {max(change.rise, 1):.0f} dB over the baseline"
        clauses.append(text + ", allowing for the speed" * (not change.is_same_speed))
    if is_alike:
        clauses.append("it resembles the healthy recordings of the source")
    elif not (change and change.is_same_speed):
        clauses.append("without a baseline at this speed a faint fault would not show")
    return clauses


def _remarks(r: Measured, segment: Measurement) -> list[str]:
    """Say what else an analyst should know: the velocity, a faulty recorder, an odd speed."""
    remarks, evidence, stated = [], segment.evidence, r.stated_rpm
    if r.zone == "C":
        remarks.append(f"{r.velocity:.1f} mm/s is in zone C, fit for a limited time only")
    if r.velocity and r.iso_class and r.is_lower_bound:
        remarks.append("the velocity is a lower bound, as a part of the standard's band is missing")
    for index, repairs in enumerate(segment.repairs if segment.is_alive.any() else ()):
        where = f"channel {name}" if (name := r.channel(index)) else "the signal"
        remarks += [f"{where} {repair}" for repair in repairs]
    if evidence.rival_rpm and stated:
        text = f"the signal points to {evidence.rival_rpm:,.0f} rpm, not the stated {stated:,.0f}"
        remarks.append(text + ", which may be in Hz" * (evidence.rival_rpm > 30 * stated))
    elif r.silence(segment) or r.is_short(segment):
        pass
    elif evidence.rpm is None:
        remarks.append("no shaft speed shows")
    elif evidence.probability < 0.8:
        remarks.append(f"the speed is ambiguous, perhaps {evidence.rpm:,.0f} rpm")
    elif not evidence.is_measured:
        remarks.append("no line confirms the stated speed")
    elif stated and abs(evidence.rpm / stated - 1) > 0.03:
        remarks.append(f"the shaft turns at {evidence.rpm:,.0f} rpm, not the stated {stated:,.0f}")
    return remarks
