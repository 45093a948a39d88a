"""Ambiguities that only the planner can settle."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from popengine.errors import PopEngineError
from popengine.messages import _


@dataclass(frozen=True)
class Preview:
    """What a choice would give: the total, and the first values that make it up."""

    total: float
    first: tuple[str, ...] = ()

    def __str__(self) -> str:
        total = _("total {total}", total=f"{self.total:,.0f}")
        return f"{total}; {', '.join(self.first)}, …" if self.first else total


class Question(PopEngineError):
    """A file can be read in several ways. A page asks `text`; the command line names the key that settles it."""

    def __init__(
        self,
        text: str,
        key: str,
        options: Iterable[object] = (),
        previews: Mapping[str, Preview] | Mapping[int, Preview] | None = None,
    ) -> None:
        super().__init__(text, key, tuple(options), previews or {})
        self.text, self.key, self.options, self.previews = self.args

    def __str__(self) -> str:
        if not self.options:
            return _("{problem} Set `{key}` in the region file.", problem=self.text, key=self.key)
        shown = [
            f"{some_of([option])} ({self.previews[option]})" if option in self.previews else option
            for option in self.options
        ]
        return _(
            "{problem} Set `{key}` in the region file. Choices: {options}.",
            problem=self.text,
            key=self.key,
            options=some_of(shown, 12),
        )


def some_of(items: Iterable[object], most: int = 6) -> str:
    """The first few items, as a list for a sentence."""
    texts = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return ", ".join(texts[:most]) + (", …" if len(texts) > most else "")
