"""Files laid out as instruments write them."""

import nptdms
import numpy as np
import pandas as pd
import pytest
import pyuff
from numpy.testing import assert_allclose
from scipy.io import savemat, wavfile

from skxfer.io import read_recording, read_recordings

T = np.arange(1200) / 10_000


def rows(x, form):
    return "".join(form.format(i=i, t=i / 1e4, v=v, w=-v) + "\n" for i, v in enumerate(x))


def check(path, x, rate=10_000, atol=0, **options):
    recording = read_recording(path, **options)
    assert recording.sampling_rate == rate
    assert_allclose(recording.signal, x, atol=atol)


@pytest.mark.parametrize(
    ("head", "form", "channel"),
    [
        ("#time,a,b", "{t},{v},{w}", "a"),
        ("% t a b", "{t} {v} {w}", "a"),
        ("X,CH1,Start,Increment,\nSequence,Volt,-1e-2,1.0e-04", "{i},{v},", "CH1"),
        ("x-axis,1,2\nsecond,Volt,Volt", "{t},{v},{w}", "1 [Volt]"),
        ("Time,Channel A,Channel B\n(s),(mV),(V)\n", "{t},{v},{w}", "Channel A"),
        ("Time,a,b,temp\nsec,m/s^2,Volts,°C", "{t},{v},{w},21", "a"),
        ("Time;a;b\ns;gn;µm/s", "{t};{v};{w}", "a"),
        ("Operator,Kim,Lee\nms,a,b", "{i}e-1,{v},{w}", "a"),
        ("Operator,Kim,Lee\nt,H,V", "{t},{v},{w}", "H"),
        ("Sample Interval,1e-4,s\nLegend,Ch1,Ch2\nVolts/Unit,1,1\nData,,", "{v},{w},", "Ch1"),
        ("fs=10000\nName:\tDE\tFE\nUnit:\tg\tg", "{v}\t{w}", "DE"),
        ("fs=10000\nSensor,ax,ay\nGain,10,10", "{v},{w}", "ax"),
        ("fs=10000\nax,ay,Comment", "{v},{w},", "ax"),
        ("t,Ch1,Ch2,Ch3", "{t},{v},{w},", "Ch1"),
        ("Samples,SampleRate\n1200,10000\na,b", "{v},{w}", "a"),
        ("# Sampling period: 100 us\n# Interval: 600 s\na,b", "{v},{w}", "a"),
        ("Rate: 25 Hz\nt,a", "{t},{v}", None),
        ("t,b,a,c", "{t},,{v},{w}", 1),
        ("t1,b,t2,a", "{i},{w},{t},{v}", "a"),
        ("b,time,a,time", "{w},{i}e-3,{v},{t}", "a"),
        ("hour,minute,second,microsecond,a", "9,39,39,{i}00,{v}", 0),
        ("Timestamp b a status", "05/03/2024 10:00:00.{i:04} {w} {v} ok", "a"),
        ("Machine,Fan", "{i},{t},{v}", None),
        ("", "2024-03-05T10:00:00,{i:04} {v}", None),
        ("Date,Time,a", "05.03.2024,10:00:00:{i:04},{v}", None),
        ("Record Length,1200,,0,0.12573\nSample Interval,1e-4,,0.0001,-0.1321", None, None),
    ],
)
def test_headings_name_the_right_column(write, x, head, form, channel):
    body = rows(x, form) if form else "".join(rows(x, ",,,{t},{v}").splitlines(True)[2:])
    check(write(f"{head}\n{body}"), x, channel=channel)


@pytest.mark.parametrize(
    ("encoding", "time", "name"),
    [
        ("gbk", "时间", "加速度"),
        ("cp932", "時間[s]", "振動"),
        ("cp949", "시간", "가속도"),
        ("big5", "時間", "振動"),
        ("cp1252", "t", "Accélération (m/s²)"),
    ],
)
def test_headings_in_any_encoding(write, x, encoding, time, name):
    path = write(f"{time},b,{name}\n" + rows(x, "{t},{w},{v}"), encoding=encoding)
    check(path, x, channel=name)


