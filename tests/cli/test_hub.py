"""hf:OWNER/NAME, against a hub on this machine that can be told to fail."""

import hashlib
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest

pytestmark = pytest.mark.sanitized

COMMIT = "c0" * 20
MODEL = Path(__file__).resolve().parents[1] / "stored/model_v1"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        server, name = self.server, self.path.rsplit("/", 1)[-1]
        server.requests.append((self.command, name, self.headers["Authorization"], self.headers["Range"]))
        fault = server.faults.pop(0) if server.faults and self.command == "GET" else None
        if self.path.startswith("/old/name/"):
            return self.answer(307, {"Location": self.path.replace("/old/name/", "/me/tables/")})
        if server.refusals:
            return self.answer(*server.refusals.pop(0))
        if self.path.startswith("/me/") and self.path.split("/")[4:-1] not in [
            ["main"],
            [server.commit],
            ["refs%2Fpr%2F7"],
        ]:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if name not in server.files or not self.path.startswith(("/me/tables/resolve/", "/store/")):
            return self.answer(404, {})
        body = server.files[name]
        etag = f'"{server.etag or hashlib.sha256(body).hexdigest()}"'
        headers = {"X-Repo-Commit": server.commit, "ETag": etag}
        if server.store and name.startswith(("model", "pytorch")):
            link = {"X-Linked-Etag": etag, "X-Linked-Size": len(body), "Location": f"{server.store.url}/store/{name}"}
            return self.answer(302, headers | link | {"ETag": "other"})
        if fault == "busy":
            return self.answer(503, {"Retry-After": 0}, b"busy")
        first = int(self.headers["Range"][6:-1]) if self.headers["Range"] and fault != "no ranges" else 0
        if first:
            headers["Content-Range"] = f"bytes {first}-{len(body) - 1}/{len(body)}"
        if fault == "wrong":
            body = body[:-4] + b"oops"
        if fault == "cut":
            headers["Content-Length"] = len(body) - first
        return self.answer(
            206 if first else 200, headers, body[first : first + 999 if fault in ("cut", "short") else None]
        )

    do_HEAD = do_GET


