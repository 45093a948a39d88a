"""`popengine download`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from popengine.cli.bars import progress_bars
from popengine.errors import PopEngineError
from popengine.messages import _

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

    from popengine.inputs.open_data import DownloadArea, Network
    from popengine.region import Region


def download(
    region_file: Annotated[Path | None, Argument(metavar="[REGION.toml]")] = None,
    source: Annotated[list[str] | None, Option(help="Only this source; may be repeated. See --dry-run.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List sizes, licences and addresses. Contact nobody.")] = False,
    bbox: Annotated[str | None, Option(help="WEST,SOUTH,EAST,NORTH in degrees, in place of a region.")] = None,
    year: Annotated[int | None, Option(help="The census year, if the region does not give it.")] = None,
    archive: Annotated[Path | None, Option(help="Write a zip to carry to another computer.")] = None,
    from_archive: Annotated[Path | None, Option(help="Add such a zip to the region, with no internet.")] = None,
    mirror: Annotated[str | None, Option(help="A server with each https://HOST/PATH at MIRROR/HOST/PATH.")] = None,
    proxy: Annotated[str | None, Option(help="Such as http://proxy.example:8080. By default, the system's.")] = None,
) -> None:
    """Get open layers and reference grids for a region, and add them to its file."""
    from popengine.inputs.census.units import census_outline
    from popengine.inputs.open_data import DownloadArea, Network
    from popengine.inputs.open_data import download as fetching
    from popengine.region.file import REGION_FILE, read_region

    if region_file and not bbox:
        region_file = region_file / REGION_FILE if region_file.is_dir() else region_file
        region = read_region(region_file)
        outline, year = census_outline(region), year or region.year
        if from_archive and not dry_run:
            return fetching.add_archive(from_archive, outline, region_file.parent, partial(_change, region_file))
    elif bbox and (archive or dry_run) and not region_file:
        outline = _box(bbox)
    else:
        raise PopEngineError(_("Give either a region file, or --bbox with --archive."))
    area, network = DownloadArea.of(outline, year), Network(mirror, proxy)
    names = _names(source, area)
    _list(names, area, network if dry_run else None)
    if not dry_run:
        with progress_bars() as progress:
            if archive:
                fetching.download_archive(area, names, network, archive, progress)
            elif region_file:
                change = partial(_change, region_file)
                fetching.download_into_region(area, names, network, region_file.parent, change, progress)
        print(_("Everything was fetched into {file}.", file=archive or region_file))
    return None


def _box(text: str) -> "BaseGeometry":
    import shapely

    try:
        west, south, east, north = map(float, text.split(","))
        east += 360 if east < west and east + 360 - west < 180 else 0  # across the 180th meridian
        if -360 <= west < east <= min(west + 360, 360) and -90 <= south < north <= 90:
            return shapely.box(west, south, east, north)
    except ValueError:
        pass
    raise PopEngineError(_("Give --bbox as WEST,SOUTH,EAST,NORTH in degrees, such as 102.3,24.1,102.8,24.6."))


def _names(asked: list[str] | None, area: "DownloadArea") -> list[str]:
    from popengine.inputs.open_data import SOURCES, suggested_sources

    if unknown := [name for name in asked or () if name not in SOURCES]:
        raise PopEngineError(_("{name} is not a source. Choose from: {all}.", name=unknown[0], all=", ".join(SOURCES)))
    return asked or suggested_sources(area)


def _list(names: list[str], area: "DownloadArea", network: "Network | None") -> None:
    from popengine.inputs.open_data import BY_HAND, SOURCES, rough_megabytes

    for name in names:
        source = SOURCES[name]
        facts = [_(source.title), source.year(area), f"~{rough_megabytes(source, area):,} MB", source.licence]
        print(f"{name}: {'; '.join(str(fact) for fact in facts if fact)}")
        for url in map(network.url, source.addresses_for(area)) if network else ():
            print(f"    {url}")
    for name, (page, advice) in BY_HAND.items():
        print(_("{name} cannot be fetched for you. See {page}", name=name, page=page), _(advice), sep="\n    ")


def _change(path: Path, change: "Callable[[Region], Region]") -> None:
    """Write only the entries that change, so that a file typed by hand keeps its comments."""
    import tomlkit

    from popengine.region import read_region
    from popengine.storage import replacing

    old = read_region(path)
    new, document = change(old), tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    values = new.model_dump(mode="json", exclude_defaults=True, context={"folder": path.absolute().parent})
    for table in ("layers", "references"):
        for name, file in getattr(new, table).items():
            if file != getattr(old, table).get(name):
                document.setdefault(table, tomlkit.table(True))[name] = values[table][name]
    with replacing(path) as partial_file:
        partial_file.write_text(tomlkit.dumps(document), encoding="utf-8")
