"""The open sources, each as a declaration: what it is, its licence, its addresses and its rough size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from popengine.inputs.open_data import overture
from popengine.inputs.open_data.download_area import DownloadArea
from popengine.inputs.open_data.geotiffs import Rasters
from popengine.inputs.open_data.overture import Overture
from popengine.messages import N_

Addresses = Callable[[DownloadArea, int | None], list[str]]

LARGE_MB = 300
"""A file for a whole country is not suggested past this size."""
BY_HAND = {
    "LandScan": (
        "https://landscan.ornl.gov",
        N_("Download LandScan Global for the census year. Upload the zip, or the .tif that is not “colorized”."),
    ),
    "GPW": (
        "https://www.earthdata.nasa.gov/data/projects/gpw",
        N_("Sign in and download Population Count v4.11 as a GeoTIFF at 30 arc-seconds. Upload that .tif."),
    ),
}


@dataclass(frozen=True)
class Source:
    title: str
    licence: str
    credit: str
    """As the publisher words it. It may hold `{year}`."""
    reader: Rasters | Overture
    addresses: Addresses
    megabytes: Callable[[DownloadArea], float]
    """A rough size of the download, worked out with no request."""
    layer: Mapping[str, object] | None = None
    """Its keys in the region file. A source with none is a reference grid."""
    years: Sequence[int] = ()
    fallback_credit: str = ""

    def year(self, area: DownloadArea) -> int | None:
        """The edition nearest the census."""
        return min(self.years, key=lambda year: abs(year - area.year), default=None)

    def addresses_for(self, area: DownloadArea) -> list[str]:
        return self.addresses(area, self.year(area))

    def credit_for(self, area: DownloadArea, used: list[str]) -> str:
        """For what came from the addresses `used`."""
        own = [address in self.addresses_for(area) for address in used] if self.fallback_credit else [True]
        credits = [credit for credit, due in ((self.credit, any(own)), (self.fallback_credit, not all(own))) if due]
        return "; ".join(credits).format(year=self.year(area))


def _overture(
    title: str, licence: str, credit: str, reader: Overture, megabytes_per_km2: float, **layer: str
) -> Source:
    files = f"{overture.BUCKET}release/LATEST/theme={reader.theme}/type={reader.type}/*.parquet"
    return Source(
        title,
        licence,
        f"{credit}; see https://docs.overturemaps.org/attribution",
        reader,
        lambda area, year: [overture.CATALOGUE, overture.INDEX.format(release="LATEST"), files],
        lambda area: 10 + megabytes_per_km2 * area.km2,
        layer,
    )


def _copernicus(area: DownloadArea, year: int | None) -> list[str]:
    names = [f"Copernicus_DSM_COG_10_{north}_00_{east}_00_DEM" for north, east in area.degree_tiles(1)]
    return [f"https://copernicus-dem-30m.s3.amazonaws.com/{name}/{name}.tif" for name in names]


def _copernicus_90_m(address: str) -> str:
    """The 30 m tiles around Armenia and Azerbaijan are withheld."""
    return address.replace("dem-30m", "dem-90m").replace("_COG_10_", "_COG_30_")


def _worldcover(area: DownloadArea, year: int | None) -> list[str]:
    version = "v100" if year == 2020 else "v200"
    folder = f"https://esa-worldcover.s3.eu-central-1.amazonaws.com/{version}/{year}/map"
    return [f"{folder}/ESA_WorldCover_10m_{year}_{version}_{''.join(tile)}_Map.tif" for tile in area.degree_tiles(3)]


def _ghsl(product: str, variant: str = "") -> Addresses:
    def addresses(area: DownloadArea, year: int | None) -> list[str]:
        stem = f"{product}{variant}_E{year}_GLOBE_R2023A_54009_100"
        folder = f"https://jeodpp.jrc.ec.europa.eu/ftp/jrc-opendata/GHSL/{product}_GLOBE_R2023A/{stem}/V1-0/tiles"
        return [f"{folder}/{stem}_V1_0_{tile}.zip" for tile in area.ghsl_tiles()]

    return addresses


def _worldpop(since_2015: str, earlier: str = "") -> Addresses:
    def addresses(area: DownloadArea, year: int | None) -> list[str]:
        path, renamed = (earlier, {}) if year and year < 2015 else (since_2015, {"KOS": "XKX"})
        codes = [renamed.get(code, code) for code in area.countries]
        paths = [path.format(year=year, ISO=code, iso=code.lower()) for code in codes]
        return [f"https://data.worldpop.org/GIS/{path}" for path in paths]

    return addresses


def _national(area: DownloadArea) -> float:
    """Millions of km² in the countries whose whole files are needed."""
    return sum(area.countries.values()) / 1e6


_WORLD_DEM = (
    "produced using Copernicus WorldDEM-{metres} © DLR e.V. 2010-2014 and © Airbus Defence and Space GmbH 2014-2018 "
    "provided under COPERNICUS by the European Union and ESA; all rights reserved"
)
_WORLDPOP = "WorldPop, University of Southampton"
_GHSL = "European Commission, Joint Research Centre, GHSL R2023A"
_RECENT = "Population/Global_2015_2030/R2025A/{year}/{ISO}/v1/"

SOURCES = {
    "buildings": _overture(
        N_("Buildings (Overture)"),
        "ODbL",
        "© OpenStreetMap contributors, Overture Maps Foundation, with data from Esri Community Maps contributors, "
        "Microsoft, Google Open Buildings, the USGS 3D Elevation Program, Qian Shi et al. (doi:10.5281/zenodo.8174931) "
        "and BTN 2024 ign.es",
        Overture("buildings", "building", ("class", "num_floors", "height"), without=("is_underground", (True,))),
        0.02,
        kind="buildings",
        use="class",
        floors="num_floors",
        height_m="height",
    ),
    "places": _overture(
        N_("Places (Overture)"),
        "CDLA Permissive 2.0, Apache 2.0",
        "Overture Maps Foundation, overturemaps.org, with data from Meta, Microsoft, PinMeTo, Krick and Foursquare "
        "(Copyright 2024 Foursquare Labs, Inc. All rights reserved)",
        Overture("places", "place", ("basic_category",), without=("operating_status", ("permanently_closed",))),
        0.001,
        kind="pois",
        category="basic_category",
    ),
    "roads": _overture(
        N_("Roads (Overture)"),
        "ODbL",
        "© OpenStreetMap contributors, Overture Maps Foundation, with data from TomTom",
        Overture("transportation", "segment", ("class",), without=("subtype", ("rail", "water"))),
        0.005,
        kind="roads",
        category="class",
    ),
    "elevation": Source(
        N_("Elevation (Copernicus, 30 m)"),
        "Copernicus DEM licence",
        _WORLD_DEM.format(metres=30),
        Rasters(-32767, tiled=True, most_pixels=50e6, fallback=_copernicus_90_m),
        _copernicus,
        lambda area: min(5 + 0.004 * area.km2, 400),
        {"kind": "elevation"},
        fallback_credit=_WORLD_DEM.format(metres=90),
    ),
    "land_cover": Source(
        N_("Land cover (ESA WorldCover, 10 m)"),
        "CC BY 4.0",
        "© ESA WorldCover project {year} / Contains modified Copernicus Sentinel data ({year}) processed by ESA "
        "WorldCover consortium",
        Rasters(0, tiled=True, most_pixels=500e6, classes=True),
        _worldcover,
        lambda area: min(1 + 0.001 * area.km2, 200),
        {"kind": "classes", "built": (50,), "empty": (80,)},
        years=(2020, 2021),
    ),
    "night_lights": Source(
        N_("Night lights (VIIRS)"),
        "CC BY 4.0",
        f"{_WORLDPOP}, from the Earth Observation Group's VIIRS composites",
        Rasters(-99999),
        _worldpop("Covariates/Global_2015_2030/{ISO}/VIIRS/v1/fvf/{iso}_viirs_fvf_{year}_100m_v1.tif"),
        lambda area: 100 * _national(area),
        {"kind": "activity"},
        years=range(2015, 2024),
    ),
    "building_height": Source(
        N_("Building height (GHSL)"),
        "CC BY 4.0",
        _GHSL,
        Rasters(255, tiled=True),
        _ghsl("GHS_BUILT_H", "_ANBH"),
        lambda area: 30 * len(area.ghsl_tiles()),
        {"kind": "activity"},
        years=(2018,),
    ),
    "WorldPop": Source(
        N_("WorldPop at 100 m, to compare with"),
        "CC BY 4.0",
        _WORLDPOP,
        Rasters(-99999, add=True),
        _worldpop(
            _RECENT + "100m/constrained/{iso}_pop_{year}_CN_100m_R2025A_v1.tif",
            "Population/Global_2000_2020/{year}/{ISO}/{iso}_ppp_{year}.tif",
        ),
        # The earlier series has a value in every cell, and packs far less well.
        lambda area: (100 if area.year >= 2015 else 500) * _national(area),
        years=range(2000, 2031),
    ),
    "WorldPop-1km": Source(
        N_("WorldPop at 1 km, to compare with"),
        "CC BY 4.0",
        _WORLDPOP,
        Rasters(-99999, add=True),
        _worldpop(
            _RECENT + "1km_ua/constrained/{iso}_pop_{year}_CN_1km_R2025A_UA_v1.tif",
            "Population/Global_2000_2020_1km/{year}/{ISO}/{iso}_ppp_{year}_1km_Aggregated.tif",
        ),
        lambda area: 7 * _national(area),
        years=range(2000, 2031),
    ),
    "GHS-POP": Source(
        N_("GHS-POP at 100 m, to compare with"),
        "CC BY 4.0",
        _GHSL,
        Rasters(-200, tiled=True),
        _ghsl("GHS_POP"),
        lambda area: 40 * len(area.ghsl_tiles()),
        years=range(1975, 2031, 5),
    ),
}


def suggested_sources(area: DownloadArea) -> list[str]:
    """All of them, but only one of WorldPop's two grids, and no large file for a whole country."""
    large = {name for name in ("WorldPop", "night_lights") if SOURCES[name].megabytes(area) > LARGE_MB}
    left_out = large if "WorldPop" in large else {*large, "WorldPop-1km"}
    return [name for name in SOURCES if name not in left_out]


def rough_megabytes(source: Source, area: DownloadArea) -> int:
    """To one figure, which is all that it is good for."""
    return max(1, round(float(f"{source.megabytes(area):.1g}")))
