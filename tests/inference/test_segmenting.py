import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from custom_nets import InputError, Segmenter
from custom_nets.data.layouts import find_cases
from custom_nets.files import exclusive
from custom_nets.inference.batch import segment_photos
from custom_nets.networks.bundle import Bundle
from custom_nets.reports.results import Options
from tests.support import (
    ISIC2016,
    SAMPLE,
    SAMPLES,
    config,
    dermseg,
    drawn,
    needs_real_data,
    overlap,
    png,
    rows,
    run_bundle,
    save,
)


@pytest.mark.parametrize(("model", "runtime"), [("skinformer", "auto"), ("mha_unet", "auto"), ("mha_unet", "torch")])
def test_the_command_the_bundle_and_python_give_the_same_answers(model, runtime, tmp_path):
    dermseg("segment", SAMPLES, "-o", tmp_path / "command", "--model", model, "--explain", "--probabilities")
    run_bundle(
        "inference",
        config(model, "inference.json"),
        dataset_dir=SAMPLES,
        output_dir=tmp_path / "bundle",
        report="false",
        runtime=runtime,
    )
    assert not (tmp_path / "bundle/report.html").exists()
    segment = Segmenter(model)
    for ours, theirs in zip(*(rows(tmp_path / way / "results.csv") for way in ("command", "bundle")), strict=True):
        result, stem = segment(SAMPLES / ours["image"]), ours["image"].removesuffix(".jpg")
        written = np.asarray(Image.open(tmp_path / "command/masks" / f"{stem}_segmentation.png"))
        assert written.shape == Image.open(SAMPLES / ours["image"]).size[::-1]
        np.testing.assert_array_equal(written, result.mask * 255)
        assert overlap(png(tmp_path / "bundle" / theirs["mask"]), result.mask) > 0.999
        assert (ours["lesion"], theirs["lesion"], int(ours["area_px"])) == ("true", "true", result.mask.sum())
        assert float(theirs["expected_jaccard"]) == pytest.approx(result.expected_jaccard, abs=0.002)
        assert ours.get("eica") == theirs.get("eica") == ("true" if model == "mha_unet" else None)
        soft = np.asarray(Image.open(tmp_path / "command/probabilities" / f"{stem}_probability.png"))
        np.testing.assert_allclose(soft / 255, result.probability, atol=0.002)
        assert Image.open(tmp_path / "command/explanations" / f"{stem}_explanation.png").width == 1200


@needs_real_data
def test_full_size_photos_are_outlined_as_the_experts_did(model):
    segment = Segmenter(model)
    assert np.mean([overlap(segment(case.photo).mask, png(case.mask)) for case in find_cases(ISIC2016)]) > 0.8


def test_healthy_skin_gets_no_mask(model):
    result = Segmenter(model)(Image.open(SAMPLE).crop((40, 500, 320, 710)))
    assert (result.lesion, result.mask.any(), result.expected_jaccard) == (False, False, None)


def test_segmenting_imports_neither_torch_nor_scipy_once_the_export_is_cached(segmenter, tmp_path):
    done = dermseg("segment", SAMPLE, "-o", tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"torch", "scipy", "onnxruntime"} == {"onnxruntime"}


def test_configs_are_never_evaluated(tmp_path, segmenter):
    bundle = shutil.copytree(Bundle.find("skinformer").root, tmp_path / "bundle")
    (bundle / "configs/inference.json").write_text(
        json.dumps({"network_def": f"$open({str(tmp_path / 'ran')!r}, 'w')"})
    )
    assert Segmenter(bundle, runtime="torch")(SAMPLE).lesion
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("way", ["command", "bundle"])
def test_a_bad_photo_gets_an_error_row_and_the_others_finish(tmp_path, way):
    save(tmp_path / "in/good.jpg", drawn(0)[0]), (tmp_path / "in/cut.jpg").write_bytes(SAMPLE.read_bytes()[:30_000])
    if way == "command":
        assert "cut.jpg" in dermseg("segment", tmp_path / "in", "-o", tmp_path / "out", ok=False).stderr
    else:
        with pytest.raises(InputError, match="1 of 2 photos"):
            run_bundle(
                "inference",
                config("skinformer", "inference.json"),
                dataset_dir=tmp_path / "in",
                output_dir=tmp_path / "out",
            )
    assert [(row["image"], bool(row["error"])) for row in rows(tmp_path / "out/results.csv")] == [
        ("cut.jpg", True),
        ("good.jpg", False),
    ]
    assert [path.name for path in (tmp_path / "out/masks").iterdir()] == ["good_segmentation.png"]