def split_clock(x, start):
    micros = round(start * 1e6) + 100 * np.arange(len(x))
    return "".join(
        f"{t // 3_600_000_000},{t // 60_000_000 % 60},{t // 10**6 % 60},{t % 10**6:.5g},{v},{-v}\n"
        for t, v in zip(micros.tolist(), x, strict=True)
    )


@pytest.mark.parametrize("start", [5.2, 5.95, 3659.95, 7199.95])
def test_a_position_is_the_same_column_whether_or_not_the_clock_ticks(write, x, start):
    check(write(split_clock(x, start)), x, channel=0, sampling_rate=10_000)


@pytest.mark.parametrize("drift", [0, 1])
@pytest.mark.parametrize("head", ["", "t,temp,a,b\n", "t,T,a,b\n"])
def test_a_position_does_not_depend_on_a_rising_column(tmp_path, write, x, head, drift):
    temperature = 20 + (T if drift else x / 100)
    path = write(head + pd.DataFrame([T, temperature, x, -x]).T.to_csv(header=False, index=False))
    check(path, x, channel=1)


def test_a_listed_position_never_comes_to_mean_another_channel(tmp_path, write, x):
    write(split_clock(x, 5.2), "a.csv")
    pd.DataFrame({"t": T, "temp": 20 + T, "a": x, "b": -x}).to_csv(tmp_path / "b.csv", index=False)
    savemat(tmp_path / "c.mat", {"z": x, "a": -x})
    for row, advice in [("a.csv,3", "'column 5'"), ("b.csv,1", "'b' or 'a'"), ("c.mat,0", "'z'")]:
        with pytest.raises(ValueError, match=f"Write {advice}"):
            read_recordings(write(f"path,channel\n{row}\n", "m.csv"), sampling_rate=10_000)
    manifest = write("path,channel\na.csv,column 5\na.csv,0\n", "m.csv")
    assert [r.signal[0] for r in read_recordings(manifest, sampling_rate=10_000)] == [x[0]] * 2


def test_mat_positions_follow_the_names(tmp_path, x):
    savemat(tmp_path / "a.mat", {"z": -x, "run": {"b": -x, "a": x}, "fs": 10_000})
    check(tmp_path / "a.mat", x, channel=0)
    savemat(tmp_path / "a.mat", {"runs": [{"b": -x, "a": -x}, {"b": -x, "a": x}], "fs": 10_000})
    check(tmp_path / "a.mat", x, channel=1)


MATS = {
    "structs": lambda x: {"slow": {"t": 4 * T, "b": -x}, "fast": {"a": x, "t": T}},
    "own rate": lambda x: {"slow": {"t": 4 * T, "b": -x}, "fast": {"a": x, "fs": 1e4}},
    "struct array": lambda x: {"runs": [{"b": -x, "time": 4 * T}, {"a": x, "time": T}]},
    "suffixes": lambda x: {"t_slow": 4 * T, "t_fast": T, "b_slow": -x, "fast_a": x},
    "outer time": lambda x: {"run": {"time": T, "signals": {"a": x}}},
    "shaft's rate": lambda x: {"rig": {"rate": 1500, "sr": 10_000, "a": x}},
    "settings": lambda x: {"x_values": {"increment": 1e-4}, "y_values": {"a": x}},
    "scope": lambda x: {"Tinterval": 1e-4, "Tstart": -0.1, "a": x},
}


@pytest.mark.parametrize("variables", MATS.values(), ids=MATS)
@pytest.mark.parametrize("given", [None, 10_000])
def test_a_signal_takes_its_own_runs_rate(tmp_path, x, variables, given):
    savemat(tmp_path / "a.mat", variables(x))
    check(tmp_path / "a.mat", x, channel="a", sampling_rate=given)


