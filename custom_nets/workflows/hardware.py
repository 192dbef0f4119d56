"""The device, the precision, and the other processes under `torchrun`."""

import ctypes
import os
import platform
from collections.abc import Callable
from typing import cast

import torch
from torch import distributed

from custom_nets.errors import InputError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def best_device() -> torch.device:
    """This process's GPU if there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def start_processes(device: torch.device | str) -> None:
    """Joins the others if `torchrun` started this process."""
    device = torch.device(device)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def gather[T](value: T) -> list[T]:
    """Every process's value, on every process."""
    values = [value] * world_size()
    if world_size() > 1:
        distributed.all_gather_object(values, value)
    return values


def on_first_process[T](work: Callable[[], T]) -> T:
    """Only the first process does the work. All get its result, or its error."""
    outcome: T | InputError | None = None
    if rank() == 0:
        try:
            outcome = work()
        except InputError as error:
            outcome = error
    if isinstance(outcome := gather(outcome)[0], InputError):
        raise outcome
    return cast(T, outcome)


def training_dtype(device: torch.device | str, precision: str) -> torch.dtype:
    """`auto` is bfloat16 where the hardware computes in it; else float16 on a GPU and float32 on a CPU."""
    if precision != "auto":
        if precision not in PRECISIONS:
            raise InputError(f"`precision` is auto or one of {list(PRECISIONS)}, not {precision!r}.")
        return PRECISIONS[precision]
    if torch.device(device).type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system and faults it in again, a quarter of a training step's time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
