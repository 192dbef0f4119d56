"""The networks and their operators alone."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmarks.timing import Data, Row, Work
from custom_nets.analysis.model_info import ModelInfo
from custom_nets.inference.runtimes import open_model
from custom_nets.networks.blocks.counting import quantise
from custom_nets.networks.bundle import SHIPPED, Bundle
from custom_nets.networks.checkpoints import build_network, stored_weights, to_bytes

PLAIN_DECODER = {"stft": False, "stet": False, "presence_head": False, "outline_styles": False}


def rows(data: Data) -> Iterator[Row]:
    yield counting()

    shipped = Bundle.find("skinformer").info
    _, plain = untrained(shipped.network | PLAIN_DECODER, shipped.input_size, data.scratch / "plain")
    for name, runtime in itertools.product(SHIPPED, ("onnx", "torch")):
        ours, theirs = passes(name, runtime, 50), passes(plain, runtime, 50)
        yield Row(f"50 passes of `{name}` on `{runtime}`", "Its encoder with a plain decoder", ours, theirs)

    network, paper = untrained({"_target_": "custom_nets.MHAUNet"}, (256, 256), data.scratch / "paper")
    eager = torch.inference_mode()(lambda: network(torch.rand(1, 3, 256, 256)))
    yield Row("MHA-UNet `paper`, one image", "The same network, eager in float32", passes(paper, "auto", 1), eager)


def untrained(description: dict[str, Any], size: tuple[int, int], folder: Path) -> tuple[nn.Module, Path]:
    """A network, and a bundle of it. Weights do not change the time."""
    torch.manual_seed(0)
    network = build_network(description).eval()
    weights = to_bytes(stored_weights(network, half=False))
    return network, Bundle.find("skinformer").derive(folder, ModelInfo(description, size), weights, "").root


def passes(model: Path | str, runtime: str, count: int) -> Work:
    opened = open_model(model, runtime)
    image = np.random.default_rng(0).random((1, 3, *opened.info.input_size), np.float32)
    return lambda: [opened.run(image) for _ in range(count)]


def counting() -> Row:
    maps = torch.rand(16, 128, 128, requires_grad=True)

    def sparse() -> None:
        quantise(maps, 64).pooled(1, 1).sum().backward()

    def dense() -> None:
        values = maps.flatten(1)[:, None]
        low, span = values.amin(2, True), values.amax(2, True) - values.amin(2, True)
        distance = (values - low - span * (torch.arange(64)[:, None] + 0.5) / 64).abs()
        kurtosis = ((values - values.mean(2, True)) / values.std(2, keepdim=True)).pow(4).mean(2, True) - 3
        (kurtosis.abs() / torch.exp(1 - distance) * (distance <= span / 128)).mean(2).sum().backward()

    ours, theirs = peak_megabytes(sparse), peak_megabytes(dense)
    return Row(f"KSCO, forward and backward, in {ours:.0f} MB", f"The dense formula, in {theirs:.0f} MB", sparse, dense)


def peak_megabytes(work: Work) -> float:
    """The most that torch's tensors hold at once."""
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    return np.cumsum([event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]).max() / 1e6
