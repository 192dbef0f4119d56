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
