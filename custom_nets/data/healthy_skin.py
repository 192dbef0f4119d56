"""Crops of skin from beside labelled lesions, as examples of no lesion. They are model-labelled: no one checks them."""

import numpy as np
from PIL import Image
from scipy import ndimage

from custom_nets.data.cache import Reduced
from custom_nets.imaging.photos import read_photo

SIDES = (0.2, 0.6)  # Of a crop, as a share of the frame's.
CLEARANCE = 0.05  # Between a crop and the lesion's mask, which may be drawn tightly.
DARK = 50


def healthy_crops(reduced: Reduced, count: int, random: np.random.Generator) -> list[Image.Image]:
    """Up to `count` crops of the photo's own shape, at up to four times the network's resolution."""
    pixels = reduced.pixels()
    grid = 64
    lesion, brightness = (
        np.asarray(Image.fromarray(values).resize((grid, grid), Image.Resampling.BOX))
        for values in (pixels[3], pixels[:3].max(0))
    )
    taken = (ndimage.maximum_filter(lesion, 2 * round(CLEARANCE * grid) + 1) > 0) | (brightness < DARK)
    room = ndimage.distance_transform_cdt(~np.pad(taken, 1, constant_values=True))[1:-1, 1:-1] * 2 - 1
    if room.max() < SIDES[0] * grid:
        return []
    photo = read_photo(reduced.case.photo, (4 * pixels.shape[1], 4 * pixels.shape[2])).preview
    crops = []
    for _ in range(count):
        side = random.uniform(SIDES[0] * grid, min(SIDES[1] * grid, room.max()))
        centre = random.choice(np.argwhere(room >= side))[::-1] + 0.5
        left, top, right, bottom = (np.array([centre - side / 2, centre + side / 2]) / grid * photo.size).ravel()
        crops.append(photo.crop((round(left), round(top), round(right), round(bottom))))
    return crops


def mirror_tiled(crop: Image.Image, width: int, height: int) -> Image.Image:
    """The crop mirrored out to a larger frame, which keeps it as sharp as the photo that it came from."""
    padding = ((0, max(height - crop.height, 0)), (0, max(width - crop.width, 0)), (0, 0))
    return Image.fromarray(np.pad(np.asarray(crop), padding, mode="symmetric"))
