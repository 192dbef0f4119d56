"""What is fitted to a set of weights after training. It is plain data, stored in a bundle's metadata."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class OutlineFit:
    """Where the standard outline lies."""

    style: float = 0.0  # -1 is the network's tight outline, 0 its middle one and 1 its generous one.
    margin: float = 0.0  # Moves the outline outwards by this share of the photo's mean side,
    growth: float = 0.0  # and by this share of the lesion's radius.
    single_lesion: bool = False  # Keep the strongest region only, without holes, as the training masks did.


@dataclass(frozen=True)
class PresenceFit:
    """Thresholds on the presence head's logit."""

    clear_below: float
    doubt_below: float


@dataclass(frozen=True)
class QualityFit:
    """A logistic model of the true Jaccard, over `quality_features`."""

    weights: tuple[float, ...]
    review_below: float


@dataclass(frozen=True)
class OrderTest:
    """One condition of EICA: this order's map exceeds the threshold in one of these quadrants."""

    order: int
    channel: int
    quadrants: tuple[str, ...]
    threshold: float


@dataclass(frozen=True)
class Calibration:
    outline: OutlineFit = OutlineFit()
    presence: PresenceFit | None = None
    quality: QualityFit | None = None
    eica: tuple[OrderTest, ...] = ()

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        presence, quality = stored["presence"], stored["quality"]
        return cls(
            OutlineFit(**stored["outline"]),
            PresenceFit(**presence) if presence else None,
            QualityFit(tuple(quality["weights"]), quality["review_below"]) if quality else None,
            tuple(OrderTest(**{**test, "quadrants": tuple(test["quadrants"])}) for test in stored["eica"]),
        )
