"""Parameter groups, the starting weights, and the running average of the weights."""

import copy
from fnmatch import fnmatch
from typing import Any

import torch
from ignite.engine import Engine, Events
from torch import nn

from custom_nets.files import PathLike
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import load_weights
from custom_nets.workflows.hardware import world_size
from custom_nets.workflows.steps import placed


def starting_network(
    network: nn.Module, device: torch.device | str, weights_of: PathLike | None = None, frozen: str | None = None
) -> nn.Module:
    """The network on its device, with a bundle's weights if given. Parameters that match `frozen` will not learn."""
    if weights_of is not None:
        load_weights(network, Bundle.find(weights_of).weights)
    for name, parameter in network.named_parameters():
        if frozen and fnmatch(name, frozen):
            parameter.requires_grad_(False)
    return placed(network, device)


def parameter_groups(network: nn.Module, lr: float, encoder_lr: float) -> list[dict[str, Any]]:
    """A pretrained backbone learns at its own rate. Biases and norms are spared weight decay."""
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            groups.setdefault(("backbone." in name, parameter.squeeze().ndim > 1), []).append(parameter)
    return [
        {"params": parameters, "lr": encoder_lr if backbone else lr} | ({} if decays else {"weight_decay": 0.0})
        for (backbone, decays), parameters in groups.items()
    ]


class WeightAverage:
    """A handler that keeps `averaged`, an exponential moving average of the network. A decay of 0 copies it."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self.decay = decay
        self.averaged = copy.deepcopy(network).requires_grad_(False).eval()
        self._ours, self._theirs = (
            [value for value in module.state_dict().values() if value.is_floating_point()]
            for module in (self.averaged, network)
        )

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._update)
        if world_size() > 1:
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._share)

    def _share(self) -> None:
        """Batch norm's statistics differ between processes, and all must validate the model that the first saves."""
        for buffer in self.averaged.buffers():
            torch.distributed.broadcast(buffer, 0)

    def _update(self, engine: Engine) -> None:
        steps = engine.state.iteration - 1
        torch._foreach_lerp_(
            self._ours, self._theirs, 1 - min(self.decay, steps / (steps + 9))
        )  # Short runs forget fast.
