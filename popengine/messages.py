"""The message catalogue that all screen and report text goes through."""

from contextvars import ContextVar
from functools import cache
from pathlib import Path

LANGUAGES = {"en": "English", "zh": "简体中文"}
CATALOGUES = Path(__file__).parent / "locale"

language: ContextVar[str] = ContextVar("language", default="en")


def current_language() -> str:
    return language.get()


def _(message: str, /, **values: object) -> str:
    """The message in the current language, with its `{placeholders}` filled."""
    text = _translations(current_language()).get(message, message)
    return text.format(**values) if values else text


def N_(message: str) -> str:
    """Mark a constant for the catalogue. It is translated with `_` where it is shown."""
    return message


@cache
def _translations(code: str) -> dict[str, str]:
    if code == "en":
        return {}
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{code}.po").open("rb") as file:
        return {str(entry.id): str(entry.string) for entry in read_po(file) if entry.id and entry.string}
