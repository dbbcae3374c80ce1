"""Whatever a file or a cell holds, a parser gives a result or a ValueError.

Set SKXFER_FUZZ to a number of examples for a longer, random run.
"""

import io
import os
import warnings
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skxfer.io import parse_bearing, parse_forcing_orders, read_bearings, read_recordings

N_EXAMPLES = int(os.environ.get("SKXFER_FUZZ", 0))
fuzz = settings(
    max_examples=N_EXAMPLES or 40,
    derandomize=not N_EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
WORDS = """time t T x (s) [ms] (g) Legend fs= Hz channel index angle rpm Date nan inf OL #N/A 0 1
    -1 12 0.5 1e308 1e999 1,234 6205 6203 balls= outer bsf DE: 2024-03-05 05.03.2024 20240305 14:30
    25:61 UTC +2 -0500 PM Uhr Z Mar 9999-12-31 0001-01-01 all ² ٣ é"""
pieces = st.sampled_from([*WORDS.split(), *' ,;\t|"\n#/+=:.()\0'])
cells = st.lists(pieces, max_size=6).map("".join)
X = np.random.default_rng(0).normal(size=40).round(3)
N = np.arange(40)
COLUMNS = [X, N, N / 1000, N // 4, N % 3, 0 * N, -N, 2500 * N, ["a", "b"] * 20, [""] * 40]
COLUMNS += [[f"2024-03-05 10:00:00.{i:03}" for i in N], [*X[:5], *[""] * 35]]


def survives(function, *arguments, **options):
    with suppress(ValueError, OSError), warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", UserWarning)
        function(*arguments, **options)


@fuzz
@given(
    columns=st.lists(st.tuples(cells | pieces, st.sampled_from(COLUMNS)), min_size=1, max_size=4),
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 5), cells), max_size=2),
    delimiter=st.sampled_from(",;\t "),
    options=st.fixed_dictionaries(
        {},
        optional={
            "channel": st.sampled_from([0, 1, "all"]) | pieces,
            "sampling_rate": st.just(1000),
            "speed_channel": st.sampled_from([0, 1, "rpm"]),
        },
    ),
)
def test_tables(write, columns, edits, delimiter, options):
    rows = zip(*([heading, *column] for heading, column in columns), strict=True)
    text = "\n".join(delimiter.join(map(str, row)) for row in rows)
    for share, n_cut, new in edits:
        text = text[: (at := int(share * len(text)))] + new + text[at + n_cut :]
    survives(read_recordings, write(text), **options)


HEADINGS = "label rate rpm channel bearing forcing ppr machine point date time unit support"


@fuzz
@given(st.dictionaries(st.sampled_from(HEADINGS.split()), cells, max_size=3))
def test_manifests(tmp_path, write, row):
    np.savez(tmp_path / "a.npz", x=X, fs=1000)
    lines = [["path", *row], ["a.npz", *(f'"{cell}"' for cell in row.values())]]
    survives(read_recordings, write("\n".join(map(",".join, lines))))


@fuzz
@given(st.lists(cells, max_size=4))
def test_bearings(write, parts):
    survives(parse_bearing, " ".join(parts))
    survives(parse_forcing_orders, " ".join(parts))
    survives(read_bearings, write("designation,balls,bd,pd\n" + ",".join(parts)))


@fuzz
@given(st.lists(st.lists(cells, max_size=3), min_size=1, max_size=3), st.sampled_from([None, []]))
def test_folders(tmp_path_factory, paths, labels):
    plant = tmp_path_factory.mktemp("plant")
    for parts in paths:
        folder = plant.joinpath(*(p.translate({0: "", ord("/"): ""}).lstrip(".") for p in parts))
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "a.npy", X)
    survives(read_recordings, plant, labels=labels, sampling_rate=1000)


@fuzz
@given(
    st.sampled_from(["WAV", "RF64", "W64"]),
    st.dictionaries(st.integers(0, 110), st.sampled_from([0, 1, 127, 255]), max_size=4),
)
def test_wav_headers(tmp_path, kind, edits):
    soundfile.write(file := io.BytesIO(), X / 8, 1000, format=kind)
    data = bytes(edits.get(i, byte) for i, byte in enumerate(file.getvalue()))
    (tmp_path / "a.wav").write_bytes(data)
    survives(read_recordings, tmp_path / "a.wav", channel=0)


@pytest.mark.parametrize("run", ["1", "1:", "1.", "1,", "a", " "])
def test_long_runs_are_refused(write, run):
    with pytest.raises(ValueError, match=r"pump\.csv"):
        read_recordings(write(f"{run * 100_000}x\n" * 4))
