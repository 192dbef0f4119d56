"""MHA-UNet's global-local filter (GLF; arXiv 2311.15625, eq. 9 to 11)."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from custom_nets.networks.blocks.layers import ChannelNorm


@cache
def _fourier_bases(rows: int, columns: int) -> tuple[np.ndarray, ...]:
    down = np.fft.fft(np.eye(rows), norm="ortho")
    across = np.fft.rfft(np.eye(columns), norm="ortho")
    unit = np.eye(columns // 2 + 1)
    back = [np.fft.irfft(part, columns, norm="ortho") for part in (unit, 1j * unit)]
    return tuple(np.ascontiguousarray(m, np.float32) for m in (down.real, down.imag, across.real, across.imag, *back))


def filter_spectrum(x: Tensor, gain_real: Tensor, gain_imag: Tensor) -> Tensor:
    """`irfft2(rfft2(x) * gain)`, orthonormal, as real matrix products: not every runtime reads an ONNX FFT."""
    bases = _fourier_bases(int(x.shape[-2]), int(x.shape[-1]))
    cos, sin, across_real, across_imag, back_real, back_imag = (torch.as_tensor(m).to(x) for m in bases)
    real, imag = x @ across_real, x @ across_imag
    real, imag = cos @ real - sin @ imag, cos @ imag + sin @ real
    real, imag = real * gain_real - imag * gain_imag, real * gain_imag + imag * gain_real
    return (cos @ real + sin @ imag) @ back_real + (cos @ imag - sin @ real) @ back_imag


class GlobalLocalFilter(nn.Module):
    """Half the channels take a depthwise 3x3 conv, the other half a learnt filter of `shape` on their spectrum."""

    def __init__(self, width: int, shape: tuple[int, int]) -> None:
        super().__init__()
        self.norm_in = ChannelNorm(width)
        self.local = nn.Conv2d(width // 2, width // 2, 3, padding=1, groups=width // 2, bias=False)
        self.gain = nn.Parameter(nn.init.trunc_normal_(torch.empty(width // 2, *shape, 2), std=0.02))
        self.norm_out = ChannelNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        near, far = self.norm_in(x).chunk(2, 1)
        near = self.local(near)
        with torch.autocast(x.device.type, enabled=False):
            spectrum = (int(x.shape[2]), int(x.shape[3]) // 2 + 1)
            gain = F.interpolate(self.gain.permute(3, 0, 1, 2), spectrum, mode="bilinear", align_corners=True)
            far = filter_spectrum(far.to(gain.dtype), gain[0], gain[1])
        return self.norm_out(torch.stack([near, far.to(near.dtype)], 2).flatten(1, 2))
