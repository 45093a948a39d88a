"""The choice of region, run and language, which every page shares."""

from html import escape
from urllib.parse import urlencode

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import session
from dashboard.state import current_visit, recall, remember
from dashboard.widgets.display import plain
from dashboard.widgets.inputs import kept
from popengine.messages import LANGUAGES, _
from popengine.region import Region
from popengine.runs import Run, facts, group_label, group_note


def settle_region(regions: dict[str, Region]) -> None:
    """Open another region, or run, if the chosen one is not there."""
    visit = current_visit()
    for slug in visit.choices.keys() - {None, *regions}:
        del visit.choices[slug]  # or a new region of the same name would inherit them
    if visit.slug not in regions:
        if visit.slug:
            visit.problems.append(_("The region that you had open has been deleted, or can no longer be read."))
        jobs = session.workspace().queue.jobs()
        recent = [job.slug for job in jobs if job.active] + [job.slug for job in reversed(jobs)]
        wishes = (recall("region", "", shared=True), *recent, *regions)
        session.select(next((wish for wish in wishes if wish in regions), None))
    if (run := session.current_run()) and run.folder.name != session.chosen_run_id() and not session.awaited_job():
        # It is looked up again, since its job may have ended in between.
        remember("run", session.need_run().folder.name)


def show(regions: dict[str, Region], corner: DeltaGenerator) -> None:
    """`corner` is seen only while the sidebar is closed."""
    if slug := session.current_slug():
        _choose_region(regions, slug)
        run = session.current_run()
        if run and (chosen := _selectbox(_("Run"), session.run_labels(slug), run.folder.name)) != run.folder.name:
            session.select(slug, chosen)
            st.rerun()
        for place in (st.container(), corner):
            if regions[slug].simulated or (run and run.record.region.simulated):
                place.badge(_("Simulated data"), icon=":material/science:", color="orange")
            if run and (status := facts(run).get("STATUS")):
                place.badge(status.in_byline or status.text, icon=":material/edit_location_alt:", color="violet")
        if run and run.record.counts:
            _choose_who(run, corner)
    _choose_language()


def offer_sign_in(page_name: str, address: dict[str, str]) -> None:
    """For a viewer. It is HTML because Markdown's links open a new tab."""
    query = urlencode({"next": "" if page_name == "map" else page_name, **address})
    st.caption(_("You can look, count and export, but not change anything."))
    text = escape(_("Sign in as an editor"))
    st.html(f'<a href="./sign-in?{escape(query)}" target="_self" style="color: inherit">{text}</a>')


def _choose_region(regions: dict[str, Region], slug: str) -> None:
    names = [region.name for region in regions.values()]
    labels = {
        key: f"{region.name} ({key})" if names.count(region.name) > 1 else region.name
        for key, region in regions.items()
    }
    if (chosen := _selectbox(_("Region"), labels, slug)) != slug:
        session.select(chosen)
        st.rerun()


def _choose_who(run: Run, corner: DeltaGenerator) -> None:
    who = kept(st.selectbox, "who")(
        _("Who"), ["", *run.record.counts], format_func=lambda name: group_label(name) if name else _("Everyone")
    )
    if who:
        st.caption(group_note(run, who))
        corner.badge(plain(group_label(who)), icon=":material/group:")


def _selectbox(label: str, labels: dict[str, str], chosen: str) -> str:
    """It has no key, so it follows a choice that a page made."""
    return st.selectbox(label, labels, list(labels).index(chosen), format_func=labels.__getitem__)


def _choose_language() -> None:
    visit = current_visit()
    chosen = st.segmented_control(
        _("Language"),
        LANGUAGES,
        default=visit.language,
        format_func=LANGUAGES.__getitem__,
        key="language",
        required=True,
        width="stretch",
    )
    if chosen != visit.language:
        visit.language = chosen
        st.rerun()
