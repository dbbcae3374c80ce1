"""Folders and manifests of each format version keep their meaning.

Each expected.json holds what the version's own commit read: 190ccec for format 1, a6545f6 for
format 2 and f4c7508 for format 3.
"""

import json
from pathlib import Path

import pytest

from skxfer.io import read_bearings, read_recordings

STORED = Path(__file__).parent / "stored"
CASES = [
    pytest.param(path.parent / name, rows, id=f"{path.parent.name}/{name}")
    for path in sorted(STORED.glob("*/expected.json"))
    for name, rows in json.loads(path.read_text()).items()
]


@pytest.mark.filterwarnings("ignore:.*Left out")
@pytest.mark.parametrize(("path", "rows"), CASES)
def test_stored_data_keeps_its_meaning(path, rows):
    table = path.parent / "bearings.csv"
    bearings = read_bearings(table) if table.exists() else None
    # Formats 1 and 3 read this layout as conditions, and format 2 as machines.
    labels = ["good", "worn"] if path.name == "loads" else None
    found = read_recordings(path, sampling_rate=1000, bearings=bearings, labels=labels)
    for r, row in zip(found, rows, strict=True):
        facts = vars(r) | {"first": r.signal[0].tolist(), "rpm": r.mean_rpm, "time": str(r.time)}
        facts["balls"] = {name: round(orders.ball, 3) for name, orders in r.bearings.items()}
        facts["ball"] = facts["balls"].get("")
        facts["channel_names"] = list(r.channel_names or ())
        assert {key: facts[key] for key in row} == row


def test_a_backup_and_a_table_of_features_are_named_as_left_out():
    with pytest.warns(UserWarning, match="Left out") as caught:
        read_recordings(STORED / "format1/rig", sampling_rate=1000)
    assert "b.csv.1" in str(caught[0].message)
    assert "features.parquet" in str(caught[1].message)


def test_a_layout_that_the_versions_read_differently_needs_labels():
    with pytest.raises(ValueError, match="'good', 'worn' may be machines or conditions"):
        read_recordings(STORED / "format1/loads", sampling_rate=1000)


def test_a_number_that_the_versions_read_differently_needs_a_name(write):
    with pytest.raises(ValueError, match="Write 'heading 1' or 'heading 2'"):
        read_recordings(STORED / "format1/numbered.csv")
    file = STORED / "format1/files/numbered.csv"
    named, placed = read_recordings(write(f"path,channel\n{file},heading 1\n{file},0\n"))
    assert named.channel_names == placed.channel_names == ("1",)
