import re
from pathlib import Path


def test_the_readme_example_runs_and_is_right():
    text = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert (names["predicted"] == names["target"].labels).mean() > 0.95
