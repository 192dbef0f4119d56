"""`dermseg segment`: many photos to an output folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from custom_nets.data.inputs import InputPhoto, find_photos
from custom_nets.errors import InputError
from custom_nets.files import PathLike
from custom_nets.inference.segmenter import Segmenter
from custom_nets.parallel import each_or_stop, workers
from custom_nets.reports.results import Options, Results


def segment_photos(
    paths: Sequence[Path], folder: Path, model: PathLike, options: Options, runtime: str = "auto", device: str = "cpu"
) -> list[dict[str, Any]]:
    """Returns the rows of `results.csv`. Each core takes one photo all the way, which overlaps every stage."""
    photos = find_photos(paths)
    segmenter = Segmenter(model, options.outline, runtime, device, threads=max(workers() // len(photos), 1))
    results = Results(folder, photos, segmenter.model.info, options)

    def work(photo: InputPhoto) -> None:
        try:
            results.add(photo, segmenter(photo.path, options.spacing_mm))
        except InputError as error:
            results.add(photo, error)

    with results.claim(segmenter.model.digest):
        each_or_stop(work, results.pending(), "Segmenting")
        return results.finish(Path(model).name)
