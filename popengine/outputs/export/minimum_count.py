"""Disclosure control for a published grid: small counts are moved to cells nearby, preserving totals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.errors import PopEngineError
from popengine.grid.tiles import window_of
from popengine.messages import _

LARGE_GROUP = 0.25
"""A share of the people."""
_NOISE = 1e-6

Counts = NDArray[np.float64]
TileBands = tuple[GeoBox, NDArray[np.floating]]
"""A tile with its bands, in which cells outside the census are NaN."""


def with_minimum(grid: GeoBox, by_tile: Iterator[TileBands], least: int, names: list[str]) -> Iterator[TileBands]:
    """Only the cells within the census are held, since counts may move from one tile to the next."""
    parts, positions, counts = [], [], []
    for tile, bands in by_tile:
        window, within = window_of(tile, grid), np.nonzero(~np.isnan(bands[0]))
        parts.append((tile, within))
        positions.append(np.add(within, [[window.row_off], [window.col_off]]))
        counts.append(np.nan_to_num(bands[:, within[0], within[1]].astype(float)))
    every = np.hstack(counts)
    for name, total in zip(names, every.sum(axis=1), strict=True):
        if 0 < total < least:
            raise PopEngineError(
                _(
                    "All of {name} is under {least:,}, so its total cannot be kept. Give a lower minimum, or export "
                    "another group on its own.",
                    name=_("People") if name == "people" else name,
                    least=least,
                )
            )
    rows, cols = np.hstack(positions)
    ends = np.cumsum([len(within[0]) for _tile, within in parts])
    for (tile, within), cells in zip(
        parts, np.hsplit(without_small_counts(every, rows, cols, least), ends), strict=False
    ):
        bands = np.full((len(names), *tile.shape), np.nan)
        bands[:, within[0], within[1]] = cells
        yield tile, bands


def without_small_counts(bands: Counts, rows: NDArray[np.int64], cols: NDArray[np.int64], least: int) -> Counts:
    """Bands by cells, with each count 0 or at least `least`. No band's total may lie between those.

    A band that is part of the first stays within it. Large groups move with their people, so that they still add up
    and leave no small remainder. A rare one would merge the whole map in that way, so it is pooled on its own.
    """
    share = bands.sum(axis=1) / (bands[0].sum() or 1)
    if (is_large := (share >= LARGE_GROUP) & (share <= 1 - LARGE_GROUP)).any():
        bands = _merged(bands, is_large, rows, cols, least)
    people = _pooled(bands[0], np.where(bands[0] > 0, np.inf, 0), rows, cols, least)
    further = []
    for band in bands[1:]:
        is_part = (band <= bands[0] * (1 + _NOISE)).all()
        further.append(_pooled(band, people if is_part else np.where(band > 0, np.inf, 0), rows, cols, least))
    return np.array([people, *further])


def _merged(
    bands: Counts, is_large: NDArray[np.bool_], rows: NDArray[np.int64], cols: NDArray[np.int64], least: int
) -> Counts:
    """Whole cells are merged, in ever larger blocks, until neither a large group nor the rest of a cell is small."""

    def is_safe(counts: Counts) -> NDArray[np.bool_]:
        parts = np.vstack([counts[is_large], counts[0] - counts[is_large]])
        return ((parts >= least) | (parts <= _NOISE * counts[0])).all(axis=0)

    order = np.lexsort((cols, rows, -bands[0]))
    bands, rows, cols = bands[:, order], rows[order], cols[order]
    small = np.flatnonzero(~is_safe(bands))
    for block_key in _blocks(rows, cols):
        keys, first, block = np.unique(block_key[small], return_index=True, return_inverse=True)
        pools = np.array([np.bincount(block, band[small], len(keys)) for band in bands], float)
        bands[:, small] = 0
        # A pool that is still small joins the fullest cell of its block, if there is one.
        homes = small[first]
        hosts = np.flatnonzero((bands[0] > 0) & np.isin(block_key, keys[~is_safe(pools)]))
        host_keys, fullest = np.unique(block_key[hosts], return_index=True)
        homes[np.searchsorted(keys, host_keys)] = hosts[fullest]
        bands[:, homes] += pools
        small = np.sort(homes[~is_safe(bands[:, homes])])
    return bands[:, np.argsort(order)]


def _blocks(rows: NDArray[np.int64], cols: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """Each cell's block of 2 by 2 cells, then of 4 by 4, and so on up to one block for all."""
    for level in range(1, int(max(rows.max(), cols.max())).bit_length() + 2):
        yield (rows >> level << 32) | (cols >> level)


def _pooled(counts: Counts, most: Counts, rows: NDArray[np.int64], cols: NDArray[np.int64], least: int) -> Counts:
    """Pool what cannot stay in ever larger blocks, until it has a cell.

    A block's pool raises its fullest small cells to `least`, and the rest joins its fullest cell that has space.
    """
    order = np.lexsort((cols, rows, -counts))
    counts, most, rows, cols = counts[order], most[order], rows[order], cols[order]
    kept = np.where(np.minimum(counts, most) >= least, np.minimum(counts, most), 0)
    loose = counts - kept
    for block_key in _blocks(rows, cols):
        cells = np.flatnonzero(np.isin(block_key, block_key[loose > 0]))
        _keys, first, block = np.unique(block_key[cells], return_index=True, return_inverse=True)
        pool = np.bincount(block, loose[cells])
        is_open = (kept[cells] == 0) & (most[cells] >= least)
        raised = is_open & (_running_sums(is_open, block) * least <= pool[block])
        kept[cells[raised]] = least
        pool = pool - np.bincount(block, raised) * least
        space = np.where(kept[cells] > 0, np.minimum(most[cells] - kept[cells], pool[block]), 0)
        poured = np.clip(pool[block] - (_running_sums(space, block) - space), 0, space)
        kept[cells] += poured
        loose[cells] = 0
        loose[cells[first]] = np.maximum(pool - np.bincount(block, poured), 0)
    kept[kept.argmax()] += loose.sum()  # Only a group that is nearly everyone can have less than `least` left.
    return kept[np.argsort(order)]


def _running_sums(values: NDArray[np.floating | np.bool_], block: NDArray[np.intp]) -> Counts:
    return pd.Series(values, dtype=float).groupby(block).cumsum().to_numpy()
