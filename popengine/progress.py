"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a step's name (an untranslated catalogue message), the parts of it done, and its parts in all."""


def silent(step: str, done: int, total: int) -> None:
    """The progress of work that nobody watches."""
