import sys

import joblib
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skxfer import HTMScorer, MKJDAClassifier, SpectrumTransformer, diagnose, rank_sources
from skxfer.datasets import simulate_domain


def test_a_cluster_gives_the_serial_results(windows):
    source, *others = (simulate_domain(machine=machine, duration=2) for machine in range(3))
    pipeline = make_pipeline(SpectrumTransformer(), MKJDAClassifier())
    grid = {"mkjdaclassifier__n_components": [1, 9]}

    def work(n_jobs):
        search = GridSearchCV(pipeline, grid, scoring=HTMScorer(), cv=2, n_jobs=n_jobs)
        results = joblib.Parallel(n_jobs)(joblib.delayed(diagnose)(source, t) for t in others)
        return [
            *search.fit(*windows[:2]).cv_results_["mean_test_score"],
            *(transfer.htm for transfer in rank_sources(others, source, n_jobs=n_jobs)),
            *(verdict.confidence for result in results for verdict in result.recordings),
        ]

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, **settings) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = work(-1)
        assert any(client.run(lambda: "skxfer" in sys.modules).values())
    assert_allclose(spread, work(None), atol=1e-5)
