import json

import numpy as np
import pytest
from isic_challenge_scoring import SegmentationScore

from custom_nets import InputError
from custom_nets.evaluation.subgroups import table_groups
from custom_nets.reports.scoring import ScoreOptions, score_folders
from custom_nets.reports.tables import latex_table, markdown_table
from tests.support import SAMPLES, dermseg, drawn, png, rows, save

NAMES = [f"ISIC_{number:07}" for number in range(8)]


@pytest.fixture
def folders(tmp_path):
    for seed, name in enumerate(NAMES):
        photo, mask = drawn(seed)
        save(tmp_path / "data/images" / f"{name}.jpg", photo)
        save(tmp_path / "data/masks" / f"{name}_segmentation.png", mask & (seed > 0))
        save(tmp_path / "predicted" / f"{name}_segmentation.png", np.roll(mask, 2 * seed, 1) & (seed not in (0, 7)))
    return tmp_path / "predicted", tmp_path / "data", tmp_path / "out"


@pytest.mark.parametrize("truth", [".", "masks"])
def test_the_command_agrees_with_the_challenges_scorer(folders, truth):
    predicted, data, out = folders
    dermseg("score", predicted, data / truth, "-o", out)
    summary = json.loads((out / "summary.json").read_text())
    expected = SegmentationScore.from_dir(data / "masks", predicted).macro_average.rename(
        {"threshold_jaccard": "thresholded_jaccard"}
    )
    assert {key: summary["metrics"][key]["mean"] for key in expected.index} == pytest.approx(expected.to_dict())
    ours, theirs = (
        np.stack([png(path) for path in sorted(folder.iterdir())]) for folder in (predicted, data / "masks")
    )
    assert summary["pooled"]["dice"]["value"] == pytest.approx(2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()))
    assert (summary["detection"]["pdr"]["rate"], summary["detection"]["ndr"]["rate"]) == (6 / 7, 1)
    assert (summary["one_mask_empty"], summary["both_masks_empty"]) == (NAMES[7:], NAMES[:1])
    assert [row["image"] for row in rows(out / "cases.csv")] == NAMES
    assert ("estimated skin tone" in summary["subgroups"]) == (truth == ".")


def test_a_missing_prediction_is_a_listed_failure(folders):
    (folders[0] / f"{NAMES[0]}_segmentation.png").unlink()
    summary = score_folders(*folders, ScoreOptions())
    assert (summary["cases"], summary["missing"], summary["detection"]["ndr"]["rate"]) == (8, NAMES[:1], 0)
    assert rows(folders[2] / "cases.csv")[0]["dice"] == "0.0"


def test_a_mask_of_the_wrong_size_is_named_unless_it_has_the_size_asked_for(folders, tmp_path):
    save(folders[0] / f"{NAMES[3]}_segmentation.png", np.ones((256, 256), bool))
    with pytest.raises(InputError, match=f"{NAMES[3]}_segmentation.png is 256x256"):
        score_folders(*folders, ScoreOptions())
    score_folders(*folders, ScoreOptions(size=256, spacing_mm=0.1))
    row = rows(folders[2] / "cases.csv")[3]
    assert int(row["true_positive"]) + int(row["false_positive"]) == 256 * 256
    assert float(row["jaccard"]) == pytest.approx(drawn(3)[1].mean(), abs=0.003)
    assert 96 / 2560 < float(row["hd95_mm"]) / float(row["hd95"]) < 128 / 2560


def test_subgroups_negatives_and_a_comparison(folders, tmp_path):
    predicted, data, out = folders
    lines = [
        f"{name}.jpg;{site}" for name, site in zip(NAMES, ["Back", "back", "=1+1", "=1+1", "=1+1", ""], strict=False)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["Image;Site", *lines]))
    for name, found in [("n1", False), ("n2", True), ("n3", False)]:
        save(tmp_path / "healthy" / f"{name}.jpg", drawn(0)[0]), save(predicted / f"{name}.png", drawn(0)[1] & found)
    options = ScoreOptions(tables=(tmp_path / "t.csv",), negatives=tmp_path / "healthy", against=data / "masks")
    summary = score_folders(*folders, options)
    cases, sites = rows(out / "cases.csv"), summary["subgroups"]["site"]
    assert {site: group["cases"] for site, group in sites.items()} == {"Back": 2, "=1+1": 3, "not given": 3}
    assert sites["=1+1"]["dice"]["mean"] == pytest.approx(np.mean([float(row["dice"]) for row in cases[2:5]]), abs=1e-6)
    assert cases[2]["group_site"] == "'=1+1"
    assert summary["detection"]["ndr"]["rate"] == 3 / 4
    difference = summary["comparison"]["differences"]["jaccard"]
    assert difference["mean"] == pytest.approx(summary["metrics"]["jaccard"]["mean"] - 1)
    assert difference["p_value"] == pytest.approx(2 / 2**7)


def test_only_the_predicted_split_is_scored(tmp_path):
    for split, name in [("train", "a"), ("test", "b"), ("test", "c")]:
        save(tmp_path / "data" / split / "masks" / f"{name}.png", drawn(0)[1])
    save(tmp_path / "predicted/b_segmentation.png", drawn(0)[1])
    summary = score_folders(tmp_path / "predicted", tmp_path / "data", tmp_path / "out", ScoreOptions())
    assert (summary["cases"], summary["missing"], summary["metrics"]["dice"]["mean"]) == (2, ["c"], 0.5)


def test_scoring_photos_that_the_model_trained_on_says_so_even_when_renamed(tmp_path):
    (tmp_path / "data").mkdir()
    next(SAMPLES.glob("*.jpg")).copy(tmp_path / "data/renamed.jpg"), save(tmp_path / "data/new.jpg", drawn(0)[0])
    dermseg("segment", tmp_path / "data", "-o", tmp_path / "out")
    assert (
        "training set" in dermseg("score", tmp_path / "out", tmp_path / "out/masks", "-o", tmp_path / "scores").stdout
    )
    assert json.loads((tmp_path / "scores/summary.json").read_text())["trained_on"] == ["renamed"]


def test_text_stays_text_in_latex_and_markdown():
    assert r"\textbackslash{}input\{x\} 5\% \& a\_b" in latex_table([["name"], [r"\input{x} 5% & a_b"]])
    assert r"| \<b\>a\|b |" in markdown_table([["name"], ["<b>a|b"]])


def test_numbers_are_cut_at_their_quartiles_also_with_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("id;age\n" + "".join(f"p{n};{n},5\n" for n in range(12)))
    groups = table_groups(tmp_path / "t.csv", [f"p{n}" for n in range(12)])
    assert [row["age"] for row in groups.values()][::3] == ["0.5 to 2.5", "3.5 to 5.5", "6.5 to 8.5", "9.5 to 11.5"]
