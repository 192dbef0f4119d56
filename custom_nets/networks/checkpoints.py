"""Weights in and out. Loading never runs a file's code, and never accepts weights that do not fit."""

import io
import pickle
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from custom_nets.errors import InputError, listed
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.mha_unet import MHAUNet
from custom_nets.networks.skinformer import SkinFormer

OUR_NETWORKS: dict[str, type[nn.Module]] = {"SkinFormer": SkinFormer, "MHAUNet": MHAUNet}


def read_checkpoint(path: Path) -> dict[str, Any]:
    # Training scripts, the MHA-UNet authors' among them, keep a NumPy loss beside the weights. It is only data.
    scalar = np.float64(0).__reduce__()[0]
    numbers = [
        scalar,
        (scalar, "numpy.core.multiarray.scalar"),
        np.dtype,
        np.dtypes.Float64DType,
        np.dtypes.Float32DType,
    ]
    try:
        with torch.serialization.safe_globals(numbers):  # type: ignore[arg-type]
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is not a checkpoint of plain tensors. It was not loaded: it could run code."
        ) from None
    except (OSError, RuntimeError, EOFError, KeyError) as error:
        raise InputError(f"{path} cannot be read as a checkpoint: {str(error).splitlines()[:1]}") from None
    if not isinstance(stored, dict):
        raise InputError(f"{path} holds a {type(stored).__name__}, not a state dict.")
    return stored


def to_bytes(content: object) -> bytes:
    """A checkpoint in memory, so that a full disk is reported by the write and not by torch's archive code."""
    buffer = io.BytesIO()
    torch.save(content, buffer)
    return buffer.getvalue()


def stored_weights(network: nn.Module, half: bool) -> dict[str, Tensor]:
    """A bare state dict on the CPU; in float16 if asked, but for a tensor whose values that cannot hold."""

    def stored(value: Tensor) -> Tensor:
        value = value.detach().cpu().clone(memory_format=torch.contiguous_format)
        return value.half() if half and value.is_floating_point() and value.half().isfinite().all() else value

    return {key: stored(value) for key, value in network.state_dict().items()}


def load_weights[N: nn.Module](network: N, path: Path) -> N:
    weights, expected = read_checkpoint(path), network.state_dict()
    misfits = sorted(weights.keys() ^ expected.keys()) or [
        key for key, value in expected.items() if getattr(weights[key], "shape", None) != value.shape
    ]
    if misfits:
        raise InputError(f"The weights in {path} do not fit this {type(network).__name__}, at: {listed(misfits, 3)}.")
    network.load_state_dict(weights)
    return network


def build_network(description: Mapping[str, Any]) -> nn.Module:
    """One of our networks or of MONAI's, from plain arguments. Nothing else is imported or evaluated."""
    arguments = {key: value for key, value in description.items() if key not in ("_target_", "pretrained")}
    package, _, name = str(description.get("_target_")).rpartition(".")
    kind = None
    if package.partition(".")[0] == "custom_nets":
        kind = OUR_NETWORKS.get(name)
    elif not package or package.startswith("monai.networks.nets"):
        from monai.networks import nets

        kind = getattr(nets, name, None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(
            f"The network {description.get('_target_')!r} is neither dermseg's nor MONAI's, so its code is not run. "
            "If you trust the bundle, use `python -m monai.bundle run inference`."
        )
    try:
        return kind(**arguments)
    except TypeError as error:
        raise InputError(f"The network's arguments in the bundle's metadata are wrong: {error}.") from error


def load_network(bundle: Bundle) -> nn.Module:
    return for_inference(load_weights(build_network(bundle.info.network), bundle.weights))


def for_inference(network: nn.Module) -> nn.Module:
    """The network in eval mode, with each batch norm folded into the conv before it. It can no longer train."""
    for stack in network.eval().modules():
        if type(stack) is nn.Sequential:
            for index, (conv, norm) in enumerate(pairwise(list(stack))):
                if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                    stack[index], stack[index + 1] = nn.utils.fuse_conv_bn_eval(conv, norm), nn.Identity().eval()
    return network
