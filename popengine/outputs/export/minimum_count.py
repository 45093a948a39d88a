"""Disclosure control for a published grid: small counts are moved to cells nearby, preserving totals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.errors import PopEngineError
from popengine.grid.tiles import window_of
from popengine.messages import _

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

    A band that is part of the first stays within it.
    """
    people = _pooled(bands[0], np.where(bands[0] > 0, np.inf, 0), rows, cols, least)
    further = []
    for band in bands[1:]:
        is_part = (band <= bands[0] * (1 + 1e-6)).all()
        further.append(_pooled(band, people if is_part else np.where(band > 0, np.inf, 0), rows, cols, least))
    return np.array([people, *further])


def _pooled(counts: Counts, most: Counts, rows: NDArray[np.int64], cols: NDArray[np.int64], least: int) -> Counts:
    """Pool what cannot stay in blocks of 2 by 2 cells, then 4 by 4 and so on, until it has a cell.

    A block's pool raises its fullest small cells to `least`, and the rest joins its fullest cell that has space.
    """
    order = np.lexsort((cols, rows, -counts))
    counts, most, rows, cols = counts[order], most[order], rows[order], cols[order]
    kept = np.where(np.minimum(counts, most) >= least, np.minimum(counts, most), 0)
    loose = counts - kept
    for level in range(1, int(max(rows.max(), cols.max())).bit_length() + 2):
        block_key = (rows >> level << 32) | (cols >> level)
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
