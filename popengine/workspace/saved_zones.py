"""Saving the planner's zones, hazard maps and facility lists with a region."""

import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.region import Region
from popengine.region.zones import Zones
from popengine.workspace.region_files import remove_files
from popengine.workspace.store import Workspace


def save_zones(workspace: Workspace, slug: str, name: str, upload: Path, answers: Mapping[str, object]) -> None:
    """Copy an upload, with its other parts, into the region. `answers` are those that reading it needed."""
    folder = workspace.region_file(slug).parent / "files" / uuid.uuid4().hex[:8]

    def added(region: Region) -> Region:
        if not name:
            raise PopEngineError(_("Give it a name first."))
        if name in region.zones:
            raise PopEngineError(_("{name} is saved already. Choose another name, or delete that one.", name=name))
        zones = Zones.model_validate({"path": folder / upload.name, **answers})
        shutil.copytree(upload.parent, folder)
        return region.changed(zones=region.zones | {name: zones})

    workspace.change_region(slug, added)


def delete_zones(workspace: Workspace, slug: str, name: str) -> None:
    paths: list[Path] = []

    def without(region: Region) -> Region:
        paths.extend(zones.path for key, zones in region.zones.items() if key == name)
        return region.changed(zones={key: zones for key, zones in region.zones.items() if key != name})

    workspace.change_region(slug, without)
    remove_files(workspace, slug, paths)
