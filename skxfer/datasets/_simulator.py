"""Simulated vibration of a machine with a rolling bearing, and of a plant of such machines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skxfer._utils.validation import check_count, check_option, check_positive
from skxfer.signal import BEARINGS, FaultOrders, Recording, velocity_rms

BEARING_FAULTS = ("inner", "outer", "ball")
CONDITIONS = ("normal", *BEARING_FAULTS, "misalignment", "looseness", "unbalance")
DISTURBANCES = ("knocks", "spikes", "cavitation", "hum")
BASELINE_MONTHS = 3
FAULTS = {2: ("outer", 5), 5: ("unbalance", 8), 7: ("inner", 10), 11: ("misalignment", 11)}
HEALTHY_VELOCITY = 0.7, 1.8  # mm/s, in zones A and B
FIRST_SEVERITY, MONTHLY_GROWTH = 1.0, 1.3
CARRIED = 0.3  # the share of a fault that reaches the other points
KINDS = {"pump": 2950.0, "fan": 1480.0, "motor": 1780.0}  # rpm


def simulate_domain(
    conditions: Sequence[str] = ("normal", *BEARING_FAULTS),
    *,
    machine: int = 0,
    rpm: float = 1800.0,
    fault_orders: FaultOrders = BEARINGS["6205"],
    severity: float = 1.0,
    duration: float = 4.0,
    sampling_rate: float = 12_000.0,
    n_channels: int = 1,
    speed_change: Sequence[float] = (1.0,),
    disturbance: str | None = None,
    random_state: int | None = 0,
) -> list[Recording]:
    """Simulate one labelled recording of a machine in each of several conditions.

    A defect strikes at its fault order, with slip, and rings the machine's resonances. Inner-race
    and ball defects pass through the load zone, which modulates them at the shaft and the cage
    speed. Misalignment raises the second and fourth shaft harmonics and rubs twice a revolution.
    Looseness adds half-order harmonics and an uneven knock each revolution. Unbalance raises the
    first harmonic. Every recording also has shaft harmonics, a gear tone, random excitation of the
    structure and sensor noise.

    Parameters
    ----------
    conditions : sequence of str, default=("normal", "inner", "outer", "ball")
        Also ``"misalignment"``, ``"looseness"`` and ``"unbalance"``. A condition may be repeated.
    machine : int, default=0
        Picks the transfer path: resonances, damping, harmonics and gain.
    rpm : float, default=1800.0
        Nominal shaft speed. The true speed is within 1% of it.
    fault_orders : FaultOrders, default=those of a 6205
        The bearing.
    severity : float, default=1.0
        Strength of the fault. At 1 it is about as strong as the healthy vibration.
    duration : float, default=4.0
        In seconds.
    sampling_rate : float, default=12000.0
        In Hz.
    n_channels : int, default=1
        Sensors, each with its own path to the same resonances.
    speed_change : sequence of float, default=(1.0,)
        The speed over the nominal one, at even steps from start to end: ``(0.5, 1)`` is a run-up.
        The resonances stay in place, and ``rpm`` stays nominal.
    disturbance : {"knocks", "spikes", "cavitation", "hum"}, default=None
        Something that is no fault: random knocks on the housing, electrical spikes, loud noise
        above 2 kHz, or mains hum with an inverter's carrier.
    random_state : int or None, default=0
        Seeds everything but the transfer path.

    Returns
    -------
    list of Recording
        One a condition, labelled with it.

    Examples
    --------
    >>> [r.label for r in simulate_domain(machine=1, rpm=1200)]
    ['normal', 'inner', 'outer', 'ball']
    """
    numbers = {
        "rpm": rpm,
        "severity": severity,
        "duration": duration,
        "sampling_rate": sampling_rate,
    }
    for name, value in numbers.items():
        check_positive(name, value)
    check_count("n_channels", n_channels)
    for factor in speed_change:
        check_positive("Each speed_change", factor)
    if disturbance is not None:
        check_option("disturbance", disturbance, DISTURBANCES)
    n = round(duration * sampling_rate)
    speed = np.interp(np.linspace(0, 1, n), np.linspace(0, 1, len(speed_change)), speed_change)
    time = (np.cumsum(speed) - speed[0]) / sampling_rate  # as a steady shaft would need
    sensors = [_Machine(machine, channel, n, sampling_rate) for channel in range(n_channels)]
    recordings = []
    for index, condition in enumerate(conditions):
        check_option("Each condition", condition, CONDITIONS)
        seed = None if random_state is None else [random_state, machine, round(rpm), index]
        rng = np.random.default_rng(seed)
        turns = time * rpm / 60 * rng.uniform(0.99, 1.01) + rng.random()
        signal = np.column_stack([sensor.healthy(turns, rng) for sensor in sensors])
        if condition != "normal":
            tones, force = _fault(condition, turns, fault_orders, rng)
            rings = np.column_stack([sensor.ring(force, condition) for sensor in sensors])
            signal += severity * (
                tones[:, None] + (0.8 if condition == "misalignment" else 1) * rings
            )
        if disturbance is not None:
            signal += np.outer(sensors[0].disturbance(disturbance, n, rng), signal.std(axis=0))
        recordings.append(
            Recording(
                sensors[0].gain * signal,
                sampling_rate,
                rpm=rpm,
                label=condition,
                fault_orders=fault_orders,
                name=f"machine {machine}, recording {index + 1}",
            )
        )
    return recordings


class _Machine:
    """A transfer path from the bearing to the sensor."""

    def __init__(self, seed: int, channel: int, n_samples: int, sampling_rate: float) -> None:
        rng = np.random.default_rng([seed, 1])
        self.gain = 10 ** rng.uniform(-1, 1)
        self.harmonics = rng.uniform(0.5, 1, 3) * [0.5, 0.15, 0.08]
        self.teeth = rng.integers(19, 37)
        self.sampling_rate = sampling_rate
        self.n_fft = fft.next_fast_len(n_samples, real=True)
        self.resonances = np.sort(rng.uniform([300, 1000, 1800, 3000], [1000, 1800, 3000, 4500]))
        self.damping = rng.uniform(0.02, 0.07, 4)
        # Each place of excitation drives the same modes with its own strengths.
        strengths = rng.uniform(0.3, 1, (channel + 1, 9, 4))[-1]
        self.coupling = dict.fromkeys(CONDITIONS, np.ones(4))
        self.coupling |= zip(BEARING_FAULTS, strengths[1:4] * [0.3, 0.5, 1, 1], strict=True)
        soft = ("normal", "misalignment", "looseness")
        self.coupling |= zip(soft, strengths[6:] * [1, 0.7, 0.3, 0.2], strict=True)

    def ring(self, force: NDArray, place: str) -> NDArray:
        """Response to a force, at unit variance."""
        frequency = fft.rfftfreq(self.n_fft, 1 / self.sampling_rate)
        response = np.zeros(len(frequency), complex)
        modes = zip(self.resonances, self.damping, self.coupling[place], strict=True)
        for resonance, damping, strength in modes:
            ratio = frequency / resonance
            response += strength * 2j * damping * ratio / (1 - ratio**2 + 2j * damping * ratio)
        out = fft.irfft(fft.rfft(force, self.n_fft) * response, self.n_fft)[: len(force)]
        return out / (out.std() or 1)

    def healthy(self, turns: NDArray, rng: np.random.Generator) -> NDArray:
        signal = 0.7 * self.ring(rng.normal(size=len(turns)), "normal")
        signal += rng.normal(0, 0.35, len(turns))
        return signal + _tones(turns, [1, 2, 3, self.teeth], [*self.harmonics, 0.2], rng)

    def disturbance(self, kind: str, n: int, rng: np.random.Generator) -> NDArray:
        """Return it in units of the machine's own RMS."""
        if kind == "hum":
            seconds = np.arange(n) / self.sampling_rate
            return _tones(seconds, [50, 100, 150, 250, 3900, 4000, 4100], np.full(7, 1.6), rng)
        if kind == "cavitation":
            high = fft.rfftfreq(n, 1 / self.sampling_rate) > 2000
            return 2 * fft.irfft(fft.rfft(rng.normal(size=n)) * high, n)
        strikes = np.zeros(n)
        places = rng.integers(0, n, max(2, round(4 * n / self.sampling_rate)))
        strikes[places] = rng.normal(size=len(places))
        return self.ring(strikes, "outer") if kind == "knocks" else strikes / strikes.std()


