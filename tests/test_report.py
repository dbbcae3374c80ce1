import csv
import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from enum import Enum
from html import unescape

import numpy as np
import pytest

from skxfer import diagnose
from skxfer._utils.seal import is_intact_result
from skxfer.datasets import simulate_domain, simulate_fleet
from skxfer.report import to_csv, to_html, to_json, to_text

RELEASED = ["name", "label", "confidence", "baseline_label", "evidence", "given_label", "is_anchor"]
HOSTILE = '=<script>"{{ 1 }}\x1b[2J'


@pytest.fixture(scope="module")
def plant():
    """Five machines: fan-05 is unbalanced from June, and fan-02 has an outer fault from May."""
    return diagnose([], simulate_fleet(5, 7, faults={2: ("outer", 5), 5: ("unbalance", 6)}))


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("skxfer.report._figures.picture", lambda *_: "data:,")


def words(text):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", text)).split())


def test_the_page_lists_machines_worst_first_and_needs_no_other_file(plant):
    page = to_html(plant, inputs={"Source": "none", "Channel": "x+y+z"})
    assert re.findall(r'href="#case-\d">([\w-]+)', page) == [m.name for m in plant.machines]
    assert re.findall(r'href="#(.*?)"', page) == re.findall(r'id="(.*?)"', page)
    assert page.count("<polyline") == 5
    assert {link[:5] for link in re.findall(r'(?:src|href)="(.*?)"', page)} == {"data:", "#case"}
    assert "<script" not in page
    text, worst = words(page), plant.machines[0]
    assert "5 machines: 2 in alarm, 3 healthy." in text
    assert f"fan-05 unbalance In alarm since 2024-06-01, and rising. {worst.reason}" in text
    assert f"rpm used {worst.present.rpm:,.0f} rpm stated 1,480 Rate 12,000 Hz" in text
    assert "Channels H (g), V (g), A (g)" in text
    assert re.search(r"Source none .* Version skxfer \d", text)
    assert "transfer" not in text
    assert re.search(
        r"Written on \d{4}-\d\d-\d\d .*, from recordings of 2024-01-01 to 2024-07-01", text
    )
    assert "Trend of the velocity" in text
    assert "Velocity spectrum of channel V" in text


def test_the_page_and_the_text_stay_light(plant, no_pictures):
    ill = plant.machines[0].present
    history = [
        replace(ill, machine=f"m{i % 50}", time=ill.time + timedelta(hours=i)) for i in range(5000)
    ]
    fleet = replace(plant, recordings=history)
    assert len(to_text(fleet).splitlines()) < 200
    page = to_html(fleet)
    assert (page.count("<section"), len(page) < 150_000) == (30, True)
    assert "the worst 30 of the 50" in page
    assert page.count("<figcaption>Velocity spectrum") == 2 * 30
    page = to_html(replace(plant, recordings=[replace(v, machine=None) for v in history]))
    assert (page.count("<section"), len(page) < 250_000) == (30, True)
    assert "the first 300 of 5,000 recordings" in page


def test_released_fields_stay_and_new_ones_follow(plant):
    rows = list(csv.DictReader(to_csv(plant).splitlines()))
    last, verdict = rows[-1], plant.recordings[-1]
    assert list(last)[:7] == RELEASED
    assert [last[key] for key in ("machine", "time", "status", "is_doubtful", "reason")] == [
        *("fan-05", "2024-07-01 00:00:00", "alarm", "False", verdict.reason)
    ]
    assert float(last["rpm"]) == pytest.approx(verdict.rpm, abs=0.01)
    data = json.loads(to_json(plant))
    assert set(RELEASED) < set(data["recordings"][0])
    assert (data["transfer"], data["notes"], data["unreadable"]) == (None, [], [])
    assert data["recordings"][-1]["findings"][0]["part"] == "unbalance"


@pytest.mark.parametrize("write", [to_csv, to_json, to_html])
def test_each_file_is_sealed(plant, tmp_path, no_pictures, write):
    (path := tmp_path / "result").write_text(write(plant), "utf-8", newline="")
    assert is_intact_result(path)


def test_users_text_stays_text(plant, no_pictures):
    facts = dict.fromkeys(("name", "machine", "point", "label", "given_label", "reason"), HOSTILE)
    verdicts = [replace(plant.machines[0].present, **facts, channel_names=[HOSTILE, "b", "c"])]
    result, names = replace(plant, recordings=verdicts, notes=[HOSTILE]), {HOSTILE: HOSTILE}
    page = to_html(result, title=HOSTILE, inputs=names, unreadable=names)
    assert "<script" not in page
    assert HOSTILE in unescape(page)
    assert "\x1b" not in to_text(result)
    cells = [c for row in csv.reader(to_csv(result, unreadable=names).splitlines()) for c in row]
    assert (cells.count(HOSTILE), cells.count(f"'{HOSTILE}")) == (0, 8)


