import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image, ImageDraw
from pydicom.uid import VLPhotographicImageStorage
from scipy import ndimage

from custom_nets import Segmenter
from custom_nets.data.layouts import find_cases
from custom_nets.label.environment import label_environment, python_of
from custom_nets.networks.bundle import Bundle
from tests.clinical import PATIENT, PIXELS, write_dicom, write_nifti
from tests.support import MODELS, SAMPLE, drawn, overlap, png, save

pytestmark = pytest.mark.xdist_group("label")


@pytest.fixture(scope="module", autouse=True)
def _kept_environment(cache, pytestconfig):
    """MONAI Label's environment outlives the tests' fresh cache."""
    cache.mkdir(exist_ok=True)
    (cache / "label").symlink_to(pytestconfig.cache.mkdir("label"))


class Client:
    def __init__(self, process, address):
        self.process, self.address = process, address

    def __getattr__(self, name):
        def call(*arguments):
            print(json.dumps([name, arguments], default=str), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
            if "error" in answer:
                raise RuntimeError(answer["error"])
            return answer["value"]

        return call

    def wait_for_training(self):
        wait_until(lambda: self.train_status(False)["status"] in ("DONE", "ERROR"))
        assert self.train_status(False)["status"] == "DONE", self.train_status(False)["details"]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


@contextmanager
def serving(studies, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    python, address = python_of(label_environment()), f"http://127.0.0.1:{port}"
    server = subprocess.Popen(
        [sys.executable, "-m", "custom_nets.cli", "label", studies, "--port", str(port), *options],
        start_new_session=True,
    )

    def is_up():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        session = [python, Path(__file__).with_name("client_session.py"), address, studies.parent]
        with subprocess.Popen(session, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            wait_until(is_up)
            yield Client(process, address)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture
def studies(tmp_path):
    for seed in range(8):
        save(tmp_path / "studies" / f"p{seed}.jpg", drawn(seed, (180, 260))[0], dpi=(254, 254))
    return tmp_path / "studies"


def grown(seed):
    return ndimage.binary_dilation(drawn(seed, (180, 260))[1], iterations=8)


def test_the_whole_annotation_loop(studies, tmp_path, segmenter):
    turned, tags = studies / "ward 2" / "turned.v1.JPG", Image.Exif()
    tags[274] = 6
    turned.parent.mkdir()
    Image.open(SAMPLE).transpose(Image.Transpose.ROTATE_90).save(turned, exif=tags)
    save(studies / "twin.bmp", drawn(20)[0]), save(studies / "twin.png", drawn(21)[0][..., 0])
    photos = {f"p{seed}": studies / f"p{seed}.jpg" for seed in range(8)}
    photos |= {"ward 2/turned.v1": turned, "twin.bmp": studies / "twin.bmp", "twin.png": studies / "twin.png"}
    expected, shipped = (
        {name: segmenter(path) for name, path in photos.items()},
        Bundle.find("skinformer").weights_digest,
    )
    by_quality = sorted(photos, key=lambda name: expected[name].expected_jaccard or 2)

    with serving(studies) as client:
        assert set(client.info()["models"]) == set(MODELS)
        assert set(client.datastore()["objects"]) == set(photos)
        assert client.next_sample("lowest_expected_quality", {})["id"] == by_quality[0]
        for name, result in expected.items():
            np.testing.assert_array_equal(png(client.infer("skinformer", name, {})[0]), result.mask)
        np.testing.assert_array_equal(
            png(client.infer("mha_unet", "p0", {})[0]), Segmenter("mha_unet")(photos["p0"]).mask
        )

        # 3D Slicer opens the photo with ITK, and asks for a volume.
        for name, extension in [("p1", ".nrrd"), ("ward 2/turned.v1", ".nii.gz")]:
            shown = requests.get(f"{client.address}/datastore/image/info", {"image": name}).json()["path"]
            photo = client.read_volume(shown, tmp_path / "photo.png")
            file, _ = client.infer("skinformer", name, {"result_extension": extension, "result_dtype": "uint8"})
            volume = client.read_volume(file, tmp_path / "volume.png")
            assert volume == {
                "size": [*photo["size"], 1],
                "spacing": pytest.approx(photo["spacing"]),
                "type": "8-bit unsigned integer",
            }
            np.testing.assert_array_equal(png(tmp_path / "volume.png"), expected[name].mask)

        # CVAT uploads the photo, and reads contours.
        _, answer = client.infer("skinformer", "", {"output": "json"}, None, SAMPLE)
        (contour,) = answer["annotations"][0]["annotation"]["elements"][0]["contours"]
        canvas = Image.new("1", Image.open(SAMPLE).size)
        ImageDraw.Draw(canvas).polygon(np.ravel(contour).tolist(), 1)
        assert overlap(np.asarray(canvas), segmenter(SAMPLE).mask) > 0.98

        for headers in [{"Origin": "https://example.org"}, {"Host": "example.org"}, {"Sec-Fetch-Site": "cross-site"}]:
            assert requests.get(f"{client.address}/info/", headers=headers).status_code == 403
        with pytest.raises(RuntimeError, match=r"400.*must have its photo's size"):
            client.save_label("p0", save(tmp_path / "small.png", drawn(0)[1]))
        with pytest.raises(RuntimeError, match="never overwritten"):
            client.upload_image(SAMPLE, "p0")

        for seed in range(8):
            label = save(tmp_path / "label.png", grown(seed))
            if seed % 3:
                client.write_volume(label, label := tmp_path / ("label.nii.gz" if seed % 3 == 1 else "label.nrrd"))
            client.save_label(f"p{seed}", label)
        assert client.next_sample("lowest_expected_quality", {})["id"] == next(n for n in by_quality if n[0] != "p")
        client.train_start("skinformer", {"max_epochs": 25})
        wait_until((studies / ".dermseg-label/skinformer/round-001/bundle/training/last.pt").exists)

    with serving(studies) as client:  # The first server was killed in the middle of training.
        client.wait_for_training()
        (scores,) = client.info()["train_stats"]["skinformer"]["history"]
        assert scores["served"]
        assert scores["after"] > scores["before"]
        tuned = png(client.infer("skinformer", "p0", {})[0])
        assert overlap(tuned, grown(0)) > overlap(expected["p0"].mask, grown(0))
    assert Bundle.find("skinformer").weights_digest == shipped
    assert [overlap(png(case.mask), grown(seed)) for seed, case in enumerate(find_cases(studies))] == [1] * 8


def test_a_clinical_files_mask_lies_on_it_and_comes_back_as_the_same_label(tmp_path, segmenter):
    (studies := tmp_path / "studies").mkdir()
    photos = {"a": studies / "a.dcm", "b": write_nifti(studies / "b.nii.gz", PIXELS[..., 1].T)}
    photos |= {"c": studies / "c.dcm", "d": write_nifti(studies / "d.nii", PIXELS.transpose(1, 0, 2))}
    write_dicom(photos["a"], "YBR_FULL")
    write_dicom(photos["c"], SOPClassUID=VLPhotographicImageStorage)
    with serving(studies) as client:
        assert set(client.datastore()["objects"]) == set(photos)
        for name, path in photos.items():
            expected = segmenter(path).mask
            shown = requests.get(f"{client.address}/datastore/image/info", {"image": name}).json()["path"]
            assert (Path(shown) == path) == (name != "a")  # ITK cannot open that DICOM class.
            np.testing.assert_array_equal(png(client.infer("skinformer", name, {})[0]), expected)
            for extension in (".nrrd", ".nii.gz"):
                file, answer = client.infer("skinformer", name, {"result_extension": extension})
                assert PATIENT not in json.dumps([answer, client.datastore()])
                assert client.corners(file) == pytest.approx(client.corners(shown), abs=1e-3)
                client.save_label(name, file)
                np.testing.assert_array_equal(png(studies / "labels/final" / f"{name}.png"), expected)


def test_both_bundles_infer_and_train_in_the_stock_app(studies, tmp_path):
    shutil.copy(SAMPLE, studies / "real.jpg")
    for seed in range(8):
        save(studies / "labels/final" / f"p{seed}.png", grown(seed))
    with serving(studies, "--stock-app") as client:
        for model in MODELS:
            before = png(client.infer(model, "real", {})[0])
            assert overlap(before, Segmenter(model)(SAMPLE).mask) > 0.999
            client.train_start(model, {"max_epochs": 2})
            client.wait_for_training()
            after, tuned = png(client.infer(model, "real", {})[0]), studies / ".dermseg-label/monaibundle/model" / model
            assert overlap(after, Segmenter(tuned, runtime="torch")(SAMPLE).mask) > 0.999 > overlap(after, before)
