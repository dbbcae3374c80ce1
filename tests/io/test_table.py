import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skxfer.io import read_recording

pytestmark = pytest.mark.filterwarnings("error")


def rows(x, form="{t:.6f},{v:.5f}", rate=12_000):
    return "".join(form.format(i=i, t=i / rate, v=v) + "\n" for i, v in enumerate(x))


def table(x):
    return "Time (s),Acc (m/s²)\n" + rows(x)


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVES = {
    "plain": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: european(text).replace(";", "\t"),
    "spaces": lambda text: text.replace(",", "   ").replace("\n", "\n  "),
    "spaces and decimal commas": lambda text: european(text).replace(";", " "),
    "spaces and blank rows": lambda text: text.replace(",", "  ").replace("\n", "\n\n"),
    "spaces and a footer": lambda text: text.replace(",", "  ") + "End of data\n",
    "padded": lambda text: text.replace(",", " , "),
    "bars": lambda text: text.replace(",", "|"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "rows of delimiters": lambda text: ",\n" + text.replace("\n", "\n,\n", 3) + ",\n",
    "no last newline": str.rstrip,
    "trailing delimiters": lambda text: text.replace("\n", ",\n"),
    "title rows": lambda text: 'Pump 3, "drive end\nDate,2024-03-05 10:00\nSamples,1200\n\n' + text,
    "footer": lambda text: text + "\nEnd of data\n",
    "commented header": lambda text: "# made by a logger\n# " + text,
    "sep line": lambda text: "sep=;\n" + european(text),
    "no header": lambda text: text.partition("\n")[2],
    "units row": lambda text: "Time,Acc\ns,m/s²\n" + text.partition("\n")[2],
    "quoted": lambda t: '"' + european(t).replace(";", '","').replace("\n", '"\n"')[:-1],
    "typographic minus": lambda text: text.replace("-", "−"),
    "text column": lambda text: text.replace("\n", ",running fine\n"),
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_every_save_gives_the_same_signal(write, x, save):
    recording = read_recording(write(save(table(x))))
    assert_allclose(recording.signal, x)
    assert recording.sampling_rate == 12_000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_keeps_names_and_units(write, x, encoding):
    text = "Zeit [µs]\tLüfter\tMotor\r\n" + rows(x, "{i}00\t{v}\t1{i}.5")
    recording = read_recording(write(text, "PUMP.TXT", encoding), channel="lüfter")
    assert_allclose(recording.signal, x)
    assert recording.sampling_rate == 10_000


@pytest.mark.parametrize("header", ["", "Acc X, g\n"])
@pytest.mark.parametrize("mark", ".,")
def test_a_single_column_is_one_channel(write, x, header, mark):
    path = write(header + rows(x, "{v}").replace(".", mark))
    assert_allclose(read_recording(path, sampling_rate=1000).signal, x)


@pytest.mark.parametrize("header", ["", "n,counts\n"])
def test_an_index_and_counts_are_not_a_decimal_comma(write, x, header):
    counts = (2048 + 300 * x).astype(int)
    path = write(header + rows(counts, "{i},{v}"))
    assert_allclose(read_recording(path, sampling_rate=1000).signal, counts)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_default_headings_of_a_data_frame_are_no_sample(tmp_path, x, index, width):
    pd.DataFrame(np.c_[x, -x, 2 * x][:, :width]).to_csv(tmp_path / "a.csv", index=index)
    assert_allclose(read_recording(tmp_path / "a.csv", sampling_rate=1000, channel=0).signal, x)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_digit_grouping_is_read(write, x, marks):
    text = rows(x * 10_000, "{i};{v:,.1f}").translate(str.maketrans(",.", marks))
    assert_allclose(read_recording(write(text), sampling_rate=1000).signal, x * 10_000)


def test_grouping_that_could_be_decimals_is_refused(write, x):
    path = write(rows((x * 3000).astype(int), "{i};{v:,}"))
    with pytest.raises(ValueError, match="could mark decimals or thousands"):
        read_recording(path, sampling_rate=1000)


def test_decimal_commas_between_commas_are_refused(write, x):
    with pytest.raises(ValueError, match="save with semicolons"):
        read_recording(write(table(x).replace(".", ",")))


@pytest.mark.parametrize(
    "line", ["Sample rate: 25600 Hz", "# fs=25600", "Sampling Frequency (kHz);25,6", "Fs 25.6 kS/s"]
)
def test_rate_comes_from_a_title_row(write, x, line):
    assert read_recording(write(f"{line}\nacc\n" + rows(x, "{v}"))).sampling_rate == 25_600


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%d/%m/%Y %I:%M:%S.%f %p",
        "%d %b %Y %H:%M:%S.%f",
        "%H:%M:%S.%f",
        "%M:%S.%f",
    ],
)
@pytest.mark.parametrize("start", ["2024-03-05 23:59:59.9", "2024-03-05 12:59:59.9"])
def test_rate_comes_from_timestamps_when_the_clock_starts_again(write, x, form, start):
    stamps = pd.date_range(start, periods=len(x), freq="500us").strftime(form)
    recording = read_recording(write(pd.DataFrame({"when": stamps, "a": x}).to_csv(index=False)))
    assert recording.sampling_rate == 2000
    assert_allclose(recording.signal, x)


