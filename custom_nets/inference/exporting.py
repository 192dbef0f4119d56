"""`dermseg export`: writes the file, and keeps it only if it gives what its source does."""

from pathlib import Path

import numpy as np

from custom_nets.analysis.outlines import jaccard, sigmoid
from custom_nets.data.synthetic import synthetic_photo
from custom_nets.errors import InputError
from custom_nets.files import PathLike, atomic
from custom_nets.imaging.photos import read_photo, scale_pixels
from custom_nets.inference.runtimes import open_model
from custom_nets.networks import export
from custom_nets.networks.bundle import Bundle

FORMATS = (".onnx", ".pt2", ".zip")
MEAN_TOLERANCE = 1e-3  # Of probability. A pixel on the edge between two of KSCO's levels may fall either way.


def export_model(model: PathLike, target: Path) -> float:
    """Returns the lowest Jaccard between the file's masks and the source's, on synthetic photos."""
    kind = target.suffix.lower()
    if kind not in FORMATS:
        raise InputError(f"{target} must end in {', '.join(FORMATS)}: ONNX, a torch.export program or a zipped bundle.")
    if target.exists():
        raise InputError(f"{target} exists. Choose a new name.")
    bundle = Bundle.find(model)
    source = open_model(bundle.root, "torch")
    random = np.random.default_rng(0)
    pixels = np.stack([read_photo(synthetic_photo(random)[0], bundle.info.input_size).pixels for _ in range(3)])
    batch = scale_pixels(pixels.astype(np.float32), bundle.info.scaling)

    with atomic(target) as partial:
        if kind == ".onnx":
            partial.write_bytes(export.to_onnx(bundle))
        elif kind == ".pt2":
            export.write_program(bundle, partial)
        else:
            export.write_zip(bundle, partial, target.stem)
        written = open_model(partial, "torch" if kind == ".zip" else "auto")
        expected = source.run(batch)
        for count in (1, len(batch)):  # Neither is the batch size that was traced.
            actual = written.run(batch[:count])
            for name in expected.keys() & {"outlines", "presence", "orders"}:
                difference = np.abs(sigmoid(actual[name]) - sigmoid(expected[name][:count])).mean()
                if not difference <= MEAN_TOLERANCE:
                    raise InputError(f"The export's `{name}` is {difference:.2g} off its source's, so it was not kept.")
        if written.info != bundle.info:
            raise InputError("The export's calibration differs from its source's, so it was not kept.")
    return min(jaccard(a > 0, b > 0) for a, b in zip(actual["outlines"], expected["outlines"], strict=True))
