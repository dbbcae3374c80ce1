import pickle
import warnings
import wave

import h5py
import nptdms
import numpy as np
import pytest
import pyuff
from numpy.testing import assert_allclose
from scipy.io import savemat, wavfile

from skxfer.io import ClippingWarning, _limits, read_recording


def save_mat73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            dataset = file.create_dataset(name, data=np.atleast_2d(value), compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_tdms(path, x, **properties):
    with nptdms.TdmsWriter(path) as writer:
        for part in np.split(x, 2):
            properties = {"wf_increment": 1 / 12_000} | properties
            writer.write_segment([nptdms.ChannelObject("Rig", "DE", part, properties)])


def save_uff(path, x, func_type=1, binary=0):
    record = {
        **dict.fromkeys(["rsp_node", "rsp_dir", "ref_node", "ref_dir"], 1),
        **{"type": 58, "func_type": func_type, "binary": binary, "id1": "DE"},
        **{"abscissa_spacing": 1, "abscissa_spec_data_type": 17 if func_type == 1 else 18},
        **{"ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0},
        **{"data": x, "x": np.arange(len(x)) / 12_000},
    }
    file = pyuff.UFF(str(path))
    (getattr(file, "write_datasets", None) or file.write_sets)(record, mode="add")


def save_lvm(path, x, starts=(0.0, 0.05), x_column=False):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\n"
    text += f"X_Columns\t{'One' if x_column else 'No'}\n***End_of_Header***\t\n"
    for start, part in zip(starts, np.split(x, len(starts)), strict=True):
        text += f"\t\nChannels\t1\t\nSamples\t{len(part)}\t\nTime\t10:00:{start:09.6f}\t\n"
        text += "X0\t0\t\nDelta_X\t8.333333E-5\t\n***End_of_Header***\t\t\nX_Value\tDE\tComment\n"
        for i, value in enumerate(part):
            text += f"{start + i / 12_000:.6f}" * x_column + f"\t{value:.6f}\n"
    path.write_text(text)


SAVERS = {
    "v4.mat": lambda path, x: savemat(path, {"x": x, "fs": 12_000}, format="4"),
    "v5.mat": lambda path, x: savemat(path, {"Fs": 12_000, "when": np.arange(6), "x": x}),
    "zipped.mat": lambda path, x: savemat(path, {"dt": 1 / 12e3, "x": x}, do_compression=True),
    "struct.mat": lambda path, x: savemat(path, {"run": {"SampleRate": 12e3, "acc": {"x": x}}}),
    "timed.mat": lambda path, x: savemat(path, {"x": x, "t": np.arange(len(x)) / 12_000}),
    "v73.mat": lambda path, x: save_mat73(path, {"x": x, "fs": 12_000.0}),
    "a.npz": lambda path, x: np.savez(path, x=x, fs_khz=12),
    "columns.npy": lambda path, x: np.save(path, np.c_[np.arange(len(x)) / 12_000, x]),
    "rows.npy": lambda path, x: np.save(path, np.array([np.arange(len(x)) / 12_000, x])),
    "A.WAV": lambda path, x: wavfile.write(path, 12_000, x),
    "a.tdms": save_tdms,
    "a.uff": save_uff,
    "binary.unv": lambda path, x: save_uff(path, x, binary=1),
    "a.lvm": save_lvm,
    "timed.lvm": lambda path, x: save_lvm(path, x, x_column=True),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_signal_and_its_rate(tmp_path, x, name):
    SAVERS[name](tmp_path / name, x)
    recording = read_recording(tmp_path / name, rpm=1480, label="inner")
    assert_allclose(recording.signal, x)
    assert (recording.sampling_rate, recording.rpm, recording.label) == (12_000, 1480, "inner")
    assert recording.name == str(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("share", [0.001, 0.3, 0.504, 0.9])
@pytest.mark.parametrize("name", SAVERS)
def test_a_truncated_file_is_refused(tmp_path, x, name, share):
    path = tmp_path / name
    SAVERS[name](path, x)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name}: .*truncated"):
        read_recording(path, sampling_rate=12_000)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_integer_wav_is_centred_and_scaled(tmp_path, x, width):
    counts = np.round(x / 5 * 2 ** (8 * width - 1)).astype("<i4") + 128 * (width == 1)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, width, 8000, 0, "NONE", ""))
        file.writeframes(counts.view("u1").reshape(-1, 4)[:, :width].tobytes())
    assert_allclose(read_recording(tmp_path / "a.wav").signal, x / 5, atol=2.0 ** -(8 * width))


def test_a_spectrum_is_not_taken_for_a_waveform(tmp_path, x):
    save_tdms(tmp_path / "a.tdms", x, wf_xname="Frequency")
    save_uff(tmp_path / "a.uff", x**2, func_type=2)
    for name in ("a.tdms", "a.uff"):
        with pytest.raises(ValueError, match="spectrum"):
            read_recording(tmp_path / name)
    save_uff(tmp_path / "a.uff", x)
    assert_allclose(read_recording(tmp_path / "a.uff").signal, x)


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_a_universal_file_may_have_any_line_ends(tmp_path, x, end):
    save_uff(path := tmp_path / "a.uff", x)
    path.write_bytes(path.read_bytes().replace(b"\n", end))
    assert_allclose(read_recording(path).signal, x)


def test_tdms_without_timing_needs_a_rate(tmp_path, x):
    save_tdms(tmp_path / "a.tdms", x, wf_increment=1.0)
    assert read_recording(tmp_path / "a.tdms", sampling_rate=500).sampling_rate == 500


def test_lvm_segments_with_a_pause_are_separate_channels(tmp_path, x):
    save_lvm(tmp_path / "a.lvm", x, starts=(0, 5))
    assert_allclose(read_recording(tmp_path / "a.lvm", channel="segment 2/DE").signal, x[600:])


@pytest.mark.parametrize("channel", ["Acc Y (g)", " acc y ", 1, "1", np.int64(1)])
def test_a_channel_is_chosen_by_name_or_position(tmp_path, x, channel):
    np.savez(tmp_path / "a.npz", index=np.arange(len(x)), **{"Acc X (g)": -x, "Acc Y (g)": x})
    recording = read_recording(tmp_path / "a.npz", sampling_rate=500, channel=channel)
    assert_allclose(recording.signal, x)


@pytest.mark.parametrize("channel", [None, "time", 2, -1, True, "acc"])
def test_a_missing_or_wrong_choice_lists_the_channels(tmp_path, x, channel):
    np.savez(tmp_path / "a.npz", time=np.arange(len(x)) / 500, de_acc=-x, fe_acc=x)
    with pytest.raises(ValueError, match="'de_acc', 'fe_acc'"):
        read_recording(tmp_path / "a.npz", channel=channel)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(0), "no signal"),
        (np.r_[np.sin(np.arange(99)), np.nan], "NaN or infinite"),
        (np.array([1.0, -1.0, 2.0]), "too short"),
        (np.arange(99) / 500, "only a time or index column"),
        (np.exp(1j * np.arange(99)), "real numbers"),
        (np.sin(np.arange(999)).reshape(3, 9, 37), "shape"),
    ],
)
def test_an_unusable_signal_names_the_file_and_the_cause(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=rf"a\.npy: .*{cause}"):
        read_recording(tmp_path / "a.npy", sampling_rate=500)


