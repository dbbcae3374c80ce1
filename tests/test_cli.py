import csv
import json
import re
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from joblib import effective_n_jobs
from scipy.io import wavfile

import skxfer
from skxfer._utils.seal import BLANK_SEAL, seal
from skxfer.cli import main
from skxfer.cli._input import read_source
from skxfer.cli._parser import build_parser
from skxfer.datasets import simulate_domain, simulate_fleet

NAMES = ["=A1", "<b>", "ä; @x", "plain"]
CLASSES = ["normal", "inner", "outer", "ball"]
FACTS = ["--rpm", "1800", "--target-rpm", "1300", "--bearing", "6205"]


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """A labelled folder of WAV files, and a folder of CSV files with a time column."""
    monkeypatch.chdir(tmp_path)
    for recording in simulate_domain(duration=2):
        Path("rig", recording.label).mkdir(parents=True)
        wavfile.write(f"rig/{recording.label}/a.wav", 12_000, recording.signal)
    Path("pump").mkdir()
    target = simulate_domain(machine=3, rpm=1300, duration=2, sampling_rate=10_000)
    for name, recording in zip(NAMES, target, strict=True):
        table = np.column_stack([np.arange(20_000) / 10_000, recording.signal])
        np.savetxt(f"pump/{name}.csv", table, "%.5f", ",", header="time (s),acc", comments="")


PLANT = ["diagnose", "plant", "--rate", "12000", "--channel", "all", "--bearing", "6205"]


