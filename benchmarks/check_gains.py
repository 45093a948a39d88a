"""What residents by building and the planner's checks gain: `python -m benchmarks.check_gains FOLDER [NAME...]`.

For each region, the per cent of people misplaced among its finer units: by the GeoTIFF, by a count, and by a count once
the finer unit at the heart of each suggested place, or as many chosen at random, is given its true people.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd

import popengine
from benchmarks.regions import real_cases
from popengine.runs.run import Run

PLACES = 20


def misplaced_pct(run: Run, truth: gpd.GeoDataFrame) -> float:
    people = popengine.count_people(run, truth.geometry)["people"]
    return 50 * (people - truth["pop"]).abs().sum() / truth["pop"].sum()


def checked(run: Run, sites: gpd.GeoDataFrame, out: Path) -> Run:
    """The run with these finer units' true counts, less any that the census contradicts."""
    sites = sites.rename(columns={"pop": "people"})[["people", "geometry"]]
    try:
        return popengine.adjust(run, out, known=sites)
    except popengine.PopEngineError:
        pass
    for number in range(len(sites)):
        try:
            run = popengine.adjust(run, out.with_suffix(f".{number}"), known=sites.iloc[[number]])
        except popengine.PopEngineError as error:
            print(error, file=sys.stderr)
    return run


def main(folder: Path, names: list[str]) -> None:
    rows = {}
    for case in real_cases(folder):
        if names and case.name not in names:
            continue
        with TemporaryDirectory() as scratch:
            run = popengine.run(case.region, Path(scratch, "run"))
            truth = case.truth.to_crs(run.record.crs).reset_index(drop=True)
            places = popengine.suggest_checks(run, PLACES)
            suggested = np.unique(truth.sindex.nearest(places.centroid, return_all=False)[1])
            start = time.perf_counter()
            popengine.adjust(run, Path(scratch, "one"), empty=places.centroid[:1].buffer(20))
            seconds = time.perf_counter() - start
            at_random = truth.sample(len(suggested), random_state=0)
            rows[case.name] = {
                "GeoTIFF": case.misplaced_pct(run),
                "count": misplaced_pct(run, truth),
                "checked": misplaced_pct(checked(run, truth.iloc[suggested], Path(scratch, "checked")), truth),
                "at random": misplaced_pct(checked(run, at_random, Path(scratch, "random")), truth),
                "one correction, s": seconds,
            }
        print(case.name, {key: round(float(value), 2) for key, value in rows[case.name].items()}, file=sys.stderr)
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
