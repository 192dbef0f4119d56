"""`dermseg import`: a bundle from a checkpoint of MHA-UNet's authors."""

from pathlib import Path

import yaml

from custom_nets.analysis.calibration import Calibration
from custom_nets.analysis.eica import PUBLISHED_RULE
from custom_nets.analysis.model_info import ModelInfo
from custom_nets.errors import InputError
from custom_nets.files import require_new_folder
from custom_nets.networks import released
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import read_checkpoint, to_bytes
from custom_nets.networks.mha_unet import MHAUNet

CARD = """# MHA-UNet: an imported checkpoint

These weights were imported from a checkpoint in the format of MHA-UNet's authors. dermseg does not know what they
were trained on, and their licence is that of their source.

- Photos are resized to 256x256 and stretched to 0..255, as the authors did.
- The `eica` column follows the published rule, which holds for the authors' own weights only.
- There is no presence head, so healthy skin may get an outline, and `expected_jaccard` is not calibrated.

This model is for research. It is not a medical device.
"""


def import_released(checkpoint: Path, target: Path) -> Bundle:
    require_new_folder(target)
    stored = read_checkpoint(checkpoint)
    try:
        weights = MHAUNet.from_released(stored).state_dict()
    except InputError as error:
        raise InputError(f"{checkpoint}: {error}") from None
    network = {"_target_": "custom_nets.MHAUNet", **released.arguments(stored)}
    source = Bundle.find("mha_unet")
    default, paper = (yaml.safe_load((source.root / "configs" / f).read_bytes()) for f in ("train.yaml", "paper.yaml"))
    training = yaml.safe_dump(default | paper | {"network_def": network}, sort_keys=False, width=120)
    info = ModelInfo(network, (256, 256), "stretch", Calibration(eica=PUBLISHED_RULE))
    return source.derive(target, info, to_bytes(weights), CARD, training)
