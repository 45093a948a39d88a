"""What outlives a widget, a page and a reload."""

from dashboard.state.choices import Choices
from dashboard.state.visit import (
    WORKSPACE_VARIABLE,
    Visit,
    choices_for,
    current_visit,
    forget,
    language_of,
    recall,
    remember,
    resume_visit,
)

__all__ = [
    "WORKSPACE_VARIABLE",
    "Choices",
    "Visit",
    "choices_for",
    "current_visit",
    "forget",
    "language_of",
    "recall",
    "remember",
    "resume_visit",
]
