"""The choices for one run, kept apart from the region so that an experiment never becomes its default."""

from pydantic import BaseModel

from popengine.region import Region, Settings


class RunOptions(BaseModel, frozen=True):
    """It names the layers that are left out, so that it still applies after layers are added or removed."""

    cell_size_m: int
    crs: str | None
    model: Settings
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, region: Region) -> "RunOptions":
        """A region's own defaults or, for the region in a run's record, that run's choices."""
        chosen = region.layers if region.model.layers is None else region.model.layers
        return cls(
            cell_size_m=region.cell_size_m,
            crs=region.crs,
            model=region.model.model_copy(update={"layers": None}),
            left_out=tuple(name for name in region.layers if name not in chosen),
        )

    def applied_to(self, region: Region) -> Region:
        """The region to run."""
        used = [name for name in region.layers if name not in self.left_out]
        model = dict(self.model) | {"layers": used if len(used) < len(region.layers) else None}
        return region.changed(cell_size_m=self.cell_size_m, crs=self.crs, model=model)