def test_a_missing_empty_or_unknown_file_is_named(tmp_path, write):
    with pytest.raises(FileNotFoundError, match=r"a\.csv: No such file"):
        read_recording(tmp_path / "a.csv")
    with pytest.raises(ValueError, match=r"a\.wav: The file is empty"):
        read_recording(write("", "a.wav"))
    with pytest.raises(ValueError, match=r"a\.sdf: .*Export it as one of \.csv"):
        read_recording(write("PK", "a.sdf"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path, x):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "a.npz", x=trap)
    save_lvm(tmp_path / "a.lvm", x)
    for name in ("b.npy", "b.npz", "a.lvm.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "a.npz", "b.npy", "b.npz"):
        with pytest.raises(ValueError, match="never loaded"):
            read_recording(tmp_path / name, sampling_rate=500)
    read_recording(tmp_path / "a.lvm")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.npz", np.savez_compressed),
        ("a.mat", lambda path, x: savemat(path, {"s": {"x": x}}, do_compression=True)),
        ("a.mat", lambda path, x: save_mat73(path, {"x": x})),
    ],
)
def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch, name, save):
    monkeypatch.setattr(_limits, "MAX_BYTES", 100_000)
    save(tmp_path / name, np.zeros(100_000))
    with pytest.raises(ValueError, match=r"(T|Unpacked, t)he file takes .* past the limit"):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("limits", [(-2, 2), (None, 2), (-2, None)])
def test_clipping_is_reported(tmp_path, x, limits):
    clipped = x.clip(*limits)
    np.save(tmp_path / "a.npy", clipped)
    with pytest.warns(ClippingWarning, match=rf"a\.npy: .* {np.sum(clipped != x)} of 1200"):
        read_recording(tmp_path / "a.npy", sampling_rate=500)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("levels", [2, 8, 128, 1e15])
@pytest.mark.parametrize("period", [None, 4, 120, 997.3])
def test_quantised_noise_and_tones_are_not_clipped(tmp_path, levels, period):
    noise = np.random.default_rng(0).normal(size=50_000)
    signal = np.sin(2 * np.pi * np.arange(50_000) / period) if period else noise
    np.save(tmp_path / "a.npy", np.round(signal * levels))
    read_recording(tmp_path / "a.npy", sampling_rate=500)


@pytest.mark.parametrize(
    ("name", "channel", "rate", "n_samples", "first"),
    [
        ("H99.csv", "accY", 1000, 5000, 0.971007),
        ("short.lvm", "Response", 25_600, 10, 1.204792),
        ("long_single_header_multi_ch.lvm", "m_1", 1024, 16_384, 0.234571),
        ("raw1.tdms", "First Channel", 50_000, 2000, -0.184027),
        ("Sample_UFF58b_bin.uff", None, 65_536, 79_292, -0.014755),
        ("time-history-not-all-columns-filled.uff", None, 20_000, 13, -3.81956),
    ],
)
def test_real_exports_are_read(data_folder, name, channel, rate, n_samples, first):
    with warnings.catch_warnings(action="ignore", category=ClippingWarning):
        recording = read_recording(data_folder / "formats" / name, channel=channel)
    assert (recording.sampling_rate, len(recording.signal)) == (rate, n_samples)
    assert recording.signal[0] == pytest.approx(first, abs=1e-6)
