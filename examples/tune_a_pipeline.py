"""Tune a Pipeline without the target's labels, and see what adaptation does to its features."""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skxfer import CSMScorer, MKJDAClassifier, SpectrumTransformer, stack_domains
from skxfer.datasets import simulate_domain
from skxfer.model_selection import TransductiveSplit
from skxfer.plotting import AdaptationDisplay, SearchDisplay
from skxfer.signal import make_windows

# The labelled source is a machine at 1,800 rpm. The target is the same machine at 1,500 rpm.
conditions = ["normal", "inner", "outer"]
source = make_windows(simulate_domain(conditions, rpm=1800), 1024)
target = make_windows(simulate_domain(conditions, rpm=1500), 1024, like=source)
X, y = stack_domains(source.X, source.labels, target.X)

pipeline = make_pipeline(SpectrumTransformer(), MKJDAClassifier())
unadapted = pipeline.fit(source.X, source.labels).score(target.X, target.labels)

# The scorer judges each candidate by how well the target's windows fit their predicted classes.
grid = {"mkjdaclassifier__n_components": [30, 10, 3, 2, 1]}
search = GridSearchCV(pipeline, grid, scoring=CSMScorer(), cv=TransductiveSplit()).fit(X, y)
SearchDisplay.from_search(search)

# Only now are the target's true labels used, to check the result and to colour the plot.
adapted = search.best_estimator_.score(target.X, target.labels)
print(f"Accuracy: {unadapted:.0%} without adaptation, and {adapted:.0%} with it")
AdaptationDisplay.from_estimator(search.best_estimator_, X, y, y_target=target.labels)
plt.show()
