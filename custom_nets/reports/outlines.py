"""Outlines as GeoJSON, which QuPath reads, and as COCO. Coordinates are pixels from the upright photo's corner."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from custom_nets.analysis.contours import polygons, ring_area
from custom_nets.analysis.segmentation import Segmentation


def geojson(result: Segmentation) -> dict[str, Any]:
    properties = {"objectType": "annotation", "classification": {"name": "lesion", "color": [86, 180, 233]}}
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [_distinct(ring).tolist() for ring in region]},
            "properties": properties,
        }
        for region in _regions(result.logits, result.photo.size)
    ]
    return {"type": "FeatureCollection", "features": features}


def outer_rings(logits: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
    """Each region's open ring of (x, y), for formats that have no holes."""
    return [_distinct(region[0])[:-1] for region in _regions(logits, size)]


def coco(rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """From the rows of a segmenting run, which hold each photo's `outer_rings` as `rings`."""
    images, annotations = [], []
    for number, row in enumerate(rows, 1):
        images.append({"id": number, "file_name": row["image"], "width": row["width"], "height": row["height"]})
        if row["rings"]:
            points = np.concatenate(row["rings"])
            annotation = {
                "segmentation": [np.ravel(ring).tolist() for ring in row["rings"]],
                "area": row["area_px"],
                "bbox": [*points.min(0).tolist(), *np.ptp(points, axis=0).round(2).tolist()],
            }
            annotations.append({"id": number, "image_id": number, "category_id": 1, "iscrowd": 0, **annotation})
    return {"info": {}, "images": images, "annotations": annotations, "categories": [{"id": 1, "name": "lesion"}]}


def _regions(logits: np.ndarray, size: tuple[int, int]) -> list[list[np.ndarray]]:
    regions = polygons(logits, size)
    return [kept for region in regions if (kept := [ring for ring in region if abs(ring_area(ring)) >= 1])]


def _distinct(ring: np.ndarray) -> np.ndarray:
    ring = ring.round(2)
    return ring[np.diff(ring, axis=0, prepend=np.nan).any(1)]
