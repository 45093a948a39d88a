"""The largest inputs that are accepted. Each is checked before the work that it would make slow."""

from dataclasses import dataclass

from popengine.errors import PopEngineError
from popengine.messages import N_, _


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def enforce(self, amount: float, source: object) -> None:
        """Refuse the file or region `source` if its `amount` is past the limit."""
        if amount > self.most:
            raise PopEngineError(
                _(
                    "{file} is too large: it has more than {most} {unit}. Keep only the part that you need.",
                    file=source,
                    most=f"{self.most:,}",
                    unit=_(self.unit),
                )
            )


MEGABYTE = 2**20

FILE_MB = Limit(4_000, N_("MB"))
STREAMED_FILE_MB = Limit(16_000, N_("MB"))
UNPACKED_MB = Limit(16_000, N_("MB when unpacked"))
ARCHIVE_FILES = Limit(10_000, N_("files"))
TABLE_MB = Limit(500, N_("MB of table"))
TABLE_ROWS = Limit(3_000_000, N_("rows"))
TABLE_CELLS = Limit(50_000_000, N_("table cells"))
CENSUS_UNITS = Limit(200_000, N_("census units"))
FEATURES = Limit(50_000_000, N_("features"))
FEATURES_READ_WHOLE = Limit(5_000_000, N_("features"))
"""For the formats and the work that need all of a layer in memory at once."""
GRID_CELLS = Limit(2_000_000_000, N_("grid cells"))
