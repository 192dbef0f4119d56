from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from custom_nets import InputError
from custom_nets.data.cache import reduce_cases
from custom_nets.data.discovery import Picture
from custom_nets.data.layouts import Case, find_cases
from custom_nets.data.pairing import pair_by_name
from custom_nets.data.splits import apply_split_file, assign_splits
from custom_nets.data.tables import read_table
from tests.support import drawn, save, save_pair

I6, I7, PH2 = "ISBI2016_ISIC_Part1_", "ISIC-2017_", "PH2Dataset/PH2 Dataset images/IMD002/IMD002_"
LAYOUTS = {  # Photo, mask and split of each case; then the other files that come with the download.
    "isic2016": (
        [
            (f"{I6}{s}_Data/ISIC_{s}.jpg", f"{I6}{s}_GroundTruth/ISIC_{s}_Segmentation.png", n)
            for s, n in [("Training", "train"), ("Test", "test")]
        ],
        [],
    ),
    "isic2017": (
        [
            (
                f"{I7}Test_v2_Data/{I7}Test_v2_Data/ISIC_1.jpg",
                f"{I7}Test_v2_Part1_GroundTruth/ISIC_1_segmentation.png",
                "test",
            ),
            (
                f"{I7}Validation_Data/ISIC_2.jpg",
                f"{I7}Validation_Part1_GroundTruth/ISIC_2_segmentation.png",
                "validation",
            ),
        ],
        [f"{I7}Validation_Data/ISIC_2_superpixels.png"],
    ),
    "isic2018": (
        [
            (
                "ISIC2018_Task1-2_Training_Input/ISIC_1.jpg",
                "ISIC2018_Task1_Training_GroundTruth/ISIC_1_segmentation.png",
                "train",
            )
        ],
        ["ISIC2018_Task1-2_Test_Input/ISIC_9.jpg", "ISIC2018_Task1-2_Training_Input/LICENSE.txt"],
    ),
    "ph2": (
        [(f"{PH2}Dermoscopic_Image/IMD002.bmp", f"{PH2}lesion/IMD002_lesion.bmp", None)],
        [f"{PH2}roi/IMD002_R1_Label4.bmp"],
    ),
    "ham10000": (
        [
            (
                f"HAM10000_images_part_{n}/ISIC_{n}.jpg",
                f"HAM10000_segmentations_lesion_tschandl/ISIC_{n}_segmentation.png",
                None,
            )
            for n in (1, 2)
        ],
        ["ham10000_images_part_1/ISIC_1.jpg"],
    ),
    "own": (
        [
            ("Images/a.b 1.JPG", "labels/A.B 1.png", None),
            ("Images/left_lesion.png", "labels/left_lesion_mask.png", None),
            ("Images/родинка é.png", "labels/родинка e\u0301.png", None),
        ],
        [
            "Images/._x.png",
            "Images/Thumbs.db",
            "__MACOSX/Images/y.png",
            "out/.dermseg/run.json",
            "out/report_files/z.jpg",
            "out/masks/a.b 1_segmentation.png",
        ],
    ),
    "own, split": (
        [(f"{s}/images/1.jpg", f"{s}/masks/1.png", n) for s, n in [("train", "train"), ("val", "validation")]],
        [],
    ),
    "own, nested": ([(f"images/{p}/1.jpg", f"masks/{p}/1.png", None) for p in ("1/2", "2/1", "2024_01")], []),
    "side by side": ([("a.jpg", "a_mask.png", None)], []),
    "monai label": ([("a.jpg", "labels/final/a.png", None)], ["b.jpg", "labels/original/b.png"]),
}


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name.lower())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_paired_as_downloaded(tmp_path, layout):
    expected, others = LAYOUTS[layout]
    touch(tmp_path, *others, *(name for case in expected for name in case[:2]))
    cases = find_cases(tmp_path)
    assert {(c.photo, c.mask, c.split) for c in cases} == {(tmp_path / p, tmp_path / m, s) for p, m, s in expected}
    assert len({case.name for case in cases}) == len(expected)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["notes.txt"], "No photos"),
        (["images/a.jpg", "images/b.jpg", "masks/a.png"], r"no mask was found for: images.b\.jpg"),
        (["images/a.jpg", "images/a.png", "masks/a.png"], "share one"),
        (["images/x/1.jpg", "images/y/1.jpg", "masks/y/1.png"], r"images.x.1\.jpg"),
        (["images/x/1.jpg", "masks/y/1.png", "images/y/2.jpg", "masks/y/2.png"], r"images.x.1\.jpg"),
        (["train/images/1.jpg", "val/masks/1.png"], "no mask"),
    ],
)
def test_what_cannot_be_paired_is_named(tmp_path, files, message):
    touch(tmp_path, *files)
    with pytest.raises(InputError, match=message):
        find_cases(tmp_path)