def _fault(
    condition: str, turns: NDArray, orders: FaultOrders, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """Return a fault's tones, and the force with which it rings the machine."""
    none = np.zeros(len(turns))
    if condition == "unbalance":
        return _tones(turns, [1], [2.5], rng), none
    if condition == "misalignment":
        rub = rng.normal(size=len(turns)) * np.cos(2 * np.pi * turns) ** 4
        return _tones(turns, [2, 4], [1.2, 0.5], rng), rub
    if condition == "looseness":
        knocks = _impacts(turns, 1.0, rng) * rng.uniform(0.3, 1, len(turns))
        halves = np.arange(1, 13) / 2
        return _tones(turns, halves, 0.5 / np.sqrt(halves), rng), knocks
    force = _impacts(turns, getattr(orders, condition), rng)
    if condition != "outer":
        passes = 1.0 if condition == "inner" else orders.cage
        force *= 0.25 + 0.75 * np.maximum(0, np.cos(2 * np.pi * passes * turns))
    return none, force


def _tones(
    turns: NDArray, orders: Sequence | NDArray, sizes: Sequence | NDArray, rng: np.random.Generator
) -> NDArray:
    signal = np.zeros(len(turns))
    for order, size in zip(orders, sizes, strict=True):
        if order * (turns[-1] - turns[0]) < len(turns) / 2:  # below the Nyquist frequency
            signal += size * np.sin(2 * np.pi * (order * turns + rng.random()))
    return signal


def _impacts(turns: NDArray, order: float, rng: np.random.Generator) -> NDArray:
    """Impacts `order` times a revolution, each interval slipping by about 1%."""
    count = int(1.1 * turns[-1] * order) + 2
    at = np.searchsorted(turns, np.cumsum(rng.normal(1, 0.01, count)) / order)
    at = at[(at > 0) & (at < len(turns))]
    force = np.zeros(len(turns))
    force[at] = rng.uniform(0.8, 1.2, len(at))
    return force


def simulate_fleet(
    n_machines: int = 12,
    n_months: int = 12,
    *,
    faults: Mapping[int, tuple[str, int]] | None = None,
    points: Sequence[str | None] = (None,),
    duration: float = 1.0,
    random_state: int | None = 0,
) -> list[Recording]:
    """Simulate a three-axis recording of each machine of a plant, once a month from January 2024.

    Each machine is one of :func:`simulate_domain`, with a 6205 bearing, sampled at 12 kHz. Its
    signal is in g, at a level that puts it in zone A or B of ISO 20816-3 (group 2, rigid) while it
    is healthy. The level varies by some 5% from month to month, and a fault grows by 30% a month.

    Parameters
    ----------
    n_machines : int, default=12
        They are named ``pump-01``, ``fan-02``, ``motor-03``, ``pump-04`` and so on.
    n_months : int, default=12
        The first three are the baseline, and are labelled ``"normal"``. The others have no label.
    faults : dict, default=None
        From a machine's number to its condition and the month in which that starts, both counted
        from 1. The default is ``{2: ("outer", 5), 5: ("unbalance", 8), 7: ("inner", 10),
        11: ("misalignment", 11)}``, as far as there are such machines.
    points : sequence of str, default=(None,)
        The names of the places at which each machine is measured, such as ``("DE", "NDE")``. A
        fault lies at the first, and reaches the others at 30% of its strength.
    duration : float, default=1.0
        Of each recording, in seconds.
    random_state : int or None, default=0
        Seeds everything but the machines' transfer paths.

    Returns
    -------
    list of Recording
        By machine, point and time. The channels are named H, V and A.

    Examples
    --------
    >>> [(r.name, r.label) for r in simulate_fleet(1, 4)][2:]
    [('pump-01/2024-03', 'normal'), ('pump-01/2024-04', None)]
    """
    check_count("n_machines", n_machines)
    check_count("n_months", n_months)
    for number, (_, onset) in (faults or {}).items():
        if number not in range(1, n_machines + 1) or onset <= BASELINE_MONTHS:
            raise ValueError(
                f"A fault needs a machine from 1 to {n_machines}, and must start after the "
                f"{BASELINE_MONTHS} months of the baseline; got machine {number!r}, month {onset}."
            )
    rng, recordings = np.random.default_rng(random_state), []
    for number, (place, point) in product(range(1, n_machines + 1), enumerate(points)):
        if place == 0:  # a machine's points share each month's speed
            seeds = rng.integers(2**32, size=n_months).tolist()
        kind, rpm = list(KINDS.items())[(number - 1) % len(KINDS)]
        fault, onset = (FAULTS if faults is None else faults).get(number, ("normal", 1))
        machine = f"{kind}-{number:02}"
        for month in range(1, n_months + 1):
            severity = FIRST_SEVERITY * MONTHLY_GROWTH ** min(month - onset, 12)
            (recording,) = simulate_domain(
                [fault if month >= onset else "normal"],
                machine=number,
                rpm=rpm,
                severity=severity * (CARRIED if place else 1),
                duration=duration,
                n_channels=3 * (place + 1),
                random_state=seeds[month - 1],
            )
            recording = replace(recording, signal=recording.signal[:, -3:], unit="g")
            if month == 1:
                gain = rng.uniform(*HEALTHY_VELOCITY) / velocity_rms(recording)
            time = datetime(2024 + (month - 1) // 12, (month - 1) % 12 + 1, 1)
            recordings.append(
                replace(
                    recording,
                    signal=(gain * rng.lognormal(0, 0.05) * recording.signal).astype(np.float32),
                    label="normal" if month <= BASELINE_MONTHS else None,
                    name="/".join(filter(None, [machine, point, f"{time:%Y-%m}"])),
                    machine=machine,
                    point=point,
                    channel_names=("H", "V", "A"),
                    time=time,
                    iso_group=2,
                    support="rigid",
                )
            )
    return recordings
