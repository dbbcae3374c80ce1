"""What is said of one recording."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from skxfer.signal import Evidence, Measurement

DOUBTFUL = 0.8
FAULTS = ("outer", "inner", "ball", "unbalance")  # which a recording's own evidence can name
STATUSES = ("alarm", "warning", "unjudged", "healthy")  # the most urgent first


@dataclass(frozen=True)
class Finding:
    """Something that stands out. ``str`` gives it in words.

    Attributes
    ----------
    part : str
        ``"outer"``, ``"inner"``, ``"ball"`` or ``"unbalance"``; ``"impacts"`` of no known cause; or
        the ``"level"`` of a line, a band or the whole signal, which has grown or is too high.
    order : float or None
        As measured, in multiples of the shaft speed.
    size : float
        In dB: impacts over those of a healthy bearing, or a level over its baseline or its limit.
    text : str
        The above with its figures.
    probability : float
        That it is a fault, and no feature of a healthy machine.
    frequency : float or None
        The `order` in Hz.
    bearing, channel : str or None
        Which of several it was found in.
    is_overall : bool
        Whether it is the overall level or the velocity, which is an alarm even without a name.
    """

    part: str
    order: float | None
    size: float
    text: str = field(repr=False)
    probability: float = field(default=1.0, repr=False)
    frequency: float | None = field(default=None, repr=False)
    bearing: str | None = None
    channel: str | None = None
    is_overall: bool = field(default=False, repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Verdict:
    """What is wrong with the machine in one recording.

    Attributes
    ----------
    name : str
        The recording's name, or its place in the list.
    label : str or int
        A class of the source where one explains the recording. Else what the evidence names:
        health, ``"outer"``, ``"inner"``, ``"ball"`` or ``"unbalance"``. Else ``"unknown"``.
    confidence : float
        The probability of that label.
    reason : str
        A sentence with the figures behind the label.
    findings : list of Finding
        Everything that stands out, so that a double fault shows both.
    status : {"alarm", "warning", "unjudged", "healthy"}
        An alarm is a named fault, an overall level or velocity that has doubled, or zone D. Zone C
        and anything else that stands out are a warning. An unjudged recording could hide a fault.
    severity : float
        In dB: the depth of the impacts over a healthy bearing's, plus the greatest rise of a level
        over the baseline's. Without a baseline it stops rising near 20 dB.
    rpm, stated_rpm : float or None
        The speed as measured, and as given.
    velocity_rms : float or None
        As from :func:`~skxfer.signal.velocity_rms`, in mm/s. None without a unit.
    zone : str or None
        Its zone in ISO 20816-3, if the recording gives its group and support. None in place of A
        or B if it was not judged, or covers only a part of the standard's band.
    evidence : Evidence or None
        The envelope spectrum. None if no speed was found.
    measurement : Measurement
        Of the segment that decided the verdict.
    baselines : dict
        For the position of each channel that was compared with a baseline: a typical healthy
        :class:`~skxfer.signal.Measurement`, and that channel's position in it.
    machine, point, time, sampling_rate, channel_names, units, given_label
        As the recording gave them.
    iso_class : tuple or None
        The recording's ``iso_group`` and ``support``.
    is_anchor : bool
        Whether `given_label` was used in the fit. It is then the label, unless the recording's own
        impacts contradict it.
    baseline_label : str or int
        The label without adaptation: from the same evidence, but with the likeness that the source
        alone gives.
    """

    name: str
    label: Hashable
    confidence: float
    reason: str
    findings: list[Finding] = field(repr=False)
    status: str = field(repr=False)
    severity: float = field(repr=False)
    rpm: float | None = field(repr=False)
    stated_rpm: float | None = field(repr=False)
    velocity_rms: float | None = field(repr=False)
    zone: str | None = field(repr=False)
    evidence: Evidence | None = field(repr=False)
    measurement: Measurement = field(repr=False)
    baselines: Mapping[int, tuple[Measurement, int]] = field(repr=False)
    machine: str | None = field(repr=False)
    point: str | None = field(repr=False)
    time: datetime | None = field(repr=False)
    sampling_rate: float = field(repr=False)
    channel_names: Sequence[str] | None = field(repr=False)
    units: tuple[str | None, ...] = field(repr=False)
    iso_class: tuple[int, str] | None = field(repr=False)
    given_label: Hashable | None = field(repr=False)
    is_anchor: bool = field(repr=False)
    baseline_label: Hashable = field(repr=False)

    @property
    def is_doubtful(self) -> bool:
        """Whether the confidence is below 0.8, where most wrong verdicts lie."""
        return self.confidence < DOUBTFUL

    @property
    def unit(self) -> str | None:
        """The unit that all channels share, if they do."""
        return self.units[0] if len(set(self.units)) == 1 else None