@pytest.mark.parametrize(
    "variables",
    [
        lambda x: {"slow": {"t": 4 * T, "b": -x}, "fast": {"a": x}},
        lambda x: {"t_slow": 4 * T, "b_slow": -x, "a": x},
        lambda x: {"rate": 25, "a": x},
    ],
)
def test_a_rate_that_is_not_the_signals_is_not_taken(tmp_path, x, variables):
    savemat(tmp_path / "a.mat", variables(x))
    with pytest.raises(ValueError, match="Give the sampling rate"):
        read_recording(tmp_path / "a.mat", channel="a")
    check(tmp_path / "a.mat", x, channel="a", sampling_rate=10_000)


@pytest.mark.parametrize("form", ["%.7f", "%.4f"])
@pytest.mark.parametrize("given", [None, 500])
def test_a_drifting_clock_is_put_on_an_even_grid(tmp_path, form, given):
    times = np.cumsum(0.002 * (1 + 0.02 * np.sin(np.arange(4000) / 500)))
    times -= times[0]
    table = np.c_[times, np.sin(2 * np.pi * 40 * times)]
    np.savetxt(tmp_path / "a.csv", table, [form, "%.6f"], ",", header="time (s),a", comments="")
    recording = read_recording(tmp_path / "a.csv", sampling_rate=given)
    assert recording.sampling_rate == pytest.approx(500, rel=0.01)
    grid = np.arange(len(recording.signal)) / recording.sampling_rate
    assert_allclose(recording.signal, np.sin(2 * np.pi * 40 * grid), atol=0.03)


def test_one_late_timestamp_is_no_gap(tmp_path, x):
    np.savez(tmp_path / "a.npz", t=T + 0.93e-4 * (np.arange(1200) == 500), a=x)
    check(tmp_path / "a.npz", x)


def save_tdms(path, *segments):
    with nptdms.TdmsWriter(path) as writer:
        for segment in segments:
            writer.write_segment([nptdms.ChannelObject(*channel) for channel in segment])
    return path


def test_tdms_groups_keep_their_own_times(tmp_path, x):
    stamps = np.datetime64("2024-03-05T10:00") + np.arange(1200) * np.timedelta64(100, "us")
    channels = [
        ("slow", "Time", 4 * T),
        ("slow", "b", -x),
        ("fast", "a", x),
        ("fast", "at", stamps),
    ]
    check(save_tdms(tmp_path / "a.tdms", channels), x, channel="a")


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ({}, None),
        ({"wf_start_time": np.datetime64("2024-03-05T10:00:00.06")}, None),
        ({"wf_start_offset": 0.06}, None),
        ({"wf_start_time": np.datetime64("2024-03-05T10:00:01.06")}, "gap of 1 s after sample 600"),
        ({"wf_start_offset": 0.07}, "gap of 0.01 s"),
        ({"wf_increment": 2e-4}, "rate changes after sample 600"),
    ],
)
def test_tdms_segments_must_follow_each_other(tmp_path, x, later, cause):
    first = {"wf_increment": 1e-4, "wf_start_time": np.datetime64("2024-03-05T10:00:00.00")}
    segments = [("g", "a", x[:600], first)], [("g", "a", x[600:], first | later)]
    path = save_tdms(tmp_path / "a.tdms", *segments)
    if cause:
        with pytest.raises(ValueError, match=cause):
            read_recording(path)
    else:
        check(path, x)


@pytest.mark.parametrize("length", [lambda n: 2**64 - 1, lambda n: n + 28])
def test_tdms_with_a_wrong_length_and_whole_data(tmp_path, x, length):
    path = save_tdms(tmp_path / "a.tdms", [("g", "a", x, {"wf_increment": 1e-4})])
    data = path.read_bytes()
    path.write_bytes(data[:12] + length(len(data) - 28).to_bytes(8, "little") + data[20:])
    check(path, x)


@pytest.mark.parametrize(
    ("riff", "data"),
    [(2**32 - 1, 2**32 - 1), (0, 0), (36, 0), (0x7FFFF024, 0x7FFFF000), (2444, 2400), (2436, 2444)],
)
def test_wav_with_a_wrong_length_and_whole_data(tmp_path, x, riff, data):
    wavfile.write(path := tmp_path / "a.wav", 10_000, (x / 8 * 2**15).astype("<i2"))
    contents = bytearray(path.read_bytes())
    contents[4:8], contents[40:44] = riff.to_bytes(4, "little"), data.to_bytes(4, "little")
    path.write_bytes(contents)
    check(path, x / 8, atol=1e-4)


