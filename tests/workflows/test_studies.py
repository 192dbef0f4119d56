from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from custom_nets import InputError
from custom_nets.data.layouts import Case
from custom_nets.networks.checkpoints import build_network
from custom_nets.workflows.studies.plan import Study, planned_splits, read_study
from custom_nets.workflows.studies.running import run_study
from custom_nets.workflows.studies.table import check_metrics
from tests.support import ROOT, TINY, config, rows

CASES = [Case(str(n), Path(), Path(), "train" if n < 90 else "test", f"L{n // 2}") for n in range(100)]


def test_folds_test_each_training_lesion_once_and_a_cut_has_its_sizes():
    folds = planned_splits(Study([], folds=5), CASES)
    assert sorted(int(case.name) for fold in folds for case in fold if case.split == "test") == list(range(90))
    assert all(len({(case.lesion, case.split) for case in fold}) == 45 for fold in folds)
    (cut,) = planned_splits(Study([], cut=[50, 10, 20]), CASES)
    assert Counter(case.split for case in cut) == {"train": 50, "validation": 10, "test": 20}


@pytest.mark.parametrize("path", sorted((ROOT / "studies").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_study_names_networks_that_build(path):
    study = read_study(path)
    check_metrics(study.metrics)
    for variant in study.variants:
        preset = yaml.safe_load(
            Path(config(variant.bundle, "paper.yaml" if variant.preset == "paper" else "train.yaml")).read_text()
        )
        switches = {
            key.removeprefix("network_def::"): value
            for key, value in variant.settings.items()
            if "network_def::" in key
        }
        with torch.device("meta"):
            assert list(
                build_network(variant.settings.get("network_def", preset["network_def"]) | switches).parameters()
            )


def test_a_study_runs_through_the_bundles_resumes_and_writes_its_table(toy, tmp_path):
    unet = {
        "_target_": "UNet",
        "spatial_dims": 2,
        "in_channels": 3,
        "out_channels": 1,
        "channels": [4, 8],
        "strides": [2],
    }
    variants = {"U_Net & co": {"settings": {"network_def": unet}}, "Ours": None}
    study = {
        "train_on": "toy",
        "cut": [12, 4, 8],
        "metrics": ["jaccard", "pooled_dice"],
        "settings": TINY,
        "variants": variants,
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    out, study = tmp_path / "out", read_study(tmp_path / "study.yaml")
    with pytest.raises(InputError, match="--data toy=FOLDER"):
        run_study(study, {}, out)
    table = run_study(study, {"toy": toy}, out)

    first, second = rows(out / "table.csv")
    cases = rows(out / "runs/2-ours/seed0-fold1/scores-test/cases.csv")
    assert float(second["jaccard"]) == pytest.approx(np.mean([float(case["jaccard"]) for case in cases]), abs=1e-6)
    assert float(second["gain"]) == pytest.approx(float(second["jaccard"]) - float(first["jaccard"]), abs=1e-5)
    assert (second["cases"], second["trained_on"]) == ("8", "0")
    convolutions = 16 * 24 * 9 * (3 * 4 + 4 * 8 + 12 * 1)
    assert float(first["multiply_adds_g"]) == pytest.approx(convolutions / 1e9, abs=1e-6)
    assert r"U\_Net \& co" in (out / "table.tex").read_text()

    written = {path: path.stat().st_mtime_ns for path in out.glob("runs/**/*.*")}
    assert run_study(study, {"toy": toy}, out) == table
    assert written == {path: path.stat().st_mtime_ns for path in written}
