"""Requests to a real MONAI Label server, each for a full-size photo."""

import io
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from PIL import Image

from benchmarks.peers.label_bundle import write_stock_bundle
from benchmarks.timing import DERMSEG, PEER_ENVIRONMENT, Data, Row, Work, large_photos
from custom_nets.label.launch import STATE

COUNT = 10


def rows(data: Data) -> Iterator[Row]:
    ours = large_photos(data.full_size, data.scratch / "ours", COUNT)
    theirs = shutil.copytree(ours, data.scratch / "theirs")
    write_stock_bundle(theirs / STATE / "monaibundle" / "model" / "skinformer")  # In place of our bundle.
    peer = PEER_ENVIRONMENT | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with serving(ours, [], {}) as ask_ours, serving(theirs, ["--stock-app"], peer) as ask_theirs:
        yield Row(f"{COUNT} MONAI Label requests", "The stock app with the stock chain", ask_ours, ask_theirs)


@contextmanager
def serving(studies: Path, options: list[str], environment: dict[str, str]) -> Iterator[Work]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sizes = {path.stem: Image.open(path).size for path in studies.glob("*.jpg")}

    def ask() -> None:
        for name, size in sizes.items():
            answer = requests.post(
                f"http://127.0.0.1:{port}/infer/skinformer", params={"image": name, "output": "image"}
            )
            answer.raise_for_status()
            assert Image.open(io.BytesIO(answer.content)).size == size  # A failure often comes with status 200.

    command = [sys.executable, *DERMSEG, "label", str(studies), "--port", str(port), *options]
    log = studies.with_suffix(".log")
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=os.environ | environment, stdout=file, stderr=file) as server,
    ):
        try:
            while not listening(port):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.5)
            yield ask
        finally:
            server.kill()


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
