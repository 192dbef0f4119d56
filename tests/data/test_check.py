import re
import shutil

import pytest
from PIL import Image

from custom_nets.data.check import check_datasets
from custom_nets.data.layouts import find_cases
from tests.support import ISIC2016, ISIC2017, dermseg, drawn, needs_real_data, save, save_pair


def test_a_clean_data_set_passes(toy):
    assert "24 photos with masks" in dermseg("data", "check", toy).stdout


def test_each_fault_is_named(tmp_path):
    for seed, name in enumerate(
        ["train/fine", "train/empty", "train/inverted", "train/broken", "train/one", "val/two"]
    ):
        split, stem = name.split("/")
        save_pair(tmp_path / split / f"images/{stem}.png", tmp_path / split / f"masks/{stem}.png", seed)
    save_pair(tmp_path / "val/images/copy.jpg", tmp_path / "val/masks/copy.png", 0)
    save_pair(tmp_path / "val/images/alone.jpg", tmp_path / "val/masks/stray.png", 9)
    save(tmp_path / "train/masks/empty.png", drawn(1)[1] & False)
    save(tmp_path / "train/masks/inverted.png", ~drawn(2)[1])
    (tmp_path / "train/images/broken.png").write_bytes(b"")
    (tmp_path / "lesions.csv").write_text("image,lesion_id\none,L1\ntwo,L1\n")
    report = dermseg("data", "check", tmp_path, ok=False).stdout
    for line in [
        "Problems: 4",
        "alone.jpg has no mask",
        "stray.png has no photo",
        "inverted.png looks inverted",
        "broken.png is not a picture",
        "empty.png is empty",
        "data sets: 2",
        "fine (train) and copy (validation): the same picture",
        "one (train) and two (validation): the same lesion_id",
    ]:
        assert line in report


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_mirrored_or_turned_copy_is_a_leak(turn, tmp_path):
    for seed, split in enumerate(["train", "val"]):
        save_pair(tmp_path / split / f"images/{split}.png", tmp_path / split / f"masks/{split}.png", seed)
    for kind in ("images", "masks"):
        Image.open(tmp_path / "train" / kind / "train.png").transpose(turn).save(tmp_path / "val" / kind / "copy.png")
    (leak,) = check_datasets([tmp_path]).leaks
    assert leak.startswith("train (train) and copy (validation): the same picture")


@needs_real_data
def test_isic_2017s_known_leaks_are_found_and_so_is_isic_2016_under_other_names(tmp_path):
    originals = find_cases(ISIC2016)
    for number, case in enumerate(originals):
        shutil.copy(case.photo, tmp_path / f"x{number}.jpg"), shutil.copy(case.mask, tmp_path / f"x{number}_mask.png")
    findings = check_datasets([ISIC2017, tmp_path])
    pairs = {frozenset(re.findall(r"(ISIC_\d+|x\d+) \(", line)) for line in findings.leaks + findings.notes}
    known = [
        (12216, 16001),
        (12152, 15979),
        (12175, 15982),
        (12271, 16018),
        (12221, 16002),
        (12970, 12127),
        (12887, 12989),
        (13163, 13109),
    ]
    assert {frozenset(f"ISIC_{n:07}" for n in pair) for pair in known} <= pairs
    assert {frozenset((case.name, f"x{number}")) for number, case in enumerate(originals)} <= pairs
    # Different lesions, with the closest hashes and the closest textures of any.
    assert not pairs & {frozenset(("ISIC_0004346", "ISIC_0008659")), frozenset(("ISIC_0001134", "ISIC_0010016"))}
    assert frozenset(("ISIC_0000281", "ISIC_0000283")) not in pairs  # Only the dermatoscope's rim is the same.
    assert not findings.problems
