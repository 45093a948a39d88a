"""KML, GML and MapInfo, which GDAL reads in a process of its own.

These are text that another driver could claim, and that may name schemas on the internet. In that process GDAL has
only the format's driver and no network, and sees only a copy of the file.
"""

import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyogrio

from popengine.cache import cached_object, entry
from popengine.inputs import limits
from popengine.inputs.files.vectors.batches import Batches
from popengine.inputs.files.vectors.kml import with_description_fields
from popengine.inputs.files.vectors.text_encodings import recoded
from popengine.storage import content_hash

DRIVERS = {".kml": {"LIBKML", "KML"}, ".gml": {"GML"}, ".tab": {"MapInfo File"}, ".mif": {"MapInfo File"}}
_PARTS = {".tab": (".dat", ".dbf", ".map", ".id"), ".mif": (".mid",)}
_SETTINGS = {
    # curl refuses a proxy of an unknown scheme before it opens any connection.
    "GDAL_HTTP_PROXY": "none://none",
    "GDAL_HTTPS_PROXY": "none://none",
    "NO_PROXY": "",
    "no_proxy": "",
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",
    "GML_FIELDTYPES": "ALWAYS_STRING",  # or a code would lose its leading zeros
}
_PROGRAM = """
import pickle, sys, pyogrio
path, encoding, most, out = sys.argv[1:]
options = {"encoding": encoding or None, "max_features": int(most), "on_invalid": "fix"}
names = [name for name, geometry in pyogrio.list_layers(path) if geometry]
with open(out, "wb") as file:
    pickle.dump({name: pyogrio.read_dataframe(path, layer=name, **options) for name in names}, file)
"""


@dataclass(frozen=True)
class IsolatedLayer:
    path: Path
    frame: gpd.GeoDataFrame

    def whole(self, limit: limits.Limit, max_features: int | None) -> gpd.GeoDataFrame:
        limit.enforce(len(frame := self.frame.iloc[:max_features]), self.path.name)
        return frame

    def in_batches(self) -> Batches:
        return Batches.of_frame(self.whole(limits.FEATURES_READ_WHOLE, None))


def read_layers(path: Path, encoding: str | None) -> dict[str, gpd.GeoDataFrame]:
    """Every layer of the file, from the cache after the first time. The folders of a KML file are one layer."""
    suffixes = _PARTS.get(path.suffix.lower(), ())
    parts = sorted(file for file in path.parent.iterdir() if file.stem == path.stem and file.suffix.lower() in suffixes)
    folder = entry(path.name, [content_hash(file) for file in (path, *parts)], encoding, source=path)
    return cached_object(folder / "layers", lambda: _read(path, parts, encoding))


def _read(path: Path, parts: list[Path], encoding: str | None) -> dict[str, gpd.GeoDataFrame]:
    suffix = path.suffix.lower()
    is_raw = suffix in _PARTS and _states_no_charset(path)
    skipped = ",".join(set(pyogrio.list_drivers()) - DRIVERS[suffix] - {"MEM", "Memory"})
    with tempfile.TemporaryDirectory() as scratch:
        for file in (path, *parts):
            shutil.copyfile(file, Path(scratch, f"layer{file.suffix.lower()}"))
        arguments = [
            f"layer{suffix}",
            "latin-1" if is_raw else "",
            str(limits.FEATURES_READ_WHOLE.most + 1),
            "layers.pickle",
        ]
        environment = os.environ | _SETTINGS | {"GDAL_SKIP": skipped}
        command = [sys.executable, "-P", "-c", _PROGRAM, *arguments]
        process = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, check=False)
        if process.returncode:
            raise ValueError(process.stderr.decode(errors="replace"))
        layers: dict[str, gpd.GeoDataFrame] = pickle.loads(Path(scratch, "layers.pickle").read_bytes())
    if suffix == ".gml" or not layers:
        return layers
    frame = pd.concat(layers.values(), ignore_index=True)
    if suffix == ".kml":
        return {path.stem: with_description_fields(frame)}
    return {path.stem: recoded(frame, encoding) if is_raw else frame}


def _states_no_charset(path: Path) -> bool:
    """Refuses a MapInfo view or seamless table, which holds the paths of other tables."""
    with path.open("rb") as file:
        header = file.read(-1 if path.suffix.lower() == ".tab" else 4096)
    if re.search(rb"(?i)create view|IsSeamless", header):
        raise ValueError("the table only points to others")
    return not re.search(rb'(?i)charset\s+"?(?!neutral)\w', header)
