"""Runs in MONAI Label's environment: calls its own client, or reads and writes volumes with ITK as 3D Slicer does.

Each line of input is a JSON call, and each line of output its answer.
"""

import json
import sys

import numpy as np
import SimpleITK
from monailabel.client import MONAILabelClient
from PIL import Image

client = MONAILabelClient(sys.argv[1], tmpdir=sys.argv[2])


def read_volume(path, as_png):
    volume = SimpleITK.ReadImage(path)
    Image.fromarray(SimpleITK.GetArrayFromImage(volume).squeeze()).save(as_png)
    return {"size": volume.GetSize(), "spacing": volume.GetSpacing()[:2], "type": volume.GetPixelIDTypeAsString()}


def corners(path):
    """Where the four corner pixels lie in the plane, in millimetres."""
    volume = SimpleITK.ReadImage(path)
    (width, height), rest = volume.GetSize()[:2], [0] * (volume.GetDimension() - 2)
    indices = [[x, y, *rest] for x in (0, width - 1) for y in (0, height - 1)]
    return [value for index in indices for value in volume.TransformIndexToPhysicalPoint(index)[:2]]


def write_volume(from_png, path):
    SimpleITK.WriteImage(
        SimpleITK.GetImageFromArray((np.asarray(Image.open(from_png)) > 0).astype(np.int16)[None]), path
    )


for line in sys.stdin:
    name, arguments = json.loads(line)
    try:
        answer = {"value": (globals().get(name) or getattr(client, name))(*arguments)}
    except Exception as error:
        answer = {"error": str(getattr(error, "msg", error))}
    print(json.dumps(answer), flush=True)
