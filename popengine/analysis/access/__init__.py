"""Who lives within a walk of some facilities, and where new ones would serve most people."""

from popengine.analysis.access.new_sites import suggest_sites
from popengine.analysis.access.walking import SPEED_M_PER_MIN, within_walk

__all__ = ["SPEED_M_PER_MIN", "suggest_sites", "within_walk"]
