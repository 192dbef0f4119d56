"""8-bit grey PNGs. Pillow tries every filter on every row, which for a large mask takes longer than the network."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np
from isal import isal_zlib

SOFTWARE = "dermseg"
BLOCK = 2**18  # Bytes of rows that are built and compressed at a time, within the processor's cache.


def grey_png(values: np.ndarray) -> bytes:
    return _png([np.pad(values, ((0, 0), (1, 0))).tobytes()], values.shape)  # Each row starts with 0, for no filter.


def mask_png(runs: np.ndarray, size: tuple[int, int]) -> bytes:
    """From `mask_runs`, without ever holding the whole mask."""
    height, width = size
    ends = np.cumsum(runs)
    starts, lengths = ends[:-1:2], runs[1::2]
    starts = starts + starts // width + 1  # Past the filter bytes.

    def blocks() -> Iterator[bytearray]:
        step, white = max(BLOCK // (width + 1), 1) * (width + 1), memoryview(b"\xff" * width)
        for offset in range(0, height * (width + 1), step):
            block = bytearray(min(step, height * (width + 1) - offset))
            inside = slice(*np.searchsorted(starts, [offset, offset + step]))
            for start, length in zip((starts[inside] - offset).tolist(), lengths[inside].tolist(), strict=True):
                block[start : start + length] = white[:length]
            yield block

    return _png(blocks(), size)


def _png(rows: Iterable[bytes | bytearray], size: tuple[int, ...]) -> bytes:
    compressor = isal_zlib.compressobj(1)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", size[1], size[0], 8, 0, 0, 0, 0),
        b"tEXtSoftware\0" + SOFTWARE.encode(),
        b"".join([b"IDAT", *map(compressor.compress, rows), compressor.flush()]),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