def test_minutes_and_seconds_are_not_read_as_hours_and_minutes(write, x):
    text = "".join(f"10:{i // 200:02},{v}\n" for i, v in enumerate(x))
    assert read_recording(write(text), sampling_rate=200).sampling_rate == 200


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "#DIV/0!", "overload", "1.2.3"])
@pytest.mark.parametrize("line", [2, 1100])
def test_a_bad_cell_is_refused_with_its_line(write, x, cell, line):
    lines = table(x).split("\n")
    lines[line - 1] = f"{lines[line - 1].partition(',')[0]},{cell}"
    with pytest.raises(ValueError, match=rf"pump\.csv: Line {line} .*'Acc"):
        read_recording(write("\n".join(lines)))


@pytest.mark.parametrize("cell", ["NaN", "about 0.12345", "(0.12345)"])
def test_a_bad_first_sample_is_not_taken_for_the_header(write, x, cell):
    with pytest.raises(ValueError, match="Line 2 has"):
        read_recording(write(f"acc\n{cell}\n" + rows(x, "{v:.5f}")), sampling_rate=1000)


def test_a_bad_cell_in_another_channel_does_no_harm(write, x):
    text = "a,b\n" + rows(x, "{v},{v}") + "0.5,n/a\n"
    assert len(read_recording(write(text), sampling_rate=1000, channel="a").signal) == len(x) + 1


@pytest.mark.parametrize("cut", [2, 6, 9, 12])
def test_a_cut_off_last_row_is_refused(write, x, cut):
    with pytest.raises(ValueError, match="truncated"):
        read_recording(write(table(x)[:-cut]))


def test_a_stray_quote_that_joins_rows_is_refused(write, x):
    with pytest.raises(ValueError, match="Line 2 has a stray quote"):
        read_recording(write('t,a\n0,0.5,"\n",1,2\n' + rows(x)))


def test_a_cut_off_exponent_is_no_spike(write, x):
    with pytest.raises(ValueError, match="truncated"):
        read_recording(write(rows(x / 1e4, "{v:.4e}")[:-5]), sampling_rate=1000)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text + "Total,55.1\n", "Line 1202 has 'Total'"),
        (lambda text: text + text, "Line 1202 has 'Acc|Line 1202 has 'n'"),
        (lambda text: text.replace("\n1100,", "\n1100,0,"), "Line 1102 has more cells"),
        (lambda text: text.replace("\n1100,", "\n1100,0,0,0,"), "Line 1102 has more cells"),
        (lambda text: text.replace("\n1199,", "\n1300,"), "jumps from 1198 to 1300"),
        (lambda text: text.replace("\n", ","), "one row a sample"),
        (lambda text: text.replace("n,", "Frequency (Hz),"), "spectrum"),
        (lambda text: "n,Acc\n", "no numbers"),
        (lambda text: "\0" * 99, "not text"),
    ],
)
def test_a_table_that_is_not_one_recording_is_refused(write, x, edit, message):
    with pytest.raises(ValueError, match=message):
        read_recording(write(edit("n,Acc\n" + rows(x, "{i},{v}"))), sampling_rate=1000)
