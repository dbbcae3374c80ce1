"""Several channels, speeds, machines and times."""

import weakref
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skxfer import FaultOrders
from skxfer.io import (
    iter_recordings,
    parse_bearing,
    parse_forcing_orders,
    read_bearings,
    read_recording,
    read_recordings,
)

pytestmark = pytest.mark.filterwarnings("error")

T = np.arange(1200) / 1000


@pytest.fixture
def run_up(tmp_path, x):
    pulses = 5.0 * (np.sin(2 * np.pi * 50 * T + 0.1) > 0)
    columns = {"t": T, "drive": 600 * T, "x": x, "y": -x, "tacho": pulses, "Speed (Hz)": 10 + T}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


@pytest.mark.parametrize("channel", ["all", "ALL", ["x", "y"], "x+y", "x, y", (1, "y"), "1;2"])
def test_several_channels(run_up, write, x, channel):
    assert_allclose(read_recording(run_up, channel=channel).signal, np.c_[x, -x])
    if isinstance(channel, str):
        (listed,) = read_recordings(write(f'path,channel\na.csv,"{channel}"\n', "m.csv"))
        assert_allclose(listed.signal, np.c_[x, -x])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channel": ["x", "x"]}, "twice"),
        ({"channel": "x+z"}, "no channel 'x\\+z'"),
        ({"channel": "drive"}, "'drive' is no vibration"),
        ({"channel": "x", "tachometer_channel": "y"}, "no regular pulses"),
        ({"channel": "x", "tachometer_channel": "tacho", "speed_channel": 0}, "not both"),
    ],
)
def test_a_wrong_choice_of_channels_is_refused(run_up, options, cause):
    with pytest.raises(ValueError, match=cause):
        read_recording(run_up, **options)


def test_a_manifest_names_a_speed_or_a_tachometer_channel(run_up, write):
    text = "path,rpm,speed channel,tacho channel,pulses per rev\n"
    text += "a.csv,900,drive,,\na.csv,,speed,,\na.csv,,,tacho,2\n"
    ramp, hertz, pulses = read_recordings(write(text, "m.csv"), channel="x", speed_channel="y")
    assert_allclose(ramp.rpm, 600 * T)
    assert_allclose(hertz.rpm, 600 + 60 * T)
    assert_allclose(pulses.rpm, 1500)


@pytest.mark.parametrize(("header", "speed"), [(["rpm", "a"], 0), (["n", "a"], "n")])
def test_a_rising_speed_in_the_first_column_is_no_axis(write, x, header, speed):
    path = write(pd.DataFrame([600 + 1000 * T, x]).T.to_csv(header=header, index=False))
    recording = read_recording(path, sampling_rate=1000, speed_channel=speed)
    assert_allclose(np.c_[recording.rpm, recording.signal], np.c_[600 + 1000 * T, x])


def test_a_rising_speed_without_a_heading_is_no_time(tmp_path, x):
    np.save(tmp_path / "a.npy", np.c_[x, 600 + 10 * T])
    recording = read_recording(tmp_path / "a.npy", sampling_rate=1000, speed_channel=1)
    assert_allclose(recording.rpm, 600 + 10 * T)


def test_a_speed_at_a_lower_rate_is_interpolated(tmp_path, x):
    np.savez(tmp_path / "a.npz", t=T, x=x, time_s=T[::100], rpm=600 + 100 * T[::100])
    assert read_recording(tmp_path / "a.npz", speed_channel="rpm").rpm[550] == pytest.approx(655)


@pytest.fixture
def listed(tmp_path, write, x):
    def listed(header, *rows):
        np.savez(tmp_path / "a.npz", x=x, fs=1000)
        text = f"path,{header}\n" + "".join(f"a.npz,{row}\n" for row in rows)
        return read_recordings(write(text, "m.csv"))

    return listed


def test_a_manifest_gives_the_machines_facts(listed):
    a, b = listed("Machine,Unit,ISO group,Support", "Fan 1,m/s²,2.0,Rigid", "fan 1,G,,")
    assert (a.machine, a.unit, a.iso_group, a.support) == ("Fan 1", "m/s2", 2, "rigid")
    assert (b.machine, b.unit, b.iso_group, b.support) == ("Fan 1", "g", None, None)


