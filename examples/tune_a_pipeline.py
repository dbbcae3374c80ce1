"""Tune a Pipeline without the target's labels, and see what adaptation does to its features."""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skxfer import CSMScorer, MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.datasets import simulate_domain
from skxfer.model_selection import TransductiveSplit
from skxfer.plotting import AdaptationDisplay, SearchDisplay
from skxfer.signal import make_segments

# The labelled source is a machine at 1,800 rpm. The target runs at 1,200, with fainter faults.
source = make_segments(simulate_domain(rpm=1800), revolutions=8)
target = make_segments(simulate_domain(rpm=1200, severity=0.3), revolutions=8)
X, y = stack_domains(source.X, source.labels, target.X)

pipeline = make_pipeline(SpectrumTransformer(), MKJDAClassifier())
unadapted = pipeline.fit(source.X, source.labels).score(target.X, target.labels)

# The scorer judges each candidate by how well the target's segments fit their predicted classes.
grid = {"spectrumtransformer__scale": ["combined", "log", "amplitude", "lines"]}
search = GridSearchCV(pipeline, grid, scoring=CSMScorer(), cv=TransductiveSplit()).fit(X, y)
SearchDisplay.from_search(search)

# Only now are the target's true labels used, to check the result and to colour the plot.
adapted = search.best_estimator_.score(target.X, target.labels)
print(f"Accuracy: {unadapted:.0%} without adaptation, and {adapted:.0%} with it")
AdaptationDisplay.from_estimator(search.best_estimator_, X, y, y_target=target.labels)
plt.show()