@pytest.mark.parametrize("write", [to_text, to_html])
def test_doubt_shows_and_no_alarm_is_hidden(plant, no_pictures, write):
    def said(*verdicts):
        return words(write(replace(plant, recordings=list(verdicts))))

    ill = plant.machines[0].present
    well = replace(plant.machines[-1].present, machine=ill.machine, time=datetime(2025, 1, 1))
    assert "79% (doubtful)" in said(replace(ill, confidence=0.799))
    assert "1,480 (stated)" in said(replace(ill, rpm=1480.0, evidence=None))
    assert "It had 1 earlier alarm on 2024-07-01." in said(ill, well)
    assert "1 machine: 1 in alarm" in said(replace(ill, time=None), well)
    assert "1 had no baseline" in said(replace(well, baselines={}))
    # Recordings that name no machine need not be of the same one.
    unnamed = said(replace(ill, machine=None), replace(well, machine=None))
    assert "2 recordings: 1 in alarm, 1 healthy." in unnamed


@pytest.mark.filterwarnings("error")
def test_recordings_that_lack_something_are_drawn():
    (outer,) = simulate_domain(["outer"], duration=1)
    lacking = [
        replace(outer, signal=np.zeros(12_000), time=datetime(2024, 1, 1, tzinfo=UTC)),
        replace(outer, signal=outer.signal[:40], time=datetime(2024, 1, 2)),
        replace(outer, rpm=None, fault_orders=None),
    ]
    result = diagnose([], lacking)
    page = to_html(result)
    assert "3 recordings: 1 with a warning, 2 not judged." in page
    assert page.count("<figcaption>Waveform") == 3
    assert "NaN" not in to_json(result)


@pytest.fixture(scope="module")
def points():
    """Two points on each machine. pump-01 has an outer fault at DE, and fan-02 was forgotten."""
    fleet = simulate_fleet(2, 7, faults={1: ("outer", 5)}, points=("DE", "NDE"))
    return diagnose([], [r for r in fleet if r.machine == "pump-01" or r.time.month < 5])


def test_each_point_is_shown_and_an_overdue_machine_flagged(points, no_pictures):
    text, page = to_text(points), words(to_html(points))
    assert re.search(r"(?m)^pump-01 +DE +outer .*\n(    .*\n)+? +NDE +from DE ", text)
    assert re.search(r"(?m)^fan-02 .* 2024-04-01 \(overdue\)$", text)
    assert "2 machines: 1 in alarm, 1 healthy. 1 is overdue." in text
    for part in ("pump-01 DE outer", "pump-01, NDE from DE", "fan-02 overdue"):
        assert part in page
    assert "pump-01 overdue" not in page


def test_programs_get_points_channels_and_bearings(points):
    data = json.loads(to_json(points))
    pump, fan = data["machines"]
    assert [(p["point"], p["source_point"]) for p in pump["points"]] == [
        ("DE", None),
        ("NDE", "DE"),
    ]
    assert (pump["point"], pump["is_overdue"], fan["is_overdue"]) == ("DE", False, True)
    first = data["recordings"][0]
    assert (first["point"], first["channels"][1]) == ("DE", {"name": "V", "unit": "g"})
    assert first["bearings"][0]["outer"] == pytest.approx(3.585, abs=1e-3)
    rows = [r for r in csv.DictReader(to_csv(points).splitlines()) if r["is_present"] == "True"]
    assert [(r["point"], r["machine_status"], r["channels"]) for r in rows] == [
        (point, status, "H+V+A") for status in ("alarm", "healthy") for point in ("DE", "NDE")
    ]
    assert rows[0]["bearings"] == "3.585 5.415 4.713 0.3983"


@pytest.mark.parametrize("write", [to_text, to_html])
def test_a_state_is_shown_and_not_only_its_recordings_verdict(plant, no_pictures, write):
    def said(**changes):
        verdicts = [replace(plant.machines[-1].present, **changes)]
        return words(write(replace(plant, recordings=verdicts)))

    assert "normal (warning)" in said(zone="C", status="warning")
    assert "1 machine: 1 with a warning" in said(zone="C", status="warning")
    assert "warning)" not in said(zone="B")
    assert re.search(
        r"-0\d (<\w+> )?rub .*1 in alarm|1 in alarm.*-0\d rub ", said(given_label="rub")
    )
    assert re.search(r"-0\d not judged", said(status="unjudged", label="unknown"))


@pytest.mark.parametrize(
    ("label", "written"),
    [(Enum("Fault", "WORN").WORN, "WORN"), (np.int64(2), 2), (np.str_("rub"), "rub")],
)
def test_labels_are_text_or_numbers_and_json_is_strict(plant, label, written):
    odd = replace(plant.machines[0].present, label=label, severity=np.inf, velocity_rms=np.nan)
    result = replace(plant, recordings=[odd])
    data = json.loads(to_json(result), parse_constant=pytest.fail)
    assert [data["machines"][0][key] for key in ("label", "severity")] == [written, None]
    assert next(csv.DictReader(to_csv(result).splitlines()))["label"] == str(written)
    assert f" {written} " in to_text(result)


def test_a_fault_in_the_baseline_is_refused():
    with pytest.raises(ValueError, match="after the 3 months"):
        simulate_fleet(faults={1: ("outer", 3)})