def test_a_manifest_names_points_and_passes_labels_on(listed):
    found = listed("point,label", "DE-H, repaired ", "de-h ,Unknown", ",OK")
    expected = [("DE-H", "repaired"), ("DE-H", "Unknown"), (None, "OK")]
    assert [(r.point, r.label) for r in found] == expected


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("time", ["2024-03-05 14:30"]),
        ("date", ["2024-03-05T15:30:00+01:00"]),
        ("date", ["5 Mar 2024 2:30 PM"]),
        ("date", ["2024.03.05.14.30.00"]),
        ("date", ["05.03.2024 14:30", "25.03.2024"]),
        ("date", ["3/5/2024 14:30", "3/25/2024"]),
        ("time,date", ["14:30,2024-03-05"]),
        ("date,time", ["2024/03/05 14:30,10 s"]),
        ("date,time", ["2024-03-05,14:30 Uhr"]),
        ("date,time", ["2024-03-05 00:00:00,14.30 Uhr"]),
        ("date,time", ["2024-03-05,2:30 p.m."]),
        ("time,date", ["16:30 +0200,2024-03-05"]),
        ("time", ["2024-03-05 16:30 UTC+2"]),
        ("time", ["2024-03-05 09:30 GMT-05:00"]),
        ("time", ["2024-03-05 20:00 (UTC+5:30)"]),
        ("time", ["2024-03-05 4:30 PM UTC +2"]),
        ("time", ["2024-03-05 15:30 CET"]),
        ("time", ["2024-03-05 14:30Z"]),
        ("time", ["20240305T163000+0200"]),
        ("time", ["2024-03-05 02.30.00 PM"]),
        ("time", ["2024-03-05 2.30 PM"]),
        ("time", ["5 Mar 2024 2.30 PM"]),
        ("time", ["Tue Mar 05 2024 16:30:00 GMT+0200 (Eastern European Time)"]),
        ("time", ["Tue Mar 5 15:30:00 CET 2024"]),
    ],
)
def test_plain_dates_are_read(listed, header, rows):
    assert listed(header, *rows)[0].time == datetime(2024, 3, 5, 14, 30)


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [
        ("date", "05/03/2024", "could be swapped"),
        ("date", "05/03/24", "no date"),
        ("date", "2024-13-45", "month"),
        ("time", "45356", "no date"),
        ("time", "2024-03-05 14:30 IST", "zone"),
        ("time", "2024-03-05 to 2024-04-01", "no date"),
        ("forcing orders", "many", "unclear"),
        ("unit", "Block B", "not one of 'g'"),
        ("support", "Kim", "not one of 'rigid'"),
    ],
)
def test_other_content_under_such_a_heading_is_left_out(listed, header, cell, cause):
    with pytest.warns(UserWarning, match=f"line 2: .*{cause}"):
        (recording,) = listed(header, cell)
    assert (recording.time, recording.unit, recording.support) == (None, None, None)


def test_a_manifest_may_be_a_workbook(tmp_path, x):
    np.save(tmp_path / "a.npy", x)
    row = {"path": "a.npy", "rate": 1000, "date": datetime(2024, 3, 5), "bearing": 6205}
    pd.DataFrame([row]).to_excel(tmp_path / "m.xlsx", index=False)
    (recording,) = read_recordings(tmp_path / "m.xlsx")
    assert (recording.time, recording.fault_orders.outer) == (datetime(2024, 3, 5), 3.5848)


@pytest.fixture
def folder(tmp_path, write, x):
    def folder(*names):
        for name in names:
            write("fs=1000\n" + "\n".join(map(str, x[:50])), f"plant/{name}")
        return tmp_path / "plant"

    return folder


@pytest.mark.parametrize(
    ("labels", "layout"),
    [
        (None, "p1/normal/a.csv p1 normal; p1/new/b.csv p1 -; p2/c.csv p2 -; p2/inner/d p2 inner"),
        (None, "s/p1/normal/a.csv s/p1 normal; s/p2/2024/b.csv s/p2 -"),
        (None, "2024-03/a.csv - -; 2024/04/a.csv - -; 05.03.2024/a.csv - -; normal/b.csv - normal"),
        (None, "good/a.csv - good; worn/inner/b.csv - worn; 2024/c.csv - 2024"),
        (None, "normal/a.csv - normal; worn/normal/b.csv - worn"),
        ([], "p1/a.csv p1 -; 2024-03/p2/b.csv p2 -; c.csv - -"),
        (["OK"], "p1/ok/a.csv p1 ok; p1/b.csv p1 -"),
        (["rub"], "normal/a.csv - normal; rub/b.csv - rub; unknown/c.csv - unknown"),
    ],
)
def test_folders_are_conditions_machines_or_dates(folder, labels, layout):
    expected = {tuple(file.split()) for file in layout.split(";")}
    found = read_recordings(folder(*(name for name, *_ in expected)), labels=labels)
    assert {(r.name, r.machine or "-", r.label or "-") for r in found} == expected


