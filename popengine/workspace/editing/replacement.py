"""Replacing, adding or removing a census level: what would change, making the change, and undoing it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from popengine.errors import PopEngineError
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import CensusLevel, Region, read_region, write_region
from popengine.workspace.editing.carrying import Carrier, Decision
from popengine.workspace.editing.census_edits import changed_meanwhile, with_answers
from popengine.workspace.editing.census_uploads import CensusUpload
from popengine.workspace.editing.review import Review, column_previews, review_of
from popengine.workspace.region_files import PREVIOUS_CENSUS, remove_files
from popengine.workspace.store import Workspace


@dataclass(frozen=True)
class Plan:
    """What the planner has said about the uploaded files."""

    number: int
    """The level that they become, from 0 for the coarsest."""
    replaces: bool
    """False to add a level."""
    year: int | None
    keeps_table: bool = True
    """With new boundaries alone: whether the counts still come from the old table, and not from the new file."""
    same_layout: bool = False
    """Whether the unit, CRS and the like that were given for the old files hold for the new."""
    answers: Mapping[str, object] = field(default_factory=dict)
    """Keys of the new level."""


@dataclass(frozen=True)
class Replacement:
    """A change that has been worked out but not made. `after` names the files where they were uploaded."""

    upload: CensusUpload
    number: int
    before: Region
    after: Region
    decisions: tuple[Decision, ...]

    @property
    def obstacle(self) -> PopEngineError | None:
        """What keeps the new files from being read. Rows without a boundary can be decided on afterwards."""
        review = review_of(self.after)
        return review.error if len(review.joined.joins) == self.number else None

    @property
    def recounted_units(self) -> int:
        """How many of the units that are mapped both before and after have another count."""
        before, after = review_of(self.before).census, review_of(self.after).census
        if before is None or after is None:
            return 0
        both = before.units.merge(after.units[["id", "name", "population"]], on=["id", "name"])
        return int((both["population_x"].round() != both["population_y"].round()).sum())

    def apply(self, workspace: Workspace, slug: str) -> None:
        def change(region: Region) -> Region:
            if region.census != self.before.census:
                raise changed_meanwhile()
            levels = list(self.after.census)
            moved = self.upload.moved_into(workspace.region_file(slug).parent)
            levels[self.number] = levels[self.number].model_copy(update=moved)
            return region.changed(census=levels, year=self.after.year)

        _change_undoably(workspace, slug, change)


def may_hold_counts(boundaries: Path) -> bool:
    """Whether a boundary file has columns of numbers, or cannot yet be read to find out."""
    try:
        return bool(column_previews(CensusLevel(boundaries=boundaries)))
    except PopEngineError:
        return True


def propose(region: Region, upload: CensusUpload, plan: Plan) -> Replacement:
    """Read the uploaded files in their place among the region's levels, with each old decision that fits them."""
    number, files = plan.number, upload.files()
    if plan.replaces:
        old = region.census[number]
        new = CensusLevel.model_validate(
            {"boundaries": old.boundaries, "table": old.table if plan.keeps_table else None, **files}
        )
    else:
        new = CensusLevel.model_validate(files)
        # The coarsest level sets the outline, so a new one takes over the choice of area.
        old = new.model_copy(update={"only": region.census[0].only if number == 0 else None})
    carrier = Carrier(old, new)

    def candidate() -> Region:
        level = with_answers(dict(new) | carrier.keys, plan.answers)
        finer = region.census[number + 1 :] if plan.replaces else region.census[number:]
        return region.changed(census=[*region.census[:number], level, *finer], year=plan.year)

    def read() -> Review:
        """A carried key that the reader asks about again does not fit the new files."""
        while True:
            review = review_of(candidate())
            error = review.error if len(review.joined.joins) == number else None
            if not (isinstance(error, Question) and error.key not in plan.answers and carrier.drop(error.key)):
                return review

    carrier.carry_choices(plan.year, plan.same_layout)
    read()  # settles the sheet and the layer, without which the columns are not known
    carrier.carry_columns(candidate().census[number], plan.year)
    carrier.carry_rows(review_of(region).join(number), read().join(number))
    decisions = tuple(decision for (key, _item), decision in carrier.decisions.items() if key not in plan.answers)
    return Replacement(upload, number, region, candidate(), decisions)


def remove_level(workspace: Workspace, slug: str, level: CensusLevel) -> None:
    def change(region: Region) -> Region:
        if level not in region.census or len(region.census) == 1:
            raise changed_meanwhile()
        levels = list(region.census)
        levels.remove(level)
        if level == region.census[0] and level.only and not levels[0].only:
            levels[0] = levels[0].model_copy(update={"only": level.only})
        return region.changed(census=levels)

    _change_undoably(workspace, slug, change)


def previous_census(workspace: Workspace, slug: str) -> Region | None:
    """The census and year that `undo_replacement` would bring back."""
    try:
        return read_region(workspace.region_file(slug).with_name(PREVIOUS_CENSUS))
    except PopEngineError:
        return None


def undo_replacement(workspace: Workspace, slug: str) -> None:
    """Swap the census with the previous one, so that undoing again loses nothing."""

    def change(region: Region) -> Region:
        if (previous := previous_census(workspace, slug)) is None:
            raise PopEngineError(_("The earlier census is no longer kept."))
        return region.changed(census=previous.census, year=previous.year)

    _change_undoably(workspace, slug, change)


def _change_undoably(workspace: Workspace, slug: str, change: Callable[[Region], Region]) -> None:
    def keeping_previous(region: Region) -> Region:
        changed = change(region)
        previous = Region(name=region.name, year=region.year, census=region.census)
        write_region(previous, workspace.region_file(slug).with_name(PREVIOUS_CENSUS))
        return changed

    forgotten = previous_census(workspace, slug)
    workspace.change_region(slug, keeping_previous)
    remove_files(workspace, slug, forgotten.files() if forgotten else ())
