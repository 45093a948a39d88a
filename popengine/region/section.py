"""What every table of the region file has in common."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer, SerializationInfo, ValidationInfo

from popengine.messages import N_, _

BACKSLASH_HINT = N_("Write paths with / between folders, since a backslash has a meaning of its own there.")


class Section(BaseModel):
    """A frozen table of the region file, in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)  # codes get typed unquoted


def _absolute(path: Path, info: ValidationInfo) -> Path:
    if min(str(path)) < " ":  # "data\towns.zip" holds a tab
        raise ValueError(_(BACKSLASH_HINT).rstrip(".。"))
    path = Path(str(path).replace("\\", "/"))
    return Path(os.path.normpath(info.context["folder"] / path)) if info.context else path


def _relative(path: Path, info: SerializationInfo) -> str:
    return Path(os.path.relpath(path, info.context["folder"])).as_posix() if info.context else str(path)


RegionPath = Annotated[Path, AfterValidator(_absolute), PlainSerializer(_relative)]
"""A path that is absolute in memory and relative to the region file on disk."""