@pytest.mark.parametrize("machine", ["", "fan/"])
def test_a_baseline_that_becomes_a_machine_is_pointed_out(folder, machine):
    with pytest.warns(UserWarning, match=f"taken for machines: '{machine}0'"):
        read_recordings(folder(f"{machine}0/a.csv", f"{machine}b.csv"), labels=[])


def test_machines_may_be_numbered_from_zero(folder):
    found = read_recordings(folder("hall/0/a.csv", "hall/1/a.csv"), labels=[])
    assert [r.machine for r in found] == ["hall/0", "hall/1"]


def test_an_unclear_subfolder_beside_conditions_is_named(folder):
    with pytest.warns(UserWarning, match="'week 12' get no label"):
        found = read_recordings(folder("normal/a.csv", "week 12/b.csv"), labels=[])
    assert [(r.machine, r.label) for r in found] == [(None, "normal"), (None, None)]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("2004.02.12.10.32.39", (2004, 2, 12, 10, 32, 39)),
        ("fan_20240305_143000.csv", (2024, 3, 5, 14, 30)),
        ("20240305T1430.csv", (2024, 3, 5, 14, 30)),
        ("2024-03-05_1200rpm.csv", (2024, 3, 5)),
        ("2024/03/05/a.csv", (2024, 3, 5)),
        ("2024-03/2024-03-05.csv", (2024, 3, 5)),
        ("2024-03/a.csv", (2024, 3, 1)),
        ("Scan 2024-03-05 at 03.00.00 PM.csv", (2024, 3, 5, 15)),
        ("2024-03-05 3.00.00\u202fPM.csv", (2024, 3, 5, 15)),
        ("2024-03-05_12-10-00_am.csv", (2024, 3, 5, 0, 10)),
        ("20240305_0300PM.csv", (2024, 3, 5, 15)),
        ("2024-03-05_9.15.00.csv", (2024, 3, 5, 9, 15)),
        ("2024-03-05_10-00-00_pump.csv", (2024, 3, 5, 10)),
        ("2024-03-05_3_amp.csv", (2024, 3, 5)),
        ("2024-03-05 14.30 UTC+2.csv", (2024, 3, 5, 12, 30)),
        ("20240305T143000-0500.csv", (2024, 3, 5, 19, 30)),
        ("2024-03-05T14-30-00+02-00.csv", (2024, 3, 5, 12, 30)),
        ("2024-03-05_14-30-00-01.csv", (2024, 3, 5, 14, 30)),
        ("2024-03-05/14-30-00.csv", (2024, 3, 5, 14, 30)),
        ("05-03-2024.csv", None),
        ("05.03.2024-10.csv", None),
        ("I_2000_10.csv", None),
        ("20249999.csv", None),
    ],
)
def test_times_come_from_plain_dates_in_names(folder, name, time):
    assert read_recordings(folder(name))[0].time == (time and datetime(*time))


def test_two_dates_in_a_name_give_no_time(folder):
    with pytest.warns(UserWarning, match="two dates"):
        assert read_recordings(folder("2024-03-05_exported_2024-06-01.csv"))[0].time is None


def test_times_with_and_without_a_zone_need_a_plain_order(listed):
    rows = "fan,2024-03-05 14:30+02:00", "fan,2024-04-05 13:00", "pump,2024-03-05 13:00"
    assert [r.time.hour for r in listed("machine,time", *rows)] == [12, 13, 13]
    with pytest.raises(ValueError, match="only one of their times has a zone"):
        listed("time", "2024-03-05 14:30+02:00", "2024-03-05 13:00")


