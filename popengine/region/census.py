"""The `[[census]]` tables of the region file."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from popengine.region.layers import Datum, Shift
from popengine.region.section import RegionPath, Section

ROLES = ("id", "name", "parent")
COVERED = "boundaries"
"""The value of `only` that stands for whatever the boundaries cover."""
JOINED = " + "
"""Between the labels of columns that together make a code, or add up to the population."""
SUM = "(sum)"
"""The value in `rows` that adds up a unit's rows, such as its males and females."""


class CensusLevel(Section):
    """One level of the census. A column that is left out is worked out, and "" says that there is none."""

    boundaries: RegionPath
    layer: str | None = None
    crs: str | None = None
    swap_axes: bool = False
    datum: Datum | None = None
    shift: Shift | None = None
    boundary_encoding: str | None = None
    boundary_id: str | None = None
    boundary_name: str | None = None
    boundary_parent: str | None = None

    table: RegionPath | None = None
    sheet: str | None = None
    header_row: int | None = Field(default=None, ge=1)
    encoding: str | None = None
    id: str | None = None
    name: str | None = None
    parent: str | None = None
    population: str | None = None
    counts: tuple[str, ...] = ()
    """Further columns to carry along, such as age groups."""
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Further counts that are each the sum of some columns."""
    unit: int | None = Field(default=None, ge=1)
    """People for each 1 in the table: 10000 for 万人."""
    decimal: Literal[".", ","] | None = None
    zero_marks: tuple[str, ...] = ()
    """Marks that mean 0, such as a dash, even where no total confirms it."""
    basis: Literal["resident", "registered"] | None = None
    credit: str | None = None

    rows: dict[str, str] = Field(default_factory=dict)
    """Use only the rows with these values in these columns."""
    only: str | None = None
    """Use only the rows and boundaries of this parent, here and at every finer level."""
    duplicates: Literal["add", "first", "separate"] | None = None
    subtotals: dict[str, bool] = Field(default_factory=dict)
    """Rows that are, or are not, sums of other rows, whatever they look like."""
    matches: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The boundaries of a row. Rows that share a boundary are merged into one unit."""
    leave_out: tuple[str, ...] = ()
    scale_to_totals: bool = False
    over_parent: Literal["keep", "scale", "parent"] | None = None
    """Where units are at odds with their parent's count: keep their counts, scale them, or use the parent instead."""

    @property
    def counts_file(self) -> Path:
        return self.table or self.boundaries
