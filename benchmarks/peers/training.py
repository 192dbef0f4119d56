"""segmentation-models-pytorch's ResNet-34 U-Net in a stock MONAI workflow, at our input size and precision.

python -m benchmarks.peers.training PAIRS.json EPOCHS
"""

import json
import os
import sys
from pathlib import Path

import torch
from ignite.engine import Events
from monai import transforms as t
from monai.data import CacheDataset, DataLoader
from monai.engines import SupervisedTrainer
from monai.inferers import SimpleInferer
from monai.losses import DiceCELoss
from monai.metrics import compute_iou
from segmentation_models_pytorch import Unet
from torch import Tensor, nn

from custom_nets.workflows.hardware import best_device, training_dtype

type Pairs = list[dict[str, str]]

KEYS = ("image", "label")
BATCH = 16
CORES = os.process_cpu_count() or 1
DEVICE = best_device()
ON_GPU = DEVICE.type == "cuda"
LOADING = [
    t.LoadImaged(KEYS, ensure_channel_first=True),
    t.Resized(KEYS, (192, 192)),
    t.ScaleIntensityRanged("label", 0, 255, 0, 1),
    t.ScaleIntensityRanged("image", 0, 255, -2, 2.4),  # ImageNet's mean and spread.
    t.EnsureTyped(KEYS, track_meta=False),
]
ALTERING = [
    t.RandFlipd(KEYS, 0.5),
    t.RandAffined(KEYS, prob=0.8, rotate_range=3.14, scale_range=(0.3, 0.3)),
    t.RandAdjustContrastd("image"),
    t.EnsureTyped(KEYS, track_meta=False),
]


class MixedPrecision(SimpleInferer):
    """MONAI's own `amp` does nothing on a CPU."""

    def __call__(self, inputs: Tensor, network: nn.Module) -> Tensor:  # type: ignore[override]
        dtype = training_dtype(DEVICE, "auto")
        with torch.autocast(DEVICE.type, dtype, enabled=dtype != torch.float32):
            return network(inputs.contiguous(memory_format=torch.channels_last)).float()


def resnet_unet(pretrained: bool = False) -> nn.Module:
    return Unet("tu-resnet34", encoder_weights=pretrained or None)


def stock_trainer(network: nn.Module, pairs: Pairs, epochs: int) -> SupervisedTrainer:
    torch.backends.cudnn.benchmark = True
    dataset = CacheDataset(pairs, t.Compose([*LOADING, *ALTERING]), num_workers=None, progress=False)
    # On a CPU the network needs every core. On a GPU they are free to augment.
    feeding = {"num_workers": CORES, "persistent_workers": True, "pin_memory": True} if ON_GPU else {}
    loader = DataLoader(dataset, batch_size=BATCH, shuffle=True, drop_last=True, **feeding)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), 1e-3, fused=True)
    loss = DiceCELoss(sigmoid=True)
    return SupervisedTrainer(
        DEVICE, epochs, loader, network, optimizer, loss, non_blocking=True, inferer=MixedPrecision(), decollate=False
    )


def train(splits: dict[str, Pairs], epochs: int) -> None:
    """Anneals over `epochs`, as our run does, and then again and again. Prints the mean Jaccard after each epoch."""
    torch.manual_seed(0)
    trainer = stock_trainer(resnet_unet(pretrained=True), splits["train"], 1000)
    steps = epochs * (len(splits["train"]) // BATCH)
    schedule = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(trainer.optimizer, steps)
    validation = DataLoader(CacheDataset(splits["validation"], t.Compose(LOADING), progress=False), batch_size=BATCH)

    @torch.no_grad()
    def validate() -> None:
        network, scores = trainer.network.eval(), []
        for batch in validation:
            masks = trainer.inferer(batch["image"].to(DEVICE), network).cpu() > 0
            scores.append(compute_iou(masks, batch["label"] > 0.5))
        print(f"val_jaccard {torch.cat(scores).mean():.4f}", flush=True)

    trainer.add_event_handler(Events.ITERATION_COMPLETED, lambda: schedule.step())
    trainer.add_event_handler(Events.EPOCH_COMPLETED, validate)
    trainer.run()


if __name__ == "__main__":
    train(json.loads(Path(sys.argv[1]).read_bytes()), int(sys.argv[2]))
