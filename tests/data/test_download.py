import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from custom_nets import InputError
from custom_nets.archives import unpack
from custom_nets.data.layouts import find_cases
from tests.support import dermseg

CONTENT = os.urandom(300_000)


def archive(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        zipped.writestr(zipfile.ZipInfo(member), CONTENT)
    return buffer.getvalue()


@pytest.fixture
def mirror():
    """Serves ISIC 2016's archives, and hangs up halfway through the first request."""
    starts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix("/2016/").removesuffix(".zip")
            file = f"ISIC_{'Test' in name:d}" + ("_Segmentation.png" if "GroundTruth" in name else ".jpg")
            starts.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
            body = archive(f"{name}/{file}")[starts[-1] :]
            self.send_response(206 if starts[-1] else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if len(starts) == 1 else body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", starts
        server.shutdown()


def test_a_broken_download_resumes_and_gives_a_data_set(mirror, tmp_path):
    address, starts = mirror
    command = ("data", "download", "isic2016", "-o", tmp_path, "--mirror", address)
    assert "again to resume" in dermseg(*command, ok=False).stderr
    assert "CC0" in dermseg(*command).stdout
    dermseg(*command)
    assert [start > 0 for start in starts] == [False, True, False, False, False]
    assert {(case.split, case.photo.read_bytes()) for case in find_cases(tmp_path)} == {
        ("train", CONTENT),
        ("test", CONTENT),
    }


def test_a_zip_cannot_write_outside_its_folder(tmp_path):
    (tmp_path / "bad.zip").write_bytes(archive("../../escaped"))
    with pytest.raises(InputError, match="points outside"):
        unpack(tmp_path / "bad.zip", tmp_path / "a" / "b")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["bad.zip"]
