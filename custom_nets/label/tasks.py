"""What MONAI Label asks of an app: inference, the next sample, and training."""

import math
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType
from monailabel.interfaces.tasks.strategy import Strategy
from monailabel.interfaces.tasks.train import TrainTask

from custom_nets.analysis.outlines import STYLES, check_style
from custom_nets.errors import InputError
from custom_nets.files import stamp
from custom_nets.imaging.geometry import enlarge_mask
from custom_nets.imaging.masks import write_outline
from custom_nets.inference.segmenter import Segmenter
from custom_nets.label.datastore import PhotoStore
from custom_nets.label.fine_tuning import Rounds
from custom_nets.label.viewer_files import VOLUMES, write_volume
from custom_nets.parallel import try_each
from custom_nets.reports.outlines import outer_rings

LABELS = {"lesion": 1}
MAX_EPOCHS = 20


class Outline(InferTask):
    """Answers with a mask file, and with contours where CVAT looks for them."""

    def __init__(self, rounds: Rounds) -> None:
        config = {"outline": sorted(STYLES, key=lambda name: abs(STYLES[name]))}
        super().__init__(InferType.SEGMENTATION, LABELS, 2, rounds.served.metadata["description"], config)
        self.rounds = rounds
        self._loaded: tuple[Path, Segmenter] | None = None
        self._loading = threading.Lock()

    @property
    def segmenter(self) -> Segmenter:
        with self._loading:
            root = self.rounds.served.root
            if self._loaded is None or self._loaded[0] != root:
                self._loaded = root, Segmenter(root)
            return self._loaded[1]

    def is_valid(self) -> bool:
        return True

    def get_path(self, validate: bool = True) -> str:
        return str(self.rounds.served.weights)

    def __call__(self, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        extension, outline = request.get("result_extension") or ".png", request.get("outline") or "standard"
        if extension not in (".png", ".seg.nrrd", *VOLUMES):
            raise InputError(f"`result_extension` is .png or one of {', '.join(VOLUMES)}, not {extension!r}.")
        result = self.segmenter(request["photo"])
        logits = result.logits_of(check_style(outline[0] if isinstance(outline, list) else outline))
        handle, path = tempfile.mkstemp(extension)  # The server removes it once sent.
        os.close(handle)
        if extension == ".png":
            write_outline(Path(path), logits, result.photo.size)
        else:
            write_volume(Path(path), enlarge_mask(logits, result.photo.size), Path(request["image"]))
        contours = [ring.round().astype(int).tolist() for ring in outer_rings(logits, result.photo.size)]
        return path, {
            "label_names": LABELS,
            "lesion": result.lesion,
            "expected_jaccard": result.expected_jaccard,
            "review_reasons": list(result.review_reasons),
            "eica": result.eica,
            "annotations": [{"annotation": {"elements": [{"label": "lesion", "contours": contours}]}}],
        }


class LowestExpectedQuality(Strategy):
    """Photos in which no lesion is found come last, and unreadable ones never."""

    def __init__(self, models: dict[str, Outline]) -> None:
        super().__init__("The unlabelled photo whose outline the model expects to be worst")
        self.models = models
        self._known: dict[tuple[Any, ...], float] = {}
        self._scoring = threading.Lock()

    def __call__(self, request: dict[str, Any], datastore: PhotoStore) -> dict[str, Any] | None:
        segmenter = self.models.get(request.get("model", ""), next(iter(self.models.values()))).segmenter
        datastore.refresh()
        photos = {image_id: datastore.photo(image_id) for image_id in datastore.get_unlabeled_images()}
        keys = {image_id: (segmenter.model.digest, *stamp(path)) for image_id, path in photos.items()}
        with self._scoring:
            new = [image_id for image_id, key in keys.items() if key not in self._known]
            for image_id, quality in zip(
                new, try_each(lambda i: segmenter(photos[i]).expected_jaccard, new), strict=True
            ):
                self._known[keys[image_id]] = (
                    math.inf if isinstance(quality, InputError) else 2 if quality is None else quality
                )
        quality, image_id = min(
            ((self._known[key], image_id) for image_id, key in keys.items()), default=(math.inf, "")
        )
        return None if quality == math.inf else {"id": image_id, "expected_jaccard": quality if quality <= 1 else None}


class FineTune(TrainTask):
    def __init__(self, rounds: Rounds) -> None:
        super().__init__("Fine-tunes on the submitted labels, and serves the result if it is no worse on held-out ones")
        self.rounds = rounds

    def config(self) -> dict[str, Any]:
        return {"max_epochs": MAX_EPOCHS}

    def stats(self) -> dict[str, Any]:
        return self.rounds.state

    def __call__(self, request: dict[str, Any], datastore: PhotoStore) -> dict[str, Any]:
        epochs = max(int(request.get("max_epochs", MAX_EPOCHS)), 1)
        return self.rounds.train(datastore.labelled_cases(), epochs, bool(request.get("resume")))
