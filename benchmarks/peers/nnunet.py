"""nnU-Net 2D from a list of photos: conversion, planning, preprocessing and training. It needs an older timm than
ours, so this file runs in an environment of its own, with nnU-Net's three folders set.

python nnunet.py PAIRS.json
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from nnunetv2.dataset_conversion.generate_dataset_json import generate_dataset_json
from nnunetv2.experiment_planning import plan_and_preprocess_api as planning
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.run.run_training import get_trainer_from_args
from PIL import Image

NAME = "Dataset001_Lesions"
CORES = os.process_cpu_count() or 1
STEPS_PER_EPOCH = 250 if torch.cuda.is_available() else 10  # On a CPU, its own 250 would not end within the limit.


def prepare(splits: dict[str, list[dict[str, str]]]) -> None:
    raw = Path(os.environ["nnUNet_raw"], NAME)  # noqa: SIM112
    pairs = {f"{split}{number}": pair for split, each in splits.items() for number, pair in enumerate(each)}

    def convert(name: str) -> None:
        Image.open(pairs[name]["image"]).save(raw / "imagesTr" / f"{name}_0000.png", compress_level=1)
        Image.open(pairs[name]["label"]).convert("L").point(lambda v: v > 127).save(raw / "labelsTr" / f"{name}.png")

    for folder in ("imagesTr", "labelsTr"):
        (raw / folder).mkdir(parents=True)
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(convert, pairs))
    generate_dataset_json(str(raw), dict(enumerate("RGB")), {"background": 0, "lesion": 1}, len(pairs), ".png")
    planning.extract_fingerprints([1], num_processes=CORES, verbose=False)
    planning.preprocess([1], planning.plan_experiments([1]), ["2d"], [CORES])
    fold = {key: [name for name in pairs if name.startswith(key)] for key in ("train", "val")}
    Path(os.environ["nnUNet_preprocessed"], NAME, "splits_final.json").write_text(json.dumps([fold]))  # noqa: SIM112


def train() -> None:
    """Its own steps and schedule. In place of its pooled Dice on patches, prints the mean Jaccard on whole photos."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    trainer = get_trainer_from_args("1", "2d", 0, device=device)
    trainer.on_train_start()
    validation = trainer.get_tr_and_val_datasets()[1]
    predictor = nnUNetPredictor(use_mirroring=False, device=device, allow_tqdm=False)
    setup = trainer.plans_manager, trainer.configuration_manager, None, trainer.dataset_json, "nnUNetTrainer", None
    predictor.manual_initialization(trainer.network, *setup)

    def jaccard(name: str) -> float:
        photo, truth, *_ = validation.load_case(name)
        mask = predictor.predict_sliding_window_return_logits(torch.tensor(photo[:])).argmax(0).cpu().numpy() > 0
        return (mask & (truth[0] > 0)).sum() / (mask | (truth[0] > 0)).sum()

    for epoch in range(trainer.num_epochs):
        trainer.current_epoch = epoch
        trainer.on_train_epoch_start()
        for _ in range(STEPS_PER_EPOCH):
            trainer.train_step(next(trainer.dataloader_train))
        trainer.set_deep_supervision_enabled(False)
        print(f"val_jaccard {np.mean([jaccard(name) for name in validation.identifiers]):.4f}", flush=True)
        trainer.set_deep_supervision_enabled(True)


if __name__ == "__main__":
    prepare(json.loads(Path(sys.argv[1]).read_bytes()))
    train()
