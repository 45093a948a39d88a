"""What has been measured on a study's tiles, kept in memory for its later passes."""

import pickle
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

MAX_BYTES = 512 * 2**20

Value = TypeVar("Value")


class TileMemory:
    """Keeps the first values that fit, which suits repeated passes. The rest are measured again in each.

    Measuring a tile takes about as long as writing it to the disk would. A copy for a Dask worker starts empty.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, object] = {}
        self._bytes = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TileMemory, ()

    def get(self, key: Hashable, measure: Callable[[], Value]) -> Value:
        if key in self._values:
            return cast(Value, self._values[key])
        value = measure()
        if self._bytes < MAX_BYTES:
            self._bytes += _array_bytes(value)
            self._values[key] = value
        return value


def _array_bytes(value: object) -> int:
    arrays: list[pickle.PickleBuffer] = []
    return len(pickle.dumps(value, protocol=5, buffer_callback=arrays.append)) + sum(a.raw().nbytes for a in arrays)