LVM = (
    "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n"
    "***End_of_Header***\t\n\t\nChannels\t1\t\nSamples\t1200\t\nX_Unit_Label\tms\t\nX0\t0\t\n"
    "Delta_X\t0.100000\t\n***End_of_Header***\t\t\nX_Value\ta\tComment\n"
)
SPECIAL = "***Start_Special***\t\nPacket_Notes\t\n\t\n7\t8\n***End_Special***\t\n"


@pytest.mark.parametrize(
    "edit",
    [
        str,
        lambda text: text.replace("\t\nChannels", f"{SPECIAL}\t\nChannels"),
        lambda text: text.replace("\t\nChannels", f"\t\n{SPECIAL}\t\nChannels"),
        lambda text: text.replace("X_Value", f"{SPECIAL}X_Value"),
        lambda text: text + SPECIAL,
        lambda text: text.replace("\t", ",").replace(",Tab", ",Comma"),
        lambda text: text.replace("\n", "\r\n"),
    ],
)
def test_lvm_minds_its_unit_and_skips_special_blocks(write, x, edit):
    check(write(edit(LVM + rows(x, "{i}e-1\t{v}")), "a.lvm"), x)


@pytest.mark.parametrize("head", ["", "X_Value\ta\tComment\n"])
@pytest.mark.parametrize(("form", "given"), [("{t}\t{v}", None), ("\t{v}", 10_000)])
def test_lvm_without_its_header(write, x, head, form, given):
    check(write(head + rows(x, form), "a.lvm"), x, sampling_rate=given)


@pytest.mark.parametrize(("titles", "name"), [(["Time", "Time"], "7-Z"), (["b", "Time"], "Time")])
def test_uff_channels_are_named_by_title_or_place(tmp_path, x, titles, name):
    for title, direction, data in zip(titles, (1, -3), (-x, x), strict=True):
        record = {
            **{"type": 58, "func_type": 1, "binary": 1, "id1": title, "data": data, "x": T},
            **{"rsp_node": 7, "rsp_dir": direction, "ref_node": 0, "ref_dir": 0},
            **{"abscissa_spacing": 1, "abscissa_spec_data_type": 17},
            **{"ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0},
        }
        file = pyuff.UFF(str(tmp_path / "a.ufb"))
        (getattr(file, "write_datasets", None) or file.write_sets)(record, mode="add")
    check(tmp_path / "a.ufb", x, channel=name)


@pytest.mark.parametrize("name", ["run", "2004.02.12.10.32.39", "run.001"])
def test_text_needs_no_extension(write, x, name):
    check(write(rows(x, "{v}\t{w}"), name), x, channel=0, sampling_rate=10_000)


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path, x):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Operator": ["Kim"], "Gain": [10]}).to_excel(book, sheet_name="Info")
        pd.DataFrame({"Time (s)": T, "a": x}).to_excel(book, startrow=2, startcol=1, index=False)
    check(tmp_path / "a.xlsx", x)


def test_each_sheet_keeps_its_own_time(tmp_path, x):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"t": 4 * T, "a": -x}).to_excel(book, sheet_name="slow")
        pd.DataFrame({"t": T, "a": x}).to_excel(book, sheet_name="fast")
    check(tmp_path / "a.xlsx", x, channel="fast/a")


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-03-05", periods=1200, freq="100us", tz="UTC"),
        pd.to_timedelta(T, "s"),
        pd.Index(T, name="time"),
        pd.Index(T),
    ],
)
def test_parquet_with_its_time_in_the_index(tmp_path, x, index):
    pd.DataFrame({"a": x, "note": "ok"}, index).to_parquet(tmp_path / "a.parquet")
    check(tmp_path / "a.parquet", x)
