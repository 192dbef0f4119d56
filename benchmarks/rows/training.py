"""Training images a second, data path included. On a GPU, also against the stock workflow with our own network."""

from collections.abc import Iterator
from typing import Any

import torch
from monai.bundle import ConfigParser, create_workflow
from monai.engines import SupervisedTrainer

from benchmarks.peers.training import resnet_unet, stock_trainer
from benchmarks.timing import Data, Row, Work
from custom_nets.data.layouts import find_cases
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import build_network
from custom_nets.workflows import starting_network


def rows(data: Data) -> Iterator[Row]:
    bundle, on_gpu = Bundle.find("skinformer"), torch.cuda.is_available()
    cases = [case for case in find_cases(data.isic2017) if case.split == "train"][: 2000 if on_gpu else 160]
    pairs = [{"image": str(case.photo), "label": str(case.mask)} for case in cases]
    settings: dict[str, Any] = {
        "cases": {"train": pairs, "validation": [], "test": []},
        "train::handlers": [],
        "checkpoints": None,
        "train::trainer::train_handlers": "$[@train::dataloader, @average]",
    }
    config = str(bundle.root / "configs/train.yaml")

    def ours(**more: Any) -> Work:
        return an_epoch(create_workflow(config_file=config, finetune=True, max_epochs=1, **settings, **more).trainer)

    work, default = f"Training on {len(pairs):,} photos on the {'GPU' if on_gpu else 'CPU'}", ours()
    yield Row(work, "A ResNet-34 U-Net in a stock workflow", default, an_epoch(stock_trainer(resnet_unet(), pairs, 1)))
    if on_gpu:
        frozen = ConfigParser.load_config_file(config)["network"]["frozen"]
        network = starting_network(build_network(bundle.info.network), "cuda", frozen=frozen)
        same = an_epoch(stock_trainer(network, pairs, 1))
        yield Row(work, "The same network in a stock workflow", default, same)
        yield Row(f"{work}, with `cuda_graph`", "The same network in a stock workflow", ours(cuda_graph=True), same)


def an_epoch(trainer: SupervisedTrainer) -> Work:
    def run() -> float:
        trainer.state.epoch = trainer.state.iteration = 0
        trainer.run()
        return next(trainer.network.parameters()).sum().item()  # Waits for a GPU.

    return run
