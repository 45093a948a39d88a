"""NetCDF grids: which variable and time to read, and that the file holds its own values."""

import re
from pathlib import Path

import rasterio

from popengine.errors import PopEngineError
from popengine.inputs.questions import Question
from popengine.messages import _

SUFFIXES = (".nc", ".nc4")


def grid_name(path: Path, chosen: str | None) -> str:
    """GDAL's name for one grid of a file. Asks if there are several, and raises ValueError for an unsound file."""
    _check_self_contained(path)
    with rasterio.open(path, driver="netCDF") as file:
        variables = [name.rpartition(":")[2] for name in file.subdatasets] or [file.tags(1)["NETCDF_VARNAME"]]
    grids = {}
    for variable in variables:
        if not re.search(r"_(bnds|bounds)$", variable):
            dataset = f'NETCDF:"{path.absolute()}":{variable}'
            with rasterio.open(dataset, driver="netCDF") as file:
                for band in () if file.transform.is_identity else file.indexes:
                    label = f"{variable} ({_position(file.tags(band))})" if file.count > 1 else variable
                    grids[label] = f"vrt://{dataset}?if=netCDF&bands={band}"
    if not grids:
        problem = _("{file} has no evenly spaced grid. Save it as a GeoTIFF, from a GIS.", file=path.name)
        raise PopEngineError(problem)
    if chosen not in grids and (chosen or len(grids) > 1):
        raise Question(_("Choose which layer of {file} to use.", file=path.name), "layer", grids)
    return grids[chosen or next(iter(grids))]


def _position(tags: dict[str, str]) -> str:
    """A band's position along the further dimensions, such as "time 2020"."""
    return ", ".join(f"{key.removeprefix('NETCDF_DIM_')} {value}" for key, value in tags.items() if "_DIM_" in key)


def _check_self_contained(path: Path) -> None:
    """NetCDF-4 is HDF5, whose links and datasets may name any other file."""
    with path.open("rb") as stream:
        if stream.read(3) == b"CDF":
            return
    import h5py

    def leads_outside(name: str, link: object) -> bool | None:
        if isinstance(link, h5py.ExternalLink):
            return True
        item = file[name] if isinstance(link, h5py.HardLink) else None
        return (isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)) or None

    with h5py.File(path, "r") as file:
        if file.visititems_links(leads_outside):
            raise ValueError("the file points to others")
