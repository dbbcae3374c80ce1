"""skada changes global settings when it is imported, so it gets a process of its own."""

import subprocess
import sys

SCRIPT = """
import numpy as np
from skada import make_da_pipeline
from skada.metrics import PredictionEntropyScorer
from skada.model_selection import SourceTargetShuffleSplit
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import StandardScaler
from skxfer import HTMScorer, MKJDAClassifier

rng = np.random.default_rng(0)
y = np.tile(np.repeat([0, 1, 2], 30), 2)
domain = np.repeat([1, -2], 90)
X = 8 * np.eye(3)[y] + rng.normal(size=(180, 3)) + np.outer(domain < 0, [12, 0, 0])
masked = np.where(domain < 0, -1, y)
pipeline = make_da_pipeline(StandardScaler(), MKJDAClassifier())
pipeline.fit(X, masked, sample_domain=domain)
assert np.array_equal(pipeline.predict(X[90:]), y[90:])
assert np.array_equal(pipeline.predict(X, sample_domain=domain), y)
assert pipeline.score(X[90:], y[90:], sample_domain=domain[90:]) == 1
assert np.isfinite(PredictionEntropyScorer()(pipeline, X, masked, sample_domain=domain))
folds = SourceTargetShuffleSplit(2, test_size=0.3, random_state=0)
result = cross_validate(
    pipeline, X, masked, cv=folds, scoring=HTMScorer(), params={"sample_domain": domain},
    error_score="raise",
)
assert np.isfinite(result["test_score"]).all()
"""


def test_the_classifier_works_in_skadas_pipeline_and_splitters():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
