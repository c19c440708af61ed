"""The model that a flow names as `ga4_events`."""

from dataclasses import replace

from google.cloud import bigquery

from bqtools.cloud.collation import exact_selects
from bqtools.ga4.events.compiler import compile_events
from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.wildcards import absent_export_types
from bqtools.transform import FlowContext, Model, Transform


class Ga4Events(EventsOptions, Model):
    model_config = EventsOptions.model_config

    def compile(self, context: FlowContext) -> Transform:
        return compile_events(self, context)

    def fitted(self, context: FlowContext, client: bigquery.Client) -> FlowContext:
        """A wildcard that matches no table is an error, so the SQL depends on the kinds of shard that exist.

        It also depends on the lookups' collations, under which ids that differ only in case would match.
        """
        absent = absent_export_types(client, context.source)
        lookups = {enrichment.table(context.destination.project) for enrichment in self.enrichments}
        return replace(context, absent_export_types=absent, exact_lookups=exact_selects(client, lookups))
