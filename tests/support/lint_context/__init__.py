"""Gives sqlfluff's Jinja templater the filters and globals of our own environment. `.sqlfluff` points here."""

from bqtools.library.templates import environment

SQLFLUFF_JINJA_FILTERS = environment().filters
globals().update(environment().globals)


def code_hash(name):
    return name
