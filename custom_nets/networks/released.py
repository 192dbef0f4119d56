"""Checkpoints in the format of MHA-UNet's authors. Their keys appear here and nowhere else."""

import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from custom_nets.errors import InputError, listed

# Applied in order, each to the result of the one before.
RENAMES = (
    (r"^module\.", ""),
    (r"^encoder(\d)\.0\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.conv."),
    (r"^encoder(\d)\.1\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.block."),
    (r"^ebn(\d)\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.norm."),
    (r"^ConvMixer\.block\.(\d)\.0\.fn\.", r"encoder.mixer.\1.space."),
    (r"^ConvMixer\.block\.(\d)\.(\d)\.", lambda m: f"encoder.mixer.{m[1]}.channels.{int(m[2]) - 1}."),
    (r"^decoder4\.1\.", "decoder.3.conv."),
    (r"^decoder(\d)_1\.", lambda m: f"decoder.{int(m[1]) - 1}.conv."),
    (r"^decoder(\d)\.1\.", lambda m: f"decoder.{int(m[1]) - 1}.block."),
    (r"^dbn(\d)\.", lambda m: f"decoder.{int(m[1]) - 1}.norm."),
    (r"^final\.", "head.conv."),
    (r"^scab\.satt\.shared_conv2d\.0\.", "bridge.spatial."),
    (r"^scab\.catt\.get_all_att\.", "bridge.mix."),
    (r"^scab\.catt\.att(\d)\.", lambda m: f"bridge.channel.{int(m[1]) - 1}."),
    (r"\.g(\d)c\.1\.", r".branches.\1.2."),
    (r"\.g(\d)c\.0\.HA\.", r".branches.\1."),
    (r"\.conv\.conv\.", ".main."),
    (r"\.conv_atten\.conv\.", ".gate."),
)
PARTS = {
    "voteConv": "vote",
    "conv1": "embed",
    "linear_0": "to_memory",
    "linear_1": "from_memory",
    "conv2": "out",
    "norm_layer": "norm",
    "gamma1": "interaction_scale",
    "gamma2": "mlp_scale",
    "norm1": "interaction_norm",
    "norm2": "mlp_norm",
    "pwconv1": "mlp.0",
    "pwconv2": "mlp.2",
    "SA": "shortcut",
    "HA": "interaction",
    "proj_in": "project_in",
    "proj_out": "project_out",
    "dwconv": "filter",
    "sq": "squeeze",
    "pws": "widen",
    "complex_weight": "gain",
    "dw": "local",
    "pre_norm": "norm_in",
    "post_norm": "norm_out",
}
PROFILER_KEYS = ("total_ops", "total_params")  # Counting operations with thop leaves these in a checkpoint.


def arguments(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """The `MHAUNet` arguments that fit the checkpoint."""
    weights = _renamed(checkpoint)
    try:
        convs = [weights[f"encoder.stages.{stage}.conv.weight"] for stage in range(5)]
    except KeyError:
        raise InputError("This is not a checkpoint of the released MHA-UNet: it lacks the encoder's weights.") from None
    return {"in_channels": convs[0].shape[1], "widths": [conv.shape[0] for conv in convs]}


def translate(checkpoint: Mapping[str, Any], expected: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The checkpoint under our names and shapes, which are those of `expected`."""
    weights = _renamed(checkpoint)
    misfits = sorted(weights.keys() ^ expected.keys()) or [
        key for key in expected if weights[key].squeeze().shape != expected[key].squeeze().shape
    ]
    if misfits:
        raise InputError(f"The checkpoint does not fit the released MHA-UNet at: {listed(misfits, 3)}.")
    return {key: weights[key].reshape(like.shape) for key, like in expected.items()}


def _renamed(checkpoint: Mapping[str, Any]) -> dict[str, Tensor]:
    weights = {}
    for key, value in checkpoint.get("model_state_dict", checkpoint).items():
        for pattern, replacement in RENAMES:
            key = re.sub(pattern, replacement, key)
        if not key.endswith(PROFILER_KEYS):
            weights[".".join(PARTS.get(part, part) for part in key.split("."))] = value
    return weights
