"""The steps of a run, in order."""

from pathlib import Path

from popengine import cache
from popengine.allocation import allocate
from popengine.covariates.study import Study, study_region
from popengine.evaluation.holdout import hold_out
from popengine.evaluation.intervals import calibrate
from popengine.evaluation.metrics import evaluate
from popengine.evaluation.references import clip_references
from popengine.grid.mapped_area import mapped_area
from popengine.grid.neighbours import centres
from popengine.grid.projection import projected
from popengine.inputs.census.units import read_census
from popengine.messages import N_
from popengine.methods import method_named
from popengine.methods.interface import Method
from popengine.methods.visible_counts import visible_counts
from popengine.outputs.report import write_report
from popengine.parallel import in_background, workers_at
from popengine.progress import Progress, Steps, silent
from popengine.region import Region, Settings, read_region
from popengine.region.settings import MethodName
from popengine.runs.cell_outputs import Grids
from popengine.runs.covariates import covariate_table
from popengine.runs.database import census_tables, create_database, write_tables
from popengine.runs.run import DATABASE, METRICS, RECORD, REPORT, Run, open_run
from popengine.runs.staging import input_hashes, record_of, staged, write_json

BASELINES: tuple[MethodName, ...] = ("forest", "area")


def run(
    region: Region | Path | str,
    out: Path | str,
    *,
    validate: bool = True,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Run:
    """Spread a region's census over its grid, and write the run folder `out`.

    `validate=False` gives the same grid sooner, without the hold-out, intervals and explanations.
    """
    region = region if isinstance(region, Region) else read_region(region)
    settings, step, out = region.model, Steps(progress), Path(out).absolute()
    with staged(out) as folder, workers_at(scheduler) as workers:
        with step(N_("Reading the census")), in_background(input_hashes, region) as hashing:
            census = projected(read_census(region), region.crs)
            area, people = mapped_area(region, census), census.units.population.to_numpy(float)
        with step(N_("Measuring the layers")), in_background(clip_references, region, census.units, folder) as clipping:
            study = study_region(region, census.units, workers, step.advance)
            method = method_named(settings.method)(study, settings)
        with step(N_("Training")):
            model = method.fit(counts := visible_counts(census))
        with step(N_("Weighing the cells")):
            weights = cache.entry(study.folder, study.stored, counts.people.tobytes(), region)
            allocation = allocate(study, model, people, area, weights)
        with create_database(folder / DATABASE) as database:
            with step(N_("Writing the grid")):
                grids = Grids(folder, region, census, study, allocation)
                placed, cells = grids.write_people(database)
                tables = census_tables(census, allocation, placed) | {"covariates": covariate_table(study)}
            holdout = None
            if validate:
                with step(N_("Scoring on hidden counts")):
                    holdout = hold_out(study, census, _with_baselines(method, study, settings), settings.seed)
                    calibration = holdout and calibrate(holdout, people, centres(census.units), settings.method)
                    if calibration is not None:
                        tables["calibration"] = calibration
                        grids.write_reliability(calibration)
                with step(N_("Explaining the model")):
                    tables |= method.findings(model, counts)
            with step(N_("Comparing with reference grids")):
                references = clipping.result()
                metrics, scores = evaluate(
                    region, census.units, holdout, {name: folder / path for name, path in references.items()}
                )
                write_tables(database, tables | scores)
                write_json(folder / METRICS, metrics)
        with step(N_("Writing the report")):
            facts = {
                "people": placed.sum(),
                "cells": cells,
                "mismatch_pct": allocation.mismatch_pct,
                "references": references,
                "inputs": hashing.result(),
            }
            record = record_of(folder, region, census, validated=holdout is not None, seconds=step.seconds, **facts)
            write_report(Run(folder, record), folder / REPORT)
        write_json(folder / RECORD, record.model_dump(mode="json") | {"seconds": step.seconds})
    cache.prune()
    return open_run(out)


def _with_baselines(method: Method, study: Study, settings: Settings) -> dict[str, Method]:
    others = [name for name in BASELINES if name != settings.method]
    return {settings.method: method} | {
        name: method_named(name)(study, Settings(method=name, seed=settings.seed)) for name in others
    }
