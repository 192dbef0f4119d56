"""The Python interface."""

import numpy as np

from custom_nets.analysis.outlines import check_style
from custom_nets.analysis.segmentation import Segmentation
from custom_nets.files import PathLike
from custom_nets.imaging.photos import Photo, PhotoSource, read_photo, scale_pixels, with_spacing
from custom_nets.inference.runtimes import open_model


class Segmenter:
    """Outlines the lesion in a photo. One instance may be called from several threads.

    >>> Segmenter("skinformer")("lesion.jpg").mask

    Args:
        model: `skinformer`, `mha_unet`, a bundle's folder or an exported file. No config is evaluated.
        outline: `tight`, `standard` or `generous`.
        runtime: `onnx`, `torch`, or `auto`: ONNX Runtime on the CPU, from an export that is made once and cached.
        device: a torch device such as `cuda`.
        threads: for ONNX Runtime within one photo; by default every core.
    """

    def __init__(
        self,
        model: PathLike = "skinformer",
        outline: str = "standard",
        runtime: str = "auto",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.outline = check_style(outline)
        self.model = open_model(model, runtime, device, threads)

    def __call__(self, photo: PhotoSource, spacing_mm: float | None = None) -> Segmentation:
        """Takes a path, a Pillow image or an RGB array. `spacing_mm` is a pixel's side, where the file gives none."""
        return self.segment(with_spacing(read_photo(photo, self.model.info.input_size), spacing_mm))

    def segment(self, photo: Photo) -> Segmentation:
        outputs = self.model.run(scale_pixels(photo.pixels[None].astype(np.float32), self.model.info.scaling))
        return Segmentation(photo, {name: value[0] for name, value in outputs.items()}, self.model.info, self.outline)
