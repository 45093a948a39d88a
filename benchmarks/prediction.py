"""Time each method's prediction against its libraries' own `predict`, on a simulated prefecture at 50 m.

    python -m benchmarks.prediction [--size-km 124] [--every 1]

Both sides get the same cells, tile by tile, and times are CPU seconds. `forest` is timed on scikit-learn's trees,
since the ones that it grows itself have no library to compare with. The trees of `cells` are handed to LightGBM.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV

from benchmarks.lightgbm_trees import as_lightgbm
from benchmarks.simulation import FULL_SIZE_KM, simulate
from popengine.covariates.study import Study, study_region
from popengine.grid.projection import projected
from popengine.inputs.census.units import read_census
from popengine.methods import METHODS
from popengine.methods.baselines.forest import TREES, Forest
from popengine.methods.cells import CellStack
from popengine.methods.cells.trees import binned
from popengine.methods.interface import Counts
from popengine.methods.popse import Popse
from popengine.methods.stacking.fitting import fit_stack, given_parameters
from popengine.methods.stacking.learners import estimator
from popengine.methods.stacking.stack import standardised
from popengine.methods.stacking.tuning import FOLDS, random_folds
from popengine.methods.trees.conversion import from_random_forest
from popengine.methods.trees.ensemble import filled
from popengine.methods.visible_counts import visible_counts
from popengine.methods.yuxi import Yuxi
from popengine.parallel import Workers
from popengine.region import Region, Settings, read_region
from popengine.region.settings import MethodName


@dataclass(frozen=True)
class Problem:
    """A method's training rows, and the cells that it predicts. Missing values are filled, for the plain calls."""

    method: MethodName
    values: NDArray
    target: NDArray
    tiles: list[NDArray]

    def __str__(self) -> str:
        cells = sum(tile.shape[1] for tile in self.tiles)
        return f"{self.method}: {len(self.target)} rows, {len(self.values)} covariates, {cells:,} cells"


def simulated_study(folder: Path, size_km: float) -> tuple[Study, Counts]:
    return study_of(read_region(simulate(folder, size_km=size_km)).changed(cell_size_m=50))


def study_of(region: Region) -> tuple[Study, Counts]:
    census = read_census(region)
    return study_region(region, projected(census, None).units, Workers()), visible_counts(census)


def problem_of(name: MethodName, study: Study, counts: Counts, every: int = 1) -> Problem:
    settings = Settings(method=name, learners=("lightgbm",))
    parts = map(study.cells, study.tiles[every // 2 :: every])
    if name == "yuxi":
        yuxi, rows = Yuxi(study, settings), counts.finest & (counts.people > 0)
        model, target = yuxi.fit(counts), np.log10(counts.people[rows])
        values = standardised(yuxi.rows(counts.members[rows], model.selection).to_numpy().T, model.stack.scaling)
        tiles = [
            standardised(model.covariates.of_cells(cells, model.selection)[1], model.stack.scaling) for cells in parts
        ]
    else:
        method = (Popse if name == "popse" else Forest)(study, settings)
        rows = counts.finest | (name == "popse")
        values, target = method.rows(counts.members[rows], counts.people[rows])[:2]
        tiles = [(cells.subset(cells.inhabited) if name == "popse" else cells).values(method.names) for cells in parts]
    return Problem(name, filled(values)[0], target, [filled(tile)[0] for tile in tiles if tile.size])


def plain_stack(settings: Settings, rows: int) -> StackingRegressor:
    learners = [
        (name, estimator(name, given, settings.seed, rows)) for name, given in given_parameters(settings).items()
    ]
    meta = RidgeCV() if (settings.meta_model or METHODS[settings.method].meta_model) == "ridge" else LinearRegression()
    return StackingRegressor(learners, meta, cv=random_folds(rows, FOLDS, settings.seed))


def timed(function: Callable, *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def compare(ours: Callable, plain: Callable, tiles: list[NDArray]) -> dict[str, float]:
    ours(tiles[0])  # Numba loads its compiled code on the first call.
    rows = [np.ascontiguousarray(tile.T) for tile in tiles]
    predicted, seconds = timed(lambda: np.concatenate([ours(tile) for tile in tiles]))
    expected, plain_seconds = timed(lambda: np.concatenate([plain(tile) for tile in rows]))
    return {"plain_s": plain_seconds, "ours_s": seconds, "difference": np.abs(predicted - expected).max()}


def predictors(problem: Problem) -> tuple[Callable, Callable]:
    """Ours and the libraries', of the same trees."""
    if problem.method == "forest":
        forest = RandomForestRegressor(TREES, random_state=0).fit(problem.values.T, problem.target)
        return from_random_forest(forest).predict, forest.predict
    settings = Settings(method=problem.method)
    plain = plain_stack(settings, len(problem.target)).fit(problem.values.T, problem.target)
    return fit_stack(problem.values, problem.target, settings).predict, plain.predict


def compare_cells(study: Study, counts: Counts, every: int) -> dict[str, dict[str, float]]:
    model = CellStack(study, Settings()).fit(counts)
    parts = (cells.subset(model.weights(cells) > 0) for cells in map(study.cells, study.tiles[every // 2 :: every]))
    tiles = [model.members.land.curves.scales.ranks(model.term_values(cells)) for cells in parts if len(cells)]
    trees = model.trees
    plain = partial(as_lightgbm(trees, len(model.covariates)).predict, num_threads=1)
    label = f"cells: {len(model.covariates)} covariates, {sum(tile.shape[1] for tile in tiles):,} cells"
    return {label: compare(lambda ranks: trees.predict(binned(ranks)), plain, tiles)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size-km", type=float, default=FULL_SIZE_KM)
    parser.add_argument("--every", type=int, default=1, help="predict only every so many tiles")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        study, counts = simulated_study(Path(folder), arguments.size_km)
        problems = (problem_of(name, study, counts, arguments.every) for name in ("forest", "popse", "yuxi"))
        rows = {str(problem): compare(*predictors(problem), problem.tiles) for problem in problems}
        table = pd.DataFrame(rows | compare_cells(study, counts, arguments.every)).T
    print(table.assign(ratio=table.plain_s / table.ours_s).to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
