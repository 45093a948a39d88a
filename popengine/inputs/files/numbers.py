"""Numbers as people type them: with thousands marks, decimal commas and full-width digits."""

import unicodedata

import pandas as pd

NUMBER = r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?"
MARK = r"(?i)[-–—―－−‐.…‥:*/_·#]{1,4}|\(?[x×]\)?|n\.?/?[ad]\.?|#[a-z/0]+[!?]?|null|nan"
"""What offices and spreadsheets write in place of a count that is nil, withheld or unknown."""
_FLAG = r"(\d)(?: [a-fpr-z]{1,3}| ?[*†‡¹²³⁴]+| ?[(\[（][a-zA-Z\d*]{1,2}[)\]）]| ?[人명])$"
_OTHER_DIGITS = {code: str(unicodedata.digit(chr(code))) for code in range(0x80, 0x2000) if chr(code).isdecimal()}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:\{thousands}\d{{2,3}})*\{thousands}\d{{3}}(?:\{decimal}\d*)?"
_PLAIN = r"[-+]?(?:\d+(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][-+]?\d+)?"


def parse_numbers(column: pd.Series, decimal: str | None = None) -> pd.Series:
    """Floats, and NaN for what is not a number. `decimal` is the mark that suits most values when left out."""
    text = bare_digits(column)
    decimal = decimal or decimal_marks(text)[0]
    plain = text.where(_fits(text, decimal)).str.replace(_other(decimal), "").str.replace(",", ".")
    return plain.astype(float)


def decimal_marks(text: pd.Series) -> list[str]:
    """The decimal marks under which most of `bare_digits` are numbers: both when nothing tells them apart."""
    fitting = {mark: _fits(text, mark).sum() for mark in ".,"}
    return [mark for mark, count in fitting.items() if count == max(fitting.values())]


def bare_digits(column: pd.Series) -> pd.Series:
    """Text without the spaces and apostrophes that group digits."""
    text = column.astype("str").fillna("")
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("−", "-")
        if text.str.contains(f"[{''.join(map(chr, _OTHER_DIGITS))}]").any():
            text = text.str.translate(_OTHER_DIGITS)
    return text.str.replace(r"[\s'’]", "", regex=True)


def without_flags(text: pd.Series) -> pd.Series:
    """Numbers without what follows them: Eurostat's `p` for provisional, a footnote mark, or 人."""
    return text.str.replace(_FLAG, r"\1", regex=True)


def _fits(text: pd.Series, decimal: str) -> pd.Series:
    return text.str.fullmatch(f"(?:{_GROUPED}|{_PLAIN})".format(decimal=decimal, thousands=_other(decimal)))


def _other(mark: str) -> str:
    return "," if mark == "." else "."
