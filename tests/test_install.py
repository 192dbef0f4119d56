import os
import shutil
import subprocess
import sys
import sysconfig

import numpy as np

from custom_nets import Segmenter
from tests.support import MODELS, ROOT, SAMPLE, png


def test_the_wheel_holds_both_bundles_and_works_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "out", "runs", "*.egg-info")
    )
    install = ["pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    shutil.rmtree(source)

    # Without `site`, the checkout's editable install is not seen.
    paths = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths, "HF_HUB_OFFLINE": "1"}, "check": True}
    for model in MODELS:
        subprocess.run(
            [sys.executable, "-S", tmp_path / "site/bin/dermseg", "segment", SAMPLE, "-o", model, "--model", model],
            **options,
        )
        np.testing.assert_array_equal(png(next((tmp_path / model / "masks").iterdir())), Segmenter(model)(SAMPLE).mask)
    config = tmp_path / "site/custom_nets/bundles/mha_unet/configs/inference.json"
    subprocess.run(
        [sys.executable, "-S", "-m", "monai.bundle", "run", "--config_file", config, "--dataset_dir", SAMPLE], **options
    )
    assert png(next((tmp_path / "out/masks").iterdir())).any()
    ours, shipped = (
        {p.relative_to(root) for p in root.rglob("*.*") if p.suffix != ".pyc"}
        for root in (ROOT / "custom_nets", tmp_path / "site/custom_nets")
    )
    assert ours <= shipped
