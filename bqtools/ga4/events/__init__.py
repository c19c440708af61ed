"""`ga4_events`: a clean events table over a GA4 export."""

from bqtools.ga4.events.model import Ga4Events

__all__ = ["Ga4Events"]
