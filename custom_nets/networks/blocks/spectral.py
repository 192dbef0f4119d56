"""MHA-UNet's global-local filter (GLF; arXiv 2311.15625, eq. 9 to 11)."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from custom_nets.networks.blocks.layers import ChannelNorm


@cache  # On its device, as a copy to a GPU would make every step wait.
@torch.inference_mode(False)  # Training may follow inference.
def _fourier_bases(rows: int, columns: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, ...]:
    """The transforms across, down, and back across. A spectrum is real: each row's real part, then its imaginary."""
    across = np.fft.rfft(np.eye(columns), norm="ortho")
    down = np.fft.fft(np.eye(rows), norm="ortho")
    unit = np.eye(columns // 2 + 1)
    matrices = (
        np.hstack([across.real, across.imag]),
        np.kron(down.real, np.eye(2)) + np.kron(down.imag, [[0, -1], [1, 0]]),
        np.fft.irfft(np.vstack([unit, 1j * unit]), columns, norm="ortho"),
    )
    return tuple(torch.as_tensor(np.ascontiguousarray(m, np.float32)).to(device, dtype) for m in matrices)


def filter_spectrum(x: Tensor, gain_real: Tensor, gain_imag: Tensor) -> Tensor:
    """`irfft2(rfft2(x) * gain)`, orthonormal, as real matrix products: not every runtime reads an ONNX FFT."""
    traced = torch.compiler.is_compiling() or torch.jit.is_tracing()  # A tracer's tensors must not be kept.
    width, rows, columns = (int(side) for side in x.shape[1:])
    across, down, back = (_fourier_bases.__wrapped__ if traced else _fourier_bases)(rows, columns, x.device, x.dtype)
    spectrum = down @ (x.contiguous() @ across).reshape(-1, 2 * rows, columns // 2 + 1)
    real, imag = spectrum.reshape(-1, width, rows, 2, columns // 2 + 1).unbind(3)
    filtered = torch.stack([real * gain_real - imag * gain_imag, real * gain_imag + imag * gain_real], 3)
    return (down.T @ filtered.reshape(-1, 2 * rows, columns // 2 + 1)).reshape(-1, width, rows, len(back)) @ back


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
