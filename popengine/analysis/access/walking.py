"""The people within a walk of some facilities, in the same tables as any other count."""

from collections.abc import Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.analysis import SPEED_M_PER_MIN
from popengine.analysis.access.homes import entrances, homes_near, points_in
from popengine.analysis.access.routing import Walks
from popengine.analysis.access.street_network import Floats, Indices
from popengine.analysis.access.streets import router_for
from popengine.analysis.zonal.areas import countable, uncounted
from popengine.analysis.zonal.counts import sum_by_group
from popengine.analysis.zonal.exposure import Exposure, beside_rows, class_labels, tables_of, total_of
from popengine.analysis.zonal.overlay import mapped_units, subunit_shapes
from popengine.errors import PopEngineError
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.region import Region
from popengine.runs.run import Run

MAX_WALK_M = 10_000
COVER_POINTS = 100
"""In each facility's circle, to tell how much of it the run covers."""
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
NO_STREETS = N_("This region has no roads, so distances are straight lines. They count more people than streets allow.")


@dataclass(frozen=True, kw_only=True)
class Walk(Exposure):
    """An exposure whose classes are walking times."""

    homes: pd.DataFrame
    """Those that are served, as in `homes_in`, with the `minutes` to the nearest facility."""
    minutes: tuple[float, ...]
    speed: float

    @property
    def method(self) -> str:
        if _(NO_STREETS) in self.left_out:
            return _("In a straight line, at {speed:g} m a minute.", speed=self.speed)
        return _(
            "Along the streets, at {speed:g} m a minute. Ranges allow for where people live, not for the route.",
            speed=self.speed,
        )


def within_walk(
    run: Run,
    facilities: gpd.GeoDataFrame | gpd.GeoSeries,
    minutes: Sequence[float] = (5, 10, 15),
    *,
    speed: float = SPEED_M_PER_MIN,
    classes: str | None = None,
    source: str = "",
    region: Region | None = None,
) -> Walk:
    """The people within each number of `minutes` of any facility, at `speed` metres a minute.

    `classes` names a column that sorts the facilities. The streets are those of `region`, or else the run's own.
    """
    features = gpd.GeoDataFrame(facilities.to_frame("geometry") if facilities.ndim == 1 else facilities)
    features, minutes = features.reset_index(drop=True), sorted(set(minutes))
    limit_m = max(walk_m(each, speed) for each in minutes)
    points, facility = entrances(run, features.geometry)
    homes, router = homes_near(run, points, limit_m), router_for(run, region)
    walks = Walks(router, homes[["x", "y"]].to_numpy())
    labels = class_labels(features, classes, source) if classes else pd.Series("", features.index)
    served, nearest_m = {}, np.full(len(homes), np.inf)
    for label in sorted(labels[countable(features, buffered=True)].unique()) or [""]:
        distance_m = walks.nearest_m(points[labels.to_numpy()[facility] == label], limit_m)
        nearest_m = np.minimum(nearest_m, distance_m)
        for each in minutes:
            reach = _("Within a {minutes:g}-minute walk", minutes=each)
            served[f"{label} · {reach}" if label else reach] = _by_subunit(homes, distance_m <= each * speed)
    by_class = pd.concat(served, names=["class", None]).reset_index(level="class").reset_index(drop=True)
    by_class["class"] = pd.Categorical(by_class["class"], list(served))
    once = _by_subunit(homes, nearest_m <= limit_m)
    with run.kept_open():
        covered = _covered_shares(run, points, facility, len(features), limit_m)
        tables = {"total": total_of(run, once, covered.mean() if covered.count() else 0)} | tables_of(
            run, by_class, once
        )
        rows = _by_facility(run, walks, homes, points, facility, len(features), limit_m)
    rows.insert(4, "covered_share", covered.round(4))
    tables["area"] = beside_rows(features, rows, buffered=True)
    cautions = uncounted(features, buffered=True) + ([_(NO_STREETS)] if router.network is None else [])
    if len(far := np.flatnonzero(covered == 0)):
        cautions.append(
            _(
                "Facilities too far from the mapped area to serve anyone: {count:,} (row {rows}).",
                count=len(far),
                rows=some_of(far + 1),
            )
        )
    zones = gpd.GeoSeries([], crs=run.record.crs)
    homes = homes.assign(minutes=nearest_m / speed)[nearest_m <= limit_m]
    return Walk(run, source, tables, zones, tuple(cautions), homes=homes, minutes=tuple(minutes), speed=speed)


def walk_m(minutes: float, speed: float) -> float:
    if not (minutes > 0 and speed > 0 and minutes * speed <= MAX_WALK_M):
        raise PopEngineError(_("Give minutes and a speed above 0, for a walk of up to {most:,} m.", most=MAX_WALK_M))
    return minutes * speed


def _by_subunit(homes: pd.DataFrame, chosen: NDArray[np.bool_]) -> pd.DataFrame:
    return homes.loc[chosen, ["unit", "subunit", "people"]].groupby(["unit", "subunit"], as_index=False).sum()


def _by_facility(
    run: Run, walks: Walks, homes: pd.DataFrame, points: Floats, facility: Indices, count: int, limit_m: float
) -> pd.DataFrame:
    subunit, people = homes["subunit"].to_numpy(np.int64), homes["people"].to_numpy()
    parts = [np.empty((3, 0))]
    for row, reached in walks.reach(points, facility, limit_m):
        sums = np.bincount(subunit[reached], people[reached])
        some = np.flatnonzero(sums)
        parts.append(np.stack([np.full(len(some), row), some, sums[some]]))
    rows, some, sums = np.hstack(parts)
    return sum_by_group(run, pd.DataFrame({"subunit": some.astype(int), "people": sums}), rows.astype(int), count)


def _covered_shares(run: Run, points: Floats, facility: Indices, count: int, limit_m: float) -> pd.Series:
    """The share of the circle around each facility that lies within the mapped census."""
    centres = pd.DataFrame(points).groupby(facility).mean()
    turn = np.arange(COVER_POINTS)
    radius_m = limit_m * np.sqrt((turn + 0.5) / COVER_POINTS)
    x = centres[[0]].to_numpy() + radius_m * np.cos(turn * GOLDEN_ANGLE)
    y = centres[[1]].to_numpy() + radius_m * np.sin(turn * GOLDEN_ANGLE)
    inside = np.zeros(x.size, bool)
    inside[points_in(subunit_shapes(run, mapped_units(run)), x.ravel(), y.ravel())[1]] = True
    return pd.Series(inside.reshape(x.shape).mean(axis=1), centres.index).reindex(range(count))
