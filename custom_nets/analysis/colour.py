"""Colours as the eye tells them apart."""

import numpy as np

_CODES = np.arange(256) / 255
_LINEAR = np.where(_CODES > 0.04045, ((_CODES + 0.055) / 1.055) ** 2.4, _CODES / 12.92).astype(np.float32)
_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_TO_WHITE_RELATIVE = (_TO_XYZ / _TO_XYZ.sum(1, keepdims=True)).T.astype(np.float32)


def to_lab(srgb: np.ndarray) -> np.ndarray:
    """uint8 sRGB as CIELAB under D65. Importing scikit-image's would double the time of a one-photo command."""
    xyz = _LINEAR[srgb] @ _TO_WHITE_RELATIVE
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def typology_angle(lab: np.ndarray) -> float:
    """The individual typology angle of one skin colour, in degrees: the higher, the lighter the skin."""
    return float(np.degrees(np.arctan2(lab[0] - 50, max(lab[2], 1e-3))))
