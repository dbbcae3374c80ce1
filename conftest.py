import os
from pathlib import Path

import pytest

READ_RECORDINGS = ("load_cwru", "load_hit", "load_uestc")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real recordings; tests that ask for it skip without it."""
    folder = os.environ.get("SKXFER_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SKXFER_DATA does not name a folder of real recordings")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def folder_of_examples(request, monkeypatch):
    """Run each example in a scratch folder, or among the real recordings if it reads them."""
    if isinstance(request.node, pytest.DoctestItem):
        name = "data_folder" if request.node.name.endswith(READ_RECORDINGS) else "tmp_path"
        monkeypatch.chdir(request.getfixturevalue(name))
