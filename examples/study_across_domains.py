"""Find out how far a Pipeline carries: to another speed, and to another machine."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skxfer import FaultOrders, MKJDAClassifier, SpectrumTransformer, cross_domain_validate
from skxfer.datasets import simulate_domain
from skxfer.plotting import CrossDomainDisplay
from skxfer.signal import BEARINGS, FaultEvidenceTransformer, make_segments

# A pump and a fan, with different bearings, are each recorded at two speeds.
bearings = {"pump": BEARINGS["6205"], "fan": FaultOrders.from_geometry(12, 8, 56)}
recordings, domains = [], []
for machine, (name, bearing) in enumerate(bearings.items()):
    for rpm in (1500, 1800):
        conditions = simulate_domain(machine=machine, rpm=rpm, fault_orders=bearing)
        recordings += conditions
        domains += [f"{name}\n{rpm}"] * len(conditions)

# A spectrum describes one machine's resonances, tones and orders, so it carries best to its other
# speed. Impacts at a fault order mean the same on every machine, but need longer segments.
studies = {}
for title, features, revolutions in (
    ("Spectra", SpectrumTransformer(), 8),
    ("Fault orders", FaultEvidenceTransformer(), 30),
):
    segments = make_segments(recordings, revolutions=revolutions)
    pipeline = make_pipeline(features, MKJDAClassifier())
    studies[title] = cross_domain_validate(
        pipeline, segments.X, segments.labels, np.array(domains)[segments.recording]
    )
    CrossDomainDisplay.from_results(studies[title]).figure_.suptitle(title)
plt.show()
