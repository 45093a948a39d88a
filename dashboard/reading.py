"""A region's review, with a spinner while it is read."""

import streamlit as st

from popengine.messages import _
from popengine.region import Region
from popengine.workspace.editing import Review, review_of


def reading_of(region: Region) -> Review:
    with st.spinner(_("Reading the census…")):
        return review_of(region)
