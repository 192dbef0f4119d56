"""What users stored with a release opens in every later one. The files in `stored/` are never changed."""

import json
import shutil

import pytest
import torch
from ignite.engine import Engine

from custom_nets import InputError, Segmenter
from custom_nets.data.splits import read_split
from custom_nets.inference.batch import segment_photos
from custom_nets.label.fine_tuning import Rounds
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import build_network
from custom_nets.reports.results import Options, recorded_rows
from custom_nets.reports.scoring import ScoreOptions, score_folders
from custom_nets.workflows import Checkpoints, parameter_groups
from tests.support import ROOT, overlap, png

V1 = ROOT / "tests/stored/v1"


def test_a_bundle_gives_the_mask_that_it_gave():
    result = Segmenter(V1 / "run", runtime="torch")(V1 / "photo.jpg")
    assert overlap(result.mask, png(V1 / "segmented/masks/photo_segmentation.png")) > 0.99
    assert result.expected_jaccard == pytest.approx(
        recorded_rows(V1 / "segmented")["photo"]["expected_jaccard"], abs=0.01
    )


def test_a_checkpoint_resumes():
    network = build_network(Bundle(V1 / "run").info.network)
    optimizer = torch.optim.AdamW(parameter_groups(network, 0, 0))
    trainer, evaluator = Engine(lambda *_: None), Engine(lambda *_: None)
    Checkpoints(V1 / "run/training", network, evaluator, {"network": network, "optimizer": optimizer})._restore(trainer)
    assert (trainer.state.epoch, next(iter(optimizer.state.values()))["step"]) == (30, 90)
    assert evaluator.state.best_metric > 0.5


def test_an_output_folder_is_still_its_models_and_scores_keep_their_keys(tmp_path):
    out = shutil.copytree(V1 / "segmented", tmp_path / "out")
    (row,) = segment_photos([V1 / "photo.jpg"], out, V1 / "run", Options(report=False), "torch")
    assert row["area_px"] == pytest.approx(recorded_rows(V1 / "segmented")["photo"]["area_px"], rel=0.01)
    summary = score_folders(out, out, tmp_path / "scores", ScoreOptions(report=False))
    stored = json.loads((V1 / "summary.json").read_text())
    assert {key: summary[key] for key in stored} == stored


def test_a_split_and_a_label_servers_rounds_open():
    assert [len(names) for names in read_split(V1 / "run/split.json").values()] == [14, 10, 0]
    assert Rounds("skinformer", V1 / "label").served.root == V1 / "label/round-001/bundle"


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "split.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        read_split(tmp_path / "split.json")
