"""Every accuracy figure of a model card, as JSON. Develop with `--split validation`; `test` is for final figures."""

import io
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from PIL import Image, ImageFilter
from scipy import stats

from custom_nets import Segmentation, Segmenter
from custom_nets.analysis.outlines import STYLES, jaccard
from custom_nets.data.cache import Reduced, reduce_cases
from custom_nets.data.healthy_skin import healthy_crops
from custom_nets.data.layouts import Case, find_cases
from custom_nets.evaluation.metrics import FAILURE_BELOW
from custom_nets.evaluation.statistics import RESAMPLES, bounds, mean_intervals, rate_interval
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.masks import read_mask
from custom_nets.imaging.photos import read_whole_photo
from custom_nets.workflows import RandColour, RandDarkCorners, RandHair, RandInk, RandRuler, RandWarp
from custom_nets.workflows.calibrator import extra_skin

ALTERATIONS = {
    "light and colour": RandColour(strength=1.5),
    "zoom": RandWarp(degrees=0, zoom=(1.3, 2.0)),
    "hair": RandHair(),
    "ink": RandInk(),
    "ruler": RandRuler(),
    "dark corners": RandDarkCorners(),
}


def with_interval(statistic: Callable[..., float], *columns: np.ndarray) -> dict[str, float]:
    draws = np.random.default_rng(0).integers(len(columns[0]), size=(RESAMPLES, len(columns[0])))
    samples = np.array([statistic(*(column[draw] for column in columns)) for draw in draws])
    return {"value": float(statistic(*columns)), **bounds(samples[np.isfinite(samples)])}


def failure_auc(expected: np.ndarray, true: np.ndarray) -> float:
    failed = true < FAILURE_BELOW
    return float(np.sign(expected[~failed, None] - expected[failed]).mean() / 2 + 0.5)


def outline_figures(results: Sequence[Segmentation], truths: Sequence[np.ndarray]) -> dict[str, Any]:
    pairs = list(zip(results, truths, strict=True))
    scores = {style: [jaccard(result.mask_of(style), truth) for result, truth in pairs] for style in STYLES}
    true, expected = np.array(scores["standard"]), np.array([result.expected_jaccard or 0 for result in results])
    return {
        "jaccard": mean_intervals(dict(scores)),
        "dice": mean_intervals({"standard": (2 * true / (1 + true)).tolist()}),
        "median area ratio": with_interval(np.median, np.array([r.mask.sum() / truth.sum() for r, truth in pairs])),
        "expected jaccard": {
            "spearman": with_interval(lambda a, b: stats.spearmanr(a, b).statistic, expected, true),
            "failure auc": with_interval(failure_auc, expected, true),
            **mean_intervals({"bias": (expected - true).tolist(), "absolute error": np.abs(expected - true).tolist()}),
            "marked for review": rate_interval([result.review for result in results]),
            "failures marked": rate_interval(
                [r.review for r, score in zip(results, true, strict=True) if score < FAILURE_BELOW]
            ),
        },
    }


def detection(results: Sequence[Segmentation], has_lesion: bool) -> dict[str, Any]:
    """The share that the mask gets right, and apart from that the share that EICA does."""
    figures = {"mask": rate_interval([result.lesion == has_lesion for result in results])}
    return figures | (
        {} if results[0].eica is None else {"eica": rate_interval([r.eica == has_lesion for r in results])}
    )


def blurred(photo: Image.Image) -> Image.Image:
    return photo.filter(ImageFilter.GaussianBlur(photo.width / 128))


def crops(photos: Sequence[Reduced], each: int) -> list[Image.Image]:
    random = np.random.default_rng(0)
    return [crop for reduced in photos for crop in healthy_crops(reduced, each, random)]


def altered_jaccard(segment: Segmenter, cases: Sequence[Case]) -> dict[str, Any]:
    scores: dict[str, list[float]] = {name: [] for name in ALTERATIONS}
    torch.manual_seed(0)
    for case in cases:
        image = torch.tensor(np.asarray(read_whole_photo(case.photo))).permute(2, 0, 1)[None] / 255
        for name, alter in ALTERATIONS.items():
            photo, label = alter(image, torch.tensor(read_mask(case.mask))[None, None].float())
            result = segment(photo[0].clamp(0, 1).permute(1, 2, 0).numpy())
            scores[name].append(jaccard(result.mask, label[0, 0].numpy() > 0.5))
    return mean_intervals(dict(scores))


def size_agreement(segment: Segmenter, cases: Sequence[Case]) -> dict[str, float]:
    """Between each full-size photo's mask and that of a 256x192 JPEG of it."""
    scores = []
    for case in cases:
        copy = io.BytesIO()
        read_whole_photo(case.photo).resize((256, 192)).save(copy, "JPEG")
        scores.append(jaccard(reduce_mask(segment(case.photo).mask, (192, 256)) > 127, segment(Image.open(copy)).mask))
    return with_interval(np.median, np.array(scores))


@click.command()
@click.argument("model")
@click.argument("isic2017", type=Path)
@click.option("--full-size", type=Path, help="The folder that training had as extra_skin_dir.")
@click.option("--split", type=click.Choice(["validation", "test"]), default="validation")
@click.option("--altered", is_flag=True, help="Also score the photos under each augmentation.")
def main(model: str, isic2017: Path, full_size: Path | None, split: str, altered: bool) -> None:
    segment = Segmenter(model, threads=1)
    size = segment.model.info.input_size
    cases = [case for case in find_cases(isic2017) if case.split == split]
    results = [segment(case.photo) for case in cases]
    figures = outline_figures(results, [read_mask(case.mask) for case in cases])
    figures["lesions"] = detection(results, True)
    figures["lesions, blurred"] = detection([segment(blurred(read_whole_photo(case.photo))) for case in cases], True)
    skin = crops(reduce_cases(cases, size), 1 if split == "test" else 3)
    figures["healthy, enlarged from small crops"] = detection([segment(crop) for crop in skin], False)
    if altered:
        figures["jaccard when altered"] = altered_jaccard(segment, cases)
    if full_size:
        sharp = crops(extra_skin(full_size, size)[1], 5)
        figures["healthy, sharp"] = detection([segment(crop) for crop in sharp], False)
        figures["healthy, sharp then blurred"] = detection([segment(blurred(crop)) for crop in sharp], False)
        figures["median jaccard of full size and reduced"] = size_agreement(segment, find_cases(full_size))
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4)), indent=1))


if __name__ == "__main__":
    main()
