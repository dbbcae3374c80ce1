import hashlib
import io
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from scipy.io import savemat

from skxfer.datasets import fetch_cwru, load_cwru
from skxfer.datasets._public import CWRU_FILES

BY_NUMBER = {record.number: record for record in CWRU_FILES}
SHA256 = {record.number: record.sha256 for record in CWRU_FILES if record.sha256}
SELECTION = {"load": 0, "size": 14, "position": 6}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(self.server.damage.get(self.path, bytes)(body))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between retries
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.damage = {}, [], {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        for number in (97, 169, 185, 197):
            savemat(file := io.BytesIO(), {f"X{number:03}_DE_time": np.sin(np.arange(500))})
            server.files[f"/{number}.mat"] = file.getvalue()
            digest = hashlib.sha256(file.getvalue()).hexdigest()
            monkeypatch.setattr(BY_NUMBER[number], "sha256", digest)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_files_are_downloaded_once_with_progress(server, tmp_path, capsys):
    for _ in range(2):
        folder = fetch_cwru(tmp_path / "cache", url=server.url, **SELECTION)
    assert server.asked == list(server.files)
    assert [r.label for r in load_cwru(folder)] == ["normal", "inner", "ball", "outer"]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage", [lambda body: body[:999], lambda body: body[::-1]], ids=["interrupted", "wrong hash"]
)
def test_a_bad_download_leaves_nothing_and_the_next_call_carries_on(server, tmp_path, damage):
    server.damage["/169.mat"] = damage
    with pytest.raises((OSError, ValueError), match=r"Could not download .*/169\.mat"):
        fetch_cwru(tmp_path, url=server.url, progress=False, **SELECTION)
    assert [path.name for path in tmp_path.iterdir()] == ["97.mat"]
    server.damage.clear()
    assert len(load_cwru(fetch_cwru(tmp_path, url=server.url, progress=False, **SELECTION))) == 4
    assert server.asked.count("/97.mat") == 1


def test_every_record_has_one_number_and_all_but_the_loaded_48_khz_faults_a_hash():
    assert len({record.number for record in CWRU_FILES}) == len(CWRU_FILES) == len(SHA256) + 39
    assert {r.number for r in CWRU_FILES if r.sampling_rate != 48_000 or not r.load} == set(SHA256)


def test_a_download_without_a_hash_is_kept_only_if_it_reads(server, tmp_path):
    for number in (98, 175, 190, 202):
        server.files[f"/{number}.mat"] = server.files["/97.mat"]
    (tmp_path / "98.mat").write_bytes(server.files["/98.mat"])
    selection = SELECTION | {"load": 1, "sampling_rate": 48_000}
    server.damage["/175.mat"] = lambda body: b"<html>Moved</html>".ljust(len(body))
    with pytest.raises(ValueError, match=r"Could not download .*/175\.mat"):
        fetch_cwru(tmp_path, url=server.url, progress=False, **selection)
    assert [path.name for path in tmp_path.iterdir()] == ["98.mat"]
    server.damage.clear()
    fetch_cwru(tmp_path, url=server.url, progress=False, **selection)
    assert [(r.label, r.sampling_rate, r.rpm) for r in load_cwru(tmp_path, **selection)] == [
        (label, 48_000, 1772) for label in ("normal", "inner", "ball", "outer")
    ]


def test_the_hashes_are_those_of_the_real_files(data_folder):
    for number in (97, 105, 174, 270, 3001):
        contents = (data_folder / "cwru" / f"{number}.mat").read_bytes()
        assert hashlib.sha256(contents).hexdigest() == SHA256[number]
