"""Text that GDAL read as Latin-1, because it could not be trusted with the true encoding."""

from typing import TypeVar

import pandas as pd

from popengine.inputs.files.tables import encoding_of

Frame = TypeVar("Frame", bound=pd.DataFrame)


def recoded(frame: Frame, encoding: str | None) -> Frame:
    """A frame that was read as Latin-1, which keeps its bytes, in its true encoding. That is detected if None."""
    columns = frame.select_dtypes(["object", "string"]).columns
    texts = {text for name in columns for text in frame[name].unique()} | set(frame.columns)
    raw = {text: text.encode("latin-1") for text in texts if isinstance(text, str) and not text.isascii()}
    if not raw:
        return frame
    encoding = encoding or encoding_of(b" ".join(sorted(raw.values())))
    true = {text: data.decode(encoding, "ignore") for text, data in raw.items()}
    changed = {name: frame[name].map(lambda text: true.get(text, text)) for name in columns}
    return frame.assign(**changed).rename(columns=true)
