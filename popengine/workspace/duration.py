"""How long a run will take."""

from collections.abc import Iterable

from popengine.region import Region
from popengine.runs.run import Run


def last_duration(region: Region, validate: bool, earlier: Iterable[Run]) -> float | None:
    """The seconds that the last such run took, or None if there was none. `earlier` is newest first."""
    for run in earlier:
        if _workload(run.record.region) == _workload(region) and run.record.validated == validate:
            return sum(run.record.seconds.values())
    return None


def _workload(region: Region) -> tuple[object, ...]:
    """The settings that change a run's time most."""
    return region.census, region.cell_size_m, region.model.method, region.model.learners, region.model.search
