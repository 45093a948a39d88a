import io

import geopandas as gpd
import pandas as pd
import pytest

import popengine
from popengine.analysis.access import by_district, minutes_by_cell
from popengine.analysis.access.homes import homes_in
from popengine.analysis.zonal import in_areas
from popengine.errors import PopEngineError


@pytest.fixture
def clinics(small_run):
    cells = small_run.sql("SELECT lon, lat FROM cells ORDER BY people DESC LIMIT 2")
    points = gpd.points_from_xy(cells.lon, cells.lat)
    return gpd.GeoDataFrame({"kind": ["a", "b", "a"]}, geometry=[*points, None], crs=4326)


def test_a_walk_has_the_tables_of_a_straight_line_and_fewer_people(small_run, clinics):
    walk = popengine.within_walk(small_run, clinics, [10, 5], classes="kind")
    straight = in_areas(small_run, clinics, "", "kind", [400, 800])
    assert {key: list(table) for key, table in walk.tables.items()} == {k: list(t) for k, t in straight.tables.items()}
    total = walk.tables["total"].iloc[0]
    assert 0 < total.low < total.people < straight.tables["total"].people[0]
    for key in ("unit", "parent"):
        assert walk.tables[key].people.sum() == pytest.approx(total.people)
    assert walk.tables["area"].people[:2].tolist() == pytest.approx(walk.tables["class"].people[1::2].tolist())
    assert homes_in(small_run).people.sum() == pytest.approx(small_run.record.people)
    assert walk.homes.people.sum() == pytest.approx(total.people) and walk.homes.minutes.max() <= 10


def test_nobody_walks_on_a_motorway_and_no_roads_is_said(plain_run, boxes, tmp_path):
    clinic = boxes((400, 400, 600, 600)).centroid
    road = boxes((500, 500, 2000, 510)).boundary.to_frame("geometry").assign(kind="motorway")
    road.to_file(tmp_path / "roads.gpkg")
    layers = {"roads": {"kind": "roads", "path": tmp_path / "roads.gpkg", "category": "kind"}}
    walk = popengine.within_walk(plain_run, clinic, [5], region=plain_run.record.region.changed(layers=layers))
    assert walk.tables["total"].people[0] == pytest.approx(520)  # 52 cells of 10 people have their centres within 400 m
    assert "straight lines" in walk.cautions[0]


def test_new_sites_gain_what_they_promise(small_run, clinics, command, tmp_path):
    clinics[:2].to_file(path := tmp_path / "clinics.geojson")
    sites = pd.read_csv(io.StringIO(command("sites", small_run.folder, path, "--walk", 8, "--new", 4)[1]))
    assert list(sites) == ["lon", "lat", "people_gained"] and sites.people_gained.is_monotonic_decreasing
    every = pd.concat([clinics[:2].get_coordinates().set_axis(["lon", "lat"], axis=1), sites[["lon", "lat"]]])
    every.to_csv(tmp_path / "every.csv", index=False)
    before, after = (
        pd.read_csv(io.StringIO(command("count", small_run.folder, file, "--walk", 8, "--by", "total")[1])).people[0]
        for file in (path, tmp_path / "every.csv")
    )
    assert len(sites) == 4 and after - before == pytest.approx(sites.people_gained.sum())


def test_the_best_candidate_is_chosen_and_useless_ones_are_not(small_run, clinics):
    candidates = small_run.shapes()[["name", "geometry"]].head(6)
    candidates = pd.concat([candidates, candidates.head(1)], ignore_index=True)
    alone = popengine.within_walk(small_run, candidates.representative_point(), [5]).tables["area"].people
    sites = popengine.suggest_sites(small_run, None, 5, 7, candidates=candidates)
    assert sites["name"][0] == candidates["name"][alone.argmax()] and sites["name"].is_unique
    assert "No further site" in sites.attrs["cautions"][0]
    with pytest.raises(PopEngineError, match="up to 10,000 m"):
        popengine.suggest_sites(small_run, clinics, 500, 1)


def test_facilities_far_from_the_grid_serve_nobody(small_run):
    far = gpd.GeoDataFrame(geometry=gpd.points_from_xy([84.5], [40.5]), crs=4326)
    walk = popengine.within_walk(small_run, far)
    assert walk.tables["total"].people[0] == 0 and "too far" in walk.left_out[0]
    assert not by_district(walk).served.any() and not len(minutes_by_cell(walk))
    assert popengine.suggest_sites(small_run, None, 5, 1, candidates=far).empty
