"""A bundle on disk, read as plain data: nothing here evaluates a config or imports torch."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from custom_nets.analysis.model_info import ModelInfo
from custom_nets.errors import InputError
from custom_nets.files import PathLike, atomic, cache_folder, file_digest, read_json, write_bytes, write_json

SHIPPED = ("skinformer", "mha_unet")
METADATA = Path("configs/metadata.json")
WEIGHTS = Path("models/model.pt")
CARD = Path("docs/README.md")


@dataclass(frozen=True)
class Bundle:
    root: Path

    @classmethod
    def find(cls, model: PathLike) -> Self:
        """A shipped bundle by its name, or any bundle by its folder or zip file."""
        if isinstance(model, str) and model in SHIPPED:
            package = Path(__file__).parents[1]  # The bundles are inside it in a wheel, and beside it in a checkout.
            return cls((package if (package / "bundles").is_dir() else package.parent) / "bundles" / model)
        if Path(model).suffix.lower() == ".zip" and Path(model).is_file():
            from custom_nets.archives import unpack

            folder = cache_folder("bundles") / file_digest(Path(model))[:32]
            if not folder.exists():
                unpack(Path(model), folder)
            roots = [root for root in (folder, *folder.iterdir()) if (root / METADATA).is_file()]
            if len(roots) != 1:
                raise InputError(f"{model} is not a zipped bundle: it must hold one {METADATA.as_posix()}.")
            return cls(roots[0])
        if not (Path(model) / METADATA).is_file():
            raise InputError(
                f"{model} is not a model. Give {' or '.join(SHIPPED)}, a finished run's folder or an exported file."
            )
        return cls(Path(model))

    @property
    def weights(self) -> Path:
        return self.root / WEIGHTS

    @cached_property
    def weights_digest(self) -> str:
        if not self.weights.is_file():
            raise InputError(f"{self.root} has no {WEIGHTS.as_posix()}.")
        return file_digest(self.weights)

    @property
    def digest(self) -> str:
        """Changes with anything that changes a mask."""
        described = json.dumps(
            [self.weights_digest, self.metadata.get("dermseg")], sort_keys=True
        )  # As stored, so it lasts.
        return hashlib.sha256(described.encode()).hexdigest()

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return read_json(self.root / METADATA)

    @cached_property
    def info(self) -> ModelInfo:
        return ModelInfo.from_dict(self.metadata.get("dermseg"), self.root / METADATA)

    def derive(self, target: Path, info: ModelInfo, weights: bytes, card: str, training: str | None = None) -> Bundle:
        """Writes a bundle with these configs and another model. The metadata goes last, and marks it as whole."""
        for source in [self.root / "LICENSE", *(self.root / "configs").iterdir()]:
            if source.is_file() and source.name != METADATA.name:
                with atomic(target / source.relative_to(self.root)) as partial:
                    shutil.copyfile(source, partial)
        if training is not None:
            write_bytes(target / "configs/train.yaml", training.encode())
        inference = read_json(self.root / "configs/inference.json")
        write_json(target / "configs/inference.json", {**inference, "network_def": info.network})
        write_bytes(target / WEIGHTS, weights)
        write_bytes(target / CARD, card.encode())

        metadata = read_json(self.root / METADATA) | {"dermseg": info.to_dict()}
        if weights != (self.weights.read_bytes() if self.weights.exists() else None):
            metadata |= {"eval_metrics": {}, "data_source": f"See {CARD.as_posix()}."}
        elif info != self.info:
            metadata |= {"eval_metrics": {}}
        formats = metadata["network_data_format"]
        formats["inputs"]["image"]["value_range"] = [0, 1 if info.scaling == "unit" else 255]
        for tensor in (formats["inputs"]["image"], formats["outputs"]["pred"]):
            tensor["spatial_shape"] = list(info.input_size)
        write_json(target / METADATA, metadata)
        return Bundle(target)
