from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from odc.geo.geobox import GeoBox
from scipy import sparse

from popengine.covariates.study import study_region
from popengine.errors import PopEngineError
from popengine.evaluation.holdout import hold_out
from popengine.grid.tiles import tiles
from popengine.inputs.census.units import read_census
from popengine.inputs.layers.vector_layers import read_features
from popengine.methods import METHODS
from popengine.methods.urban import urban_buildings
from popengine.methods.visible_counts import visible_counts
from popengine.methods.yuxi.points import Points
from popengine.methods.yuxi.selection import select_places
from popengine.parallel import Workers
from popengine.region import Settings, read_region

QUICK = {"learners": ["lightgbm"], "parameters": {"lightgbm": {"depth": 3}}, "poi_radii_m": [200, 500]}
QUICK["search"] = {"kind": "grid", "trees": [5, 12]}


@pytest.fixture(scope="module")
def census(small_region):
    return read_census(read_region(small_region))


@pytest.fixture(scope="module")
def study(small_region, census):
    return study_region(read_region(small_region), census.units, Workers(), lambda done, total: None)


def method(name, study):
    return METHODS[name].load()(study, Settings(method=name, **QUICK))


def test_kernel_density_follows_the_quartic_formula_in_any_tiling():
    random = np.random.default_rng(0)
    grid = GeoBox.from_bbox((0, 0, 1500, 1000), "EPSG:32644", resolution=50)
    xy, amounts = random.uniform(-400, 1800, (80, 2)), random.random((80, 2))
    points, mix = Points.of(xy, amounts, ("a", "b")), np.array([0.25, 0.75])
    for tile in [grid, *tiles(grid, 11)]:
        rows, cols = np.indices(tile.shape).reshape(2, -1)
        centres = np.transpose(tile.transform @ (cols + 0.5, rows + 0.5))
        distance_km = np.linalg.norm(centres[:, None] - xy, axis=2) / 1000
        kernel = np.where(distance_km < 0.33, 3 / np.pi * (1 - (distance_km / 0.33) ** 2) ** 2, 0) / 0.33**2
        np.testing.assert_allclose(points.near(tile, 330).density(tile, 330, mix), kernel @ amounts @ mix, atol=1e-9)


def test_selection_keeps_ten_drops_copies_and_finds_the_radius():
    random = np.random.default_rng(0)
    counts = random.poisson(20, (18, 150)).astype(float)
    counts[1] = counts[0] + random.normal(0, 0.3, 150)
    target = counts[0] + 0.5 * counts[2]
    densities = {
        radius: counts + random.normal(0, noise, counts.shape) for radius, noise in {200: 4, 500: 0, 900: 2}.items()
    }
    selection = select_places(tuple("abcdefghijklmnopqr"), counts, densities, target, 0)
    ranking = selection.tables["poi_ranking"].set_index("category")
    assert (len(ranking), ranking.kept.sum(), selection.radius_m) == (15, 10, 500)
    assert ranking.kept[["a", "b"]].sum() == 1
    assert ranking.kept.iloc[0]
    assert ranking.weight.iloc[0] > ranking.weight["c"] > 0.1
    assert ranking.weight[ranking.kept].sum() == pytest.approx(1)


def test_a_building_is_urban_by_its_column_or_else_by_its_surroundings():
    town = np.random.default_rng(0).uniform(-400, 400, (1000, 2))
    buildings = pd.DataFrame([*town, (5000, 0), (9000, 0)], columns=["x", "y"])
    assert urban_buildings(buildings, Settings()).tolist() == [True] * 1000 + [False, False]
    buildings["setting"] = ["rural"] + [""] * 1000 + ["urban"]
    assert urban_buildings(buildings, Settings()).tolist() == [False] + [True] * 999 + [False, True]


def test_yuxi_averages_buildings_and_weighs_only_their_cells(study, census):
    yuxi = method("yuxi", study)
    model, cells = yuxi.fit(visible_counts(census)), study.cells(study.tiles[0])
    buildings = read_features(study.layers["buildings"], study.units.crs, study.grid.boundingbox.bbox)
    buildings = buildings.join(buildings.to_crs(study.units.crs).centroid.get_coordinates())
    col, row = np.floor(~cells.tile.transform @ (buildings.x.to_numpy(), buildings.y.to_numpy()))
    buildings["cell"] = row * cells.tile.width + col
    np.testing.assert_array_equal(model.weights(cells) > 0, np.isin(cells.index, buildings.cell))
    rows = yuxi.rows(sparse.csr_array(np.ones((1, len(study.units)))), model.selection)
    urban = buildings[buildings.setting == "urban"]
    means = rows[["Floors of urban homes", "Floors of other urban buildings"]].iloc[0]
    assert means.min() < urban.floors.mean() < means.max()
    assert len(rows.columns) == 16 + 5 == len(model.covariates.of_cells(cells, model.selection)[1])


@pytest.mark.parametrize("name", ["popse", "yuxi", "forest"])
def test_how_hidden_people_are_split_changes_no_estimate_of_them(name, study, census):
    fitter = {name: method(name, study)}
    before = hold_out(study, census, fitter, 0)
    hidden, units = before.group == 0, census.units.copy()
    units.loc[hidden, "population"] = np.roll(units.population[hidden], 1)
    after = hold_out(study, replace(census, units=units), fitter, 0)
    np.testing.assert_array_equal(after.estimates[name][hidden], before.estimates[name][hidden])
    assert not np.allclose(after.estimates[name][~hidden], before.estimates[name][~hidden])


def test_popse_scores_each_learner_on_hidden_towns(study, census):
    popse, counts = method("popse", study), visible_counts(census)
    model, cells = popse.fit(counts), study.cells(study.tiles[0])
    np.testing.assert_array_equal(model.weights(cells) > 0, cells.inhabited)
    tables = popse.findings(model, counts)
    assert tables["town_scores"].model.tolist() == ["lightgbm", "stack"]
    assert set(tables["town_scores"].units) <= set(census.units.parent.value_counts())
    assert tables["log_density_scores"].part.tolist() == ["train", "test"] * 2
    explained, sums = tables["explained"], tables["shap"].query("model == 'stack'").groupby("row").shap.sum()
    np.testing.assert_allclose(explained.baseline + sums, explained.prediction, atol=1e-9)


@pytest.mark.parametrize("name", ["popse", "yuxi"])
def test_too_few_units_get_the_name_of_a_method_that_works(name, study):
    with pytest.raises(PopEngineError, match=r'has 4\. Choose the method "cells"'):
        method(name, replace(study, units=study.units[:4]))
