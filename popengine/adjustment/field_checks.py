"""The places where a field check would improve the grid most."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from popengine.adjustment.site_files import site_shapes
from popengine.analysis.zonal.counts import count_people
from popengine.analysis.zonal.overlay import grid_of
from popengine.inputs.files.polygons import polygons_in
from popengine.messages import N_, _
from popengine.runs.run import Run

SIDE_M = 200
"""About one estate, which a person can check in an hour."""
CANDIDATES_PER_PLACE = 15
FULLEST_CELLS = 200_000
"""Candidates are looked for among these, so that memory does not follow the grid."""
MOSTLY = 0.5
REASONS = {
    "no_buildings": N_("Most of its people are not in any mapped building"),
    "one_building": N_("Most of its people are in one building"),
    "many_people": N_("Many people, and no count of their own"),
}


def suggest_checks(run: Run, count: int = 20) -> gpd.GeoDataFrame:
    """Squares with their `unit_name`, `people`, `low`, `high` and `reason`, the most useful first.

    They are ranked by the people who may be misplaced, which counts up to double where the estimate rests on no
    building or on only one. No two touch, and none touches a correction.
    """
    grid = grid_of(run)
    side = max(round(SIDE_M / grid.transform.a), 1)
    with run.kept_open():
        squares = _candidates(run, side, count * CANDIDATES_PER_PLACE)
        west, north = grid.transform @ (squares["across"].to_numpy() * side, squares["down"].to_numpy() * side)
        side_m = side * grid.transform.a
        shapes = gpd.GeoSeries(shapely.box(west, north - side_m, west + side_m, north), crs=run.record.crs)
        counts = count_people(run, shapes)[["people", "low", "high"]]
    no_buildings = (1 - squares["housed"] / squares["people"]).clip(lower=0)
    one_building = (squares["largest"] / squares["people"]).clip(upper=1)
    at_stake = (counts["high"] - counts["low"]).fillna(squares["at_stake"])
    reason = np.select([no_buildings > MOSTLY, one_building > MOSTLY], ["no_buildings", "one_building"], "many_people")
    places = gpd.GeoDataFrame(counts, geometry=shapes).assign(reason=[_(REASONS[key]) for key in reason])
    places.insert(0, "unit_name", squares["name"])
    corrected = polygons_in(site_shapes(run.record.region.corrections), run.record.crs).union_all()
    score = (at_stake * (1 + no_buildings + one_building))[
        (shapes.distance(corrected).fillna(side_m) > side_m / 2) & (at_stake > 0)
    ]
    chosen: list[int] = []
    for place in score.sort_values(ascending=False, kind="stable").index:
        if len(chosen) < count and not shapely.intersects(shapes[place], shapes[chosen].to_numpy()).any():
            chosen.append(place)
    return places.loc[chosen].reset_index(drop=True)


def _candidates(run: Run, side: int, count: int) -> pd.DataFrame:
    """The squares with most people whom the census leaves free to live elsewhere in their unit."""
    homes = "building_cells" if "buildings" in run.tables else "(SELECT *, 0 AS building FROM cell_units LIMIT 0)"
    query = f"""
        WITH pieces AS (
            SELECT row // $1 AS down, col // $1 AS across, unit, sum(people) AS here
            FROM (SELECT row, col, unit, people FROM cell_units WHERE people > 0 ORDER BY people DESC LIMIT $3)
            GROUP BY ALL
        ), squares AS (
            SELECT down, across, sum(here) AS people, sum(here * (1 - here / population)) AS at_stake,
                arg_max(name, here) AS name
            FROM pieces JOIN units USING (unit) GROUP BY ALL ORDER BY at_stake DESC, down, across LIMIT $2
        ), homes AS (
            SELECT down, across, sum(h.people) AS residents
            FROM {homes} h JOIN squares ON row // $1 = down AND col // $1 = across GROUP BY down, across, building
        )
        SELECT squares.*, coalesce(sum(residents), 0) AS housed, coalesce(max(residents), 0) AS largest
        FROM squares LEFT JOIN homes USING (down, across) GROUP BY ALL ORDER BY at_stake DESC, down, across
    """
    return run.sql(query, side, count, FULLEST_CELLS)
