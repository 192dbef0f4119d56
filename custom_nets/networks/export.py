"""A bundle as one file for another runtime."""

import json
import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from custom_nets.analysis.model_info import ModelInfo
from custom_nets.analysis.outlines import styled
from custom_nets.networks.base import AllOutputs
from custom_nets.networks.bundle import WEIGHTS, Bundle
from custom_nets.networks.checkpoints import load_network

INFO_KEY = "dermseg"


class Deployed(nn.Module):
    """Every output of the network, led by `logits`: the standard outline in the calibrated style."""

    def __init__(self, network: nn.Module, info: ModelInfo) -> None:
        super().__init__()
        self.outputs, self.style = AllOutputs(network), info.calibration.outline.style

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        outputs = self.outputs(image)
        outputs.pop("pooled", None)
        return {"logits": styled(outputs["outlines"], self.style)[:, None], **outputs}


def to_onnx(bundle: Bundle) -> bytes:
    with _quiet():
        program = _program(bundle)
        names = program.call_spec.out_spec.context
        exported = torch.onnx.export(program, input_names=["image"], output_names=names, verbose=False)
    assert exported is not None
    model = exported.model_proto
    for item in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        item.ClearField("metadata_props")  # Stack traces, with the paths of the machine that exported.
    for tensor in (*model.graph.input, *model.graph.output):
        tensor.type.tensor_type.shape.dim[0].dim_param = "batch"
    model.metadata_props.add(key=INFO_KEY, value=json.dumps(bundle.info.to_dict()))
    return model.SerializeToString()


def write_program(bundle: Bundle, path: Path) -> None:
    with _quiet():
        program = _program(bundle)
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)
        program.example_inputs = None
        torch.export.save(program, path, extra_files={INFO_KEY: json.dumps(bundle.info.to_dict())})


def write_zip(bundle: Bundle, path: Path, name: str) -> None:
    """The bundle in one folder of this name, as MONAI's zoo has them, without a run's training files."""
    members = [
        bundle.root / "LICENSE",
        bundle.root / WEIGHTS,
        *bundle.root.glob("configs/*"),
        *bundle.root.glob("docs/*"),
    ]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for member in sorted(filter(Path.is_file, members)):
            archive.write(member, name / member.relative_to(bundle.root))


def _program(bundle: Bundle) -> torch.export.ExportedProgram:
    example = torch.zeros(2, 3, *bundle.info.input_size)  # A batch of 1 would be taken for a constant.
    module = Deployed(load_network(bundle), bundle.info).eval()
    return torch.export.export(module, (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporters warn about their own internals."""
    previous = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous)
