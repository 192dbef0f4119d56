"""SkinFormer's two kinds of attention (arXiv 2409.08652, section 3.3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ComprehensiveAttention(nn.Module):
    """CA: each column and each row mixes its channels by a C x C map drawn from the whole picture's profile."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.column_code = nn.Linear(width, width)
        self.row_code = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        columns = self._attend(x.permute(0, 3, 2, 1), self.column_code).permute(0, 3, 2, 1)
        rows = self._attend(x.permute(0, 2, 3, 1), self.row_code).permute(0, 3, 1, 2)
        return rows + columns

    @staticmethod
    def _attend(lines: Tensor, encode: nn.Module) -> Tensor:
        code = encode(lines.mean(1, keepdim=True))  # lines: (B, lines, length, C); code: (B, 1, length, C)
        mixing = (lines.transpose(2, 3) @ code * int(lines.shape[2]) ** -0.5).softmax(-1)  # (B, lines, C, C)
        return lines @ mixing.transpose(2, 3)


class WindowAttention(nn.Module):
    """Local-window multi-head attention with a residual (eq. 8 to 10). Padding is masked out."""

    def __init__(self, width: int, window: int = 7, heads: int = 2) -> None:
        super().__init__()
        self.window, self.heads = window, heads
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        """`x` gives the queries and `context`, of the same shape, the keys and values."""
        width, rows, columns = (int(side) for side in x.shape[1:])
        query = self._split_heads(self.query(self._windows(x)))
        key, value = (self._split_heads(half) for half in self.key_value(self._windows(context)).chunk(2, -1))
        real = self._windows(torch.ones_like(x[:, :1])).transpose(1, 2)[:, None] > 0
        attended = F.scaled_dot_product_attention(query, key, value, attn_mask=real)
        tokens = self.out(attended.transpose(1, 2).flatten(2))

        size, down, across = self.window, -(-rows // self.window), -(-columns // self.window)
        merged = tokens.reshape(-1, down, across, size, size, width).transpose(2, 3)
        merged = merged.reshape(-1, down * size, across * size, width)
        return x + merged[:, :rows, :columns].permute(0, 3, 1, 2)

    def _windows(self, x: Tensor) -> Tensor:
        """(B, C, H, W) as (B * windows, window * window, C)."""
        size, (width, rows, columns) = self.window, (int(side) for side in x.shape[1:])
        padded = F.pad(x, (0, -columns % size, 0, -rows % size)).permute(0, 2, 3, 1)
        tiles = padded.reshape(-1, -(-rows // size), size, -(-columns // size), size, width)
        return tiles.transpose(2, 3).reshape(-1, size * size, width)

    def _split_heads(self, tokens: Tensor) -> Tensor:
        return tokens.reshape(-1, self.window**2, self.heads, tokens.shape[-1] // self.heads).transpose(1, 2)
