"""Whether a browser signed in with the second password, which lets it look but change nothing."""

import os
from threading import Lock

import streamlit as st
from cachetools import LRUCache
from streamlit.runtime.scriptrunner import get_script_run_ctx

VIEWER_PASSWORD_VARIABLE = "POPENGINE_VIEWER_PASSWORD"
ROLE_HEADER = "x-popengine-role"
"""The gate sets it on every request that it lets through, in place of any that the browser sent."""
EDITOR, VIEWER = "editor", "viewer"

_roles: LRUCache[str, str] = LRUCache(4096)
"""By session, since a script goes on after its browser has left, and then has no headers."""
_lock = Lock()


def is_viewer() -> bool:
    """True in a viewer's scripts, callbacks and fragments. The server's own threads are nobody's."""
    context = get_script_run_ctx(suppress_warning=True)
    if context is None or not os.environ.get(VIEWER_PASSWORD_VARIABLE):
        return False
    role = st.context.headers.get(ROLE_HEADER)
    with _lock:
        if role:
            _roles[context.session_id] = role
        return _roles.get(context.session_id) != EDITOR
