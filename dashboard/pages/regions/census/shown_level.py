"""The census level that is on show."""

from dataclasses import dataclass

from dashboard.pages.regions.editor import Editor
from dashboard.pages.regions.forms import Form, digest
from popengine.inputs.census import Join
from popengine.region import CensusLevel
from popengine.workspace.editing import with_level_keys


@dataclass(frozen=True)
class ShownLevel:
    editor: Editor
    number: int
    join: Join | None
    """None while its files cannot be read."""

    @property
    def saved(self) -> CensusLevel:
        """With only the planner's own choices."""
        return self.editor.region.census[self.number]

    @property
    def understood(self) -> CensusLevel:
        """With what was worked out as well."""
        return self.join.level if self.join else self.saved

    @property
    def form(self) -> Form:
        return Form(digest(self.editor.slug, self.number, self.saved.table, self.saved.boundaries), self.choose)

    def choose(self, **keys: object) -> None:
        self.editor.change(lambda region: with_level_keys(region, self.number, self.saved, keys))

    def key(self, name: str, *target: object) -> str:
        """For a button that acts on `target` in this level."""
        return f"{name}:{digest(self.form.subject, target)}"
