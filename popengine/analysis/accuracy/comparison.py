"""A run's estimates beside counts that it never saw, with those of its baselines and reference grids."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import pandas as pd

from popengine.evaluation.metrics import HELD_OUT, Estimates, Values, scores_by_density
from popengine.runs.run import Run


@dataclass(frozen=True)
class Survey:
    """Where finer counts came from."""

    file: str
    column: str
    """The one that was taken for the population."""
    outside: int
    """The areas that were left out because they reach outside the grid."""
    unplaced: list[str]
    """The rows that were left out because they have no boundary."""
    key: str
    """The same for the same files, read in the same way."""


@dataclass(frozen=True)
class Comparison:
    """Counted areas, and each estimator's people in them."""

    run: Run
    areas: gpd.GeoDataFrame
    """With `name` and `population`, in the grid's CRS. Hidden units have a `group`; finer counts `low` and `high`."""
    estimates: Estimates
    survey: Survey | None = None
    """None in the hold-out, whose estimates are those of the method under test and not of the finished grid."""

    @property
    def own(self) -> tuple[str, str]:
        """The key of the run's own estimates."""
        return self.run.record.region.model.method, HELD_OUT

    @property
    def counted(self) -> Values:
        return self.areas.population.to_numpy(float)

    @cached_property
    def scores(self) -> dict[tuple[str, str, str], pd.Series]:
        """The measures, by estimator, basis and density group."""
        table = scores_by_density(self.estimates, self.counted, self.areas.area.to_numpy())
        return dict(table.set_index(["estimator", "basis", "density"]).iterrows())

    def score(self, key: tuple[str, str], density: str = "all") -> pd.Series:
        return self.scores[*key, density]


def holdout_comparison(run: Run) -> Comparison | None:
    """The census units as they were estimated while hidden, if the run was validated. No adjustment counts."""
    run = run.original
    if not run.metrics["holdout"]:
        return None
    table = run.sql("FROM holdout")
    people = table.pivot(index="unit", columns=["estimator", "basis"], values="people")
    units = run.shapes().loc[people.index].assign(group=table.groupby("unit").holdout_group.first())
    return Comparison(run, units, {key: column.to_numpy() for key, column in people.items()})
