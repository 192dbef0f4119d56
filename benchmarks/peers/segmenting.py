"""Two ways from a folder of JPEGs to masks. Weights are random: they do not change the time.

python -m benchmarks.peers.segmenting stock|script PHOTOS OUT

Each imports only what it needs, as its imports are part of its time.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SIZE = (256, 256)
CORES = os.process_cpu_count() or 1


def small_unet() -> Any:
    from monai.networks.nets import UNet

    return UNet(2, 3, 1, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2)


def lesion_sized(logits: Any) -> Any:
    """Random weights give speckle, which is slow to compress. A blob is what a trained network would write."""
    import torch

    y, x = torch.meshgrid(*(torch.linspace(-1, 1, side) for side in SIZE), indexing="ij")
    return logits * 0 + 10 * (0.5 - torch.hypot(x, y))


def stock_chain(photos: list[Path], out: Path) -> None:
    """MONAI's usual bundle: load, scale, resize, its small UNet, invert, save."""
    import torch
    from monai import transforms as t

    torch.set_num_threads(1)
    network = small_unet().eval()

    def work(path: Path) -> None:
        before = t.Compose(
            [t.LoadImaged("image", ensure_channel_first=True), t.ScaleIntensityd("image"), t.Resized("image", SIZE)]
        )
        item = before({"image": path})
        with torch.no_grad():
            item["pred"] = lesion_sized(network(item["image"][None]))[0]
        save = t.SaveImaged(
            "pred",
            output_dir=out,
            output_ext=".png",
            output_dtype="uint8",
            scale=255,
            separate_folder=False,
            print_log=False,
        )
        invert = t.Invertd("pred", before, "image", nearest_interp=False)
        t.Compose([t.Activationsd("pred", sigmoid=True), invert, t.AsDiscreted("pred", threshold=0.5), save])(item)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(work, photos))


def careful_script(photos: list[Path], out: Path) -> None:
    """Pillow with reduced decoding and light compression, and segmentation-models-pytorch's ResNet-34 U-Net."""
    import numpy as np
    import torch
    from PIL import Image
    from segmentation_models_pytorch import Unet

    torch.set_num_threads(1)
    network = Unet("resnet34", encoder_weights=None).eval().to(memory_format=torch.channels_last)
    out.mkdir()

    def work(path: Path) -> None:
        with Image.open(path) as photo, torch.inference_mode():
            size = photo.size
            photo.draft("RGB", SIZE)
            image = torch.tensor(np.asarray(photo.convert("RGB").resize(SIZE))).permute(2, 0, 1)[None] / 255
            soft = Image.fromarray((lesion_sized(network(image))[0, 0].sigmoid() * 255).byte().numpy())
        mask = soft.resize(size, Image.Resampling.BILINEAR).point(lambda value: 255 * (value > 127))
        mask.save(out / f"{path.stem}.png", compress_level=1)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(work, photos))


if __name__ == "__main__":
    {"stock": stock_chain, "script": careful_script}[sys.argv[1]](
        sorted(Path(sys.argv[2]).glob("*.jpg")), Path(sys.argv[3])
    )
