"""A layer's columns, read batch by batch. What they mean is settled once all of them have been seen.

Spellings, the decimal mark and the unit of heights are each decided by the whole column, so that no value depends on
the batch that it came in. Until then numbers stay as they are, and texts are numbered.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyproj import CRS

from popengine.inputs.layers.attributes import (
    NUMBER_RANGES,
    height_evidence,
    heights_in_feet,
    interpreted,
    one_spelling,
    texts_of,
)
from popengine.region import Layer


@dataclass(frozen=True)
class Meanings:
    """What turns the values of `ColumnReader.add` into clean ones."""

    in_feet: bool
    lookups: dict[str, NDArray[np.number]]
    """For each column of texts: the number that each stands for, or its position among the `labels`."""
    labels: dict[str, pd.Series]
    """For each key that is not a number: how many features have each label, in alphabetical order."""

    def values(self, key: str, added: NDArray) -> NDArray:
        """Numbers, which may not be `plausible`, or else positions among the labels."""
        if key in self.lookups:
            return self.lookups[key][added]
        return interpreted(pd.Series(added), key, in_feet=self.in_feet and key == "height_m").to_numpy()


class ColumnReader:
    def __init__(self, layer: Layer, names: dict[str, str], crs: CRS) -> None:
        """`names` are the file's, by the keys of the region file."""
        self.layer, self.names, self.crs = layer, names, crs
        self._codes: dict[str, dict[str, int]] = {}
        self._counts: dict[str, Counter[str]] = {}
        self._heights: Counter[str] = Counter()

    def add(self, rows: pd.DataFrame) -> dict[str, NDArray[np.number]]:
        """The numbers or codes of some rows, by key."""
        columns = {key: rows[name] for key, name in self.names.items()}
        if "height_m" in columns:
            self._heights.update(height_evidence(columns["height_m"], columns.get("floors"), self.crs))
        return {key: self._coded(key, column) for key, column in columns.items()}

    def meanings(self) -> Meanings:
        """Asks about the unit of heights if nothing shows it."""
        heights = self.names.get("height_m")
        in_feet = heights is not None and heights_in_feet(self.layer, heights, self._heights, self.crs)
        lookups, labels = {}, {}
        for key, counts in self._counts.items():
            texts = pd.Series(list(counts), dtype="str", name=self.names[key])
            values, uses = (
                interpreted(texts, key, in_feet=in_feet and key == "height_m"),
                np.array(list(counts.values())),
            )
            if key in NUMBER_RANGES:
                lookups[key] = values.to_numpy(float)
                continue
            if key == "category" and self.layer.kind != "areas":  # whose categories the region file names exactly
                values = one_spelling(values, uses)
            codes, distinct = pd.factorize(values, sort=True)
            lookups[key] = codes.astype(np.min_scalar_type(len(distinct)))
            labels[key] = pd.Series(np.bincount(codes, uses), distinct)
        return Meanings(in_feet, lookups, labels)

    def _coded(self, key: str, column: pd.Series) -> NDArray[np.number]:
        if key in NUMBER_RANGES and pd.api.types.is_any_real_numeric_dtype(column):
            return column.to_numpy(float, na_value=np.nan)
        position, texts = texts_of(column)
        codes, counts = self._codes.setdefault(key, {}), self._counts.setdefault(key, Counter())
        for text, count in zip(texts, np.bincount(position).tolist(), strict=True):
            counts[text] += count
        return np.array([codes.setdefault(text, len(codes)) for text in texts], np.int32)[position]
