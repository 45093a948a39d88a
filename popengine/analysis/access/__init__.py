"""Who lives within a walk of some facilities, and where new ones would serve most people."""

from popengine.analysis.access.new_sites import MAX_SITES, suggest_sites
from popengine.analysis.access.poi_facilities import points_of_interest
from popengine.analysis.access.shares import LEAST_PEOPLE, by_district, by_group, by_zone, minutes_by_cell
from popengine.analysis.access.walking import Walk, within_walk

__all__ = [
    "LEAST_PEOPLE",
    "MAX_SITES",
    "Walk",
    "by_district",
    "by_group",
    "by_zone",
    "minutes_by_cell",
    "points_of_interest",
    "suggest_sites",
    "within_walk",
]
