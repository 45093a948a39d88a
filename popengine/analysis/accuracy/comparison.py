"""A run's estimates beside counts that it never saw, with those of its baselines and reference grids."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import pandas as pd

from popengine.evaluation.metrics import HELD_OUT, Estimates, Values, scores_by_density
from popengine.messages import N_, _
from popengine.region import Area
from popengine.runs.run import Run


@dataclass(frozen=True)
class Comparison:
    """Counted areas, and each estimator's people in them."""

    run: Run
    areas: gpd.GeoDataFrame
    """With `name` and `population`, in the grid's CRS."""
    estimates: Estimates
    setting: tuple[str, ...]
    """Sentences that say how the test was made."""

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
    """The census units as they were estimated while hidden, if the run was validated."""
    if not (sizes := run.metrics["holdout"]):
        return None
    table = run.sql("FROM holdout")
    people = table.pivot(index="unit", columns=["estimator", "basis"], values="people")
    message = (
        N_(
            "The counts of {units:,} census units were hidden in turn, leaving only the totals of {groups:,} groups of"
            " about {size:.0f} neighbours. A model trained without them then estimated them."
        )
        if sizes["made_groups"]
        else N_(
            "The counts of {units:,} census units were hidden in turn, leaving only the totals of their {groups:,}"
            " parent areas, of about {size:.0f} units each. A model trained without them then estimated them."
        )
    )
    setting = [_(message, units=sizes["units"], groups=sizes["groups"], size=sizes["units"] / sizes["groups"])]
    if run.record.region.model.area != Area():
        setting.append(_("The test covers the whole region, of which this grid maps a part."))
    estimates = {key: column.to_numpy() for key, column in people.items()}
    return Comparison(run, run.shapes().loc[people.index], estimates, tuple(setting))
