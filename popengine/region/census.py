"""The `[[census]]` tables of the region file."""

from popengine.region.section import RegionPath, Section


class CensusLevel(Section):
    """One level of the census. Column names that are left out are worked out."""

    boundaries: RegionPath
    table: RegionPath | None = None
    id: str | None = None
    name: str | None = None
    population: str | None = None
    parent: str | None = None