def save(fleet):
    """Write a folder for each machine, with its baseline in "normal", and a manifest beside it."""
    lines = ["path,machine,time,label,rpm,unit,iso_group,support"]
    for r in fleet:
        path = Path("plant", r.machine, r.label or "", f"{r.time:%Y-%m-%d}.npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, r.signal)
        lines.append(f"{path},{r.machine},{r.time},{r.label or ''},{r.rpm},g,2,rigid")
    Path("plant.csv").write_text("\n".join(lines))


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Two machines over five months. The fan's outer race fails in the last."""
    monkeypatch.chdir(tmp_path)
    save(simulate_fleet(2, 5))


def test_a_fleet_goes_from_files_to_the_right_order_and_onsets(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # Unbalance raises the velocity into zone D. The others stay below zone C, the oldest first.
    faults = {
        23: ("unbalance", 9),
        38: ("outer", 4),
        4: ("inner", 8),
        30: ("ball", 12),
        11: ("misalignment", 12),
    }
    save(simulate_fleet(40, 12, faults=faults, duration=0.6))
    assert main(["diagnose", "plant.csv", *PLANT[2:], "--json", "o.json"]) == 0
    result, out = json.loads(Path("o.json").read_text()), capsys.readouterr().out
    machines = result["machines"]
    assert [(int(m["name"][-2:]), m["label"], m["since"], m["trend"]) for m in machines[:3]] == [
        (number, fault, f"2024-{month:02}-01 00:00:00", "rising")
        for number, (fault, month) in list(faults.items())[:3]
    ]
    assert [(m["name"], m["label"], m["status"]) for m in machines[3:5]] == [
        ("motor-30", "ball", "alarm"),
        ("fan-11", "unknown", "warning"),
    ]
    faults[11] = "unknown", 12
    assert len(result["recordings"]) == 480
    for r in result["recordings"]:
        fault, onset = faults.get(int(r["machine"][-2:]), (None, 13))
        is_healthy = int(r["time"][5:7]) < onset
        assert r["label"] == ("normal" if is_healthy else fault), r["name"]
        assert r["zone"] in "AB" or not is_healthy
    assert re.findall(r"(?m)^\w+-\d\d", out) == [m["name"] for m in machines]
    assert "40 machines: 4 in alarm, 1 with a warning, 35 healthy." in out


def test_unreadable_files_are_listed_and_the_rest_judged(plant, capsys):
    Path("plant/fan-02/2024-06-01.npy").touch()
    np.save("plant/pump-01/2024-06-01.npy", np.sin(np.arange(60)).reshape(20, 3))
    outputs = ["--json", "plant/o.json", "--csv", "plant/o.csv", "--report", "plant/o.html"]
    assert [main([*PLANT, *outputs]), main([*PLANT, *outputs, "--fail-on-fault"])] == [1, 3]
    out, err = capsys.readouterr()
    assert "2 machines: 1 in alarm, 1 not judged. 2 files could not be read." in out
    for text in (err, Path("plant/o.html").read_text("utf-8")):
        assert "2024-06-01.npy: The file is empty" in text
        assert "pump-01/2024-06-01.npy is too short" in text
    names = ["fan-02/2024-06-01.npy", "pump-01/2024-06-01.npy"]
    assert [r["name"] for r in json.loads(Path("plant/o.json").read_text())["unreadable"]] == names
    rows = list(csv.DictReader(Path("plant/o.csv").read_text("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows if row["status"] == "unreadable"] == names
    assert len(rows) == 12


def test_no_older_recording_clears_a_machine_whose_latest_is_lost(plant, capsys):
    Path("plant/fan-02/2024-05-01.npy").unlink()
    command = [*PLANT, "--fail-on-fault"]
    assert main(command) == 0
    Path("plant/pump-01/2024-04-15.npy").touch()
    Path("plant/pump-01/normal/old.npy").touch()
    assert main(command) == 1
    np.save("plant/pump-01/2024-06-01.npy", np.zeros((12_000, 3)))
    assert [main(PLANT), main(command)] == [1, 4]
    Path("plant/pump-01/2024-06-01.npy").write_bytes(b"")
    capsys.readouterr()
    assert main(command) == 4
    assert "The file pump-01/2024-06-01.npy could not be read." in capsys.readouterr().out


def test_an_error_in_measuring_one_file_does_not_end_the_run(plant, monkeypatch, capsys):
    def measure_each(recordings):
        if any(r.name == "fan-02/2024-05-01.npy" and r.signal.any() for r in recordings):
            raise OverflowError("too large")
        return skxfer.signal.measure_each(recordings)

    monkeypatch.setattr("skxfer.diagnosis._recordings.measure_each", measure_each)
    assert main([*PLANT, "--fail-on-fault"]) == 4
    out, err = capsys.readouterr()
    assert "2 machines: 1 not judged, 1 healthy. 1 file could not be read." in out
    assert "fan-02/2024-05-01.npy could not be measured: OverflowError('too large')" in err


def test_only_a_present_fault_fails_and_only_if_asked(plant):
    assert [main(PLANT), main([*PLANT, "--fail-on-fault"])] == [0, 3]
    Path("plant/fan-02/2024-04-01.npy").rename("plant/fan-02/2024-06-01.npy")  # it was repaired
    assert main([*PLANT, "--fail-on-fault"]) == 0
    Path("plant/fan-02/2024-05-01.npy").rename("plant/fan-02/undated.npy")
    assert main([*PLANT, "--fail-on-fault"]) == 3


def test_a_warning_gives_status_4(plant, capsys):
    Path("plant/fan-02/2024-04-01.npy").rename("plant/fan-02/2024-06-01.npy")
    signal = np.load(path := "plant/fan-02/2024-06-01.npy")
    hum = 0.5 * signal.std() * np.sin(2 * np.pi * 120 * np.arange(len(signal)) / 12_000)
    np.save(path, signal + hum[:, None])
    assert [main(PLANT), main([*PLANT, "--fail-on-fault"])] == [0, 4]
    assert "2 machines: 1 with a warning, 1 healthy." in capsys.readouterr().out


def test_a_folder_named_ok_is_a_baseline_and_that_is_said(plant, capsys):
    Path("plant/pump-01/normal").rename("plant/pump-01/OK")
    assert main(PLANT) == 0
    out = capsys.readouterr().out
    assert "2 machines: 1 in alarm, 1 healthy.\n" in out
    assert "The label 'OK' was read as 'normal'." in out


def test_a_healthy_source_is_the_baseline_of_the_machine_named(plant, capsys):
    np.save("loud.npy", 10 * np.load("plant/pump-01/2024-05-01.npy"))
    for month in (4, 5):
        Path(f"plant/pump-01/2024-0{month}-01.npy").unlink()
    command = ["diagnose", "plant/pump-01", "loud.npy", *PLANT[2:], "--fail-on-fault"]
    assert [main(command), main([*command, "--machine", "pump"])] == [0, 3]
    assert "Something has changed" in capsys.readouterr().out


def test_waveforms_are_not_held_and_progress_shows(tmp_path, monkeypatch, capsys):
    def watched(*arguments, **options):
        for recording in skxfer.datasets.iter_dataset(*arguments, **options):
            seen.append(weakref.ref(recording.signal))
            alive.append(sum(signal() is not None for signal in seen))
            yield recording

    seen, alive = [], []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    monkeypatch.setattr("skxfer.cli._input.iter_dataset", watched)
    monkeypatch.setattr("skxfer.cli._output.LOG_SECONDS", (0, 0))
    save(simulate_fleet(1, 60, duration=0.3))
    assert main(PLANT) == 0
    assert len(alive) == 60
    assert max(alive) <= 8 * effective_n_jobs(-1)
    assert "30/60" in capsys.readouterr().err


def test_many_files_go_to_processes_with_the_same_result(plant, monkeypatch):
    assert main([*PLANT, "--json", "threads.json"]) == 0
    monkeypatch.setattr("skxfer.cli._input.MANY_FILES", 10)
    assert main([*PLANT, "--json", "processes.json"]) == 0
    assert Path("threads.json").read_text() == Path("processes.json").read_text()


@pytest.mark.parametrize(("arguments", "status"), [(["--help"], 0), (["diagnose", "--no"], 2)])
def test_help_and_a_wrong_argument_import_no_library(arguments, status):
    command = [sys.executable, "-X", "importtime", "-m", "skxfer", *arguments]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "skxfer.cli" in run.stderr) == (status, True)
    assert not re.search("numpy|sklearn|tqdm|joblib", run.stderr)


def test_names_are_found_on_first_use():
    script = """
import skxfer
assert {*skxfer.__all__, "signal", "metrics"} <= set(dir(skxfer))
assert skxfer.signal.Recording is skxfer.Recording
from skxfer import datasets
assert datasets.simulate_fleet and all(getattr(skxfer, name) for name in skxfer.__all__)
assert not hasattr(skxfer, "nothing")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_demo_says_that_it_is_simulated_and_needs_no_extra():
    script = """
import runpy, sys

class NoExtras:
    def find_spec(self, name, *_):
        if name in {"pandas", "matplotlib", "pywt", "pooch", "dask", "h5py", "jinja2"}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoExtras())
runpy.run_module("skxfer", run_name="__main__")
"""
    run = subprocess.run([sys.executable, "-c", script, "demo"], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.startswith("Simulated data")
    assert re.findall(r"recording \d  (\w+)", run.stdout) == CLASSES


def test_files_to_a_report_in_which_names_stay_text(folders, capsys):
    outputs = ["--json", "o.json", "--csv", "o.csv", "--report", "o.html"]
    assert main(["diagnose", "rig", "pump", *FACTS, *outputs]) == 0
    assert re.search(r"=A1\.csv +normal", capsys.readouterr().out)
    found = json.loads(Path("o.json").read_text())["recordings"]
    assert {r["name"][:-4]: r["label"] for r in found} == dict(zip(NAMES, CLASSES, strict=True))
    rows = csv.DictReader(Path("o.csv").read_text("utf-8-sig").splitlines())
    assert {row["name"] for row in rows} == {"'=A1.csv", "<b>.csv", "ä; @x.csv", "plain.csv"}
    page = Path("o.html").read_text("utf-8")
    assert "&lt;b&gt;.csv" in page
    assert "<b>.csv" not in page
    assert page.index("worst first") < page.index("be trusted") < page.index("<h2>Evidence")
    assert "<dt>Source<dd>rig<" in page
    assert re.findall(r'src="(\w+):', page) == ["data"] * 4 * 3
    assert main(["diagnose", "rig", "pump/plain.csv", *FACTS, *outputs]) == 0
    assert sorted(path.name for path in Path().iterdir()) == [
        "o.csv",
        "o.html",
        "o.json",
        "pump",
        "rig",
    ]


def test_rank_with_a_manifest(folders):
    lines = [f"pump/{name}.csv,{label},1300" for name, label in zip(NAMES, CLASSES, strict=True)]
    Path("own.csv").write_text("\n".join(["path,label,rpm", *lines]), "utf-8")
    assert main(["rank", "rig", "own.csv", "pump", *FACTS, "--json", "o.json"]) == 0
    assert [s["name"] for s in json.loads(Path("o.json").read_text())["sources"]] == [
        "own.csv",
        "rig",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rig", "nowhere"], "nowhere: No such file"),
        (["pump", "rig"], "has no label"),
        (["rig", "pump", "--bearing", "1234"], "'1234' is not known"),
        (["rig", "pump", "--target-rpm", "1e9"], "No shaft turns"),
        (["pump", "--channel", "z"], "No other file could be read"),
        (["rig", "pump", "--healthy", "good"], "'good' is not among"),
        (["rig", "pump", "--csv", "pump/plain.csv"], "is no earlier result"),
        (["rig", "pump", "--csv", "no/o.csv"], "does not exist"),
        (["rig", "pump", "--csv", "o", "--json", "o"], "same file name"),
    ],
)
def test_a_mistake_gives_one_line_and_touches_no_file(folders, capsys, arguments, message):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert main(["diagnose", *arguments]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), files()) == ("", 1, before)
    assert message in err


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("--csv", '"name","path"\n"a","pump/plain.csv"\n'),
        ("--report", "<!DOCTYPE html>\n<p>Written with skxfer</p>"),
        ("--json", '{\n  "recordings": []\n}'),
        ("--csv", seal(f"name,written_by\na,{BLANK_SEAL}\n") + "my note\n"),
    ],
    ids=["the manifest", "a page", "other JSON", "an edited result"],
)
def test_a_file_that_looks_like_a_result_is_kept(folders, capsys, option, text):
    Path("m.csv").write_text(text)
    assert main(["diagnose", "rig", "m.csv", option, "m.csv"]) == 1
    assert "is no earlier result" in capsys.readouterr().err
    assert Path("m.csv").read_text() == text


def test_results_among_the_recordings_are_never_read(folders, capsys):
    command = ["diagnose", "rig", "pump", *FACTS, "--csv", "pump/o.csv", "--json", "pump/o.json"]
    assert [main(command), main(command)] == [0, 0]
    assert len(json.loads(Path("pump/o.json").read_text())["recordings"]) == 4
    assert "pump/o." not in capsys.readouterr().err
    assert main(["diagnose", "rig", "pump/o.csv", "--csv", "pump/o.csv"]) == 1


@pytest.mark.parametrize(
    ("folder", "options", "label"),
    [
        ("2024-03", [], None),
        ("week 12", [], None),
        ("inner", [], "inner"),
        ("rub", ["--label", "rub"], "rub"),
    ],
)
def test_only_a_condition_labels_a_target_subfolder(folders, folder, options, label):
    Path("pump", folder).mkdir()
    Path("pump/<b>.csv").rename(f"pump/{folder}/a.csv")
    assert main(["diagnose", "rig", "pump", *FACTS, *options, "--json", "o.json"]) == 0
    found = {r["name"]: r for r in json.loads(Path("o.json").read_text())["recordings"]}
    assert found[f"{folder}/a.csv"]["given_label"] == label


def test_reading_options_reach_the_recordings(folders, monkeypatch):
    def diagnose(source, target, **_):
        found.extend([source[0], next(target)])
        raise KeyboardInterrupt

    found, x = [], np.sin(np.arange(6000))
    monkeypatch.setattr("skxfer.cli._commands.diagnose", diagnose)
    np.savez("a.npz", fs=6000, x=x, y=-x, key=1.0 * (np.arange(6000) % 100 < 9))
    Path("b.csv").write_text("designation,balls\nFan,8\n")
    options = "--target-channel x+y --target-tachometer-channel key --target-pulses 2 --unit g "
    options += "--iso-group 2 --support rigid --bearings b.csv --target-bearing fan"
    main(["diagnose", "rig", "a.npz", *options.split()])
    source, target = found
    assert (source.unit, source.rpm, source.fault_orders) == ("g", None, None)
    assert (target.signal.shape, round(target.mean_rpm)) == ((6000, 2), 1800)
    assert (target.iso_group, target.support, target.fault_orders.approximate) == (2, "rigid", True)


def test_one_path_is_a_target_with_a_folder_for_each_machine(folders, monkeypatch):
    def diagnose(source, target, **_):
        found.extend([source, {(r.machine, r.label) for r in target}])
        raise KeyboardInterrupt

    found = []
    monkeypatch.setattr("skxfer.cli._commands.diagnose", diagnose)
    main(["diagnose", "."])
    assert found == [[], {("pump", None), *(("rig", label) for label in CLASSES)}]


def test_a_failed_write_leaves_every_earlier_file(folders, monkeypatch):
    Path("o.json").write_text(seal(f"{BLANK_SEAL} earlier"))
    write = Path.write_text

    def full_disk(path, text, **options):
        write(path, text[:9], **options)
        if "<html" in text:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full_disk)
    assert main(["diagnose", "rig", "pump", "--json", "o.json", "--report", "o.html"]) == 1
    assert Path("o.json").read_text().endswith("earlier")
    assert sorted(path.name for path in Path().iterdir()) == ["o.json", "pump", "rig"]


def test_a_missing_extra_is_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["demo", "--report", str(tmp_path / "o.html")]) == 1
    assert "'plot' extra" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        ("cwru", "load=0", "load=3"),
        ("uestc", "rpm=1000", "rpm=800"),
        ("hit", "rpm=1200", "rpm=600"),
    ],
)
def test_public_data_sets_in_one_command(data_folder, tmp_path, name, source, target):
    sides = [f"{name}:{data_folder / name},{side}" for side in (source, target)]
    assert main(["diagnose", *sides, "--json", str(tmp_path / "o.json")]) == 0
    found = json.loads((tmp_path / "o.json").read_text())["recordings"]
    assert [r["label"] for r in found] == [r["given_label"] for r in found]


def test_the_commands_in_the_docs_run(folders):
    save(simulate_fleet(2, 4))
    page = (Path(__file__).parents[1] / "docs" / "command-line.md").read_text("utf-8")
    commands = re.findall(r"^\$ skxfer (.*)", page, re.MULTILINE)
    assert [main(command.split()) for command in commands] == [0] * 5


def test_options_give_several_bearings_and_forcing_orders(folders):
    arguments = ["diagnose", "rig", "--bearing", "DE: 6205", "--bearing", "6203"]
    options = build_parser().parse_args([*arguments, "--forcing-orders", "vanes=5"])
    recording = read_source("rig", options)[0]
    assert (list(recording.bearings), recording.forcing_orders) == (["DE", "6203"], {"vanes": 5})


def test_a_source_whose_classes_hold_a_folder_named_normal(folders):
    for name, place in zip(
        CLASSES, ["good/normal", "good/x", "worn/normal", "worn/x"], strict=True
    ):
        Path("loads", place).mkdir(parents=True)
        Path("rig", name, "a.wav").rename(f"loads/{place}/a.wav")
    with pytest.warns(UserWarning, match="Each subfolder is taken for a class"):
        source = read_source("loads", build_parser().parse_args(["diagnose", "loads"]))
    assert [(r.label, r.machine) for r in source] == 2 * [("good", None)] + 2 * [("worn", None)]


def test_a_source_that_could_be_a_plant_is_read_as_classes():
    folder = str(Path(__file__).parent / "io/stored/format1/loads")
    source = read_source(folder, build_parser().parse_args(["diagnose", folder]))
    assert [recording.label for recording in source] == ["good", "good", "worn", "worn"]
