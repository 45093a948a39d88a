"""The `[[census]]` tables of the region file."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from popengine.region.layers import Datum, Shift
from popengine.region.section import RegionPath, Section

ROLES = ("id", "name", "parent")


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
    unit: int | None = Field(default=None, ge=1)
    """People for each 1 in the table: 10000 for 万人."""
    decimal: Literal[".", ","] | None = None
    basis: Literal["resident", "registered"] | None = None
    credit: str | None = None

    rows: dict[str, str] = Field(default_factory=dict)
    """Use only the rows with these values in these columns."""
    duplicates: Literal["add", "first", "separate"] | None = None
    subtotals: dict[str, bool] = Field(default_factory=dict)
    """Rows that are, or are not, sums of other rows, whatever they look like."""
    matches: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The boundaries of a row. Rows that share a boundary are merged into one unit."""
    leave_out: tuple[str, ...] = ()
    scale_to_totals: bool = False

    @property
    def counts_file(self) -> Path:
        return self.table or self.boundaries