class Server(ThreadingHTTPServer):
    def __init__(self, files, store=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.store, self.commit, self.etag, self.requests, self.faults = files, store, COMMIT, None, [], []
        self.refusals = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """A client may hang up."""

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Weights lie on a second server, as on the real hub."""
    served = {name: (MODEL / name).read_bytes() for name in ["config.json", "model.safetensors"]}
    served["preprocessor_config.json"] = b"{}"  # without one, each call would ask for it again
    server = Server(served, Server(served))
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.cache = tmp_path / "home/hub"
    server.weights = server.cache / f"models--me--tables/snapshots/{COMMIT}/model.safetensors"
    yield server
    server.stop()
    server.store.stop()


@pytest.fixture
def predict(few_tables):
    return lambda name="hf:me/tables": ["predict", "--model", name, min((few_tables / "images").iterdir())]


def test_downloads_once_into_the_cache_that_the_hub_client_reads(detr, hub, predict, monkeypatch):
    expected = detr(*predict(MODEL), "--threshold", 0).stdout
    assert "table row" in expected
    assert detr(*predict(), "--threshold", 0).stdout == expected
    found = huggingface_hub.hf_hub_download("me/tables", hub.weights.name, cache_dir=hub.cache, local_files_only=True)
    assert found == str(hub.weights)
    assert not huggingface_hub.scan_cache_dir(hub.cache).warnings

    hub.requests.clear()
    detr(*predict())
    assert [request[:2] for request in hub.requests] == [("HEAD", "config.json")]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    detr(*predict(f"hf:me/tables@{COMMIT}"))
    assert "HF_HUB_OFFLINE" in detr.error(*predict("hf:me/other"))
    assert len(hub.requests) == 1


def test_uses_what_the_hub_client_downloaded(detr, hub, predict, monkeypatch):
    for name in hub.files:
        huggingface_hub.hf_hub_download("me/tables", name, cache_dir=hub.cache, endpoint=hub.url, token=False)
    monkeypatch.setenv("HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setenv("HF_HOME", str(hub.cache / "elsewhere"))
    hub.store.requests.clear()
    detr(*predict())
    assert hub.store.requests == []


def test_the_token_goes_to_the_endpoint_alone(detr, hub, predict, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    assert "hf_secret" not in detr(*predict("hf:old/name")).stderr
    assert {request[2] for request in hub.requests} == {"Bearer hf_secret"}
    assert {request[2] for request in hub.store.requests} == {None}


@pytest.mark.parametrize("faults", [["busy", "cut", "cut"], ["cut", "no ranges"], ["short"], ["wrong"]])
def test_survives_a_bad_connection(detr, hub, predict, faults):
    hub.store.faults = list(faults)
    assert "Trying again" in detr(*predict()).stderr
    assert hub.weights.read_bytes() == hub.files["model.safetensors"]
    assert faults[0] != "busy" or hub.store.requests[-1][3] == "bytes=1998-"


def test_a_failed_download_leaves_no_model_and_is_continued(detr, hub, predict):
    hub.store.faults = ["cut"] + ["busy"] * 4
    assert "503" in detr.error(*predict())
    assert not hub.weights.exists()
    detr(*predict())
    assert hub.store.requests[-1][3] == "bytes=999-"


def test_two_processes_share_one_download(detr, hub, predict):
    processes = [subprocess.Popen(detr.command(*predict()), stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(hub.store.requests) == 1


def test_a_wrong_checksum_leaves_no_model(detr, hub, predict):
    hub.store.faults = ["wrong"] * 5
    assert "SHA-256" in detr.error(*predict())
    assert not hub.weights.exists()


def test_a_pull_request_is_a_revision(detr, hub, predict):
    detr(*predict("hf:me/tables@refs/pr/7"))
    options = {"revision": "refs/pr/7", "cache_dir": hub.cache, "local_files_only": True}
    assert huggingface_hub.hf_hub_download("me/tables", hub.weights.name, **options) == str(hub.weights)
    assert "no such branch" in detr.error(*predict("hf:me/tables@refs/pr/8"))


def test_the_hubs_reasons_and_rate_limit_are_heeded(detr, hub, predict):
    hub.refusals = [(403, {"X-Error-Code": "GatedRepo", "X-Error-Message": "You are not in the list"})]
    message = detr.error(*predict())
    assert "is gated" in message
    assert "not in the list" in message
    hub.refusals = [(429, {"RateLimit": '"resolvers";r=0;t=1'}), (503, {"RateLimit": '"resolvers";r=9;t=200'})]
    assert re.findall("again in (.*) s", detr(*predict()).stderr) == ["1", "0.5"]


def test_what_another_process_left_half_written_spoils_nothing(detr, hub, predict):
    blobs = hub.cache / "models--me--tables/blobs"
    blobs.mkdir(parents=True)
    (blobs / f"{hashlib.sha256(hub.files['model.safetensors']).hexdigest()}.incomplete").write_text("another's bytes")
    detr(*predict())
    assert hub.weights.read_bytes() == hub.files["model.safetensors"]
    assert not list(blobs.glob("*.incomplete"))


def test_a_new_commit_is_fetched_and_an_absent_hub_leaves_the_cached_one(detr, hub, predict):
    detr(*predict())
    hub.commit = "d1" * 20
    detr(*predict())
    assert (hub.cache / "models--me--tables/refs/main").read_text() == hub.commit
    assert len(hub.store.requests) == 1
    hub.files.clear()
    assert "cached copy" in detr(*predict()).stderr


def test_bad_names_and_answers_get_clear_errors(detr, hub, predict):
    assert "HF_TOKEN" in detr.error(*predict("hf:me/absent"))
    for name in ["hf:", "hf:tables", "hf:../x", "hf:a/b/c", "hf:a/b@../c"]:
        assert "OWNER/NAME" in detr.error(*predict(name))
    hub.etag = "../../outside"
    assert "ETag" in detr.error(*predict())
    hub.etag = None
    del hub.files["model.safetensors"]
    assert "pytorch_model.bin" in detr.error(*predict())
