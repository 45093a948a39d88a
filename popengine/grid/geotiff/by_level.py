"""A Cloud Optimized GeoTIFF of a grid that is mostly empty or has several bands, where GDAL's COG driver is slow.

That driver reads every empty block: 3.4 s for 429 cells on two far islands. It also puts all bands in one block, which
took 9 minutes for 200 bands of a million cells, and makes a reader of one band unpack them all. So the plain driver
compresses each overview apart, and their directories and blocks are joined here.
"""

import math
import struct
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.windows import Window

BLOCK = 512
SUBFILE_TYPE, BLOCK_OFFSETS, BLOCK_BYTES, NODATA_TAG, FIRST_GEO_TAG = 254, 324, 325, 42113, 33550
LONG, LONG8 = 4, 16
TYPE_BYTES = {2: 1, 3: 2, LONG: 4, 12: 8, LONG8: 8}
LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
PREAMBLE = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s\0" % (len(LAYOUT), LAYOUT)
HEADER, ENTRY, COUNT = struct.Struct("<4sHHQ"), struct.Struct("<HHQ8s"), struct.Struct("<Q")
"""Of a BigTIFF."""

Directory = dict[int, tuple[int, bytes]]
"""Each tag's type and values."""


def copy_by_level(source: Path, windows: list[Window], target: Path, *, sparse: bool) -> None:
    """`source` has values only within `windows`, and is used up. A `sparse` file leaves out its empty blocks."""
    layout = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "bigtiff": "yes", "endianness": "little"}
    compression = {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus", "interleave": "band"}
    levels = []
    for plain in _with_overviews(source, windows):
        levels.append(plain.with_suffix(".deflated"))
        rasterio.shutil.copy(plain, levels[-1], driver="GTiff", sparse_ok=sparse, **compression, **layout)
        plain.unlink()
    _join(levels, target)


def _with_overviews(source: Path, windows: list[Window]) -> list[Path]:
    """Each is the average of the one before, worked out only in the blocks that have values."""
    levels = [source]
    while True:
        with rasterio.open(levels[-1]) as finer:
            if max(finer.shape) <= BLOCK:
                return levels
            size = {"width": math.ceil(finer.width / 2), "height": math.ceil(finer.height / 2)}
            profile = {**finer.profile, **size, "transform": finer.transform @ Affine.scale(2), "sparse_ok": True}
            levels.append(source.with_name(f"overview-{len(levels)}.tif"))
            blocks = {block for window in windows for block in product(*map(_halved_blocks, window.toranges()))}
            with rasterio.open(levels[-1], "w", **profile) as coarser:
                windows = [Window(col * BLOCK, row * BLOCK, BLOCK, BLOCK).crop(*coarser.shape) for row, col in blocks]
                for window in windows:
                    under = Window(*np.multiply(window.flatten(), 2)).crop(*finer.shape)
                    means = finer.read(
                        window=under, out_shape=(window.height, window.width), resampling=Resampling.average
                    )
                    coarser.write(means, window=window)


def _halved_blocks(span: tuple[int, int]) -> range:
    """The blocks of the next overview that some rows or columns fall in."""
    return range(span[0] // (2 * BLOCK), (span[1] - 1) // (2 * BLOCK) + 1)


def _join(levels: list[Path], target: Path) -> None:
    """All the directories come first, and then the blocks, from the smallest overview up."""
    directories = [_read_directory(level) for level in levels]
    for overview in directories[1:]:
        for tag in [tag for tag in overview if tag >= FIRST_GEO_TAG and tag != NODATA_TAG]:
            del overview[tag]
        overview[SUBFILE_TYPE] = LONG, struct.pack("<I", 1)
    with target.open("wb") as joined:
        joined.seek(len(_head(directories)))
        for level, directory in zip(reversed(levels), reversed(directories), strict=True):
            offsets, sizes = (_numbers(*directory[tag]) for tag in (BLOCK_OFFSETS, BLOCK_BYTES))
            with level.open("rb") as file:
                for number in np.flatnonzero(sizes):
                    file.seek(offsets[number])
                    block = file.read(sizes[number])
                    joined.write(struct.pack("<I", len(block)))
                    offsets[number] = joined.tell()
                    joined.write(block + block[-4:])
            directory[BLOCK_OFFSETS] = LONG8, offsets.tobytes()
        joined.seek(0)
        joined.write(_head(directories))


def _numbers(kind: int, values: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(values, f"<u{TYPE_BYTES[kind]}").astype("<u8")


def _read_directory(path: Path) -> Directory:
    directory = {}
    with path.open("rb") as file:
        file.seek(HEADER.unpack(file.read(HEADER.size))[-1])
        (entries,) = COUNT.unpack(file.read(COUNT.size))
        for tag, kind, count, values in ENTRY.iter_unpack(file.read(entries * ENTRY.size)):
            if (size := count * TYPE_BYTES[kind]) > len(values):  # The entry only points to its values.
                file.seek(*COUNT.unpack(values))
                values = file.read(size)
            directory[tag] = kind, values[:size]
    return directory


def _head(directories: list[Directory]) -> bytes:
    """The file up to its first block."""
    first = HEADER.size + len(PREAMBLE)
    end = first + sum(2 * COUNT.size + ENTRY.size * len(directory) for directory in directories)
    head, long_values = HEADER.pack(b"II+\0", 8, 0, first) + PREAMBLE, b""
    for directory in directories:
        head += COUNT.pack(len(directory))
        for tag, (kind, values) in sorted(directory.items()):
            count = len(values) // TYPE_BYTES[kind]
            if len(values) > COUNT.size:
                values, long_values = COUNT.pack(end + len(long_values)), long_values + values + bytes(len(values) % 2)
            head += ENTRY.pack(tag, kind, count, values)
        head += COUNT.pack(0 if directory is directories[-1] else len(head) + COUNT.size)
    return head + long_values
