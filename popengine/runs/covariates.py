"""A finished run's covariates. Its database names them; their values come from the cache, or are measured again."""

from dataclasses import asdict, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from popengine.cache import cached_file, entry, has_object
from popengine.covariates.cells import Cells
from popengine.covariates.covariate import Covariate
from popengine.covariates.study import Study, study_region
from popengine.errors import PopEngineError
from popengine.grid.geotiff import writing_cog
from popengine.messages import N_, _
from popengine.parallel import Workers
from popengine.progress import report_progress
from popengine.runs.run import Run, open_run
from popengine.storage import content_hash

DESCRIPTION = ["layer", "measure", "detail", "radius_m"]


def bounded_tables(study: Study) -> dict[str, pd.DataFrame]:
    """The table `bounded`, if any layer has wild values."""
    listings = {layer.name: layer.source.bounded for layer in study.stored}
    rows = {name: listing for name, listing in listings.items() if listing is not None and len(listing)}
    return {"bounded": pd.concat(rows, names=["layer"]).reset_index("layer")} if rows else {}


def covariate_table(study: Study) -> pd.DataFrame:
    rows = [{"name": name} | asdict(covariate) for name, covariate in study.covariates.items()]
    return pd.DataFrame(rows)[["name", *DESCRIPTION]]


def covariate_labels(run: Run, *, mappable: bool = False) -> dict[str, str]:
    """Plain names in the current language; with `mappable`, only of the layers' own values."""
    covariates = [each for each in _covariates(run.folder) if not (mappable and (each.radius_m or not each.layer))]
    return {covariate.name: covariate.label() for covariate in covariates}


def covariate_raster(run: Run, name: str) -> Path:
    """One covariate as a Cloud Optimized GeoTIFF."""
    study = replace(study_of(run), on_tile=partial(report_progress, N_("Measuring the layers")))

    def write(path: Path) -> None:
        with writing_cog(path, study.grid, [name], {}) as paint:
            for painting in study.stream(_painting, name):
                paint(*painting)

    return cached_file(entry(study.folder, study.stored, name, source=study.folder) / "covariate.tif", write)


def study_of(run: Run) -> Study:
    """The study that a run was made from, as long as its layers are still as they were."""
    study = _study(run.folder)
    if not all(
        map(
            has_object,
            (study.folder / "units", study.folder / "sea", *(layer.folder / "source" for layer in study.stored)),
        )
    ):
        _study.cache_clear()
    return _study(run.folder)


@lru_cache(maxsize=64)
def _covariates(folder: Path) -> list[Covariate]:
    table = open_run(folder).sql("FROM covariates")
    return [Covariate(**row) for row in table[DESCRIPTION].to_dict("records")]


@lru_cache(maxsize=4)
def _study(folder: Path) -> Study:
    run = open_run(folder)
    for name, layer in run.record.region.layers.items():
        hashed = run.record.inputs.get(str(layer.path))
        if hashed and not (layer.path.exists() and content_hash(layer.path) == hashed):
            raise PopEngineError(
                _("The layer {name} has changed or moved since this run. Repeat the run to see this.", name=name)
            )
    return study_region(run.record.region, run.shapes(), Workers(), source=folder)


def _painting(cells: Cells, name: str) -> tuple:
    return cells.tile, cells.index, np.atleast_2d(cells.column(name))
