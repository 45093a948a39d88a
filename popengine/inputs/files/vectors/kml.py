"""The attributes of KML placemarks."""

import geopandas as gpd
import pandas as pd

_DISPLAY_FIELDS = ["tessellate", "extrude", "visibility", "altitudeMode", "drawOrder", "icon", "snippet"]
_NULLS = ("<null>", "&lt;null&gt;")


def with_description_fields(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """With the HTML table that ArcGIS and others put in each description as columns, and without display settings."""
    frame = frame.drop(columns=_DISPLAY_FIELDS, errors="ignore")
    frame = frame.drop(columns=[name for name in frame if name != frame.geometry.name and frame[name].isna().all()])
    for description in {"description", "Description"} & set(frame):
        fields = pd.DataFrame([_fields(text) for text in frame[description].fillna("")], index=frame.index)
        if len(fields.columns):
            frame = frame.drop(columns=description)
        for name, values in fields.items():
            twins = [other for other in frame if other.casefold() == str(name).casefold()]
            if not any(frame[twin].astype(str).equals(values.astype(str)) for twin in twins):
                frame[f"{name}_2" if twins else name] = values
    return frame


def _fields(description: str) -> dict[str, str]:
    """From rows of a name and a value, or from a row of headings over a row of values."""
    if "<td" not in description.lower():
        return {}
    from lxml import html

    page = html.fragment_fromstring(description, create_parent=True)
    rows = [row.xpath("td|th") for row in page.xpath(".//tr[not(.//table)]")]
    texts = [[cell.text_content().strip() for cell in row] for row in rows]
    is_across = len(rows) == 2 and len(rows[0]) == len(rows[1]) and all(cell.tag == "th" for cell in rows[0])
    pairs = zip(*texts, strict=True) if is_across or [len(row) > 2 for row in rows] == [True] * 2 else texts
    return {
        pair[0].rstrip(":： "): "" if pair[1].lower() in _NULLS else pair[1]
        for pair in pairs
        if len(pair) == 2 and pair[0]
    }
