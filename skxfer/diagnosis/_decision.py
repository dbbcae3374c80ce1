"""The one model that weighs orders, change and likeness.

Orders and change give findings, and these give the probability of each *state*: a named fault,
something unnamed, or nothing. The source is of another machine with probability ``1 - trust``, and
the states then stand as they are. Otherwise each class weighs its likeness times the probability
that a recording of that class is in this state.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from skxfer.diagnosis._labels import UNKNOWN, in_order, same_label
from skxfer.diagnosis._likeness import Resemblance
from skxfer.diagnosis._verdict import Finding
from skxfer.signal import SIGNATURES

FAULTS = tuple(dict.fromkeys(own.name for own in SIGNATURES if own.name != UNKNOWN))
STATES = (*FAULTS, "unnamed", "quiet")
UNNAMED, QUIET = len(FAULTS), len(FAULTS) + 1
UNSEEN = 0.2  # the probability of a fault in a quiet machine of which nothing else is known
UNCHANGED = 0.1  # the share of such faults that also leave every level as it was
RARELY = 0.005  # that a class is in a state which is another's
SOMETIMES = 0.3  # that a fault shows nothing, or nothing that has a name
SAME_ORDER = 5.0  # the likelihood ratio of unnamed impacts at an order that a class had


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Put named faults first, and within each kind the largest first."""
    return sorted(findings, key=lambda own: (own.part not in FAULTS, -own.size))


def state_probabilities(findings: Iterable[Finding]) -> NDArray:
    """Return the probability of each of `STATES`: the first finding that is real sets the state."""
    states, none_yet = np.zeros(len(STATES)), 1.0
    for finding in ranked(findings):
        state = FAULTS.index(finding.part) if finding.part in FAULTS else UNNAMED
        states[state] += none_yet * finding.probability
        none_yet *= 1 - finding.probability
    states[QUIET] = none_yet
    return states


def _orders(findings: Iterable[Finding], *, named: bool) -> list[float]:
    """Return the order of each likely finding, or only of those impacts that have no name."""
    likely = (own for own in ranked(findings) if own.probability > 0.5)
    return [own.order for own in likely if own.order and (named or own.part == "impacts")]


class Decision:
    """Turns states and likeness into a probability for each of `labels`.

    `seen` holds the findings in each segment of each class of the source. `taught` holds every
    label of the fit, also those that only another machine has.
    """

    def __init__(
        self,
        seen: Mapping[Hashable, Sequence[Sequence[Finding]]],
        healthy: Hashable,
        taught: Sequence[Hashable],
    ) -> None:
        names = [*(same_label(fault, taught) for fault in FAULTS), UNKNOWN, UNKNOWN]
        self.labels = in_order({*taught, healthy, *names})
        self.healthy, self.unknown = self.labels.index(healthy), self.labels.index(UNKNOWN)
        self.columns = np.array([self.labels.index(label) for label in seen], int)
        self.is_fault = self.columns != self.healthy
        self.own_label = np.array([self.labels.index(name) for name in names])  # of each state

        # `explains`: the class is the source's name for that state. `shows`: it can be in it.
        self.explains = np.zeros((len(seen), len(STATES)), bool)
        self.shows = np.full(self.explains.shape, RARELY)
        self.orders = [_orders(chain(*segments), named=True) for segments in seen.values()]
        for label, explains, shows in zip(seen, self.explains, self.shows, strict=True):
            own = np.max([state_probabilities(findings) for findings in seen[label]], axis=0)
            if label == healthy:
                shows[QUIET] = 1
                continue
            explains[:] = [name == label for name in names]
            if not explains.any():
                explains[:UNNAMED] = own[:UNNAMED] > 0.9
            # Of a fault that neither has a known name nor showed one, any state may be expected.
            shows[:] = np.maximum(
                np.maximum(own, explains), RARELY if explains.any() else SOMETIMES
            )
            shows[[QUIET, UNNAMED]] = np.maximum([own[QUIET], 1 - own[QUIET]], SOMETIMES)

    def proba(
        self,
        findings: Sequence[Finding],
        like: Resemblance | None,
        *,
        is_unchanged: bool,
        could_show: bool,
    ) -> NDArray:
        """Weigh one segment. Health needs a baseline, a likeness, or that a fault `could_show`."""
        states, hidden = state_probabilities(findings), UNCHANGED if is_unchanged else 1
        cleared = states[QUIET] * (1 - UNSEEN * hidden) * (could_show or is_unchanged)
        weights = self._on_any_machine(states, like, cleared)
        if like:
            shows = self.shows.copy()
            shows[self.is_fault, QUIET] *= hidden
            if orders := _orders(findings, named=False):
                # Without a stated bearing, the source still teaches at which order a class strikes.
                gaps = [
                    min((abs(own / orders[0] - 1) for own in seen), default=1)
                    for seen in self.orders
                ]
                shows[:, UNNAMED] = np.where(np.less(gaps, 0.06), SAME_ORDER, RARELY)
            weights *= 1 - like.trust
            weights += like.trust * self._on_the_same_machine(
                states, like, cleared, shows, could_show
            )
        return weights / weights.sum()

    def _on_any_machine(self, states: NDArray, like: Resemblance | None, cleared: float) -> NDArray:
        """Give each state its own label, or that of the classes which explain it."""
        weights = np.bincount(self.own_label, states * ~self.explains.any(axis=0), len(self.labels))
        weights[self.healthy] += cleared
        weights[self.unknown] -= cleared
        claims = self.explains * ((like.proba[:, None] if like else 1) + 1e-6)
        weights[self.columns] += claims / np.maximum(claims.sum(axis=0), 1e-12) @ states
        return weights

    def _on_the_same_machine(
        self, states: NDArray, like: Resemblance, cleared: float, shows: NDArray, could_show: bool
    ) -> NDArray:
        if like.is_novel:
            return np.bincount(self.own_label, states, len(self.labels))
        shows, weights = shows * states, np.zeros(len(self.labels))
        # A fault needs evidence. Where only likeness names it, its doubt goes to "unknown".
        # In a poor signal, a class may be alike only because its own lines are buried too.
        sure = like.proba ** (1 if could_show else 2)
        doubt = (1 - sure) * shows[:, UNNAMED:].sum(axis=1) * self.is_fault
        weights[self.columns] = like.proba * (shows.sum(axis=1) - doubt)
        weights[self.unknown] += like.proba @ doubt
        if self.is_fault.all():  # such a source cannot say what health looks like
            weights[self.healthy] += 2 * SOMETIMES * cleared
        return weights
