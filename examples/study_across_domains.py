"""Find out how far a Pipeline carries: to another speed, and to another machine."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skxfer import FaultOrders, MKJDAClassifier, SpectrumTransformer, cross_domain_validate
from skxfer.datasets import simulate_domain
from skxfer.plotting import CrossDomainDisplay
from skxfer.signal import BEARINGS, FaultEvidenceTransformer, make_segments, make_windows

# A pump and a fan, with different bearings, are each recorded at two speeds.
bearings = {"pump": BEARINGS["6205"], "fan": FaultOrders.from_geometry(12, 8, 56)}
conditions = ["normal", "inner", "outer"]
recordings, domains = [], []
for machine, (name, bearing) in enumerate(bearings.items()):
    for rpm in (1500, 1800):
        recordings += simulate_domain(conditions, machine=machine, rpm=rpm, fault_orders=bearing)
        domains += [f"{name}\n{rpm}"] * len(conditions)

# A spectrum describes one machine's resonances and tones, so it carries best to its other speed.
windows = make_windows(recordings, 1024)
spectra = make_pipeline(SpectrumTransformer(), MKJDAClassifier())
by_spectra = cross_domain_validate(
    spectra, windows.X, windows.labels, np.array(domains)[windows.recording]
)
CrossDomainDisplay.from_results(by_spectra).figure_.suptitle("Spectra of windows")

# Segments keep their speed and bearing. Impacts at a fault order mean the same on every machine.
segments = make_segments(recordings, seconds=1)
orders = make_pipeline(FaultEvidenceTransformer(), MKJDAClassifier())
by_orders = cross_domain_validate(
    orders, segments.X, segments.labels, np.array(domains)[segments.recording]
)
CrossDomainDisplay.from_results(by_orders).figure_.suptitle("Fault orders of segments")
plt.show()
