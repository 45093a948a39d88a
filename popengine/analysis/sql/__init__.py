"""SQL over finished runs: users' own, in a sandbox, and ready-made questions."""

from popengine.analysis.sql.queries import Limits, answer, query, schema
from popengine.analysis.sql.ready_questions import ready_limits, ready_questions

__all__ = ["Limits", "answer", "query", "ready_limits", "ready_questions", "schema"]
