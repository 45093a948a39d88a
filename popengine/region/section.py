"""What every table of the region file has in common."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer, SerializationInfo, ValidationInfo

from popengine.messages import N_, _

BACKSLASH_HINT = N_("Write paths with / between folders, since a backslash has a meaning of its own there.")

Value = TypeVar("Value")


class Section(BaseModel):
    """A frozen table of the region file, in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)  # codes get typed unquoted


def relative_path(path: Path, folder: Path) -> Path:
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # They are on different Windows drives.
        return path.absolute()


def with_paths(value: Value, change: Callable[[Path], Path]) -> Value:
    """A copy of a region, or of a part of one, with each of its paths changed."""
    copy: object = value
    if isinstance(value, BaseModel):
        copy = value.model_copy(update=with_paths(dict(value), change))
    elif isinstance(value, dict):
        copy = {key: with_paths(item, change) for key, item in value.items()}
    elif isinstance(value, tuple):
        copy = tuple(with_paths(item, change) for item in value)
    elif isinstance(value, Path):
        copy = change(value)
    return cast(Value, copy)


def _absolute(path: Path, info: ValidationInfo) -> Path:
    if min(str(path)) < " ":  # "data\towns.zip" holds a tab
        raise ValueError(_(BACKSLASH_HINT).rstrip(".。"))
    path = Path(str(path).replace("\\", "/"))
    return Path(os.path.normpath(info.context["folder"] / path)) if info.context else path


def _relative(path: Path, info: SerializationInfo) -> str:
    return (relative_path(path, info.context["folder"]) if info.context else path).as_posix()


RegionPath = Annotated[Path, AfterValidator(_absolute), PlainSerializer(_relative)]
"""A path that is absolute in memory and relative to the region file on disk."""
