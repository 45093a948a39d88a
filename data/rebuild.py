"""Rebuild the bundled regions: `python data/rebuild.py [PACKAGES]`.

PACKAGES is a folder into which Debian's r-cran-sf and r-cran-stars were unpacked. Without it, Olinda is left as it is.
"""

import shutil
import sys
from pathlib import Path

import geopandas as gpd
import rasterio

from benchmarks.simulation import simulate

DATA = Path(__file__).parent
LANDSAT_BANDS = ("blue", "green", "red", "near infrared", "short-wave infrared 1", "short-wave infrared 2")


def rebuild_olinda(packages: Path, folder: Path) -> None:
    library = packages / "usr/lib/R/site-library"
    source = gpd.read_file(library / "sf/shape/olinda1.shp").set_crs("EPSG:4674", allow_override=True)
    source = source.fillna({"CD_GEOCODB": "rural", "NM_BAIR": "Rural sectors"})
    source = source.rename(columns={"CD_GEOCODI": "code", "CD_GEOCODB": "neighbourhood", "V014": "pop"})
    source["name"] = source.NM_BAIR + " " + source.code.str[-3:]
    neighbourhoods = source.dissolve("neighbourhood", {"NM_BAIR": "first", "pop": "sum"}).reset_index(names="code")
    for name, units in {
        "sectors": source[["code", "name", "neighbourhood", "pop", "geometry"]],
        "neighbourhoods": neighbourhoods.rename(columns={"NM_BAIR": "name"}),
    }.items():
        units.to_file(folder / f"{name}.gpkg")

    shutil.copy(library / "stars/tif/L7_ETMs.tif", folder / "landsat.tif")
    with rasterio.open(folder / "landsat.tif", "r+") as landsat:
        landsat.descriptions = LANDSAT_BANDS
    shutil.copy(library / "stars/tif/olinda_dem_utm25s.tif", folder / "terrain.tif")
    with rasterio.open(folder / "terrain.tif", "r+") as terrain:
        terrain.crs = "EPSG:31985"
    for package in ("sf", "stars"):
        shutil.copy(packages / f"usr/share/doc/r-cran-{package}/copyright", folder / f"NOTICE-{package}.txt")


if __name__ == "__main__":
    shutil.rmtree(DATA / "simulated", ignore_errors=True)
    simulate(DATA / "simulated", size_km=32, seed=3, ages=True)
    if sys.argv[1:]:
        rebuild_olinda(Path(sys.argv[1]), DATA / "olinda")
