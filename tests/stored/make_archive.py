"""Write the archive of today's stored format, once before it is released: `python -m tests.stored.make_archive`."""

import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
from shapely import box

import popengine
from benchmarks.simulation import simulate
from popengine.region.formats import FORMAT

LAYERS = ("buildings", "roads", "terrain")
EMPTY_SITE = gpd.GeoSeries([box(661_900, 4_377_400, 662_100, 4_377_600)], crs=32644)


def answers(run):
    """The people in a square kilometre, by each count and reference grid."""
    square = gpd.GeoSeries([box(661_500, 4_377_000, 662_500, 4_378_000)], crs=32644)
    return popengine.count_people(run, square, references=True).iloc[0].to_dict()


def main():
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        region = popengine.read_region(simulate(folder, size_km=3, ages=True))
        region = region.changed(
            layers={name: region.layers[name] for name in LAYERS},
            zones={"Townships": {"path": folder / "townships.gpkg"}},
            corrections=[{"kind": "empty", "shape": EMPTY_SITE.to_crs(4326).iloc[0].wkt}],
        )
        popengine.write_region(region, folder / "region.toml")
        run = popengine.run(region, folder / "run")
        (folder / "answers.json").write_text(json.dumps(answers(run)), encoding="utf-8")
        files = [folder / "region.toml", folder / "answers.json", *region.files(), *run.folder.rglob("*")]
        with zipfile.ZipFile(Path(__file__).with_name(f"format-{FORMAT}.zip"), "w", zipfile.ZIP_LZMA) as archive:
            for file in sorted(files):
                if file.name != "report.html":  # Nothing reads it.
                    archive.write(file, file.relative_to(folder))


if __name__ == "__main__":
    main()
