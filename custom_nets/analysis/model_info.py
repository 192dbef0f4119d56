"""All that a model needs beside its weights. A bundle's metadata and every exported file carry it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from custom_nets.analysis.calibration import Calibration
from custom_nets.errors import InputError
from custom_nets.files import check_format

FORMAT_VERSION = 1
SCALINGS = ("unit", "stretch")


@dataclass(frozen=True)
class ModelInfo:
    network: dict[str, Any]  # `_target_` and the constructor's arguments.
    input_size: tuple[int, int]
    scaling: str = "unit"
    calibration: Calibration = field(default_factory=Calibration)
    training_photos: tuple[str, ...] = ()  # Each is a picture hash, a space and the photo's id.

    def __post_init__(self) -> None:
        if self.scaling not in SCALINGS:
            raise InputError(f"`scaling` is one of {SCALINGS}, not {self.scaling!r}.")

    @property
    def orders(self) -> list[int]:
        """The orders of MHA-UNet's order maps, as the network gives them."""
        return sorted(self.network.get("decoder_orders", range(1, 6)))

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: Any, source: object) -> Self:
        check_format(stored, FORMAT_VERSION, source)
        try:
            height, width = stored["input_size"]
            calibration = Calibration.from_dict(stored["calibration"])
            return cls(
                stored["network"], (height, width), stored["scaling"], calibration, tuple(stored["training_photos"])
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The model description in {source} is damaged: {error!r}.") from error