@pytest.mark.parametrize(
    "layout",
    [
        "fan/DE-H/normal/a.csv fan DE-H; fan/DE-H/b.csv fan DE-H; fan/NDE-V/c.csv fan NDE-V",
        "fan/normal/DE/a.csv fan DE; fan/DE/2024-03/b.csv fan DE; fan/repaired/NDE/c.csv fan NDE",
        "h/fan/1H/a.csv h/fan 1H; h/fan/1A/b.csv h/fan 1A; h/m/point_7/c.csv h/m point_7",
        "fan/DE/H/normal/a.csv fan DE/H; fan/DE/V/a.csv fan DE/V",
        "hall2/m1/a.csv hall2/m1 -; hall2/m2/b.csv hall2/m2 -; fan/normal/c.csv fan -",
        "hall/1A/a.csv hall/1A -; hall/2A/b.csv hall/2A -",
        "site/DE/a.csv site/DE -; site/FR/b.csv site/FR -",
        "fan/normal/DE/a.csv fan -; fan/b.csv fan -",
    ],
)
def test_folders_name_points_and_machines_never_merge(folder, layout):
    expected = {tuple(file.split()) for file in layout.split(";")}
    found = read_recordings(folder(*(name for name, *_ in expected)), labels=[])
    assert {(r.name, r.machine, r.point or "-") for r in found} == expected


def test_a_conditions_folder_is_known_in_any_spelling(folder):
    found = read_recordings(folder("fan/Healthy /a.csv", "pump/Repaired/b.csv"))
    assert [(r.machine, r.label) for r in found] == [("fan", "Healthy"), ("pump", "Repaired")]


def test_threads_keep_the_order_and_the_errors(folder, write):
    plant, failed = folder(*(f"{i:02}.csv" for i in range(20))), []
    write("", "plant/07.csv")
    found = read_recordings(plant, n_jobs=3, on_error=lambda name, _: failed.append(name))
    assert [r.name for r in found] == [f"{i:02}.csv" for i in range(20) if i != 7]
    assert failed == ["07.csv"]
    with pytest.raises(ValueError, match=r"07\.csv: The file is empty"):
        read_recordings(plant, n_jobs=3)


def test_the_iterator_holds_one_waveform_and_reports_the_unreadable(folder, write):
    plant, failed = folder("a.csv", "c.csv", "e.csv"), []
    write("", "plant/b.csv")
    write("\0" * 99, "plant/d.csv")
    recordings = iter_recordings(plant, on_error=lambda name, error: failed.append(name))
    first = weakref.ref(next(recordings))
    assert failed == []
    assert (next(recordings).name, first()) == ("c.csv", None)
    assert ([r.name for r in recordings], failed) == (["e.csv"], ["b.csv", "d.csv"])
    with pytest.raises(ValueError, match="unit must be"):
        list(iter_recordings(plant, unit="V", on_error=print))


def test_notes_in_a_workbook_do_not_close_a_labelled_folder(folder):
    plant = folder("normal/a.csv")
    pd.DataFrame({"file": ["a.csv"], "rpm": [900]}).to_excel(plant / "log.xlsx")
    with pytest.warns(UserWarning, match=r"Left out .*log\.xlsx"):
        assert [r.name for r in read_recordings(plant)] == ["normal/a.csv"]


GEOMETRY = FaultOrders.from_geometry(9, 7.94, 39.04, 15)


@pytest.mark.parametrize(
    ("text", "orders"),
    [
        ("9 balls", FaultOrders.from_ball_count(9)),
        ("Balls = 9", FaultOrders.from_ball_count(9)),
        ("balls=9 ball_diameter=7.94 pitch_diameter=39.04 contact_angle=15", GEOMETRY),
        ("9 balls; ball diameter 7,94 mm; pitch: 39,04 mm; angle 15°", GEOMETRY),
    ],
)
def test_a_bearing_by_its_geometry(text, orders):
    assert parse_bearing(text) == orders


