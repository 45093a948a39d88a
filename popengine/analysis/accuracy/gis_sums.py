"""What a GIS gets when it sums a run's GeoTIFF."""

import numpy as np
from numpy.typing import NDArray

from popengine.analysis.run_cache import cached_for
from popengine.evaluation.references import people_in
from popengine.runs.run import Run


def geotiff_sums(run: Run) -> NDArray[np.float64]:
    """Each census unit's sum, in which a cell counts by the fraction that the unit covers, as in exactextract."""
    if run.original.record.format == 1:  # Its column holds another figure.
        return people_in(run.grid, run.shapes().geometry)
    return run.sql("SELECT grid_people FROM units ORDER BY unit").grid_people.to_numpy()


def geotiff_total(run: Run) -> float:
    query = "SELECT coalesce(sum(people), 0) FROM cells"
    return cached_for(run, query, lambda: float(run.sql(query).iat[0, 0]))
