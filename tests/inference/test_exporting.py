import re
import subprocess
import sys
import zipfile
from importlib.metadata import distribution

import pytest

from custom_nets import InputError, Segmenter
from custom_nets.inference.exporting import export_model
from custom_nets.networks import export
from custom_nets.networks.bundle import Bundle
from tests.support import ROOT, SAMPLE, SAMPLES, config, overlap, png, run_bundle


def assert_same_masks(file, source):
    exported, original = Segmenter(file), Segmenter(source, runtime="torch")
    for photo in SAMPLES.glob("*.jpg"):
        ours, expected = exported(photo), original(photo)
        assert overlap(ours.mask, expected.mask) > 0.99
        assert (ours.lesion, ours.eica) == (expected.lesion, expected.eica)


def test_onnx_gives_the_same_masks_also_by_the_manuals_program_without_torch(model, tmp_path):
    export_model(model, tmp_path / "model.onnx")
    assert_same_masks(tmp_path / "model.onnx", model)
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()

    (tmp_path / "only").mkdir()
    for package in map(distribution, ("onnxruntime", "pillow", "numpy")):
        for top in {file.parts[0] for file in package.files} - {".."}:
            (tmp_path / "only" / top).symlink_to(package.locate_file(top))
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)
    SAMPLE.copy(tmp_path / "photo.jpg")
    subprocess.run([sys.executable, "-S", "-c", program], cwd=tmp_path, env={"PYTHONPATH": "only"}, check=True)
    assert overlap(png(tmp_path / "mask.png"), Segmenter(tmp_path / "model.onnx")(SAMPLE).mask) > 0.98


def test_a_torch_program_gives_the_same_masks(model, tmp_path):
    export_model(model, tmp_path / "model.pt2")
    assert_same_masks(tmp_path / "model.pt2", model)


def test_a_users_run_exports_and_its_zip_runs_in_monai(tiny_run, tmp_path):
    assert export_model(tiny_run, tmp_path / "ours.zip") == 1
    assert_same_masks(tmp_path / "ours.zip", tiny_run)
    zipfile.ZipFile(tmp_path / "ours.zip").extractall(tmp_path)
    run_bundle("run", config(tmp_path / "ours", "inference.json"), dataset_dir=SAMPLE, output_dir=tmp_path / "out")
    assert (
        overlap(png(next((tmp_path / "out/masks").iterdir())), Segmenter(tiny_run, runtime="torch")(SAMPLE).mask)
        > 0.999
    )


@pytest.mark.parametrize("kind", [".onnx", ".zip"])
def test_the_bundles_inference_runs_an_exported_file(tiny_run, tmp_path, kind):
    export_model(tiny_run, file := tmp_path / f"ours{kind}")
    run_bundle(
        "inference",
        config("mha_unet", "inference.json"),
        model_file=file,
        dataset_dir=SAMPLE,
        output_dir=tmp_path / "out",
    )
    assert (
        overlap(png(next((tmp_path / "out/masks").iterdir())), Segmenter(tiny_run, runtime="torch")(SAMPLE).mask) > 0.99
    )


def test_an_export_that_differs_from_its_source_is_not_kept(tmp_path, monkeypatch):
    write_zip = export.write_zip
    monkeypatch.setattr(export, "write_zip", lambda _, *rest: write_zip(Bundle.find("mha_unet"), *rest))
    with pytest.raises(InputError, match="not kept"):
        export_model("skinformer", tmp_path / "wrong.zip")
    assert not list(tmp_path.iterdir())