def test_a_bearing_from_the_users_table(folder, write):
    text = "Designation;BPFO;BPFI;BSF;FTF;Balls;Ball diameter (mm);Pitch diameter;Angle\n"
    text += "6309;3,5;5,5;2,3;0,4\n205;3,5;5,5;4,6;0,4\nNU 205;;;;;9;7,94;39,04;15\n6205;;;;;8\n"
    table = read_bearings(write(text, "bearings.csv"))
    typed = FaultOrders(outer=3.5, inner=5.5, ball=4.6, cage=0.4)
    names = ["SKF 6309-2Z", "205", "nu205", "FAG NU 205 ECP", "6205"]
    expected = [typed, typed, GEOMETRY, GEOMETRY, FaultOrders.from_ball_count(8)]
    assert [parse_bearing(name, table) for name in names] == expected
    folder("a.csv")
    manifest = write("path,bearing\nplant/a.csv,6309\n", "m.csv")
    assert read_recordings(manifest, bearings=table)[0].fault_orders == typed
    with pytest.raises(ValueError, match="'NJ 205' is not known"):
        parse_bearing("NJ 205", table)
    with pytest.raises(ValueError, match="line 6: A figure"):
        read_bearings(write(text + "6310;3,5;5,5\n", "bearings.csv"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("6205/6203", ["6205", "6203"]),
        ("6205 6203", ["6205", "6203"]),
        ("6205, 6203", ["6205", "6203"]),
        ("6205-2RS/C3 / SKF 6203-2Z", ["6205-2RS/C3", "SKF 6203-2Z"]),
        ("DE 6205 + NDE 6203", ["DE 6205", "NDE 6203"]),
        ("DE=6205 NDE=6203", ["DE", "NDE"]),
        ("6205 (DE), 6203 (NDE)", ["DE", "NDE"]),
        ("drive end: 3.5848 5.4152 4.7135 0.3983; fan end: 6203", ["drive end", "fan end"]),
    ],
)
def test_several_bearings(listed, text, names):
    expected = dict(zip(names, map(parse_bearing, ["6205", "6203"]), strict=True))
    assert parse_bearing(text) == listed("bearing", f'"{text}"')[0].fault_orders == expected


def test_an_unknown_second_bearing_is_not_dropped_silently(listed):
    with pytest.raises(ValueError, match="'6205/6309' is not known in full"):
        parse_bearing("6205/6309")
    with pytest.warns(UserWarning, match="not known in full"):
        assert list(listed("bearing", "6205/6309")[0].bearings) == ["6205"]
    with pytest.raises(ValueError, match="'N 205' is not known"):
        parse_bearing("N 205")


@pytest.mark.parametrize(
    ("text", "ball"),
    [
        ("bpfo=3.572 bpfi=5.428 bsf=2.32 ftf=0.397", 4.64),
        ("bpfo=3.572 bpfi=5.428 bsf=4.64 ftf=0.397", 4.64),
        ("bpfo=8.394 bpfi=9.606 bsf=3.7 ftf=0.466", 7.4),
        ("3.1 9.2 0.5 0.7", 0.5),
    ],
)
def test_only_a_spin_frequency_is_doubled(text, ball):
    assert parse_bearing(text).ball == ball


@pytest.mark.parametrize("form", ["{} {} {} {}", "outer={} inner={} ball={} cage={}"])
@pytest.mark.parametrize("angle", [55, 60, 75])
def test_the_stated_orders_of_a_steep_bearing_stay(form, angle):
    orders = FaultOrders.from_geometry(18, 0.135, 1, angle)
    with pytest.warns(UserWarning, match="used as stated.*name it 'bsf'"):
        parsed = parse_bearing(form.format(orders.outer, orders.inner, orders.ball, orders.cage))
    assert parsed == orders


def test_a_table_of_bearings_tidies_names_and_quotes_a_bad_figure(write):
    assert list(read_bearings(write("designation,balls\nFan\xa0DE\0,9\n"))) == ["Fan DE"]
    with pytest.raises(ValueError, match="line 2: A figure of the bearing is unreadable: '#REF!'"):
        read_bearings(write("designation,BPFO,BPFI,BSF,FTF\nFan,#REF!,4.95,2.0,0.38\n"))


def test_normal_beside_high_is_a_baseline_or_a_load_as_the_user_says(folder):
    plant = folder(*(f"{name}/{part}.csv" for name in "ab" for part in ("normal/1", "2", "high/3")))
    with pytest.raises(ValueError, match=r"'a', 'b' may be machines or conditions.*labels=\[\]"):
        read_recordings(plant)
    assert [(r.machine, r.label) for r in read_recordings(plant, labels=[])] == [
        (name, label) for name in "ab" for label in (None, None, "normal")
    ]
    assert [r.label for r in read_recordings(plant, labels=["a", "b"])] == list("aaabbb")


