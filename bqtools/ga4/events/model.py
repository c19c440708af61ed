"""The model that a flow names as `ga4_events`."""

from bqtools.ga4.events.compiler import compile_events
from bqtools.ga4.events.options import EventsOptions
from bqtools.transform import FlowContext, Model, Transform


class Ga4Events(EventsOptions, Model):
    model_config = EventsOptions.model_config

    def compile(self, context: FlowContext) -> Transform:
        return compile_events(self, context)
