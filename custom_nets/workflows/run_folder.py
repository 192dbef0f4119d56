"""A training run's output folder: claimed before training, and a bundle of its own afterwards."""

import hashlib
import json
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from custom_nets.analysis.model_info import ModelInfo
from custom_nets.data.outputs import differences
from custom_nets.data.splits import write_split
from custom_nets.errors import InputError, listed
from custom_nets.files import (
    PathLike,
    check_format,
    exclusive,
    has_content,
    read_json,
    remove_partial_files,
    write_json,
)
from custom_nets.networks.bundle import METADATA, Bundle
from custom_nets.networks.checkpoints import load_weights, stored_weights, to_bytes
from custom_nets.workflows.calibrator import Calibrator
from custom_nets.workflows.datasets import LabelledPhotos
from custom_nets.workflows.hardware import on_first_process, rank, world_size
from custom_nets.workflows.resuming import Checkpoints
from custom_nets.workflows.settings import current_workflow, resolved

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
# Where a run happens, as opposed to what it does. These may change when it resumes, and are not passed on.
PLACES = ("bundle_root", "dataset_dir", "output_dir", "split_file", "extra_skin_dir", "device")


class RunFolder:
    """Refuses to overwrite a finished run, to share a folder with a running one, or to resume with other settings."""

    def __init__(self, folder: PathLike, bundle_root: PathLike) -> None:
        self.folder, self.source = Path(folder), Bundle(Path(bundle_root))
        self._record = self.folder / "training" / "settings.json"
        self._held = ExitStack()

    def open(self, training: LabelledPhotos, validation: LabelledPhotos) -> None:
        self.training, self.validation = training, validation
        for name, dataset in [("training", training), ("validation", validation)]:
            if not len(dataset):
                raise InputError(f"There are no {name} photos. Pass --dataset_dir, a folder with images/ and masks/.")
        with self._held:  # Lets go of the folder if it is refused.
            on_first_process(self._claim)
            held = self._held.pop_all()
        self._held = held

    def publish(
        self, checkpoints: Checkpoints, calibrator: Calibrator, half: bool, parent: PathLike | None = None
    ) -> None:
        """Calibrates the best weights, as they will be stored, and writes the bundle."""
        with self._held:
            if rank() > 0:
                return
            network = load_weights(checkpoints.best, checkpoints.best_file)
            network.load_state_dict(stored_weights(network, half))
            photos = [f"{reduced.picture_hash} {reduced.case.name}" for reduced in self.training.reduced]
            inherited = Bundle(Path(parent)).info if parent else ModelInfo({}, self.training.size)
            info = ModelInfo(
                {key: value for key, value in resolved("network_def").items() if key != "pretrained"},
                self.training.size,
                calibrator.scaling,
                inherited.calibration,
                tuple(dict.fromkeys([*inherited.training_photos, *photos])),
            )
            info, findings = calibrator.fit(network, info, self.training, self.validation)
            card = self._card(checkpoints, findings, parent is not None)
            weights = to_bytes(stored_weights(network, half))
            self.source.derive(self.folder, info, weights, card, self._training_config())
            logger.info("Finished. Try it: dermseg segment PHOTOS -o OUT --model %s", self.folder)

    def _claim(self) -> None:
        if (self.folder / METADATA).exists():
            raise InputError(f"{self.folder} holds a finished run or bundle. Choose a new --output_dir.")
        if has_content(self.folder) and not self._record.parent.is_dir():
            raise InputError(f"{self.folder} holds other files. Choose a new or empty --output_dir.")
        self._held.enter_context(exclusive(self.folder))
        remove_partial_files(self.folder)
        digest = hashlib.sha256()
        for reduced in (*self.training.reduced, *self.validation.reduced):
            digest.update(reduced.pixels().data)
        settings = {**self._config(), "the photos or masks": digest.hexdigest(), "the processes": world_size()}
        settings = json.loads(json.dumps(settings, default=str))
        if (self.folder / "training" / "last.pt").exists():
            stored = read_json(self._record)
            check_format(stored, FORMAT_VERSION, self._record)
            if changed := differences(settings, stored["settings"]):
                raise InputError(
                    f"{self.folder} holds an unfinished run that differs in: {listed(changed)}. "
                    "Repeat its command to resume it, or choose a new --output_dir."
                )
        write_json(self._record, {"format_version": FORMAT_VERSION, "settings": settings})
        write_split(self.folder / "split.json", [*self.training.cases, *(r.case for r in self.training.held_out)])

    def _config(self) -> dict[str, Any]:
        return {key: value for key, value in current_workflow().parser.get().items() if key not in (*PLACES, "_meta_")}

    def _training_config(self) -> str:
        """The config with this run's overrides, so that the run can be repeated or fine-tuned from its own folder."""
        original = yaml.safe_load((self.source.root / "configs/train.yaml").read_bytes())
        config = original | json.loads(json.dumps(self._config(), default=str))
        config["cases"] = original["cases"]  # A data list names the user's files, and is not a setting.
        for section in ("train", "validate"):
            config[section]["dataset"]["data"] = original[section]["dataset"]["data"]
        config["train"]["handlers"] = [h for h in config["train"]["handlers"] if "load_path" not in h]  # MONAI Label's.
        return "# The settings that trained this bundle.\n" + yaml.safe_dump(config, sort_keys=False, width=120)

    def _card(self, checkpoints: Checkpoints, findings: list[str], fine_tuned: bool) -> str:
        start = "an earlier bundle's weights" if fine_tuned else "the start that `configs/train.yaml` gives"
        facts = [
            f"Trained from {start}, on {len(self.training)} photos; `split.json` names them.",
            f"The weights are those of epoch {checkpoints.evaluator.state.best_metric_epoch}, "
            f"the best on {len(self.validation)} validation photos.",
            *findings,
        ]
        return (
            f"# {self.source.metadata['name']}: a training run\n\n"
            + "".join(f"- {fact}\n" for fact in facts)
            + "\nThe validation photos chose the epoch and the calibration, so their scores are optimistic. "
            "This model is for research. It is not a medical device.\n"
        )