@given(st.sets(st.text("ab1_ .é", min_size=1, max_size=4).filter(lambda s: s[0] != "."), min_size=1), st.randoms())
def test_pairing_goes_by_name_in_any_order(names, random):
    def picture(path, is_mask):
        return Picture(Path(path), Path(path), is_mask)

    expected = {
        picture(f"images/{n}.jpg", False): picture(f"masks/{n.upper()}{random.choice(['', '_mask'])}.png", True)
        for n in sorted(names)
    }
    masks = random.sample(list(expected.values()), len(expected))
    assert dict(pair_by_name(list(expected), masks).pairs) == expected


@given(st.lists(st.integers(0, 12), min_size=2).filter(lambda lesions: len(set(lesions)) > 1), st.integers(0, 9))
def test_a_split_is_seeded_and_keeps_a_lesions_photos_together(lesions, seed):
    cases = [Case(str(index), Path(), Path(), None, f"L{lesion}") for index, lesion in enumerate(lesions)]
    split = assign_splits(cases, seed, 0.2)
    assert set(split) == set(assign_splits(cases[::-1], seed, 0.2))
    assert {case.split for case in split} == {"train", "validation"}
    assert len({(case.lesion, case.split) for case in split}) == len(set(lesions))


def test_lesion_ids_come_from_ham10000s_table(tmp_path):
    touch(tmp_path, *(name for case in LAYOUTS["ham10000"][0] for name in case[:2]))
    (tmp_path / "HAM10000_metadata").write_text("lesion_id,image_id,dx\nHAM_7,ISIC_1,nv\nHAM_7,ISIC_2,nv\n")
    assert [case.lesion for case in find_cases(tmp_path)] == ["HAM_7", "HAM_7"]


@pytest.mark.parametrize(
    "text",
    [
        "image,split\na,train\nb 2,validation\n",
        "\ufeffImage;Split\r\nA.JPG;Train\r\n;\r\nb 2.png;VAL\r\n",
        "Our study, 2026\n\nSPLIT\tphoto\ntraining\timages/a.jpg\nvalid \t b 2\n",
        'Split list,,\n"image","split",\n"a","train",\n"b 2","val",\nTotal,2,\n',
    ],
)
def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    cases = apply_split_file([Case(name, Path(), Path()) for name in ("a", "b 2")], tmp_path / "t.csv")
    assert [case.split for case in cases] == ["train", "validation"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a,x\n", "no header"), (b"id,g\na,x\na,y\n", "two different rows"), ("id,g\na,é".encode("utf-16"), "UTF-8")],
)
def test_an_ambiguous_table_gets_a_message(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv", ["a"])


def test_the_cache_is_used_and_notices_a_changed_mask_or_size(tmp_path, monkeypatch):
    save_pair(tmp_path / "images/a.png", tmp_path / "masks/a.png", 0)
    cases = find_cases(tmp_path)
    (first,) = reduce_cases(cases, (32, 32))
    with monkeypatch.context() as patch:
        patch.delattr("custom_nets.data.cache.read_photo")
        assert reduce_cases(cases, (32, 32)) == [first]
    kept = first.pixels()
    first.file.unlink()  # The cache is cleared while a run trains.
    np.testing.assert_array_equal(first.pixels(), kept)
    first.file.write_bytes(b"half")
    np.testing.assert_array_equal(reduce_cases(cases, (32, 32))[0].pixels(), kept)
    assert reduce_cases(cases, (32, 64))[0].pixels().shape == (4, 32, 64)
    save(tmp_path / "masks/a.png", drawn(1)[1])
    assert (reduce_cases(cases, (32, 32))[0].pixels()[3] != first.pixels()[3]).any()
    save(tmp_path / "masks/a.png", drawn(1)[1].T)
    with pytest.raises(InputError, match=r"a\.png is 96x128, but its photo is 128x96"):
        reduce_cases(cases, (32, 32))