def test_a_folder_high_keeps_a_machine_of_a_plain_plant_its_baseline(folder):
    plant = folder("a/high/1.csv", "a/normal/2.csv", "b/normal/3.csv")
    assert [r.machine for r in read_recordings(plant)] == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("heading", "is_sensor"),
    [
        ("High speed shaft (g)", True),
        ("low_speed_shaft", True),
        ("Speed increaser [mg]", True),
        ("Vitesse (mm/s)", True),
        ("High speed shaft (rpm)", False),
        ("High speed shaft speed", False),
        ("Tacho (V)", False),
        ("Belt speed (m/s)", False),
    ],
)
def test_all_channels_are_all_but_the_speeds(tmp_path, x, heading, is_sensor):
    pd.DataFrame({"t": T, "Planet (g)": x, heading: -x}).to_csv(tmp_path / "a.csv", index=False)
    assert len(read_recording(tmp_path / "a.csv", channel="all").channels) == 1 + is_sensor


@pytest.mark.parametrize("last", ["fan", "pump"])
def test_sensors_that_take_turns_are_not_truncated(write, x, last):
    rows = [(f"{i};fan;{v};\n", f"{i};pump;;{-v}\n") for i, v in enumerate(x)]
    body = "".join(a + b if last == "pump" else b + a for a, b in rows)
    path = write("time_ms;sensor;fan_z (g);pump_z (g)\n" + body)
    assert_allclose(read_recording(path, channel=["fan/fan_z", "pump/pump_z"]).signal, np.c_[x, -x])


def test_a_blank_inside_the_last_row_is_a_missing_cell(write, x):
    path = write(
        "t,a,b\n" + "".join(f"{t},{v},{v}\n" for t, v in zip(T, x, strict=True)) + "1.2,,3\n"
    )
    assert len(read_recording(path, channel="b").signal) == 1201
    with pytest.raises(ValueError, match="Line 1202 has no number in 'a'"):
        read_recording(path, channel="a")


def test_an_array_without_times_beside_waveforms_is_named(tmp_path, x):
    np.savez(tmp_path / "a.npz", time=T, a=x, b=-x, correlation=x[:999])
    with pytest.raises(ValueError, match=r"no sampling rate for 'correlation'.*leave out"):
        read_recording(tmp_path / "a.npz", channel="all")


def test_orders_of_no_plain_bearing_cost_only_their_row_its_bearing(listed):
    with pytest.warns(UserWarning, match="line 2: .*fit no bearing"):
        planet, plain = listed("bearing", "7.8 6.2 5.1 1.3", "6205")
    assert (planet.fault_orders, plain.fault_orders) == (None, parse_bearing("6205"))


def test_a_table_gives_a_machines_bearings_and_has_no_total(write):
    text = "designation,position,balls\nmotor,DE,9\nmotor,NDE,8\n6309,,8\nTotal,,25\n"
    table = read_bearings(write(text))
    assert list(table) == ["motor", "6309"]
    assert list(parse_bearing("motor", table)) == ["DE", "NDE"]
    assert list(parse_bearing("motor; pump: 6309", table)) == ["motor DE", "motor NDE", "pump"]


@pytest.mark.parametrize(
    ("text", "orders"),
    [
        ("gear mesh=23; vanes=5", {"gear mesh": 23, "vanes": 5}),
        ("gear mesh 23, 5 vanes", {"gear mesh": 23, "vanes": 5}),
        ("mesh=23 vanes=5", {"mesh": 23, "vanes": 5}),
        ("mesh=23,vanes=5", {"mesh": 23, "vanes": 5}),
        ("{'mesh 2': 23.5, 'vanes': 5}", {"mesh 2": 23.5, "vanes": 5}),
        ("belt: 0,45", {"belt": 0.45}),
        ("23 5", {"23X": 23, "5X": 5}),
        ("5.0", {"5X": 5}),
    ],
)
def test_forcing_orders(listed, text, orders):
    assert parse_forcing_orders(text) == orders
    assert listed("forcing_orders", f'"{text}"')[0].forcing_orders == orders


@pytest.mark.parametrize(
    "text", ["", "vanes", "vanes=0", "vanes=-5", "23,5", "a=1; a=2", "a 23 b 5"]
)
def test_unclear_forcing_orders_are_refused(text):
    with pytest.raises(ValueError, match=r"unclear|one order or two"):
        parse_forcing_orders(text)
