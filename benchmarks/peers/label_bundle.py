"""The stock chain as a bundle for MONAI Label's stock app."""

from pathlib import Path

import torch

from benchmarks.peers.segmenting import SIZE, small_unet
from custom_nets.files import write_json
from custom_nets.networks.bundle import METADATA, WEIGHTS, Bundle

INFERENCE = {
    "imports": ["$from benchmarks.peers.segmenting import lesion_sized"],
    "network_def": {"_target_": "benchmarks.peers.segmenting.small_unet"},
    "inferer": {"_target_": "SimpleInferer"},
    "preprocessing": {
        "_target_": "Compose",
        "transforms": [
            {"_target_": "LoadImaged", "keys": "image", "ensure_channel_first": True},
            {"_target_": "ScaleIntensityd", "keys": "image"},
            {"_target_": "Resized", "keys": "image", "spatial_size": SIZE},
        ],
    },
    "postprocessing": {
        "_target_": "Compose",
        "transforms": [
            {"_target_": "Lambdad", "keys": "pred", "func": "$lesion_sized"},
            {"_target_": "Activationsd", "keys": "pred", "sigmoid": True},
            {
                "_target_": "Invertd",
                "keys": "pred",
                "transform": "@preprocessing",
                "orig_keys": "image",
                "nearest_interp": False,
            },
            {"_target_": "AsDiscreted", "keys": "pred", "threshold": 0.5},
            {"_target_": "SqueezeDimd", "keys": "pred"},
        ],
    },
    "displayable_configs": {"result_extension": ".png", "result_dtype": "uint8"},
}


def write_stock_bundle(folder: Path) -> None:
    write_json(folder / "configs" / "inference.json", INFERENCE)
    write_json(folder / METADATA, Bundle.find("skinformer").metadata)
    (folder / WEIGHTS).parent.mkdir()
    torch.save(small_unet().state_dict(), folder / WEIGHTS)
