"""A cell's weight against the average of its census unit, as one factor for each layer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.analysis.zonal.overlay import grid_of, in_window, subgrid_around, subunit_shapes
from popengine.covariates.cells import Cells
from popengine.covariates.covariate import Covariate
from popengine.covariates.labels import layer_label
from popengine.errors import PopEngineError
from popengine.grid.tiles import window_of
from popengine.messages import _
from popengine.methods import METHODS
from popengine.methods.explanations import shap_values
from popengine.methods.interface import LearningMethod, StoredModel
from popengine.parallel import Workers
from popengine.runs.covariates import study_of
from popengine.runs.run import Run

BLOCK, MOST_BLOCKS = 64, 12
"""The cells along a block's side, and how many blocks may stand for a unit."""
STRATA = 48
ORDERS = 16
"""In which the layers are tried, for their Shapley values."""
WHOLE_CELL = 1 - 1e-5
TOLERANCE = 1e-3
"""A model that misses the stored weights by more than this is no longer the one that made them."""
LEAST_SHARE = 1e-3
"""A mix of two cells' values can have no weight at all, which has no logarithm."""


@dataclass(frozen=True)
class Weight:
    factors: dict[str, float]
    """By label. Their product is the cell's weight over the mean of its unit's cells."""
    people: float | None
    """What the unit would give the whole cell. Unknown where the unit holds no whole cell to compare with."""


def weight_of(run: Run, cell: pd.DataFrame) -> Weight | None:
    """A cell against the peopled cells of its `unit`, or None if the run does not hold its model.

    Each factor is a Shapley value: how the unit's mean weight changes when its cells are given this cell's values of
    one layer.
    """
    if not (model := stored_model(run)):
        return None
    peopled = f"FROM {pieces_of_unit(run, int(cell.unit.iloc[0]))} WHERE people > 0"
    background = _standing_for(run.sql(f"{peopled} ORDER BY people / fraction, row, col"))
    places = pd.concat([cell, background])
    blocks, positions = zip(*_by_block(run, places), strict=True)
    values = np.hstack(list(Workers().map(model.term_values, blocks)))[:, np.argsort(np.concatenate(positions))]
    weights = model.weigh(values)
    rates = (places.people / places.fraction / weights)[places.fraction > WHOLE_CELL].to_numpy()
    if not (weights > 0).all() or not np.allclose(rates, rates[:1], TOLERANCE, 0):
        return None
    player, labels = pd.factorize(np.array([_label(term) for term in model.weight_terms]))
    least = LEAST_SHARE * weights.min()

    def log_mean_weight(switched: NDArray[np.floating]) -> NDArray[np.float64]:
        mixed = np.where(switched[player, :, None] > 0, values[:, :1, None], values[:, None, 1:])
        mixed_weights = model.weigh(mixed.reshape(len(values), -1)).reshape(-1, len(background))
        return np.log(np.maximum(mixed_weights @ background.share.to_numpy(), least))[None]

    none, every = np.zeros((len(labels), ORDERS)), np.ones((len(labels), 1))
    shapley = shap_values(log_mean_weight, every, none, np.random.default_rng(0)).ravel()
    factors = dict(zip(map(str, labels), np.exp(shapley), strict=True))
    return Weight(factors, rates[0] * weights[0] if len(rates) else None)


def stored_model(run: Run) -> StoredModel | None:
    """None for a run that stores no model that this version can read, or whose layers have changed."""
    method = METHODS[run.record.region.model.method]
    if not method.learns:
        return None
    try:
        return cast(LearningMethod, method.load()).restored(study_of(run), run.record.region.model, _Tables(run))
    except (PopEngineError, KeyError):
        return None


def pieces_of_unit(run: Run, unit: int) -> str:
    """SQL for a unit's rows of `cell_units`. Its window lets DuckDB skip the rest of the grid."""
    grid = grid_of(run)
    window = window_of(subgrid_around(subunit_shapes(run, np.array([unit])), grid).pad(1), grid)
    return f"(SELECT row, col, fraction, people FROM cell_units WHERE unit = {unit:d} AND {in_window(window)})"


def cell_of(run: Run, place: pd.DataFrame) -> Cells:
    """The cell at the `row` and `col` of a table's first row."""
    cells, _positions = next(_by_block(run, place[:1]))
    return cells


def _by_block(run: Run, places: pd.DataFrame) -> Iterator[tuple[Cells, NDArray[np.intp]]]:
    """The cells at some places' `row` and `col`, with their positions among those. Only their blocks are measured."""
    study = study_of(run)
    own, (height, width) = window_of(grid_of(run), study.grid), study.grid.shape
    rows, cols = places["row"].to_numpy() + own.row_off, places["col"].to_numpy() + own.col_off
    for (top, left), chosen in pd.Series(rows).groupby([rows - rows % BLOCK, cols - cols % BLOCK]).indices.items():
        tile = study.grid[int(top) : min(int(top) + BLOCK, height), int(left) : min(int(left) + BLOCK, width)]
        block, wanted = study.cells(tile), (rows[chosen] - top) * tile.width + cols[chosen] - left
        yield block.subset(np.searchsorted(block.index, wanted)), chosen


def _standing_for(ranked: pd.DataFrame) -> pd.DataFrame:
    """A few cells, each with the `share` of the unit that it stands for, which have exactly the unit's mean weight.

    The cells come ranked by weight, and are cut into strata. The two on either side of a stratum's mean stand for it.
    """
    sizes = ranked[["fraction", "people"]].astype(float)
    strata = sizes.groupby((sizes.cumsum() / sizes.sum()).mean(axis=1).mul(STRATA).astype(int)).sum()
    choice = _in_few_blocks(ranked)
    weight = (choice.people / choice.fraction).to_numpy()
    place = np.interp(strata.people / strata.fraction, weight, np.arange(len(weight)))
    below, share = place.astype(int), strata.fraction.to_numpy() / strata.fraction.sum()
    shares = np.bincount(np.r_[below, below + 1], np.r_[share * (1 - place % 1), share * (place % 1)], len(weight) + 1)
    return choice.assign(share=shares[:-1]).query("share > 0")


def _in_few_blocks(ranked: pd.DataFrame) -> pd.DataFrame:
    """The cells of a few blocks, since each must be measured. They include the lightest cell and the heaviest."""
    block = (ranked.row.to_numpy(np.int64) // BLOCK << 32) + ranked.col.to_numpy() // BLOCK
    if len(pd.unique(block)) <= MOST_BLOCKS:
        return ranked
    return ranked[np.isin(block, block[np.linspace(0, len(block) - 1, MOST_BLOCKS).astype(int)])]


def _label(term: Covariate) -> str:
    if not term.layer:
        return term.label()[:1].upper() + term.label()[1:]
    if term.radius_m:
        return _("{layer} nearby", layer=layer_label(term.layer))
    return _("{layer} in the cell", layer=layer_label(term.layer))


@dataclass(frozen=True)
class _Tables(Mapping[str, pd.DataFrame]):
    """A run's tables, each read when it is asked for."""

    run: Run

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.run.tables:
            raise KeyError(name)
        return self.run.sql("FROM query_table(?)", name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.run.tables)

    def __len__(self) -> int:
        return len(self.run.tables)
