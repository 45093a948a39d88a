"""Preparing a workspace's region: its census, layers and open data. The Regions page stands on this."""

from popengine.workspace.editing.census_edits import SUFFIXES, CensusUpload, decided
from popengine.workspace.editing.layer_drafts import (
    LayerDraft,
    LayerEditor,
    Table,
    classes_of,
    column_names,
    has_datum_choice,
    home_uses,
)
from popengine.workspace.editing.open_data_jobs import Offer, add_uploaded_archive, offers, start_download
from popengine.workspace.editing.review import Review, review_of

__all__ = [
    "SUFFIXES",
    "CensusUpload",
    "LayerDraft",
    "LayerEditor",
    "Offer",
    "Review",
    "Table",
    "add_uploaded_archive",
    "classes_of",
    "column_names",
    "decided",
    "has_datum_choice",
    "home_uses",
    "offers",
    "review_of",
    "start_download",
]
