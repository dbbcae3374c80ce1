"""What holds for every reader: no column vanishes, a signal is one series, clocks are checked."""

import struct
import zipfile
from decimal import Decimal

import nptdms
import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.io import savemat

from skxfer.io import _limits, read_recording

pytestmark = pytest.mark.filterwarnings("error")

N = 1200
T = np.arange(N) / 1000


def save_tdms(path, channels, root=None):
    with nptdms.TdmsWriter(path) as writer:
        objects = [nptdms.ChannelObject("g", *channel) for channel in channels]
        writer.write_segment([nptdms.RootObject(root), *objects])
    return path


def as_array(column):
    array = np.asarray(column)
    return array.astype(str) if array.dtype == object else array


@pytest.fixture(params=[".csv", ".parquet", ".xlsx", ".tdms", ".npy"])
def table(request, tmp_path):
    """Save named columns in each format that can hold a table."""

    def table(**columns):
        path, frame = tmp_path / f"a{request.param}", pd.DataFrame(columns)
        arrays = {name: as_array(frame[name]) for name in frame}
        {
            ".csv": lambda: frame.to_csv(path, index=False),
            ".parquet": lambda: frame.to_parquet(path),
            ".xlsx": lambda: frame.to_excel(path, index=False),
            ".tdms": lambda: save_tdms(
                path, [(k, v.tolist() if v.dtype.kind == "U" else v) for k, v in arrays.items()]
            ),
            ".npy": lambda: np.save(path, np.rec.fromarrays(arrays.values(), names=list(arrays))),
        }[request.param]()
        return path

    return table


def check(path, x, rate=1000, **options):
    recording = read_recording(path, **options)
    assert recording.sampling_rate == rate
    assert_allclose(recording.signal, x)
    return recording


def refused(path, cause, **options):
    with pytest.raises(ValueError, match=cause):
        read_recording(path, **options)


@pytest.mark.parametrize("stored", [str, lambda v: Decimal(str(v))])
def test_numbers_of_any_type_keep_their_position(table, x, stored):
    path = table(time=T, a=[stored(v) for v in x.tolist()], b=-x)
    check(path, x, channel=0)
    refused(path, "2 channels")


