"""The `[[corrections]]` tables of the region file: what the planner knows of a site."""

from typing import Literal, Self

from pydantic import Field, model_validator

from popengine.messages import N_, _
from popengine.region.section import Section

CorrectionKind = Literal["empty", "known", "add"]
CORRECTION_KINDS: dict[CorrectionKind, str] = {
    "empty": N_("Nobody lives here"),
    "known": N_("This many people live here"),
    "add": N_("Add residents here"),
}


class Correction(Section):
    """A site that is empty, has a known number of people, or is given more in a scenario."""

    kind: CorrectionKind
    shape: str
    """A polygon or multipolygon as WKT, in longitude and latitude."""
    people: float = Field(default=0, ge=0, le=1e9)
    note: str = ""

    @model_validator(mode="after")
    def _empty_has_nobody(self) -> Self:
        if self.kind == "empty" and self.people:
            raise ValueError(_("An empty site has no people"))
        return self
