"""The `[model]` table of the region file: how a run is made."""

from typing import Annotated, Final, Literal

from pydantic import AfterValidator, Field

from popengine.messages import _
from popengine.region.section import Section

MethodName = Literal["cells", "popse", "yuxi", "forest", "by_hand", "area"]
LearnerName = Literal["random_forest", "xgboost", "lightgbm", "gradient_boosting", "adaboost", "catboost"]
CELL_TREES: Final = "cell_trees"
"""The boosted trees of the method `cells`, as a key of `Settings.parameters`."""
MetaModelName = Literal["linear", "ridge"]


def _rising(ends: tuple[int, int]) -> tuple[int, int]:
    if ends[0] > ends[1]:
        raise ValueError(_("give the smaller number first"))
    return ends


MAX_DEPTH = 16
TreeCount = Annotated[int, Field(ge=1, le=2000)]
Depth = Annotated[int, Field(ge=1, le=MAX_DEPTH)]
Share = Annotated[float, Field(ge=0.01, le=1)]
Radius = Annotated[int, Field(ge=50, le=5000)]


class Area(Section):
    """The part of the region to map. The model still learns from the whole."""

    units: tuple[str, ...] = ()
    """Ids of census units, at any level."""
    shape: str | None = None
    """A polygon as WKT, in longitude and latitude."""


class Parameters(Section):
    """One learner's parameters. Those left out keep their defaults, and a search leaves alone those that are given."""

    trees: TreeCount | None = None
    depth: Depth | None = None
    learning_rate: Share | None = None
    min_leaf_rows: int | None = Field(default=None, ge=1, le=10_000)
    row_share: Share | None = None
    """The share of rows that each tree learns from."""
    covariate_share: Share | None = None
    """The share of covariates that each tree or split may choose from."""


class Search(Section):
    """How the learners are tuned, by cross-validation within the training rows."""

    kind: Literal["none", "grid", "budget"] = "none"
    trees: Annotated[tuple[TreeCount, TreeCount], AfterValidator(_rising)] = (10, 150)
    """The fewest and the most trees. The grid tries every number between."""
    depth: Annotated[tuple[Depth, Depth], AfterValidator(_rising)] = (2, 8)
    seconds: int = Field(default=30, ge=1, le=86_400)
    """The budget of one search. The hold-out searches again in each of its rotations."""

    def trials(self, seconds_per_trial: float) -> int:
        """The trials that fit the budget. An estimate sets them, since the clock would give another grid each time."""
        return max(2, round(self.seconds / seconds_per_trial))


class Settings(Section):
    """The method and everything that changes its grid."""

    method: MethodName = "cells"
    seed: int = Field(default=0, ge=0, lt=2**31)
    layers: tuple[str, ...] | None = None
    """The layers to use; all of them when left out."""
    area: Area = Area()
    learners: tuple[LearnerName, ...] | None = Field(default=None, min_length=1)
    """The members of a paper's stack; the paper's own when left out."""
    meta_model: MetaModelName | None = None
    parameters: dict[LearnerName | Literal["cell_trees"], Parameters] = Field(default={})
    search: Search = Search()
    poi_radii_m: tuple[Radius, ...] = Field(default=(200, 300, 400, 500, 600, 800, 1000, 1500), min_length=1)
    """The kernel radii that `yuxi` tries for points of interest."""
    road_radius_m: Radius = 500
    urban_buildings_per_km2: float = Field(default=400, gt=0)
    """With no `setting` column, `yuxi` calls a building urban where its surroundings hold this many."""
    urban_people_per_km2: float = Field(default=1500, gt=0)
    """With no `setting` column, explanations call a census unit urban from this density."""
