"""Find the failing machine of a plant from its own history, with no labelled fault."""

import matplotlib.pyplot as plt

from skxfer import diagnose
from skxfer.datasets import simulate_fleet
from skxfer.plotting import EnvelopeDisplay, SpectrumDisplay, TrendDisplay

# Four machines are recorded once a month, and their first three months are labelled as healthy.
# The outer race of the second machine's bearing begins to fail in the sixth month.
plant = simulate_fleet(4, 10, faults={2: ("outer", 6)})
machines = diagnose([], plant).machines
for machine in machines:
    print(f"{machine.name}: {machine.label}. {machine.reason}")

# The worst machine comes first. Plot when its trouble began, what has grown, and what strikes.
worst = machines[0]
TrendDisplay(worst).plot()
SpectrumDisplay(worst.present).plot()
EnvelopeDisplay(worst.present.evidence).plot()
plt.show()
