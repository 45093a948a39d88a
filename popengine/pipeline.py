"""The steps of a run, in order."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from popengine.allocation import allocate
from popengine.covariates import cache
from popengine.covariates.study import study_region
from popengine.evaluation.holdout import hold_out
from popengine.evaluation.intervals import calibrate
from popengine.evaluation.metrics import evaluate
from popengine.evaluation.references import clip_references
from popengine.grid.mapped_area import mapped_area
from popengine.grid.neighbours import centres
from popengine.grid.projection import grid_crs
from popengine.grid.tiles import workers_at
from popengine.inputs.census import Census, read_census
from popengine.messages import N_
from popengine.methods import method_named
from popengine.methods.counts import visible_counts
from popengine.progress import Progress, Steps, silent
from popengine.region import Region, Settings, read_region
from popengine.results.covariates import covariate_table
from popengine.results.database import census_tables, create_database, write_tables
from popengine.results.grids import grid_tags, write_people, write_reliability
from popengine.results.report import write_report
from popengine.results.run import (
    DATABASE,
    GRID,
    METRICS,
    RECORD,
    RELIABILITY,
    REPORT,
    Record,
    Run,
    file_sizes,
    open_run,
)
from popengine.results.staging import input_hashes, library_versions, staged, write_json

BASELINES = ("forest", "area")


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
        with step(N_("Reading the census")):
            census = _projected(read_census(region), region)
            area, people = mapped_area(region, census), census.units.population.to_numpy(float)
        with step(N_("Measuring the layers")):
            study = study_region(region, census.units, workers, step.advance)
            method = method_named(settings.method)(study, settings)
        with step(N_("Training")):
            model = method.fit(counts := visible_counts(census))
        with step(N_("Weighing the cells")):
            weights = cache.entry(study.folder, study.stored, people.tobytes(), counts.people.tobytes(), region)
            allocation = allocate(study, model, people, area, weights)
        with create_database(folder / DATABASE) as database:
            with step(N_("Writing the grid")):
                tags = grid_tags(region, census)
                placed, cells = write_people(folder / GRID, database, study, allocation, census, tags)
                tables = census_tables(census, allocation, placed) | {"covariates": covariate_table(study)}
            holdout = None
            if validate:
                with step(N_("Scoring on hidden counts")):
                    others = {
                        name: method_named(name)(study, baseline_settings(settings, name))
                        for name in BASELINES
                        if name != settings.method
                    }
                    holdout = hold_out(study, census, {settings.method: method} | others, settings.seed)
                    calibration = holdout and calibrate(holdout, people, centres(census.units), settings.method)
                    if calibration is not None:
                        tables["calibration"] = calibration
                        write_reliability(folder / RELIABILITY, study, allocation, census, calibration, tags)
                with step(N_("Explaining the model")):
                    tables |= method.findings(model, counts)
            with step(N_("Comparing with reference grids")):
                references = clip_references(region, census.units, folder)
                clips = {name: folder / path for name, path in references.items()}
                metrics, scores = evaluate(region, census.units, holdout, clips)
                write_tables(database, tables | scores)
                write_json(folder / METRICS, metrics)
        record = Record(
            created=datetime.now(UTC),
            region=region,
            validated=holdout is not None,
            crs=census.units.crs.to_wkt(),
            people=placed.sum(),
            cells=cells,
            counts=tuple(census.counts),
            basis=census.basis,
            decisions=census.decisions,
            mismatch_pct=50 * abs(allocation.grid_people - people * area.units).sum() / max(people @ area.units, 1),
            references={name: Path(path).as_posix() for name, path in references.items()},
            inputs=input_hashes(region),
            sizes=file_sizes(folder),
            versions=library_versions(),
            seconds=step.seconds,
        )
        with step(N_("Writing the report")):
            write_report(Run(folder, record), folder / REPORT)
        write_json(folder / RECORD, record.model_dump(mode="json") | {"seconds": step.seconds})
    shutil.rmtree(weights, ignore_errors=True)
    cache.prune()
    return open_run(out)


def baseline_settings(settings: Settings, name: str) -> Settings:
    return Settings(method=name, seed=settings.seed, layers=settings.layers)


def _projected(census: Census, region: Region) -> Census:
    crs = grid_crs(census.units, region.crs)
    return replace(census, units=census.units.to_crs(crs), parents=census.parents.to_crs(crs))
