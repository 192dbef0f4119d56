"""The module that a trainer calls: compiled, replayed from CUDA graphs, and shared between processes."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from custom_nets.networks.base import AllOutputs, LesionNetwork
from custom_nets.workflows.hardware import keep_freed_memory, world_size


def for_training(
    network: nn.Module,
    batch_shape: Sequence[int],
    dtype: torch.dtype,
    compiled: bool = False,
    cuda_graph: bool = False,
) -> nn.Module:
    """Returns every output, and shares gradients with the other processes.

    Args:
        network: on its device.
        batch_shape: of every training batch.
        dtype: what the trainer's inferer autocasts to.
        compiled: use `torch.compile`.
        cuda_graph: on a GPU, replay our own networks. Another's code might do something that a recording would miss.
    """
    device = next(network.parameters()).device
    module: nn.Module = AllOutputs(network.train())
    if compiled:
        module = nn.Sequential(cast(nn.Module, torch.compile(module)))  # The recording replaces the outer `forward`.
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
        if cuda_graph and isinstance(network, LesionNetwork):
            batch = torch.rand(*batch_shape, device=device).contiguous(memory_format=torch.channels_last)
            _record(module, batch, dtype)
    else:
        keep_freed_memory()
    return DistributedDataParallel(module) if world_size() > 1 else module


def _record(module: nn.Module, batch: torch.Tensor, dtype: torch.dtype) -> None:
    """Our networks are thousands of small kernels, which a GPU runs faster than Python can launch them."""
    statistics = [buffer.clone() for buffer in module.buffers()]
    with torch.autocast("cuda", dtype, enabled=dtype != torch.float32, cache_enabled=False):
        torch.cuda.make_graphed_callables(module, (batch,), allow_unused_input=True)
    for buffer, before in zip(module.buffers(), statistics, strict=True):  # Batch norm has seen the made-up batch.
        buffer.copy_(before)
