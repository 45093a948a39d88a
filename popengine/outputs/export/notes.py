"""What goes with every export: what its figures count, where they came from, and its columns' plain names."""

from collections.abc import Mapping

import pandas as pd

from popengine.messages import N_, _
from popengine.outputs.report.sources import credits
from popengine.runs.run import Run

LABELS = {
    "id": N_("Code"),
    "name": N_("Name"),
    "parent_name": N_("Larger unit"),
    "class": N_("Class"),
    "population": N_("Census"),
    "people": N_("People"),
    "share_pct": N_("% of census"),
    "low": N_("Low (80%)"),
    "high": N_("High (80%)"),
    "extrapolated": N_("Smaller than a unit"),
    "covered_share": N_("Share covered"),
    "grid_people": N_("Sum of the GeoTIFF"),
    "area_km2": N_("Area (km²)"),
    "people_per_ha": N_("People per hectare"),
    "units": N_("Census units"),
    "lon": N_("Longitude"),
    "lat": N_("Latitude"),
    "change": N_("Change"),
    "this_run": N_("This run"),
    "other_run": N_("The other run"),
    "fallback": N_("Spread evenly"),
}


def facts(run: Run) -> dict[str, tuple[str, str]]:
    """A label and a text for each fact that is known, by its name in a file's metadata."""
    region = run.record.region
    known = {
        "REGION": (_("Region"), region.name),
        "SIMULATED": (_("Simulated"), region.simulated and _("Simulated data: these are not real people or places.")),
        "YEAR": (_("Census year"), region.year),
        "BASIS": (_("Who is counted"), run.record.basis and _(run.record.basis)),
        "METHOD": (_("Method"), f"PopEngine, {region.model.method}, {region.cell_size_m} m"),
        "CREATED": (_("Run made on"), run.record.created.date()),
        "CREDITS": (_("Credits"), "; ".join(credits(run))),
    }
    return {key: (label, str(text)) for key, (label, text) in known.items() if text}


def metadata(run: Run) -> dict[str, str]:
    return {key: text for key, (_label, text) in facts(run).items()}


def about(run: Run, more: Mapping[str, str]) -> pd.DataFrame:
    """The facts as a sheet."""
    return pd.DataFrame([*facts(run).values(), *more.items()], columns=[_("About"), ""])


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """A table with plain words for its column names and truth values."""
    answers = {name: table[name].map({True: _("Yes"), False: _("No")}) for name in table.select_dtypes(bool)}
    table = table.assign(**answers)
    return table.rename(columns={name: _(label) for name, label in LABELS.items() if _(label) not in table})
