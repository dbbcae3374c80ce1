import re
from pathlib import Path

from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier


def test_the_readme_examples_are_right_only_through_adaptation():
    text = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    assert names["study"]["unadapted_score"].max() < 0.95 < names["study"]["test_score"].min()
    source, target, pipeline = names["source"], names["target"], names["pipeline"]
    assert (names["predicted"] == target.labels).mean() > 0.98
    for plain in (pipeline[-1], KNeighborsClassifier(1)):
        unadapted = clone(pipeline).set_params(mkjdaclassifier=plain).fit(source.X, source.labels)
        assert unadapted.score(target.X, target.labels) < 0.95
