"""The pages, in the order of the sidebar."""

from importlib import import_module

import streamlit as st

from popengine.messages import N_, _

PAGES = {
    "map": (N_("Map"), ":material/map:"),
    "regions": (N_("Regions"), ":material/public:"),
    "train": (N_("Train"), ":material/play_circle:"),
    "accuracy": (N_("Accuracy"), ":material/verified:"),
    "explain": (N_("Explain"), ":material/lightbulb:"),
    "adjust": (N_("Adjust"), ":material/edit_location_alt:"),
    "answers": (N_("Answers"), ":material/groups:"),
    "query": (N_("Query"), ":material/manage_search:"),
    "export": (N_("Export"), ":material/download:"),
}


def page(name: str) -> st.Page:
    """A page to list, link or switch to. Its module is imported when it is first shown."""
    title, icon = PAGES[name]

    def show() -> None:
        import_module(f"dashboard.pages.{name}").show()

    return st.Page(show, title=_(title), icon=icon, url_path=name, default=name == "map")
