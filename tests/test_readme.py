import re
from pathlib import Path

import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from skxfer import stack_domains
from skxfer.datasets import load_uestc
from skxfer.signal import make_segments


@pytest.fixture(scope="module")
def names():
    text, names = (Path(__file__).parents[1] / "README.md").read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    return names


def test_the_readme_pipeline_carries_between_real_speeds(names, data_folder):
    source, target = (
        make_segments(load_uestc(data_folder / "uestc", rpm=rpm), revolutions=8)
        for rpm in (1400, 800)
    )
    pipeline = clone(names["pipeline"]).fit(*stack_domains(source.X, source.labels, target.X))
    assert pipeline.score(target.X, target.labels) > 0.95


def test_the_readme_examples_are_right_only_through_adaptation(names):
    assert names["study"]["unadapted_score"].min() < 0.95 < names["study"]["test_score"].min()
    source, target, pipeline = names["source"], names["target"], names["pipeline"]
    assert (names["predicted"] == target.labels).mean() > 0.98
    for plain in (pipeline[-1], KNeighborsClassifier(1)):
        unadapted = clone(pipeline).set_params(mkjdaclassifier=plain).fit(source.X, source.labels)
        assert unadapted.score(target.X, target.labels) < 0.98
