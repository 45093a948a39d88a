"""`popengine run`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from popengine.cli.bars import progress_bars
from popengine.messages import _


def run(
    region_file: Annotated[Path, Argument(metavar="REGION.toml")],
    method: Annotated[str | None, Option(help="cells (the default), popse, yuxi, forest, by_hand or area.")] = None,
    cell_size: Annotated[int | None, Option(help="In metres, from 25 to 1000.")] = None,
    out: Annotated[Path | None, Option(help="The run folder, new or empty. By default, a new one in ./runs.")] = None,
    validate: Annotated[bool, Option(help="Score on hidden counts. The grid is the same either way.")] = True,
    scheduler: Annotated[str | None, Option(help="The address of a dask.distributed scheduler.")] = None,
    seed: Annotated[int | None, Option(help="The same inputs and seed give the same grid.")] = None,
    learners: Annotated[str | None, Option(help="The members of a paper's stack, separated by commas.")] = None,
    meta_model: Annotated[str | None, Option(help="linear or ridge, for a paper's stack.")] = None,
    search: Annotated[str | None, Option(help="Tuning: none, grid or budget.")] = None,
    search_seconds: Annotated[int | None, Option(help="The time for a budget search.")] = None,
) -> None:
    """Spread a region's census over a grid, and write a run folder."""
    from popengine import pipeline
    from popengine.region import read_region

    region = read_region(region_file)
    tuning = dict(region.model.search) | _given(kind=search, seconds=search_seconds)
    members = learners and [name.strip() for name in learners.split(",")]
    region = region.with_settings(
        **_given(method=method, seed=seed, learners=members, meta_model=meta_model), search=tuning
    )
    region = region if cell_size is None else region.changed(cell_size_m=cell_size)
    out = out or Path("runs") / f"{datetime.now():%Y%m%d-%H%M%S}-{region.model.method}"
    with progress_bars() as progress:
        done = pipeline.run(region, out, validate=validate, scheduler=scheduler, progress=progress)
    name = _("{region} (simulated)", region=region.name) if region.simulated else region.name
    people, cells = done.record.people, done.record.cells
    print(
        _(
            "{region}: {people:,.0f} people in {cells:,} cells, in {folder}",
            region=name,
            people=people,
            cells=cells,
            folder=out,
        )
    )


def _given(**flags: object) -> dict[str, object]:
    return {key: value for key, value in flags.items() if value is not None}
