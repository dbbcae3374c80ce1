"""A simulated plant, measured once a month."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import product

import numpy as np

from skxfer._utils.validation import check_count
from skxfer.datasets._simulator import simulate_domain
from skxfer.signal import Recording, velocity_rms

BASELINE_MONTHS = 3
FAULTS = {2: ("outer", 5), 5: ("unbalance", 8), 7: ("inner", 10), 11: ("misalignment", 11)}
HEALTHY_VELOCITY = 0.7, 1.8  # mm/s, in zones A and B
FIRST_SEVERITY, MONTHLY_GROWTH = 1.0, 1.3
CARRIED = 0.3  # the share of a fault that reaches the other points
KINDS = {"pump": 2950.0, "fan": 1480.0, "motor": 1780.0}  # rpm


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
