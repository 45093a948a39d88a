"""Ambiguities that only the planner can settle."""

from collections.abc import Iterable

from popengine.errors import PopEngineError
from popengine.messages import _


class Question(PopEngineError):
    """A file can be read in several ways. A page asks `text`; the command line names the key that settles it."""

    def __init__(self, text: str, key: str, options: Iterable[object] = ()) -> None:
        super().__init__(text, key, tuple(options))
        self.text, self.key, self.options = self.args

    def __str__(self) -> str:
        if not self.options:
            return _("{problem} Set `{key}` in the region file.", problem=self.text, key=self.key)
        return _(
            "{problem} Set `{key}` in the region file. Choices: {options}.",
            problem=self.text,
            key=self.key,
            options=some_of(self.options, 12),
        )


def some_of(items: Iterable[object], most: int = 6) -> str:
    """The first few items, as a list for a sentence."""
    texts = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return ", ".join(texts[:most]) + (", …" if len(texts) > most else "")
