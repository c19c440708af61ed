"""A model of BigQuery's on-demand billing, applied to the statements that the embedded engine runs."""

from bqtools.local.billing.bill import Bill, Rules, Scan
from bqtools.local.billing.meter import Meter

__all__ = ["Bill", "Meter", "Rules", "Scan"]
