"""What runs a network: ONNX Runtime, which starts fast and never imports torch, or torch."""

import hashlib
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from custom_nets.analysis.model_info import ModelInfo
from custom_nets.errors import InputError
from custom_nets.files import PathLike, cache_folder, file_digest, write_bytes
from custom_nets.networks.bundle import Bundle

type Run = Callable[[np.ndarray], dict[str, np.ndarray]]

RUNTIMES = ("auto", "onnx", "torch")
EXPORT_VERSION = 1  # Part of the cache key: raise it when a network's code changes what it computes.


@dataclass(frozen=True)
class Model:
    run: Run  # From a float32 batch to every output.
    info: ModelInfo
    digest: str  # Of the weights and the calibration.


def check_runtime(name: str) -> str:
    if name not in RUNTIMES:
        raise InputError(f"The runtime is one of {', '.join(RUNTIMES)}, not {name!r}.")
    return name


def open_model(model: PathLike, runtime: str = "auto", device: str = "cpu", threads: int | None = None) -> Model:
    """A shipped model's name, a bundle's folder, or an exported `.onnx`, `.pt2` or `.zip` file."""
    check_runtime(runtime)
    path = Path(model)
    if path.is_file() and path.suffix.lower() == ".pt2":
        return _open_program(path, device)
    if device != "cpu" and (runtime == "onnx" or path.suffix.lower() == ".onnx"):
        raise InputError("ONNX models run on the CPU here. For a GPU, give a bundle or a .pt2 file.")
    if path.is_file() and path.suffix.lower() == ".onnx":
        run, stored = _open_onnx(path, threads)
        return Model(run, ModelInfo.from_dict(json.loads(stored or "null"), path), file_digest(path))

    bundle = Bundle.find(model)
    if runtime == "torch" or device != "cpu":
        from custom_nets.networks.base import AllOutputs
        from custom_nets.networks.checkpoints import load_network

        return Model(_on_torch(AllOutputs(load_network(bundle)), device), bundle.info, bundle.digest)
    return Model(_cached_onnx(bundle, threads), bundle.info, bundle.digest)


def describe_model(model: PathLike) -> tuple[ModelInfo, str]:
    """A model's `info` and `digest`, without building a bundle's network."""
    described = open_model(model) if Path(model).suffix.lower() in (".onnx", ".pt2") else Bundle.find(model)
    return described.info, described.digest


def _cached_onnx(bundle: Bundle, threads: int | None) -> Run:
    key = json.dumps([EXPORT_VERSION, bundle.weights_digest, bundle.info.network, bundle.info.input_size])
    path = cache_folder("onnx") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.onnx"
    with suppress(InputError, OSError):
        return _open_onnx(path, threads)[0]
    print("Preparing this model for fast use. That takes 20 seconds to 2 minutes, once.", file=sys.stderr)
    from custom_nets.networks.export import to_onnx

    exported = to_onnx(bundle)
    try:
        write_bytes(path, exported)
    except OSError as error:
        print(f"{error.strerror}. Set DERMSEG_CACHE to a folder that can be written.", file=sys.stderr)
    return _open_onnx(exported, threads)[0]


def _open_onnx(model: Path | bytes, threads: int | None) -> tuple[Run, str | None]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Else idle threads slow the decoding.
    content = model.read_bytes() if isinstance(model, Path) else model
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise InputError(f"{model if isinstance(model, Path) else 'The export'} cannot be run: {error}") from error
    names = [output.name for output in session.get_outputs()]

    def run(batch: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(names, session.run(names, {"image": batch}), strict=True))

    return run, session.get_modelmeta().custom_metadata_map.get("dermseg")


def _open_program(path: Path, device: str) -> Model:
    import torch
    from torch.export.passes import move_to_device_pass

    extra = {"dermseg": ""}
    try:
        program = torch.export.load(path, extra_files=extra)
    except Exception as error:  # torch raises several kinds for a damaged archive.
        raise InputError(f"{path} cannot be read as a torch.export program.") from error
    info = ModelInfo.from_dict(json.loads(extra["dermseg"] or "null"), path)
    return Model(_on_torch(move_to_device_pass(program, device).module(), device), info, file_digest(path))


def _on_torch(module: Callable[..., object], device: str) -> Run:
    import torch

    assert isinstance(module, torch.nn.Module)
    try:
        module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {device!r} cannot be used: {str(error).splitlines()[0]}") from error

    def run(batch: np.ndarray) -> dict[str, np.ndarray]:
        with torch.inference_mode():
            outputs = module(torch.from_numpy(batch).to(device).contiguous(memory_format=torch.channels_last))
        return {name: value.cpu().numpy() for name, value in outputs.items()}

    return run
