"""Preparing a workspace's region: its census, layers and open data. The Regions page stands on this."""

# ruff: noqa: F401
from popengine.workspace.editing.census_edits import (
    changed_meanwhile,
    decided,
    with_answers,
    with_group,
    with_level_keys,
)
from popengine.workspace.editing.census_uploads import SUFFIXES, CensusUpload, FileKey
from popengine.workspace.editing.datums import has_datum_choice, offset_to_settle, with_datum
from popengine.workspace.editing.layer_contents import classes_of, column_names, home_uses
from popengine.workspace.editing.layer_drafts import LayerDraft, LayerEditor, Table
from popengine.workspace.editing.open_data_jobs import (
    Offer,
    add_uploaded_archive,
    offers,
    start_download,
    without_password,
)
from popengine.workspace.editing.replacement import (
    Plan,
    Replacement,
    may_hold_counts,
    previous_census,
    propose,
    remove_level,
    undo_replacement,
)
from popengine.workspace.editing.review import Review, column_previews, review_of
from popengine.workspace.editing.usual_groups import suggested_groups
from popengine.workspace.editing.wording import file_names, how_counted, key_choices, key_label, row_labels, value_label