def test_photos_of_one_stem_keep_their_own_masks_and_junk_is_passed_over(tmp_path, segmenter, caplog):
    names = ["a.jpg", "a.png", "x/A.JPG", "2024_01/b c.d.bmp", "=cmd().png", "痣.png"]
    for seed, name in enumerate([*names, "._a.png", "a_superpixels.png", "masks/q.png"]):
        save(tmp_path / name, drawn(seed)[0])
    for _ in range(2):  # The second run meets the first one's output inside the folder.
        results = segment_photos([tmp_path], tmp_path / "out", "skinformer", Options())
    assert sorted(row["image"] for row in results) == sorted(names)
    assert "named or filed as masks (1): masks/q.png" in caplog.text
    for row in results:
        np.testing.assert_array_equal(png(tmp_path / "out" / row["mask"]), segmenter(tmp_path / row["image"]).mask)
    assert "'=cmd().png" in [row["image"] for row in rows(tmp_path / "out/results.csv")]


def test_our_own_masks_become_truth_only_when_the_user_says_so(tmp_path):
    save(tmp_path / "images/a.png", drawn(0)[0])
    segment_photos([tmp_path / "images"], tmp_path, "skinformer", Options())
    with pytest.raises(InputError, match="rename it labels/"):
        find_cases(tmp_path)
    (tmp_path / "masks").rename(tmp_path / "labels")
    assert [case.mask.name for case in find_cases(tmp_path)] == ["a_segmentation.png"]


def test_results_are_never_mixed_and_users_files_never_replaced(tmp_path, toy):
    def segment(photos, out="out", model="skinformer", **options):
        return segment_photos([photos], tmp_path / out, model, Options(**options))

    photo = save(tmp_path / "in/a.png", drawn(0)[0])
    (first,) = segment(photo)
    for message, arguments in [("outline", {"outline": "tight"}), ("the model", {"model": "mha_unet"})]:
        with pytest.raises(InputError, match=f"differ in: {message}"):
            segment(photo, **arguments)
    with pytest.raises(InputError, match="other photos"):
        segment(SAMPLE)
    with pytest.raises(InputError, match="already holds masks"):
        segment(toy / "images", toy)
    with exclusive(tmp_path / "out/.dermseg"), pytest.raises(InputError, match="Another run"):
        segment(photo)
    save(photo, drawn(1)[0])
    assert segment(photo)[0]["area_px"] != first["area_px"]


def test_a_killed_run_resumes_without_redoing_finished_photos(tmp_path, segmenter):
    (tmp_path / "in").mkdir()
    for number in range(60):
        os.link(
            SAMPLE.copy(tmp_path / "a.jpg") if not number else tmp_path / "a.jpg", tmp_path / "in" / f"{number}.jpg"
        )
    arguments = ["segment", tmp_path / "in", "-o", tmp_path / "out"]
    with subprocess.Popen([sys.executable, "-m", "custom_nets.cli", *arguments]) as run:
        while len(list(tmp_path.glob("out/masks/[!.]*"))) < 20 and run.poll() is None:
            time.sleep(0.005)
        run.kill()
    assert not (tmp_path / "out/results.csv").exists()
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/masks/[!.]*")}
    dermseg(*arguments)
    assert sum(path.stat().st_mtime_ns == written for path, written in before.items()) >= len(before) - 8
    assert len(list((tmp_path / "out/masks").iterdir())) == 60
    assert [row["area_px"] for row in rows(tmp_path / "out/results.csv")] == [str(segmenter(SAMPLE).mask.sum())] * 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([".", "-o", "out"], "No photos"), ([SAMPLE, "-o", "out", "--model", "unet"], "unet is not a model")],
)
def test_a_mistake_is_one_line(tmp_path, arguments, message):
    (line,) = dermseg("segment", *arguments, ok=False, cwd=tmp_path).stderr.splitlines()
    assert message in line
