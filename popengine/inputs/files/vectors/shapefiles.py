"""What GDAL does not find out about a shapefile: whether it is whole, and the encoding of its text."""

import codecs
import re
import struct
from pathlib import Path

import numpy as np

from popengine.inputs.files.tables import encoding_of
from popengine.inputs.limits import MEGABYTE

_SHX_HEADER_BYTES = 100
_DBF_START = struct.Struct("<4xIHH20x")
"""The number of records, the size of the header, and the size of a record."""


def is_cut_off(path: Path) -> bool:
    """Whether the .shp ends before the last shape that its .shx lists, or the .dbf before its last record."""
    parts = _parts(path)
    if ".shx" in parts and (size := parts[".shx"].stat().st_size) > _SHX_HEADER_BYTES:
        offset_and_length_in_words = np.fromfile(parts[".shx"], ">u4", offset=size - 8)
        if path.stat().st_size < 2 * offset_and_length_in_words.sum():
            return True
    if ".dbf" not in parts or (size := parts[".dbf"].stat().st_size) < _DBF_START.size:
        return False
    with parts[".dbf"].open("rb") as file:
        records, header_size, record_size = _DBF_START.unpack(file.read(_DBF_START.size))
    return size < header_size + records * record_size


def shapefile_encoding(path: Path) -> tuple[str, bool]:
    """The encoding, and whether the width of a field has cut a character in two.

    Text that is valid UTF-8 is UTF-8. Otherwise the .cpg is believed if the text fits it.
    """
    parts = _parts(path)
    declared = _declared(parts[".cpg"]) if ".cpg" in parts else None
    if not (texts := _dbf_texts(parts[".dbf"]) if ".dbf" in parts else []):
        return declared or "utf-8", False
    for encoding in filter(None, ("utf-8", declared)):
        try:
            whole = [codecs.getincrementaldecoder(encoding)().decode(text) for text in texts]
        except UnicodeError:
            continue
        if not "".join(whole).isascii():  # A final é in Latin-1 would pass for a cut character.
            return encoding, encoding.lower() == "utf-8" and [text.encode() for text in whole] != texts
    return encoding_of(b" ".join(texts)), False


def _parts(path: Path) -> dict[str, Path]:
    return {part.suffix.lower(): part for part in path.parent.iterdir() if part.stem == path.stem}


def _declared(cpg: Path) -> str | None:
    """Programs write a name, or a Windows code page such as 65001 or ANSI 936, or 88591 for ISO 8859-1."""
    text = cpg.read_text("utf-8-sig", "ignore").strip().upper()
    text = re.sub(r"^(?:ISO[ -]?)?8859[ _-]?", "ISO-8859-", text)
    text = re.sub(r"^(?:ANSI|OEM|WINDOWS)? ?(?=\d+$)", "CP", text)
    try:
        name = codecs.lookup(text.replace("BIG-5", "BIG5")).name
    except (LookupError, ValueError):
        return None
    return name.upper().replace("_", "-").replace("ISO8859", "ISO-8859")  # as GDAL spells it


def _dbf_texts(dbf: Path) -> list[bytes]:
    """The field names and the distinct values that are not ASCII, from the first records that have any."""
    with dbf.open("rb") as file:
        _records, header_size, record_size = _DBF_START.unpack(file.read(32).ljust(32, b"\0"))
        header = file.read(max(header_size - 32, 0))
        fields = [header[at : at + 32] for at in range(0, len(header) - 31, 32)]
        chunk = (4 * MEGABYTE // max(record_size, 1)) * record_size
        while (data := file.read(chunk)) and data.isascii():
            pass
    texts = {field[:11].partition(b"\0")[0] for field in fields}
    if data:
        records = np.frombuffer(data, np.uint8, len(data) // record_size * record_size).reshape(-1, record_size)
        ends = np.cumsum([1, *(field[16] for field in fields)])
        for values in np.split(records, ends, axis=1)[1:-1]:
            texts |= {value.tobytes().rstrip(b" \0") for value in values[(values > 127).any(axis=1)][:2000]}
    return sorted(text for text in texts if not text.isascii())