@pytest.mark.parametrize("name", ["temp", "oil", "T", "T_oil", "load"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_rising_column_keeps_its_position(table, x, name, is_first):
    columns = {name: 20 + T, "time": T} if is_first else {"time": T, name: 20 + T}
    check(table(**columns, a=x, b=-x), x, channel=1)


def test_a_rising_temperature_is_no_axis_where_there_is_no_other(table, x):
    check(table(temperature=20 + T, a=x, b=-x), x, channel=1, sampling_rate=1000)


@pytest.mark.parametrize(("name", "cell"), [("a", "OL"), ("ch1", "broken"), ("a (g)", "none")])
def test_a_sensor_that_wrote_only_text_keeps_its_position(table, x, name, cell):
    path = table(time=T, device="logger", **{name: cell}, ch2=x, ch3=-x)
    check(path, x, channel=1)
    refused(path, f"'{cell}', not a finite number", channel=0)


def test_numbered_variables_need_a_name_where_their_order_is_unclear(tmp_path, x):
    savemat(tmp_path / "a.mat", {f"Ch_{i}": i * x for i in range(1, 13)} | {"fs": 1000})
    refused(tmp_path / "a.mat", "Write 'Ch_2' or 'Ch_10'", channel=1)
    check(tmp_path / "a.mat", 2 * x, channel="Ch_2")
    check(tmp_path / "a.mat", x, channel=0)


@pytest.mark.parametrize("is_stacked", [True, False])
@pytest.mark.parametrize(
    ("key", "names", "wanted"),
    [
        ("axis", ["x", "y", "z"], "y"),
        ("Sensor ID", ["x", "y", "z"], "y"),
        ("channel", [4, 5, 6], "5"),
    ],
)
@pytest.mark.parametrize("axis", ["time", "sample", None])
def test_a_long_table_holds_several_series(table, x, is_stacked, key, names, wanted, axis):
    order = np.arange(3 * 200).reshape(3, 200).ravel("C" if is_stacked else "F")
    axes = {"time": T[order % 200], "sample": order % 200}
    columns = {axis: axes[axis]} if axis else {}
    path = table(**columns, **{key: np.array(names)[order // 200]}, value=x[order])
    recording = check(
        path, x[200:400], channel="g/" * (path.suffix == ".tdms") + wanted, sampling_rate=1000
    )
    assert recording.channel_names == (wanted,)
    refused(path, "3 channels", sampling_rate=1000)


def test_a_long_table_gives_each_series_its_unit_and_rate(table, x):
    rows = [(t, "acc", v, "g") for t, v in zip(T, x, strict=True)]
    rows += [(t, "rpm", 900 + 100 * t, "1/min") for t in T[::10]]
    frame = pd.DataFrame(sorted(rows), columns=["time", "signal", "value", "unit"])
    recording = check(table(**frame), x, speed_channel="rpm")
    assert (recording.unit, recording.rpm[500]) == ("g", pytest.approx(950))


def test_a_long_table_may_name_its_series_in_two_columns(table, x):
    keys = {"device": np.repeat(["a", "b"], N // 2), "axis": np.tile(["x", "y"], N // 2)}
    keys["channel"] = np.tile([1, 2], N // 2)  # which says the same as the axis
    path = table(time=np.tile(np.repeat(T[:300], 2), 2), **keys, value=x)
    assert check(path, x[601::2], channel="b/y").channel_names == ("b/y",)


@pytest.mark.parametrize("heading", ["status", "state", "condition"])
def test_a_condition_that_changes_halfway_names_no_series(table, x, heading):
    check(table(acc=x, **{heading: np.repeat(["run", "idle"], N // 2)}), x, sampling_rate=1000)


def test_a_dead_series_keeps_its_position(table, x):
    path = table(axis=np.repeat(["x", "y"], N), signal=np.r_[np.zeros(N), x])
    check(path, x, channel=1, sampling_rate=1000)


def test_series_that_nothing_names_are_refused(table, x):
    for names in ([0, 1, 2], ["x", "y", "z"]):
        path = table(time=np.repeat(T[:400], 3), k=np.tile(names, 400), value=x)
        refused(path, "belong to 3 series, by the value in '(g/)?k'", channel="value")
    path = table(k=np.repeat(["x", "y"], N // 2), value=x)
    refused(path, "belong to 2 series", channel=0, sampling_rate=1000)
    refused(table(sample=np.tile(np.arange(400), 3), value=x), "399 to 0", sampling_rate=1000)


def test_a_change_of_status_is_no_change_of_series(table, x):
    check(table(time=T, state=np.repeat(["idle", "run"], N // 2), a=x), x)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(20, 30), (150, 100), (300, 16)])
def test_a_buffer_in_each_row_is_refused(table, n_rows, n_columns):
    noise = np.random.default_rng(0).normal(size=n_rows * n_columns)
    buffers = (np.sin(0.37 * np.arange(len(noise))) + 0.3 * noise).reshape(n_rows, -1)
    path = table(time=np.arange(n_rows) / 250, **{f"s{i}": c for i, c in enumerate(buffers.T)})
    refused(path, "buffer of", channel=0)


@pytest.mark.parametrize("shared", [0, 10])
def test_many_sensors_are_no_buffer(tmp_path, x, shared):
    sensors = np.random.default_rng(1).normal(size=(N, 30)) + shared * x[:, None]
    np.save(tmp_path / "a.npy", sensors)
    check(tmp_path / "a.npy", sensors, channel="all", sampling_rate=1000)


def test_a_list_in_each_row_is_refused(tmp_path, x):
    frame = pd.DataFrame({"time": T[:100], "a": x.reshape(100, 12).tolist(), "rpm": x[:100]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv")
    refused(tmp_path / "a.parquet", "several values in each row", channel=0)
    refused(tmp_path / "a.csv", "not a finite number", channel=0)


@pytest.mark.parametrize("name", ["Angle (deg)", "Crank angle [°]", "order", "rev", "Freq"])
def test_another_axis_is_no_time(table, x, name):
    refused(table(**{name: T * 360}, a=x), "no time waveform", sampling_rate=1000)
    check(table(time=T, **{name: T * 360}, a=x), x, channel="a")


def test_another_axis_in_the_metadata_is_no_time(tmp_path, x):
    properties = {"wf_increment": 1 / 256, "wf_xunit_string": "rev"}
    refused(save_tdms(tmp_path / "a.tdms", [("a", x, properties)]), "'rev'")
    axis = {"increment": 1 / 256, "quantity": {"label": "deg"}}
    savemat(tmp_path / "a.mat", {"x_values": axis, "y_values": {"values": x}})
    refused(tmp_path / "a.mat", "'deg'")


START = np.datetime64("2025-03-04T23:59:59.500")
CLOCKS = {
    "ISO text": lambda ms: {"at": np.char.add((START + ms).astype(str), "Z")},
    "datetime64": lambda ms: {"at": (START + ms).astype("M8[us]")},
    "microseconds": lambda ms: {"counter": 5_000_000 + 1000 * ms},
    "serial days": lambda ms: {"Date": 45_720.4 + ms / 86_400_000},
    "unknown heading": lambda ms: {"Sekunden": 7 + ms / 1000},
}


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_any_clock_is_checked(table, x, clock):
    ticks = np.arange(N)
    check(path := table(**clock(ticks), a=x), x, sampling_rate=1000)
    refused(path, "4000 Hz was given", sampling_rate=4000)
    refused(table(**clock(ticks + 50 * (ticks > 600)), a=x), "evenly spaced", sampling_rate=1000)


@pytest.mark.parametrize("clock", ["ISO text", "datetime64", "serial days"])
def test_an_array_of_times_gives_the_rate(tmp_path, x, clock):
    np.savez(tmp_path / "a.npz", **CLOCKS[clock](np.arange(N)), a=x)
    check(tmp_path / "a.npz", x)


@pytest.mark.parametrize("text", ["1000", "1 kHz", "1000,0 Hz", "1.000000e+03"])
def test_a_rate_may_be_text(tmp_path, x, text):
    savemat(tmp_path / "a.mat", {"File_Header": {"SampleFrequency": text}, "a": x})
    np.savez(tmp_path / "a.npz", fs=text, a=x)
    save_tdms(tmp_path / "a.tdms", [("a", x)], {"Sample Rate": text})
    frame = pd.DataFrame({"a": x})
    frame.attrs["sampling_rate"] = text
    frame.to_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        check(path, x)
        refused(path, "2000 Hz was given", sampling_rate=2000)


def test_a_slow_channel_has_its_own_times(tmp_path, x):
    at = np.array([4.9, 5.0, 5.1, 5.25, 5.3, 5.5, 5.7, 5.8, 6.0, 6.1, 6.3])
    arrays = {"time_acc": 5 + T, "acc": x, "time_rpm": at, "rpm": 100 * at}
    savemat(tmp_path / "a.mat", arrays | {"Sample_rate": 1000})
    pd.DataFrame({k: pd.Series(v) for k, v in arrays.items()}).to_csv(tmp_path / "a.csv")
    for path in tmp_path.iterdir():
        assert_allclose(check(path, x, channel="acc", speed_channel="rpm").rpm, 500 + 100 * T)


def test_a_gap_in_a_slow_channels_times_is_refused(tmp_path, x):
    at = np.delete(T[::10], range(40, 80))
    np.savez(tmp_path / "a.npz", t_acc=T, acc=x, t_rpm=at, rpm=900 + at)
    refused(tmp_path / "a.npz", "gap of 0.41 s", speed_channel="rpm")


def test_a_speed_may_fill_only_some_rows(tmp_path, x):
    rpm = np.where(np.arange(N) % 100, np.nan, 900 + 100 * T)
    pd.DataFrame({"time": T, "a": x, "rpm": rpm}).to_csv(tmp_path / "a.csv", index=False)
    assert check(tmp_path / "a.csv", x, speed_channel="rpm").rpm[550] == pytest.approx(955)


@pytest.mark.parametrize("sizes", [[2], [3], [32], [4, 5, 4, 3], [20, 21, 19]])
@pytest.mark.parametrize("digits", [3, 6])
def test_samples_may_share_their_packets_time(tmp_path, x, sizes, digits):
    def save(sizes, lost=0):
        starts = np.cumsum(sizes) - sizes + lost * sizes[0] * (np.arange(len(sizes)) > 9)
        times = np.repeat(starts / 800, sizes)[:N].round(digits)
        pd.DataFrame({"time (s)": times, "a": x}).to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    check(path := save(np.resize(sizes, N)), x, 800, sampling_rate=800)
    assert read_recording(path).sampling_rate == pytest.approx(800, rel=0.01)
    refused(save(np.resize(sizes, N), lost=1), "evenly spaced", sampling_rate=800)


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64", "W64"])
@pytest.mark.parametrize("subtype", ["PCM_24", "FLOAT"])
def test_a_cut_wav_of_any_kind_is_refused(tmp_path, x, kind, subtype):
    soundfile.write(path := tmp_path / "a.wav", x / 8, 1000, subtype, format=kind)
    assert_allclose(read_recording(path).signal, x / 8, atol=1e-6)
    path.write_bytes(path.read_bytes()[:-1200])
    refused(path, "truncated")


@pytest.mark.parametrize("tail", [b"", b"LIST" + struct.pack("<I", 400) + bytes(400)])
def test_a_wav_ends_where_its_samples_do(tmp_path, x, tail):
    soundfile.write(path := tmp_path / "a.wav", x / 8, 1000, "PCM_16")
    data = path.read_bytes()
    stale = data if tail else data[:40] + struct.pack("<I", 500) + data[44:]
    path.write_bytes(stale + tail)
    assert_allclose(read_recording(path).signal, x / 8, atol=1e-4)


def test_a_tdms_scale_is_applied_or_refused(tmp_path, x):
    scale = {"wf_increment": 1e-3, "NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Linear"}
    scale |= {"NI_Scale[0]_Linear_Slope": 2.0, "NI_Scale[0]_Linear_Y_Intercept": 0.0}
    check(save_tdms(tmp_path / "a.tdms", [("a", x, scale)]), 2 * x)
    scale["NI_Scale[0]_Scale_Type"] = "Reciprocal"
    refused(save_tdms(tmp_path / "a.tdms", [("a", x, scale)]), "'Reciprocal' cannot be applied")


def uff_record(title, x, padding="", axis="s"):
    lines = [f"    -1{padding}", "    58", title, *["NONE"] * 4]
    lines += [f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{1:10}{3:4} {'NONE':10}{0:10}{0:4}"]
    lines += [f"{2:10}{len(x):10}{1:10}{0:13.5e}{1e-3:13.5e}{0:13.5e}"]
    lines += [f"{0:10}{0:5}{0:5}{0:5} {'NONE':20} {unit:20}" for unit in (axis, "m/s^2", "", "")]
    lines += ["".join(f"{v:13.5e}" for v in row) for row in x.reshape(-1, 6)]
    return "\n".join([*lines, f"    -1{padding}\n"])


@pytest.mark.parametrize("padding", [" ", " " * 66, " " * 74, "\t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_padded_uff_record_keeps_its_position(write, x, padding, line_end):
    text = uff_record("a", x, padding) + uff_record("b", -x)
    recording = check(write(text.replace("\n", line_end), "a.uff"), x, channel=0)
    assert (recording.channel_names, recording.unit) == (("a",), "m/s2")
    refused(write(uff_record("a", x, axis="deg"), "a.uff"), "no time waveform")


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("Acc X(g)", "Acc X", "g"),
        ("x [m/s²]", "x", "m/s2"),
        ("x in mm/s", "x", "mm/s"),
        ("vel_mm_s", "vel", "mm/s"),
        ("accel_x_g", "accel_x", "g"),
        ("v (in/sec)", "v", "in/s"),
        ("x (mg)", "x (mg)", None),
        ("DE V", "DE V", None),
        ("channel_g", "channel_g", None),
    ],
)
def test_a_channel_keeps_its_name_and_unit(table, x, heading, name, unit):
    recording = check(table(time=T, **{heading: x}), x, channel=name)
    assert (recording.channel_names, recording.unit) == ((name,), unit)


def test_a_stated_unit_fills_in_but_must_not_contradict(table, x):
    path = table(time=T, **{"a (g)": x, "b": -x, "c (mm/s)": x, "d (mV)": x})
    assert read_recording(path, channel="all").units == ("g", None, "mm/s", None)
    assert read_recording(path, channel="a+b", unit="g").unit == "g"
    assert read_recording(path, channel="c+b", unit=["mm/s", "g"]).units == ("mm/s", "g")
    for channel in "cd":
        refused(path, "The unit 'g' was given, but the file has", channel=channel, unit="g")


def test_units_come_from_metadata(tmp_path, x):
    save_tdms(tmp_path / "a.tdms", [("a", x, {"unit_string": "m/s^2"})])
    savemat(tmp_path / "a.mat", {"Ch_1_Header": {"Unit": "m/s^2"}, "Ch_1_Data": x})
    np.savez(tmp_path / "a.npz", a=x, unit="m/s²")
    assert [read_recording(p, sampling_rate=1000).unit for p in tmp_path.iterdir()] == ["m/s2"] * 3


@pytest.mark.parametrize("huge", [9.9e37, -1e308, 1e308])
@pytest.mark.parametrize("row", [0, 600, N - 1])
def test_one_huge_sample_is_passed_on(table, x, huge, row):
    x[row] = huge
    rpm = np.where(x == huge, huge, 900)
    assert_allclose(check(table(time=T, a=x, rpm=rpm), x, speed_channel="rpm").rpm, 900)


def test_one_huge_sample_stays_one_on_a_drifting_clock(tmp_path, x):
    x[600] = 1e308
    np.savez(tmp_path / "a.npz", t=T * (1 + 0.02 * T), a=x)
    assert np.sum(abs(read_recording(tmp_path / "a.npz").signal) > 10) == 1


@pytest.mark.parametrize(
    "row", ["\t{t},{v},{w}", "{t},\t{v},\t{w}", '"\t{t}",{v},{w}', "{t}\t;{v};{w}"]
)
def test_a_tab_may_guard_a_cell(write, x, row):
    stamps = (START + np.arange(N)).astype(str)
    for times in (T, stamps):
        lines = [row.format(t=t, v=v, w=-v) for t, v in zip(times, x, strict=True)]
        header = "time;a;b" if ";" in row else "time,a,b"
        check(write("\n".join([header, *lines])), x, channel="a")


@pytest.mark.parametrize("has_time", [True, False])
@pytest.mark.parametrize(
    "captions",
    ["Coupling,AC,DC", "Window,Hann,Hann\nData,,", "Gain,1,10\nSerial,A17,B4\nRange,5 V,10 V"],
)
def test_caption_rows_may_follow_a_legend(write, x, captions, has_time):
    rows = (f"{t}," * has_time + f"{v},{-v}" for t, v in zip(T, x, strict=True))
    text = f"Title:,demo\nLegend,DE,NDE\nUnits,g,g\n{captions}\n" + "\n".join(rows)
    assert check(write(text), x, channel="DE", sampling_rate=1000).unit == "g"


def test_a_large_workbook_is_refused_before_it_is_read(tmp_path, monkeypatch, x):
    pd.DataFrame({"time": T, "a": x}).to_excel(path := tmp_path / "a.xlsx", index=False)
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        stray = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(b"</sheetData>", stray))
    refused(tmp_path / "b.xlsx", "1048576 rows and 16384 columns")
    monkeypatch.setattr(_limits, "MAX_WORKBOOK_BYTES", 2 * path.stat().st_size)
    refused(path, "Unpacked, the file .* past the limit")
