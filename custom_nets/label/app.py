"""The app that `dermseg label` serves."""

import threading
from importlib.metadata import version
from pathlib import Path
from typing import Any

from monailabel.interfaces.app import MONAILabelApp
from monailabel.tasks.activelearning.first import First
from monailabel.tasks.activelearning.random import Random

from custom_nets.errors import InputError
from custom_nets.label.datastore import PhotoStore
from custom_nets.label.fine_tuning import Rounds
from custom_nets.label.launch import STATE
from custom_nets.label.tasks import LABELS, FineTune, LowestExpectedQuality, Outline
from custom_nets.networks.bundle import SHIPPED

STRATEGY = "lowest_expected_quality"


class DermsegApp(MONAILabelApp):
    def __init__(self, app_dir: str, studies: str, conf: dict[str, str]) -> None:
        self.rounds = {name: Rounds(name, Path(studies, STATE, name)) for name in SHIPPED}
        description = "Skin lesion outlines in dermoscopy photos. For research only."
        super().__init__(app_dir, studies, conf, "dermseg", description, version("dermseg"), list(LABELS))

    def init_datastore(self) -> PhotoStore:
        return PhotoStore(self.studies)

    def init_infers(self) -> dict[str, Outline]:
        return {name: Outline(rounds) for name, rounds in self.rounds.items()}

    def init_trainers(self) -> dict[str, FineTune]:
        return {name: FineTune(rounds) for name, rounds in self.rounds.items()}

    def init_strategies(self) -> dict[str, Any]:
        return {STRATEGY: LowestExpectedQuality(self._infers), "random": Random(), "first": First()}

    def on_init_complete(self) -> None:
        super().on_init_complete()
        threading.Thread(target=self._warm_up, daemon=True).start()
        for name, rounds in self.rounds.items():
            if rounds.state["pending"]:
                self.async_training(name, {"resume": True}, enqueue=True)

    def infer(self, request: dict[str, Any], datastore: Any = None) -> dict[str, Any]:
        if request.get("model") not in self._infers:
            raise InputError(f"The models are {', '.join(self._infers)}, not {request.get('model')!r}.")
        image = Path(request["image"])  # An upload comes as the path of a temporary file.
        photo = image if image.is_absolute() and image.is_file() else self.datastore().photo(request["image"])
        return super().infer(request | {"photo": str(photo)}, datastore)

    def _warm_up(self) -> None:
        """So that the first clicks wait for neither an export nor the ranking of every photo."""
        self._strategies[STRATEGY]({}, self.datastore())
        for task in self._infers.values():
            _ = task.segmenter
